//! Text as the words that a search compares. Neither database's own parser is used, so both find
//! the same things, and no query can be taken for syntax.

use std::collections::BTreeSet;

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

const WORD_BYTES: usize = 40;
const QUERY_WORDS: usize = u32::BITS as usize;

/// Left out of a query that has other words. In the form that [`words`] gives.
const COMMON: &[&str] = &[
    "a", "about", "an", "and", "any", "are", "as", "at", "be", "been", "by", "could", "did", "do", "doe",
    "for", "from", "had", "has", "hav", "he", "her", "him", "his", "how", "i", "in", "is", "it", "its",
    "many", "me", "much", "my", "of", "on", "or", "our", "s", "she", "should", "som", "than", "that", "the",
    "their", "them", "ther", "they", "thi", "to", "was", "we", "wer", "what", "when", "wher", "which", "who",
    "why", "with", "would", "you", "your",
];

/// The words to look for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query(BTreeSet<String>);

impl Query {
    /// `None` if `text` has no word in it.
    pub fn new(text: &str) -> Option<Self> {
        let mut wanted = keywords(text);
        if wanted.is_empty() {
            wanted = words(text).into_iter().map(|(_, word)| word).collect();
        }
        (!wanted.is_empty()).then(|| Self(wanted.into_iter().take(QUERY_WORDS).collect()))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Its words, each alone.
    pub fn each(&self) -> Vec<Self> {
        self.0.iter().map(|word| Self([word.clone()].into())).collect()
    }

    pub fn and(&self, other: &Self) -> Self {
        Self(&self.0 | &other.0)
    }

    /// One bit for each of its words that `text` has, in the order of [`Self::each`].
    pub fn marks_in(&self, text: &str) -> u32 {
        let place = |word: &String| self.0.iter().position(|own| own == word);
        words(text).iter().filter_map(|(_, word)| place(word)).fold(0, |marks, place| marks | 1 << place)
    }

    /// For each of its words that `text` has, the byte at which it first occurs.
    pub fn find_in(&self, text: &str) -> Vec<usize> {
        let mut missing = self.0.clone();
        words(text).into_iter().filter(|(_, word)| missing.remove(word)).map(|(at, _)| at).collect()
    }

    /// A word holds no ASCII but letters and digits, so none can end its quotes.
    pub(crate) fn joined(&self, quote: char, operator: &str) -> String {
        self.0.iter().map(|word| format!("{quote}{word}{quote}")).collect::<Vec<_>>().join(operator)
    }
}

/// The words that tell one text from another.
pub fn keywords(text: &str) -> BTreeSet<String> {
    words(text).into_iter().map(|(_, word)| word).filter(|word| !COMMON.contains(&word.as_str())).collect()
}

/// Each word with the byte that it starts at: in lower case, and without accents or English endings.
pub(crate) fn words(text: &str) -> Vec<(usize, String)> {
    let (mut found, mut word, mut start) = (Vec::new(), String::new(), 0);
    let mut unspaced_before = None;
    for (at, c) in text.char_indices().chain([(text.len(), ' ')]) {
        let unspaced = is_unspaced(c);
        if !unspaced && is_letter(c) {
            start = if word.is_empty() { at } else { start };
            fold(c, &mut word);
        } else if !word.is_empty() {
            word.truncate(word.floor_char_boundary(WORD_BYTES));
            found.push((start, stem(std::mem::take(&mut word))));
        }
        // Where a script does not mark the ends of words, each character and each pair counts as one.
        if unspaced {
            found.extend(unspaced_before.map(|(at, before)| (at, String::from_iter([before, c]))));
            found.push((at, c.to_string()));
        }
        unspaced_before = unspaced.then_some((at, c));
    }
    found
}

fn is_letter(c: char) -> bool {
    c.is_alphanumeric() || (!c.is_ascii() && is_combining_mark(c))
}

/// Thai, Lao, Burmese, Khmer, kana, Han and Hangul, whose particles join the word before them.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{E00}'..='\u{EFF}' | '\u{1000}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' | '\u{3040}'..='\u{30FF}'
        | '\u{3400}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}' | '\u{20000}'..='\u{323AF}')
        && is_letter(c)
}

fn fold(c: char, word: &mut String) {
    if c.is_ascii() {
        return word.push(c.to_ascii_lowercase());
    }
    decompose_compatible(c, |part| {
        for lower in part.to_lowercase().filter(|lower| is_letter(*lower)) {
            match lower {
                // Accents, and what selects an emoji's style.
                '\u{300}'..='\u{36F}' | '\u{FE00}'..='\u{FE0F}' => {}
                'ß' => word.push_str("ss"),
                'ς' => word.push('σ'),
                _ => word.push(lower),
            }
        }
    });
}

/// Enough for "releases", "released" and "releasing" to find "release".
fn stem(mut word: String) -> String {
    if !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return word;
    }
    let mut strip = |ending: &str, put: &str| {
        let kept = word.strip_suffix(ending).map(str::len).filter(|kept| *kept >= 3);
        kept.inspect(|kept| word.replace_range(*kept.., put)).is_some()
    };
    let _plural = strip("ies", "y") || strip("ss", "ss") || strip("us", "us") || strip("s", "");
    let _tense = strip("ied", "y") || strip("ing", "") || strip("ed", "") || strip("e", "");
    word
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_of_one_word_are_the_same_word() {
        for forms in [
            "release Releases released RELEASING",
            "policy policies",
            "class classes",
            "status statuses",
            "meeting meetings meet",
            "Café cafe cafe\u{301}",
            "Straße STRASSE",
            "ΟΔΟΣ οδός",
            "Ｖ２ v2",
        ] {
            assert_eq!(keywords(forms).len(), 1, "{:?}", keywords(forms));
        }
    }

    #[test]
    fn common_words_count_only_when_there_is_no_other() {
        let common = "what does this have, and where were they";
        assert_eq!(Query::new(&format!("{common} logo")), Query::new("logo"));
        assert_eq!(Query::new("the who").unwrap().count(), 2);
        assert_eq!(Query::new("*\"( \0 ❤️"), None);
    }

    #[test]
    fn a_word_is_found_inside_unspaced_text() {
        assert_eq!(Query::new("東京").unwrap().find_in("来週は東京で会議"), [9, 9, 12]);
    }
}
