//! Holds an answer against what it must rest on, and gives the reply that may be posted.

use super::report;
use baton_config::Evidence;
use baton_kernel::runtime::{OutputKind, Permit, Recipient, Step, StepExit};
use baton_language::evidence::{self, Composed, Shape};
use baton_ports::content::Content;
use baton_store::{Lookup, Need, Page};

use super::passages::{self, Cited};
use super::question::Question;
use super::{Answer, need};
use crate::tasks;

/// Says whose word it is, since nothing in a thread is known to be true.
const FROM_THE_THREAD: &str = "From this thread, not checked:";

pub enum Outcome {
    /// `quotes` are what it rests on, for a second reader. A report's `whole` is attached.
    Passed { reply: String, quotes: Vec<String>, whole: Option<baton_protocol::File> },
    /// Counts towards giving up.
    Failed(String),
    /// Put to the model once.
    Query(String),
    /// The model says that the pages do not answer the question.
    NotFound,
    /// It needs evidence, and no page has been opened.
    Unresearched,
    /// It is not yet known what it needs.
    Unsorted,
}

pub(super) async fn check(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    answer: &Answer,
) -> Result<Outcome, StepExit> {
    let checks = &step.run.progress.checks;
    let cites =
        !answer.evidence.is_empty() || answer.passages.as_ref().is_some_and(|cited| !cited.is_empty());
    let (searched, trusts_the_model) = (checks.searched, permit.bot.evidence == Evidence::AfterSearch);
    if trusts_the_model && permit.kind.recipient != Recipient::Parent && !searched && !cites {
        let reply = evidence::compose(&answer.text, None, shape(step, permit));
        return Ok(fitted(step, reply, Vec::new()));
    }
    if cites && (searched || !checks.passages.is_empty()) {
        return against_pages(step, permit, answer).await;
    }
    match need::of(step, permit).await? {
        None if !searched => Ok(Outcome::Unsorted),
        Some(Need::Nothing) => {
            let asked = Question::of(step).await?.text;
            let line = evidence::friendly_line(&answer.text, &asked, &need::names(step));
            Ok(Outcome::Passed {
                reply: evidence::compose(&line, None, shape(step, permit)).text,
                quotes: Vec::new(),
                whole: None,
            })
        }
        Some(Need::Thread) if keeps_to_the_thread(step, &answer.text).await? => {
            let reply =
                evidence::compose(&format!("{FROM_THE_THREAD} {}", answer.text), None, shape(step, permit));
            Ok(fitted(step, reply, Vec::new()))
        }
        _ => {
            step.run.progress.checks.need = Some(Need::Evidence);
            against_pages(step, permit, answer).await
        }
    }
}

/// Whether each of its figures, and something of each sentence, is in what the model was shown of the thread.
async fn keeps_to_the_thread(step: &mut Step<'_>, text: &str) -> Result<bool, StepExit> {
    let first = step.tx.conversation(step.run.conversation).await?.prefix.first;
    let entries = step.tx.entries(step.run.conversation, first).await?;
    let question = Question::of(step).await?;
    // An entry also has its message's author, time and files.
    let shown =
        entries.iter().filter(|entry| entry.message.is_some()).filter_map(|entry| entry.body.content());
    let shown: Vec<String> = shown.map(Content::render).collect();
    let earlier = question.earlier.iter().map(|message| &message.text);
    let said: Vec<&str> = shown.iter().chain(earlier).map(String::as_str).collect();
    Ok(!text.is_empty()
        && evidence::unsupported_figures(text, &said).is_empty()
        && evidence::retells(text, &said))
}

async fn against_pages(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    answer: &Answer,
) -> Result<Outcome, StepExit> {
    let mut pages = step.tx.pages_of(step.run.id).await?;
    if permit.kind.output == OutputKind::Report {
        for helper in step.tx.children_of(step.run.id).await? {
            pages.extend(step.tx.pages_of(helper.id).await?);
        }
    }
    let checks = &step.run.progress.checks;
    // A model that has searched is told once what is missing, before code does it for it.
    if pages.is_empty() && checks.lookup == Lookup::NotOrdered && (!checks.searched || checks.failed > 0) {
        return Ok(Outcome::Unresearched);
    }
    if !pages.is_empty() && answer.evidence.is_empty() && answer.passages.as_ref().is_some_and(Vec::is_empty)
    {
        // So far it may have seen only attachments.
        let has_looked = checks.searched || checks.lookup != Lookup::NotOrdered;
        return Ok(if has_looked { Outcome::NotFound } else { Outcome::Unresearched });
    }
    let cited = match passages::cited(answer, &checks.passages, &pages) {
        Ok(cited) => cited,
        Err(reason) => return Ok(Outcome::Failed(reason)),
    };
    if answer.text.trim().is_empty() {
        return Ok(Outcome::Failed("The answer has no text.".to_owned()));
    }
    let is_report = permit.kind.output == OutputKind::Report;
    let claims = if is_report { report::claims(answer) } else { answer.text.clone() };
    let claims = Answer { text: claims, evidence: answer.evidence.clone(), ..Answer::default() };
    if let Some(objection) = check_details(step, permit, &claims, &cited, &pages).await? {
        return Ok(objection);
    }
    let quotes = cited.iter().map(|cited| cited.text.to_owned()).collect();
    if !is_report {
        let reply = evidence::compose(&answer.text, source(&answer.text, &cited), shape(step, permit));
        return Ok(fitted(step, reply, quotes));
    }
    let marked: Vec<&str> = report::quoted(answer, &cited).iter().map(|cited| cited.text).collect();
    if let Err(reason) = evidence::report::check_marks(&answer.text, &marked) {
        return Ok(Outcome::Failed(reason));
    }
    let summary = report::summary(answer, &cited, shape(step, permit));
    // Such a platform takes no text file.
    if step.capabilities.max_reply.is_some() {
        return Ok(fitted(step, summary, quotes));
    }
    let whole = Some(report::document(&step.question().await?, answer, &cited));
    Ok(Outcome::Passed { reply: summary.text, quotes, whole })
}

/// Figures and names are what a model makes up most, and what code can look for. The model is asked about
/// stray ones once. After that, only a figure that was shown or can be worked out may stay.
async fn check_details(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    answer: &Answer,
    cited: &[Cited<'_>],
    pages: &[Page],
) -> Result<Option<Outcome>, StepExit> {
    let question = Question::of(step).await?;
    let said = question.earlier.iter().map(|message| message.text.as_str()).chain([question.text.as_str()]);
    let said: Vec<&str> = said.chain(tasks::own_task(step).map(|task| task.goal.as_str())).collect();
    let quotes: Vec<&str> = cited.iter().map(|cited| cited.text).collect();
    let all_shown =
        step.run.progress.checks.passages.iter().filter_map(|passage| passages::read(passage, pages));
    let shown = all_shown.filter(|shown| cited.iter().any(|cited| cited.page == shown.page));
    let shown: Vec<&str> =
        shown.map(|shown| shown.text).chain(cited.iter().map(|cited| &*cited.page.title)).collect();

    let missing_from = |sources: &[&str]| evidence::unsupported_figures(&answer.text, sources);
    let (mut figures, unsaid, unshown) = (missing_from(&quotes), missing_from(&said), missing_from(&shown));
    figures.retain(|figure| match (unsaid.contains(figure), unshown.contains(figure)) {
        // One who cites by number may well miss the passage next to the right one.
        (true, is_unshown) => is_unshown || !answer.evidence.is_empty(),
        // The thread's own figure is a claim to be checked. It may be repeated to say that it is wrong.
        (false, is_unshown) => is_unshown && !evidence::denies(&answer.text),
    });
    let read = pages.iter().flat_map(|page| [page.url.as_str(), &page.title, &page.text]);
    let names = evidence::unsupported_names(&answer.text, &read.chain(said).collect::<Vec<_>>());

    // A small model would only say the same again.
    let was_asked = step.run.progress.checks.asked_about_figures || step.snapshot.is_small(permit.bot);
    if was_asked {
        figures.retain(|figure| unshown.contains(figure) && !evidence::follows_from(figure, &quotes));
    }
    let stray = [figures, names].concat().join(", ");
    if stray.is_empty() {
        return Ok(None);
    }
    if was_asked {
        return Ok(Some(Outcome::Failed(format!("Nothing that you cite gives {stray}. Leave that out."))));
    }
    step.run.progress.checks.asked_about_figures = true;
    Ok(Some(Outcome::Query(format!(
        "These are not in what you cite: {stray}. Cite their source or drop them. If you worked a figure out \
         from it, answer again."
    ))))
}

/// A reply that is too long is sent back once, and then cut.
fn fitted(step: &mut Step<'_>, reply: Composed, quotes: Vec<String>) -> Outcome {
    if reply.text.trim().is_empty() {
        return Outcome::Failed("The answer has no text.".to_owned());
    }
    if reply.cut && !std::mem::replace(&mut step.run.progress.checks.asked_for_shorter, true) {
        return Outcome::Query(format!("Too long: answer again in at most {} characters.", reply.room));
    }
    Outcome::Passed { reply: reply.text, quotes, whole: None }
}

/// The first cited page whose evidence has a word of the answer's, or else the first.
fn source<'a>(text: &str, cited: &[Cited<'a>]) -> Option<&'a Page> {
    let scores = evidence::relevance(text, cited.iter().map(|cited| cited.text));
    let bearing = cited.iter().zip(scores).find(|(_, score)| *score > 0.0).map(|(cited, _)| cited);
    bearing.or(cited.first()).map(|cited| cited.page)
}

pub(super) fn shape(step: &Step<'_>, permit: &Permit<'_>) -> Shape {
    let platform = &step.capabilities;
    let max = permit.bot.max_reply.min(platform.max_reply.unwrap_or(usize::MAX));
    Shape { max, link_length: platform.link_length, no_links: platform.no_links }
}
