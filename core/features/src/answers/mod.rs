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
mod feature;
pub mod lookup;
mod need;
pub mod passages;
mod question;
mod report;
mod tool;
mod verdict;

use baton_config::{Evidence, ModelConfig};
use baton_kernel::runtime::{Call, OutputKind, Permit, Recipient, Step, StepExit};
use baton_language::evidence;
use baton_ports::model::ToolChoice;
use baton_store::{Cause, Grant, Need};
use serde::Deserialize;

pub use self::feature::AnswersFeature;
pub(crate) use self::question::Question;

/// Unless its schema stops it, a small model writes on until it has no room left.
const SMALL_ANSWER_CHARS: usize = 320;
/// After a few pages, a small model has lost sight of its question and retells them all.
const HOW_TO_ANSWER: &str = "Answer it in one or two sentences, in its language. If the pages disagree, say what \
each one says. Then list the passages that you used, or none if they do not give the answer.";

/// What a model gives as its answer.
#[derive(Default, Deserialize)]
pub struct Answer {
    #[serde(default)]
    pub text: String,
    /// Of a report, for the chat.
    #[serde(default)]
    pub summary: String,
    /// By their numbers. An empty list says that no passage answers the question.
    pub passages: Option<Vec<u32>>,
    #[serde(default)]
    pub evidence: Vec<evidence::Evidence>,
}

fn can_answer(grant: &Grant) -> bool {
    grant.tools.contains("answer")
}

/// A file whose truth is in question cannot vouch for itself.
pub(crate) async fn may_cite_files(step: &mut Step<'_>, permit: &Permit<'_>) -> baton_store::Result<bool> {
    Ok(can_answer(&permit.grant)
        && permit.kind.output != OutputKind::Text
        && !evidence::doubts(&step.question().await?))
}

/// Whether the run's last word must pass the checks.
fn is_checked(step: &Step<'_>, permit: &Permit<'_>) -> bool {
    can_answer(&permit.grant)
        && (permit.kind.output != OutputKind::Text || !step.run.progress.checks.passages.is_empty())
}

/// Does what must come before the model's next request. Gives the call that it takes, if any.
async fn prepare(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    model: &ModelConfig,
) -> Result<Option<Call>, StepExit> {
    if !can_answer(&permit.grant) {
        return Ok(None);
    }
    // Such a model is not left to find out by itself whether it has to search.
    if permit.kind.output != OutputKind::Text && (model.small || !model.tools) {
        match need::of(step, permit).await? {
            None => return need::ask_model(step, permit).await.map(Some),
            Some(Need::Evidence) if !model.tools => lookup::order(step),
            Some(_) => {}
        }
    }
    if let Some(text) = step.run.progress.checks.held.take()
        && let Some(call) = verdict::on_text(step, permit, text).await?
    {
        return Ok(Some(call));
    }
    let checks = &step.run.progress.checks;
    // Its own words found nothing, so the question's are tried.
    if model.small && checks.searched && checks.passages.is_empty() {
        lookup::order(step);
    }
    if let Some(call) = lookup::plan(step, permit).await? {
        return Ok(Some(call));
    }
    if std::mem::take(&mut step.run.progress.checks.has_new_pages) && model.small {
        let question = Question::of(step).await?.restated();
        step.add_note(question.and(HOW_TO_ANSWER)).await?;
    }
    Ok(None)
}

/// The model wrote a final text in place of calling `answer`. [`prepare`] judges it next.
fn hold(step: &mut Step<'_>, text: String) {
    step.run.progress.checks.held = Some(text);
}

/// The calls that the model's next reply is held to.
fn choice(step: &Step<'_>, permit: &Permit<'_>, model: &ModelConfig) -> Option<ToolChoice> {
    if !can_answer(&permit.grant) || !model.tools {
        return None;
    }
    let checks = &step.run.progress.checks;
    let only = |tool: &str| Some(ToolChoice::Only(tool.to_owned()));
    let may_search = !checks.searched && checks.passages.is_empty() && permit.grant.tools.contains("search");
    let was_given_a_job =
        permit.kind.recipient == Recipient::Waiter || matches!(step.run.cause, Cause::Handoff { .. });
    match permit.kind.output {
        OutputKind::Text if is_checked(step, permit) => only("answer"),
        OutputKind::Text if may_search && was_given_a_job => only("search"),
        OutputKind::Text => None,
        OutputKind::Answer if model.small && may_search && checks.need == Some(Need::Evidence) => {
            only("search")
        }
        OutputKind::Answer if model.small => only("answer"),
        _ if permit.bot.evidence == Evidence::AfterSearch => None,
        // The same for every request, since a change would cost some providers their cache.
        _ => Some(ToolChoice::Required),
    }
}

/// About a fifth of a checked reply is left for its sources.
fn checked_length(bot: &baton_config::Bot) -> usize {
    bot.max_reply * 4 / 5
}
