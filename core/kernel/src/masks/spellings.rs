//! Finds values in text, however they were encoded on the way. Encoders differ in what they escape,
//! so the text is decoded, rather than each value encoded in every way.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::Engine as _;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use baton_protocol::Secret;

use super::MIN_SECRET_BYTES;

/// A shorter spelling could be an ordinary word.
const MIN_BYTES: usize = MIN_SECRET_BYTES;
/// A line of a longer value, such as a key file, that is worth masking alone.
const MIN_LINE_BYTES: usize = 24;
/// The byte that starts an escape, how to read it, and how many times over it may have been applied.
const ENCODINGS: [(u8, Unescape, u8); 4] =
    [(b'%', url, 2), (b'\\', json, 2), (b'&', html, 1), (b'\n', wrap, 1)];

#[derive(Default)]
pub struct Finder(Option<AhoCorasick>);

/// Reads the escape that `text` starts with: how long it is, and what it stands for.
type Unescape = fn(text: &[u8]) -> Option<(usize, Vec<u8>)>;

impl Finder {
    pub fn new(values: &[Secret]) -> Self {
        let spellings = values.iter().flat_map(|value| spellings(value.expose()));
        let spellings: Vec<String> = spellings.filter(|spelling| spelling.len() >= MIN_BYTES).collect();
        // The default is a DFA, which takes quadratic time to build for a value that repeats itself.
        let build = |all| AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(all).ok();
        // Building fails only at gigabytes of values.
        Self(Some(spellings).filter(|all| !all.is_empty()).and_then(build))
    }

    /// In order, apart from each other, and between characters.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let Some(finder) = &self.0 else { return Vec::new() };
        let mut found = literal(finder, text.as_bytes());
        for (start, unescape, times) in ENCODINGS {
            found.extend(encoded(finder, text.as_bytes(), start, unescape, times));
        }
        found.sort_by_key(|range| range.start);
        merged(
            found.into_iter().map(|it| text.floor_char_boundary(it.start)..text.ceil_char_boundary(it.end)),
        )
    }
}

fn spellings(value: &str) -> Vec<String> {
    let mut base64 = vec![BASE64_STANDARD.encode(value)];
    // Within longer text, as in Basic authentication, a value starts at one of three offsets. The
    // digits at its ends also depend on its neighbours.
    for (offset, shared) in [(0, 0), (1, 2), (2, 3)] {
        let mut digits = BASE64_STANDARD_NO_PAD.encode(" ".repeat(offset) + value);
        digits.truncate((offset + value.len()) * 4 / 3);
        base64.extend(digits.get(shared..).map(str::to_owned));
    }
    let url_safe = base64.iter().map(|digits| digits.replace('+', "-").replace('/', "_"));
    let lines =
        value.lines().map(str::trim).filter(|line| line.len() >= MIN_LINE_BYTES && !line.contains(' '));
    let mut all: Vec<String> = url_safe.chain(lines.map(str::to_owned)).collect();
    all.extend(base64.into_iter().chain([value.to_owned(), value.replace(' ', "+"), hex::encode(value)]));
    all.sort();
    all.dedup();
    all
}

fn literal(finder: &AhoCorasick, text: &[u8]) -> Vec<Range<usize>> {
    merged(finder.find_overlapping_iter(text).map(|found| found.range()))
}

/// What shows once `text` is decoded, as ranges of `text`.
fn encoded(finder: &AhoCorasick, text: &[u8], start: u8, unescape: Unescape, times: u8) -> Vec<Range<usize>> {
    if times == 0 || !text.contains(&start) {
        return Vec::new();
    }
    // After each escape: how far the decoded text has come, and how far `text`.
    let (mut decoded, mut marks, mut at) = (Vec::with_capacity(text.len()), Vec::new(), 0);
    while let Some(rest @ [byte, ..]) = text.get(at..) {
        match if *byte == start { unescape(rest) } else { None } {
            Some((length, bytes)) => {
                decoded.extend(bytes);
                at += length;
                marks.push((decoded.len(), at));
            }
            None => {
                decoded.push(*byte);
                at += 1;
            }
        }
    }
    if marks.is_empty() {
        return Vec::new();
    }
    let original = |position: usize| {
        let passed = marks.partition_point(|(decoded, _)| *decoded <= position);
        let (decoded, at) =
            passed.checked_sub(1).and_then(|last| marks.get(last)).copied().unwrap_or_default();
        at + position - decoded
    };
    let found =
        literal(finder, &decoded).into_iter().chain(encoded(finder, &decoded, start, unescape, times - 1));
    // A line break right after a value stands for nothing, and so would be counted in.
    let end = |it: &Range<usize>| if start == b'\n' { original(it.end - 1) + 1 } else { original(it.end) };
    found.map(|it| original(it.start)..end(&it)).collect()
}

/// `ranges` are in order of their starts, or of their ends.
fn merged(ranges: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut merged: Vec<Range<usize>> = Vec::new();
    for mut range in ranges {
        while let Some(last) = merged.pop_if(|last| last.end > range.start) {
            range = last.start.min(range.start)..last.end.max(range.end);
        }
        merged.push(range);
    }
    merged
}

fn url(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    Some((3, hex::decode(text.get(1..3)?).ok()?))
}

fn json(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    // A character beyond U+FFFF takes two escapes.
    let lengths: &[usize] = if text.get(1) == Some(&b'u') { &[6, 12] } else { &[2] };
    lengths.iter().find_map(|&length| {
        let quoted = [b"\"", text.get(..length)?, b"\""].concat();
        Some((length, serde_json::from_slice::<String>(&quoted).ok()?.into_bytes()))
    })
}

fn html(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    let end = text.iter().take(10).position(|byte| *byte == b';')?;
    let character = match std::str::from_utf8(text.get(1..end)?).ok()? {
        "amp" => '&',
        "lt" => '<',
        "gt" => '>',
        "quot" => '"',
        "apos" => '\'',
        name => char::from_u32(match name.strip_prefix("#x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok()?,
            None => name.strip_prefix('#')?.parse().ok()?,
        })?,
    };
    Some((end + 1, character.to_string().into_bytes()))
}

/// `base64` and terminals break long lines.
fn wrap(_: &[u8]) -> Option<(usize, Vec<u8>)> {
    Some((1, Vec::new()))
}
