//! Finds the names in an answer that its sources do not give.

use std::collections::HashSet;

use super::cut::sentences;
use super::terms::terms;

/// Runs of two or more capitalised words of which `sources` have none. One such word may be a German noun.
/// An answer with few of their words is in another language, where names are spelt differently, and has none.
pub fn unsupported_names(text: &str, sources: &[&str]) -> Vec<String> {
    let mut runs = Vec::new();
    for sentence in sentences(text).filter_map(|range| text.get(range)) {
        let words: Vec<&str> = sentence.split_whitespace().skip(1).collect();
        let together =
            |a: &&str, b: &&str| is_capitalised(a) && is_capitalised(b) && a.ends_with(char::is_alphabetic);
        runs.extend(words.chunk_by(together).filter(|run| run.len() > 1).map(<[_]>::to_vec));
    }
    if runs.is_empty() {
        return Vec::new();
    }
    let known: HashSet<String> = sources.iter().flat_map(|source| terms(source)).collect();
    let own = terms(text);
    if own.iter().filter(|term| known.contains(*term)).count() * 3 < own.len() {
        return Vec::new();
    }
    let is_new = |word: &str| terms(word).iter().any(|term| !known.contains(term));
    let new =
        runs.iter().flat_map(|run| run.chunk_by(|a, b| is_new(a) && is_new(b))).filter(|run| run.len() > 1);
    new.map(|run| run.join(" ").trim_end_matches(|c: char| !c.is_alphanumeric()).to_owned()).collect()
}

fn is_capitalised(word: &str) -> bool {
    word.starts_with(char::is_uppercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_the_source_lacks_is_found_unless_the_answer_is_a_translation() {
        let source = ["The Harbour Bridge was built in 1987, and joins the town to the island."];
        let found = |text| unsupported_names(text, &source);
        assert_eq!(found("The Harbour Bridge was built by Northern Steel."), ["Northern Steel"]);
        assert_eq!(found("It was built by Harbour Bridge Construction Ltd, in 1987."), ["Construction Ltd"]);
        for text in [
            "Yes. The Harbour Bridge joins the town, Monday to Friday.",
            "Sie verbindet laut der Alten Chronik zwei Ufer.",
        ] {
            assert_eq!(found(text), [""; 0], "{text}");
        }
    }
}
