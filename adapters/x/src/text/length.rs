//! How long X considers a text to be.

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use super::links::{Piece, pieces};

/// X replaces every link with one of its own, of this length.
pub(crate) const LINK_LENGTH: usize = 23;

/// The length that X holds against an account's limit, by version 3 of its counting rules.
pub fn weighted_length(text: &str) -> usize {
    measure(text, |prose| prose.graphemes(true).map(grapheme_weight).sum())
}

/// The characters in the text once X has replaced its links.
pub(super) fn characters(text: &str) -> usize {
    measure(text, |prose| prose.chars().count())
}

fn measure(text: &str, length_of: impl Fn(&str) -> usize) -> usize {
    let text: String = text.nfc().collect();
    let lengths = pieces(&text).into_iter().map(|piece| match piece {
        Piece::Prose(prose) => length_of(prose),
        Piece::Link(_) => LINK_LENGTH,
    });
    lengths.sum()
}

fn grapheme_weight(grapheme: &str) -> usize {
    let is_sequence = grapheme.chars().nth(1).is_some();
    if is_sequence && emojis::get(grapheme).is_some() { 2 } else { grapheme.chars().map(weight).sum() }
}

fn weight(character: char) -> usize {
    match u32::from(character) {
        // Latin to Georgian; spaces; dashes and quotation marks; primes.
        0..=0x10FF | 0x2000..=0x200D | 0x2010..=0x201F | 0x2032..=0x2037 => 1,
        _ => 2,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_text_has_its_weight() {
        let cases = [
            ("naïve", 5),
            ("nai\u{308}ve", 5),
            ("語", 2),
            ("…", 2),
            ("🇳🇿", 2),
            ("👩🏽‍🚀", 2),
            // Joined, but not into any emoji.
            ("🐟\u{200D}🚲", 5),
            ("see main.rs", 27),
            ("https://example.org/a/long/path/that/is/free.", 24),
        ];
        assert_eq!(cases.map(|(text, _)| (text, weighted_length(text))), cases);
    }
}
