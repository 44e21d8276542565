//! The words of a text that say what it is about.

use crate::script::is_unspaced;
use std::collections::HashSet;
use std::sync::LazyLock;

use unicode_normalization::char::is_combining_mark;

use super::cut::sentences;
use super::fold::typography;
use super::plain::without_links;

/// Every further word is one more that a page must hold.
const MAX_KEYWORDS: usize = 6;

/// English only: in other languages, ranking gives a common word little weight by itself.
static FILLER: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "a about actually after all also am an and any anyone are as at be been before being but by can could did do \
     does doesn't don't explain for from had has have he hello her hey hi his how i i'm if in into is isn't it its \
     just know many me mean much my not of on or our please really s she should so some t tell than thanks that \
     the their them then there these they this those to true was we were what when where whether which who whom \
     whose why will with would you your"
        .split(' ')
        .collect()
});

/// A few keywords, for an engine that wants every word to match.
pub fn search_terms(question: &str) -> String {
    let keywords = keywords(question);
    if keywords.is_empty() {
        typography(&without_links(question)).trim().to_owned()
    } else {
        keywords.join(" ")
    }
}

/// Whether each sentence of `text` that says anything has a word from `sources`.
pub fn retells(text: &str, sources: &[&str]) -> bool {
    let known: HashSet<String> = sources.iter().flat_map(|source| terms(source)).collect();
    let said = sentences(text).filter_map(|range| text.get(range)).map(terms);
    said.filter(|terms| terms.len() > 1).all(|terms| terms.iter().any(|term| known.contains(term)))
}

/// The words of a question that are worth a search.
pub fn keywords(question: &str) -> Vec<String> {
    let question = typography(&without_links(question));
    let mut seen = HashSet::new();
    let mut words: Vec<_> = question
        .split_whitespace()
        .filter(|word| !word.starts_with('@') && !word.starts_with("<@"))
        // Japanese writes its particles and endings in hiragana.
        .flat_map(|word| word.split(|c| ('\u{3041}'..='\u{309f}').contains(&c) || "、。".contains(c)))
        .map(|word| word.trim_matches(|c: char| !in_term(c) && !"+#_".contains(c)).trim_end_matches("'s"))
        .filter(|word| word.contains(in_term) && !is_filler(word) && seen.insert(word.to_lowercase()))
        .enumerate()
        .collect();
    // Names and numbers narrow a search best.
    words.sort_by_key(|(_, word)| !word.contains(|c: char| c.is_uppercase() || c.is_numeric()));
    words.truncate(MAX_KEYWORDS);
    words.sort_unstable();
    words.into_iter().map(|(_, word)| word.to_owned()).collect()
}

/// "WHO" and "IT" are names.
fn is_filler(word: &str) -> bool {
    let is_acronym = word.len() > 1 && word.chars().all(char::is_uppercase);
    !is_acronym && FILLER.contains(word.to_lowercase().as_str())
}

/// What ranking compares: word stems, and pairs of neighbours in scripts without spaces.
pub(super) fn terms(text: &str) -> Vec<String> {
    let text = if text.is_ascii() { text.to_ascii_lowercase() } else { typography(text).to_lowercase() };
    let mut terms = Vec::new();
    for word in text.split(|c| !in_term(c)).filter(|word| !word.is_empty() && !FILLER.contains(word)) {
        let letters: Vec<_> = word.chars().collect();
        for run in letters.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)) {
            match run {
                [first, _, ..] if is_unspaced(*first) => terms.extend(run.windows(2).map(String::from_iter)),
                _ => terms.push(stem(&String::from_iter(run)).to_owned()),
            }
        }
    }
    terms
}

fn in_term(c: char) -> bool {
    c.is_alphanumeric() || is_combining_mark(c)
}

/// Enough for "cache", "caches", "cached" and "caching" to meet.
fn stem(word: &str) -> &str {
    let endings = ["ies", "ied", "ing", "es", "ed", "s", "e", "y"];
    let mut stems = endings.iter().filter_map(|ending| word.strip_suffix(ending));
    if word.ends_with("ss") { word } else { stems.find(|stem| stem.len() >= 3).unwrap_or(word) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_leave_out_the_asking() {
        for (question, keywords) in [
            ("@scout is it true that the Eiffel Tower's height is 330 m?", "Eiffel Tower height 330 m"),
            ("What does the WHO say about C++?", "WHO say C++"),
            (
                "one long rambling question asked late last night about Rust",
                "one long rambling question asked Rust",
            ),
            ("東京タワーの高さは?", "東京タワー 高"),
            ("Who are you", "Who are you"),
        ] {
            assert_eq!(search_terms(question), keywords);
        }
    }

    #[test]
    fn forms_of_a_word_meet() {
        assert_eq!(terms("caches, classes and cities"), terms("Caching class city"));
        assert_eq!(terms("東京都2020"), ["東京", "京都", "2020"]);
    }
}
