//! Where text may be cut: after a sentence, else after a word, never inside a character.

use crate::script::is_unspaced;
use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

/// Their full stop ends no sentence.
const ABBREVIATIONS: [&str; 16] = [
    "Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Mt", "Gen", "Sen", "Rep", "Gov", "vs", "e.g", "i.e", "U.S",
    "approx",
];

/// `text` in at most `max` characters. A cut inside a sentence shows as an ellipsis.
pub fn shorten(text: &str, max: usize) -> String {
    let text = text.trim_end();
    let Some((limit, _)) = text.char_indices().nth(max) else { return text.to_owned() };
    if let Some(last) = sentences(text).take_while(|sentence| sentence.end <= limit).last() {
        return text.get(..last.end).unwrap_or_default().to_owned();
    }
    let Some(room) = max.checked_sub(1) else { return String::new() };
    format!("{}…", whole_words(text, room).trim_end_matches([' ', ',', ';', ':']))
}

/// The byte range of each sentence or line, without the space around it.
pub(super) fn sentences(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    text.split_sentence_bound_indices().filter_map(move |(at, piece)| {
        let end = at + piece.len();
        let sentence = text.get(start..end)?;
        if end < text.len() && !is_complete(sentence) {
            return None;
        }
        start = end;
        let from = end - sentence.trim_start().len();
        Some(from..from + sentence.trim().len()).filter(|range| !range.is_empty())
    })
}

/// Unicode's rules also break after "Dr.", an initial, a list's number and the `?` of a link.
fn is_complete(sentence: &str) -> bool {
    if sentence.ends_with('\n') {
        return true;
    }
    if sentence.ends_with(|c: char| c.is_ascii_graphic()) {
        return false;
    }
    let Some(body) = sentence.trim().strip_suffix('.') else { return true };
    let word = body.rsplit([' ', '(']).next().unwrap_or_default();
    let is_initial = word.chars().count() == 1 && word.starts_with(char::is_uppercase);
    !(is_initial || ABBREVIATIONS.contains(&word) || body.chars().all(|c| c.is_ascii_digit()))
}

/// The longest start of `text` within `max` characters that splits no word, unless the first is longer.
pub(super) fn whole_words(text: &str, max: usize) -> &str {
    let Some((limit, _)) = text.char_indices().nth(max) else { return text };
    let (mut any, mut between_words) = (0, None);
    for (at, grapheme) in text.grapheme_indices(true).take_while(|(at, _)| *at <= limit) {
        any = at;
        if at > 0 && grapheme.starts_with(|c: char| c.is_whitespace() || is_unspaced(c)) {
            between_words = Some(at);
        }
    }
    text.get(..between_words.unwrap_or(any)).unwrap_or_default().trim_end()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cut_falls_after_a_sentence_or_else_a_word() {
        for (text, max, short) in [
            ("It fits.\n\nWhole.", 16, "It fits.\n\nWhole."),
            ("One.\n\nTwo. Three is long.", 15, "One.\n\nTwo."),
            ("Ask. Then Dr. J. Smith will know.", 20, "Ask."),
            ("Do this:\n1. Open the door slowly", 20, "Do this:"),
            ("See https://a.example/?Q=1234 now", 26, "See…"),
            ("It cost 1,500,000 dollars", 14, "It cost…"),
            ("今日は晴れ。明日は雨が降る。", 10, "今日は晴れ。"),
            ("語語語語語語", 4, "語語語…"),
            ("🇩🇪🇩🇪🇩🇪", 4, "🇩🇪…"),
            ("Anything", 0, ""),
        ] {
            assert_eq!(shorten(text, max), short);
        }
    }
}
