//! Checked answers: how the mention agent and a research leader end, and a small model that has browsed.
//!
//! No claim is posted without evidence, whatever the model does:
//!
//! 1. `need` decides from the question, and never from the reply, what an answer must rest on.
//! 2. `lookup` has code search and open pages where the model has not. These are ordinary calls, so
//!    they pass the gate and show in the run's timeline.
//! 3. `passages` numbers what the model is shown of each page, and reads its citations back.
//! 4. `check` holds the answer against its evidence, and `verdict` posts it, sends it back or withholds it.

mod check;
pub(crate) mod lookup;
pub(crate) mod need;
pub(crate) mod passages;
mod question;
pub(crate) mod verdict;

use baton_config::{Evidence, ModelConfig};
use baton_store::{Cause, Grant, Need};
use serde::Deserialize;

use self::question::Question;
use crate::builtin::Builtin;
use crate::gate::Pass;
use crate::grant::{Ends, Serves};
use crate::mention;
use crate::model::ToolChoice;
use crate::run::{Call, Halt, Step};

/// After a few pages, a small model has lost sight of its question and retells them all.
const HOW_TO_ANSWER: &str = "Answer it in one or two sentences, in its language, and name no passage in them. If \
the pages disagree, say what each one says. Then list the passages that you used, or none if they do not give the \
answer.";

/// What a model gives as its answer.
#[derive(Default, Deserialize)]
pub(crate) struct Answer {
    #[serde(default)]
    pub text: String,
    /// By their numbers. An empty list says that no passage answers the question.
    pub passages: Option<Vec<u32>>,
    #[serde(default)]
    pub evidence: Vec<mention::Evidence>,
}

pub(crate) fn can_answer(grant: &Grant) -> bool {
    grant.tools.contains(Builtin::Answer.name())
}

/// Whether the run's last word must pass the checks.
pub(crate) fn is_checked(step: &Step<'_>, pass: &Pass<'_>) -> bool {
    can_answer(&pass.grant) && (pass.job.ends != Ends::Text || !step.run.progress.checks.passages.is_empty())
}

/// Does what must come before the model's next request. Gives the call that it takes, if any.
pub(crate) async fn prepare(
    step: &mut Step<'_>,
    pass: &Pass<'_>,
    model: &ModelConfig,
) -> Result<Option<Call>, Halt> {
    if !can_answer(&pass.grant) {
        return Ok(None);
    }
    // Such a model is not left to find out by itself whether it has to search.
    if pass.job.ends != Ends::Text && (model.small || !model.tools) {
        match need::of(step, pass).await? {
            None => return need::ask_model(step, pass).await.map(Some),
            Some(Need::Evidence) if !model.tools => lookup::order(step),
            Some(_) => {}
        }
    }
    if let Some(text) = step.run.progress.checks.held.take()
        && let Some(call) = verdict::on_text(step, pass, text).await?
    {
        return Ok(Some(call));
    }
    let checks = &step.run.progress.checks;
    // Its own words found nothing, so the question's are tried.
    if model.small && checks.searched && checks.passages.is_empty() {
        lookup::order(step);
    }
    if let Some(call) = lookup::plan(step, pass).await? {
        return Ok(Some(call));
    }
    if std::mem::take(&mut step.run.progress.checks.has_new_pages) && model.small {
        let question = Question::of(step).await?.restated();
        step.tell(&format!("The question is: {question}\n{HOW_TO_ANSWER}")).await?;
    }
    Ok(None)
}

/// The model wrote a final text in place of calling `answer`. [`prepare`] judges it next.
pub(crate) fn hold(step: &mut Step<'_>, text: String) {
    step.run.progress.checks.held = Some(text);
}

/// The calls that the model's next reply is held to.
pub(crate) fn choice(step: &Step<'_>, pass: &Pass<'_>, model: &ModelConfig) -> Option<ToolChoice> {
    if !can_answer(&pass.grant) || !model.tools {
        return None;
    }
    let checks = &step.run.progress.checks;
    let only = |tool: &str| Some(ToolChoice::Only(tool.to_owned()));
    let may_search = !checks.searched && pass.grant.tools.contains("search");
    let was_given_a_job = pass.job.serves == Serves::Task || matches!(step.run.cause, Cause::Handoff { .. });
    match pass.job.ends {
        Ends::Text if is_checked(step, pass) => only(Builtin::Answer.name()),
        Ends::Text if may_search && was_given_a_job => only("search"),
        Ends::Text => None,
        Ends::Answer if model.small && may_search && checks.need == Some(Need::Evidence) => only("search"),
        Ends::Answer if model.small => only(Builtin::Answer.name()),
        _ if pass.bot.evidence == Evidence::AfterSearch => None,
        // The same for every request, since a change would cost some providers their cache.
        _ => Some(ToolChoice::Required),
    }
}
