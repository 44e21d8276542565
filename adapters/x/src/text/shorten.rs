//! Makes a text fit one post.

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use super::defuse::defuse;
use super::length::{characters, weighted_length};
use super::links::links;

/// A cut at a sentence that keeps less, such as "Dr.", says less than a cut at a word.
const LEAST_WORTH_KEEPING: usize = 40;

/// What one post may hold.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub characters: usize,
    pub weighted: usize,
    pub links: bool,
}

impl Limits {
    /// `text`, defused, and cut if need be: after a sentence, else a word, else a character.
    /// A link at its end is its source, and outlives the cut.
    pub fn fit(self, text: &str) -> String {
        // X refuses a post that holds any of these.
        let text: String = text.chars().filter(|c| !"\u{FEFF}\u{FFFE}\u{FFFF}".contains(*c)).nfc().collect();
        let text = text.trim();
        let (body, source) = split_source(text);
        self.accept(text)
            .or_else(|| self.cut(body, source))
            .or_else(|| self.accept(source).filter(|source| !source.is_empty()))
            .unwrap_or_else(|| "…".to_owned())
    }

    fn cut(self, body: &str, source: &str) -> Option<String> {
        let links = links(body);
        let longest = |starts: &mut dyn Iterator<Item = (usize, &str)>, mark: &str| {
            let ends = starts.map(|(start, unit)| start + unit.len());
            // Every unit outside a link counts for something, so no later end can fit.
            let ends: Vec<usize> = ends
                .filter(|end| !links.iter().any(|link| link.start < *end && *end < link.end))
                .take(self.characters)
                .collect();
            let attempt = |end: &usize| {
                let kept = body.get(..*end)?.trim_end();
                self.accept(format!("{kept}{mark} {source}").trim_end())
            };
            let fitting = ends.partition_point(|end| attempt(end).is_some());
            ends.iter().take(fitting).rev().find_map(attempt)
        };
        longest(&mut body.split_sentence_bound_indices(), "")
            .filter(|kept| weighted_length(kept) >= LEAST_WORTH_KEEPING + weighted_length(source))
            .or_else(|| longest(&mut body.unicode_word_indices(), "…"))
            .or_else(|| longest(&mut body.grapheme_indices(true), "…"))
    }

    /// Measures after defusing, since that adds characters and a cut can itself make a link.
    fn accept(self, text: &str) -> Option<String> {
        let text = defuse(text, self.links);
        (characters(&text) <= self.characters && weighted_length(&text) <= self.weighted).then_some(text)
    }
}

fn split_source(text: &str) -> (&str, &str) {
    let split = links(text).pop().and_then(|link| {
        let is_last = text.get(link.end..)?.chars().all(|c| ").>]".contains(c));
        let body = text.get(..link.start)?.trim_end_matches(['(', '<', '[']).trim_end();
        Some((body, text.get(link)?)).filter(|_| is_last)
    });
    split.unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const STANDARD: Limits = Limits { characters: 550, weighted: 280, links: true };
    const PREMIUM: Limits = Limits { weighted: 25_000, ..STANDARD };
    const SOURCE: &str = "https://example.org/report_(final)?page=2";

    #[test]
    fn a_long_reply_ends_at_a_sentence_and_keeps_its_source() {
        let sentence = "The tide is higher at the new moon. ";
        let text = format!("{}Source: {SOURCE}", sentence.repeat(20));
        assert_eq!(STANDARD.fit(&text), format!("{}{SOURCE}", sentence.repeat(7)));
        assert_eq!(PREMIUM.fit(&text), format!("{}{SOURCE}", sentence.repeat(14)));
    }

    #[test]
    fn one_endless_sentence_is_cut_at_a_word_and_one_endless_word_at_a_character() {
        assert_eq!(STANDARD.fit(&"word ".repeat(99)), format!("{}word…", "word ".repeat(54)));
        assert_eq!(STANDARD.fit(&"a".repeat(999)), format!("{}…", "a".repeat(278)));
        assert_eq!(STANDARD.fit(&"👍🏽".repeat(150)), format!("{}…", "👍🏽".repeat(139)));
        assert!(STANDARD.fit(&format!("Dr. Moon says {}", "so ".repeat(99))).ends_with("so so…"));
    }

    #[test]
    fn a_reply_of_exactly_the_limit_is_left_alone() {
        let text = "語".repeat(140);
        assert_eq!(STANDARD.fit(&text), text);
    }

    fn texts() -> impl Strategy<Value = String> {
        let awkward = prop::sample::select(vec![
            " ",
            " ",
            ". ",
            ".",
            "\n",
            "@",
            "＠",
            "$",
            "$TSLA ",
            "@ada",
            "rt",
            "com",
            ".com",
            ".みんな",
            "a.co",
            "https://",
            "https://t.co/",
            "/",
            "?",
            "(",
            ")",
            "語語語語語語語語",
            "👨‍👩‍👧",
            "\u{301}",
            "\u{FEFF}",
            "a plain run of words ",
        ]);
        let piece =
            prop_oneof![6 => awkward.prop_map(String::from), 1 => any::<char>().prop_map(String::from)];
        prop::collection::vec(piece, 0..300).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]

        #[test]
        fn no_reply_exceeds_a_limit_or_pings(text in texts(), premium: bool, allowed: bool) {
            let limits = Limits { links: allowed, ..if premium { PREMIUM } else { STANDARD } };
            let reply = limits.fit(&text);
            prop_assert!(characters(&reply) <= 550 && weighted_length(&reply) <= limits.weighted);
            prop_assert!(allowed || links(&reply).is_empty());
            let words = || reply.split_whitespace();
            prop_assert!(!words().any(|word| word.starts_with("@ada")));
            prop_assert!(words().filter(|word| word.starts_with("$TSLA")).count() <= 1);
        }

        #[test]
        fn a_trailing_source_always_survives(text in texts()) {
            let reply = STANDARD.fit(&format!("{text} {SOURCE}"));
            prop_assert!(reply.ends_with(SOURCE), "{reply}");
        }
    }
}
