//! Where a secret may be typed, and how it is kept out of what comes back.

use std::fmt;
use std::sync::Mutex;

use regex::Regex;
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use super::{Failure, Result, lock};

pub(super) const MASK: &str = "[secret]";
/// Masking anything shorter would garble pages, and give the value away by what went missing.
const MIN_MASKED: usize = 4;
const MAX_BYTES: usize = 4096;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct BoundSecret {
    pub value: String,
    /// Such as `example.org`, `*.example.org` or `example.org:8443`. Plain HTTP will do only on loopback, or
    /// where the entry begins with `http://`.
    pub hosts: Vec<String>,
}

impl fmt::Debug for BoundSecret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{MASK} for {:?}", self.hosts)
    }
}

impl BoundSecret {
    pub(super) fn allows(&self, origin: &str) -> bool {
        let Ok(origin) = Url::parse(origin) else { return false };
        let (Some(host), Some(port)) = (origin.host_str(), origin.port_or_known_default()) else {
            return false;
        };
        let loopback = match origin.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            _ => host == "localhost",
        };
        self.hosts.iter().map(|entry| entry.to_lowercase()).any(|entry| {
            let (scheme, entry) = entry.trim_end_matches('/').split_once("://").unwrap_or(("", &entry));
            let named = |name: &str| match entry.strip_prefix('*') {
                Some(suffix) => suffix.starts_with('.') && name.ends_with(suffix),
                None => name == entry,
            };
            (origin.scheme() == "https" || origin.scheme() == "http" && (loopback || scheme == "http"))
                && (named(host) || named(&format!("{host}:{port}")))
        })
    }
}

/// Knows every secret typed on any screen, since a site may show one bot what another typed.
#[derive(Default)]
pub(super) struct Scrubber(Mutex<Vec<(String, Regex)>>);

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
    fn a_secret_goes_only_to_its_hosts_and_never_in_clear() {
        let hosts =
            ["Shop.example", "*.corp.example", "ports.example:8443", "http://old.example", "127.0.0.1"];
        let secret = BoundSecret { value: "hidden".into(), hosts: hosts.map(String::from).into() };
        let allowed = "https://shop.example https://a.corp.example https://ports.example:8443 \
                       http://old.example http://127.0.0.1:81";
        let refused = "http://shop.example https://myshop.example https://shop.example.other.example null \
                       https://a.shop.example https://mycorp.example https://ports.example http://localhost";
        allowed.split(' ').for_each(|origin| assert!(secret.allows(origin), "{origin}"));
        refused.split(' ').for_each(|origin| assert!(!secret.allows(origin), "{origin}"));
        assert!(!format!("{secret:?}").contains("hidden"));
    }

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
