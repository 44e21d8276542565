//! Reasoning that a server left in the text.

use super::prose::{ends_line, is_mid_sentence, is_quoted};
use super::{MAX_TAGS, find_tag};

/// What opens a thought, and what closes it.
pub(super) const TAGS: [(&str, &str); 8] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
];

pub(super) fn tags() -> impl Iterator<Item = &'static str> + Clone {
    TAGS.into_iter().flat_map(|(open, close)| [open, close])
}

pub(super) fn remove(reply: &str) -> String {
    let (mut kept, mut rest) = (String::new(), reply);
    // Tags that the prose has named, whose closing tags are prose too.
    let mut named = Vec::new();
    for _ in 0..MAX_TAGS {
        let Some((at, tag)) = find_tag(rest, tags()) else { break };
        let (before, from_tag) = rest.split_at(at);
        let (_, after) = from_tag.split_at(tag.len());
        kept.push_str(before);
        rest = after;
        match TAGS.iter().find(|(open, _)| *open == tag) {
            Some((_, close)) if opens(&kept, after, close) => {
                rest = after.split_once(close).map_or("", |(_, answer)| answer.trim_start());
            }
            Some((_, close)) => {
                named.push(*close);
                kept.push_str(tag);
            }
            // Some chat templates open the thought themselves, so the reply only closes it.
            None if !named.contains(&tag) && closes(&kept, after) => kept.clear(),
            None => kept.push_str(tag),
        }
    }
    kept + rest
}

/// A thought that is never closed was cut off, unless the tag is just the subject of a sentence.
fn opens(before: &str, after: &str, close: &str) -> bool {
    let is_subject = after.strip_prefix(' ').is_some_and(|words| words.starts_with(char::is_lowercase));
    !is_quoted(before) && !is_mid_sentence(before) && (after.contains(close) || !is_subject)
}

fn closes(before: &str, after: &str) -> bool {
    let is_word_of_sentence = is_mid_sentence(before) && before.ends_with([' ', '(']);
    let answer_follows = ends_line(after) && !after.trim().is_empty();
    !is_quoted(before) && (!is_word_of_sentence || answer_follows)
}
