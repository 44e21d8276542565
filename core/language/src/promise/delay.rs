//! Reads the wait that a promise names, in English, German, Spanish, Chinese and Japanese.

use std::sync::LazyLock;
use std::time::Duration;

use self::Word::*;

const HOUR: f64 = 3600.0;
/// Anything longer is taken as no wait named.
const LONGEST: f64 = 366.0 * 24.0 * HOUR;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Word {
    Number(f64),
    /// Multiplies the digit before it, as in 二十.
    Ten,
    /// Keeps 五到十 from being read as 五十.
    To,
    Unit(f64),
    /// A whole wait, such as "tomorrow".
    Date(f64),
    /// Makes a wait of the length of time next to it. Without one, "the 30 day report" would wait a month.
    In,
    /// The same, for how long work takes.
    Takes,
    /// The length of time next to it is no wait.
    Past,
    Filler,
    Other,
}

static WORDS: LazyLock<Vec<(Word, &str)>> = LazyLock::new(|| {
    let rows = include_str!("patterns/waits.txt").lines().filter_map(|line| {
        let (head, names) = line.split_once(": ")?;
        let (kind, value) = head.split_once(' ').unwrap_or((head, "0"));
        let n = value.parse().ok()?;
        let kinds = [Number(n), Ten, To, Unit(n), Date(n), In, Takes, Past, Filler, Other];
        let word = kinds.into_iter().find(|it| format!("{it:?}").split('(').next() == Some(kind))?;
        Some(names.split('|').map(move |name| (word, name)))
    });
    rows.flatten().collect()
});

pub(super) fn named_in(words: &str) -> Option<Duration> {
    let words = read(words);
    let date = || words.iter().find_map(|word| if let Date(seconds) = word { Some(*seconds) } else { None });
    length(&words, &[In, Takes]).or_else(date).and_then(duration)
}

/// "It takes 20 minutes", which holds for a promise in the sentence next to it.
pub(super) fn estimated_in(words: &str) -> Option<Duration> {
    length(&read(words), &[Takes]).and_then(duration)
}

fn duration(seconds: f64) -> Option<Duration> {
    (1.0..=LONGEST).contains(&seconds).then(|| Duration::from_secs(seconds as u64))
}

fn length(words: &[Word], marks: &[Word]) -> Option<f64> {
    let marked = |run: &&[Word]| marks.iter().any(|mark| run.contains(mark)) && !run.contains(&Past);
    words.split(|word| *word == Other).filter(marked).map(seconds).find(|seconds| *seconds > 0.0)
}

/// A later number replaces an earlier one unless it completes it, so a range gives its far end.
fn seconds(run: &[Word]) -> f64 {
    let (mut total, mut amount, mut last_unit) = (0.0, 0.0, 0.0);
    for word in run {
        amount = match *word {
            Number(n) if n == 0.5 || (n < 10.0 && amount % 10.0 == 0.0) => amount + n,
            Number(n) => n,
            Ten => 10.0 * if amount < 10.0 { amount.max(1.0) } else { 1.0 },
            Unit(unit) => {
                // "Within the hour" has no number.
                let amount = if amount == 0.0 && unit == HOUR { 1.0 } else { amount };
                total = amount * unit + if unit < last_unit { total } else { 0.0 };
                last_unit = unit;
                0.0
            }
            _ => 0.0,
        };
    }
    // "An hour and a half".
    total + if amount == 0.5 || run.ends_with(&[Number(0.5), In]) { last_unit / 2.0 } else { 0.0 }
}

fn read(text: &str) -> Vec<Word> {
    let latin = |c: char| c.is_alphabetic() && c < '\u{250}';
    let mut words = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let ends = |after: &str| !(latin(first) && after.starts_with(latin));
        let known = WORDS.iter().filter_map(|&(word, name)| Some((word, rest.strip_prefix(name)?)));
        let (word, after) = if first.is_ascii_digit() {
            let after = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.' || c == ',');
            let digits = rest.strip_suffix(after).unwrap_or(rest);
            (digits.replace(',', ".").parse().map_or(Other, Number), after)
        } else if let Some(found) = known.filter(|it| ends(it.1)).min_by_key(|(_, after)| after.len()) {
            found
        } else if latin(first) {
            (Other, rest.trim_start_matches(latin))
        } else {
            (Other, rest.strip_prefix(first).unwrap_or_default())
        };
        words.extend((word != Filler).then_some(word));
        rest = after.trim_start();
    }
    words
}
