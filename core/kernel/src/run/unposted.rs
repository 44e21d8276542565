//! Text that a model writes beside its calls. Mostly it announces them, but it may be the whole answer,
//! after which the model thinks that it has only "Noted." left to say.

use baton_language::tidy;
use baton_ports::content::Content;
use baton_ports::text;
use baton_store::{Progress, ToolCall, Unposted};

use crate::runtime::FleetSnapshot;

const NOT_POSTED: &str =
    "What you wrote beside this call was not delivered. Put all of your answer in your final text.";
/// A final text of up to this length may be no more than a confirmation, in whatever language.
const BRIEF_BYTES: usize = 120;

/// Keeps `text` if it may be the answer.
pub(super) fn keep(snapshot: &FleetSnapshot, progress: &mut Progress, text: &str, calls: &[ToolCall]) {
    let unposted = &mut progress.unposted;
    unposted.untold = !text.is_empty();
    if !tidy::is_narration(text) && text.len() >= unposted.text.len() {
        (unposted.text, unposted.outdated) = (text.to_owned(), false);
    }
    let brings_news =
        |call: &ToolCall| snapshot.builtins.get(call.name.as_str()).is_none_or(|tool| tool.brings_news);
    unposted.outdated |= !unposted.text.is_empty() && calls.iter().any(brings_news);
}

/// Called with each result. The last one tells the model, which takes no request of its own.
pub(super) fn note_in(result: &mut Content, is_error: bool, progress: &mut Progress) {
    if is_error {
        // It may claim what did not happen.
        progress.unposted.text.clear();
    }
    if progress.calls.is_empty() && std::mem::take(&mut progress.unposted.untold) {
        result.push(Content::note(NOT_POSTED));
    }
}

/// The run's answer: its `last` text, after the kept one if it does not stand alone.
pub(super) fn answer(progress: &mut Progress, last: String) -> String {
    let Unposted { text: kept, outdated, .. } = std::mem::take(&mut progress.unposted);
    let is_brief = last.len() < kept.len() && last.len() <= BRIEF_BYTES.max(kept.len() / 3);
    let was_sent = progress.sent.iter().any(|sent| {
        sent.len() >= kept.len() || text::same_words(sent, &kept) || text::same_words(sent, &last)
    });
    let stands_alone = !tidy::is_acknowledgement(&last) && (outdated || !is_brief);
    if kept.is_empty() || was_sent || stands_alone || last.contains(&kept) {
        last
    } else if kept.contains(&last) {
        kept
    } else {
        format!("{kept}\n\n{last}")
    }
}
