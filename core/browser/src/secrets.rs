//! Where a secret may be typed, and how it is kept out of what comes back.

use std::sync::Mutex;

use baton_protocol::Secret;
use regex::Regex;

use crate::{Failure, Result, lock};

pub(crate) const MASK: &str = "[secret]";
/// Masking anything shorter would garble pages, and give the value away by what went missing.
const MIN_MASKED: usize = 4;
const MAX_BYTES: usize = 4096;

/// A value, released for one origin. It travels beside a request, and cannot be serialised with it.
#[derive(Clone, Debug, PartialEq)]
pub struct BoundSecret {
    pub name: String,
    /// As [`Failure::Wants`] gave it.
    pub origin: String,
    pub value: Secret,
}

/// Knows every secret typed on any screen, since a site may show one bot what another typed.
#[derive(Default)]
pub(crate) struct Scrubber(Mutex<Vec<(String, Regex)>>);

impl Scrubber {
    pub fn learn(&self, value: &str) -> Result<()> {
        let too_long = || Failure::Invalid(format!("a secret may have at most {MAX_BYTES} bytes"));
        let (value, mut known) = (value.trim(), lock(&self.0));
        if value.len() > MAX_BYTES {
            return Err(too_long());
        }
        if value.chars().count() >= MIN_MASKED && known.iter().all(|(other, _)| other != value) {
            known.push((value.into(), Regex::new(&pattern(value)).map_err(|_| too_long())?));
            // The longest goes first, or one that it contains would leave the rest of it in clear.
            known.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
        }
        Ok(())
    }

    /// To be called before the text is cut or quoted.
    pub fn scrub(&self, text: &str) -> String {
        lock(&self.0).iter().fold(text.into(), |text, (_, secret)| secret.replace_all(&text, MASK).into())
    }
}

/// Matches in any case and spacing, with any of the characters percent-encoded.
fn pattern(value: &str) -> String {
    let spellings = |character: char| {
        let plain = character.to_string();
        let encoded: String = plain.bytes().map(|byte| format!("%(?:25)?{byte:02x}")).collect();
        format!("(?:{encoded}|{})", regex::escape(&plain))
    };
    let words: Vec<String> =
        value.split_whitespace().map(|word| word.chars().map(spellings).collect()).collect();
    format!("(?i){}", words.join(r"(?:\s|\+|%20|%0a|%0d|%09)*"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_however_it_is_spelled() {
        let scrubber = Scrubber::default();
        for value in ["blue", "blue  é&(moon", &"k".repeat(MAX_BYTES)] {
            scrubber.learn(value).unwrap();
        }
        for text in ["blue é&(moon", "BLUE É&(MOON", "blue++%C3%A9%26(moon"] {
            assert_eq!(scrubber.scrub(&format!("<{text}>")), "<[secret]>");
        }
    }
}
