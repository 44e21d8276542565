//! Reads the wait that a promise names.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

const MINUTE: f64 = 60.0;
const HOUR: f64 = 60.0 * MINUTE;
const DAY: f64 = 24.0 * HOUR;
/// Anything longer is taken as no wait named.
const LONGEST: f64 = 366.0 * DAY;

const NUMBERS: [(&str, f64); 22] = [
    ("a", 1.0),
    ("an", 1.0),
    ("the", 1.0),
    ("one", 1.0),
    ("two", 2.0),
    ("couple", 2.0),
    ("three", 3.0),
    ("few", 3.0),
    ("four", 4.0),
    ("five", 5.0),
    ("six", 6.0),
    ("seven", 7.0),
    ("eight", 8.0),
    ("nine", 9.0),
    ("ten", 10.0),
    ("twelve", 12.0),
    ("fifteen", 15.0),
    ("twenty", 20.0),
    ("thirty", 30.0),
    ("forty", 40.0),
    ("sixty", 60.0),
    ("ninety", 90.0),
];

pub(super) fn named_in(words: &str) -> Option<Duration> {
    static WAIT: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let amount = r"\b(?:in|within|after|give me|give it) ((?:[a-z0-9.]+ ){0,4}?(?:[0-9.]+)?)";
        let unit = r"(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|weeks?)\b( and a half)?";
        Regex::new(&format!("{amount}{unit}")).ok()
    });
    let stated = WAIT.as_ref()?.captures_iter(words).find_map(|found| {
        let half = if found.get(3).is_some() { 0.5 } else { 0.0 };
        Some((amount(found.get(1)?.as_str())? + half) * unit(found.get(2)?.as_str()))
    });
    let seconds = stated
        .or_else(|| words.contains("tomorrow").then_some(DAY))
        .or_else(|| words.contains("next week").then_some(7.0 * DAY))?;
    (1.0..=LONGEST).contains(&seconds).then(|| Duration::from_secs(seconds as u64))
}

/// The last number, so the far end of "10 to 15" and the "few" of "a few".
fn amount(words: &str) -> Option<f64> {
    let number = |word: &str| {
        let spelt = NUMBERS.iter().find(|(name, _)| *name == word).map(|&(_, value)| value);
        spelt.or_else(|| word.parse().ok())
    };
    let numbers: Vec<f64> = words.split(' ').filter_map(number).collect();
    let half = words.contains("half");
    match numbers[..] {
        // "The last 3 days" is not a wait.
        _ if words.contains("last") || words.contains("past") => None,
        [whole, ..] if words.contains("and a half") => Some(whole + 0.5),
        _ if half => Some(0.5),
        // "Forty five".
        [.., tens, ones] if tens >= 20.0 && ones < 10.0 => Some(tens + ones),
        _ => numbers.last().copied(),
    }
}

fn unit(word: &str) -> f64 {
    match word.chars().next() {
        Some('s') => 1.0,
        Some('m') => MINUTE,
        Some('h') => HOUR,
        Some('d') => DAY,
        _ => 7.0 * DAY,
    }
}
