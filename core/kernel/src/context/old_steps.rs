//! A long turn's own calls, which cannot be cut as texts are: their arguments must stay JSON.

use baton_ports::content::{Content, Origin};
use baton_ports::text;
use baton_store::{Body, Entry, EntryId};

const LINE_CHARS: usize = 80;

/// Puts one note in the place of each stretch of steps up to `through`. What people said between them stays.
pub(super) fn fold(entries: &mut Vec<Entry>, through: EntryId) {
    let is_old = |entry: &Entry| match &entry.body {
        Body::Assistant { calls, .. } => entry.id <= through && !calls.is_empty(),
        Body::ToolResult { .. } => entry.id <= through,
        Body::User { .. } => false,
    };
    if !entries.iter().any(is_old) {
        return;
    }
    let folded = |stretch: &[Entry]| match stretch.first() {
        Some(first) if is_old(first) => Some(Entry { body: note(stretch), ..first.clone() }),
        first => first.cloned(),
    };
    *entries = entries.chunk_by(|a, b| is_old(a) && is_old(b) && a.run == b.run).filter_map(folded).collect();
}

/// The newest come first, since a cut takes the end.
fn note(steps: &[Entry]) -> Body {
    let calls = steps.iter().flat_map(|entry| match &entry.body {
        Body::Assistant { calls, .. } => calls.as_slice(),
        _ => &[],
    });
    let line = |call: &baton_ports::model::ToolCall| {
        text::line(&format!("{} {}", call.name, call.arguments), LINE_CHARS)
    };
    let lines: Vec<String> = calls.rev().map(line).collect();
    let heading = format!("You made {} calls here, which no longer fit. The last is first:", lines.len());
    Body::user(
        Content::note(heading).and(Content::data(Origin::Other("your calls".to_owned()), lines.join("\n"))),
    )
}

/// The last entry of the oldest step that is still shown whole.
pub(super) fn oldest(entries: &[Entry]) -> Option<EntryId> {
    let is_result = |entry: &&Entry| matches!(entry.body, Body::ToolResult { .. });
    entries.iter().skip_while(|entry| !is_result(entry)).take_while(is_result).last().map(|entry| entry.id)
}
