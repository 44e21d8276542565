//! Finds the numbers in an answer that its sources do not give.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::arithmetic;
use super::fold::typography;
use super::plain::plain;

const NUMBER_WORDS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen \
                            fourteen fifteen sixteen seventeen eighteen nineteen twenty";

static FIGURE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d+(?:[.,]\d+)*").expect("a fixed pattern"));
static SPACED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b[0-9]{1,3}(?: [0-9]{3})+\b(?:[.,][0-9]+)?").expect("a fixed pattern"));
static LIST_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^ *[0-9]{1,2}[.)] ").expect("a fixed pattern"));

/// The figures in `text` that occur in none of `sources`, each once. Links and list numbers are not figures.
pub fn unsupported_figures(text: &str, sources: &[&str]) -> Vec<String> {
    let known: HashSet<_> = sources.iter().flat_map(|source| values_in(&typography(source))).collect();
    let is_known = |figure: &str| readings(figure).any(|value| known.contains(&value));
    let text = typography(&plain(text));
    let text = LIST_NUMBER.replace_all(&text, "");
    let text = SPACED.replace_all(&text, |found: &regex::Captures| {
        let spaced = found.get_match().as_str();
        if is_known(&spaced.replace(' ', "")) { String::new() } else { spaced.to_owned() }
    });
    let mut seen = HashSet::new();
    figures(&text)
        .filter(|figure| !is_known(figure) && seen.insert(value(figure)))
        .map(String::from)
        .collect()
}

/// Whether `figure` is a rounding, a conversion or a sum of those in `sources`.
pub fn follows_from(figure: &str, sources: &[&str]) -> bool {
    let known: BTreeSet<_> = sources.iter().flat_map(|source| values_in(&typography(source))).collect();
    arithmetic::follows(&value(figure), &known.iter().flat_map(|value| value.parse()).collect::<Vec<_>>())
}

/// Every value that a source can be read to give.
fn values_in(source: &str) -> Vec<String> {
    let mut values: Vec<_> = figures(source).flat_map(readings).collect();
    values.extend(SPACED.find_iter(source).map(|spaced| value(&spaced.as_str().replace(' ', ""))));
    for word in source.split(|c: char| !c.is_alphabetic() && c != '-') {
        let number = NUMBER_WORDS.split(' ').position(|name| name.eq_ignore_ascii_case(word));
        values.extend(number.map(|number| number.to_string()));
    }
    values
}

fn figures(text: &str) -> impl Iterator<Item = &str> {
    FIGURE.find_iter(text).flat_map(|found| {
        let figure = found.as_str();
        let is_list = figure.matches(',').count() > 1 && !is_grouped(figure, ',');
        figure.split(move |c| is_list && c == ',')
    })
}

/// Whether `mark` parts thousands, as in 1,234,567.8 or India's 12,34,567.
fn is_grouped(figure: &str, mark: char) -> bool {
    let whole = figure.split(if mark == ',' { '.' } else { ',' }).next().unwrap_or_default();
    let groups: Vec<_> = whole.split(mark).map(|group| group.chars().count()).collect();
    !whole.starts_with('0')
        && matches!(groups.as_slice(), [1..=3, middle @ .., 3] if middle.iter().all(|size| (2..=3).contains(size)))
}

/// 1.340 has decimals in English, and thousands in German.
fn readings(figure: &str) -> impl Iterator<Item = String> {
    let thousands = is_grouped(figure, '.').then(|| value(&figure.replace('.', "")));
    std::iter::once(value(figure)).chain(thousands)
}

/// One spelling for a value. 3.10 stays apart from 3.1, since versions are figures too.
fn value(figure: &str) -> String {
    let marks = figure.matches(['.', ',']).count();
    let figure = if is_grouped(figure, ',') {
        figure.replace(',', "")
    } else if marks > 1 && is_grouped(figure, '.') {
        figure.replace('.', "").replace(',', ".")
    } else {
        figure.replace(',', ".")
    };
    let figure = figure.strip_suffix(".00").or(figure.strip_suffix(".0")).unwrap_or(&figure);
    figure.trim_start_matches('0').to_owned() + if figure.chars().all(|c| c == '0') { "0" } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_found_however_it_is_written() {
        for (text, source) in [
            ("1,000 people", "some 1000"),
            ("1000000", "1\u{202f}000\u{202f}000"),
            ("1 000 000", "1.000.000"),
            ("$5.00 on May 7", "5 dollars, 2020-05-07"),
            ("1.340 Meter", "1,340 metres"),
            ("5.2%", "5,2 Prozent"),
            ("3 of 12", "Three of １２"),
            ("2 or 3", "[1,2,3]"),
            ("1. First\n2. See https://example.org/2024", ""),
        ] {
            assert_eq!(unsupported_figures(text, &["", source]), [""; 0], "{text}");
        }
    }

    #[test]
    fn part_of_a_number_is_not_that_number() {
        assert_eq!(unsupported_figures("5, 5 and 15.", &["15, 5.2, 0.5, 5,000, 50"]), ["5"]);
        assert_eq!(unsupported_figures("Python 3.1 has 1,500", &["Python 3.10 has 1.5"]), ["3.1", "1,500"]);
    }
}
