//! Finds what X turns into a link. That includes bare names such as `main.rs`.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

const MAX_LINK_BYTES: usize = 4096;
const MAX_HOST_CHARACTERS: usize = 253;
const MAX_LABEL_BYTES: usize = 63;
const MAX_SHORT_LINK_SLUG: usize = 40;

/// The top-level domains that are not written in ASCII, as people write them.
static NATIVE_TLDS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    tld::TLD.iter().filter_map(|name| idna::punycode::decode_to_string(name.strip_prefix("xn--")?)).collect()
});

/// Where the links in `text` are, in bytes and in order.
pub fn links(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    let mut before = ' ';
    for (start, character) in text.char_indices() {
        if found.last().is_none_or(|last| last.end <= start)
            && let Some(length) = text.get(start..).and_then(|rest| link_at(rest, before))
        {
            found.push(start..start + length);
        }
        before = character;
    }
    found
}

pub(super) enum Piece<'a> {
    Prose(&'a str),
    Link(&'a str),
}

/// All of `text`, cut at the edges of its links.
pub(super) fn pieces(text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut done = 0;
    for link in links(text) {
        pieces.extend(text.get(done..link.start).map(Piece::Prose));
        done = link.end;
        pieces.extend(text.get(link).map(Piece::Link));
    }
    pieces.extend(text.get(done..).map(Piece::Prose));
    pieces
}

pub(super) fn without_scheme(text: &str) -> Option<&str> {
    ["https://", "http://"].into_iter().find_map(|scheme| {
        let (head, rest) = text.split_at_checked(scheme.len())?;
        head.eq_ignore_ascii_case(scheme).then_some(rest)
    })
}

/// The length of the link that `text` starts with.
fn link_at(text: &str, before: char) -> Option<usize> {
    if before.is_ascii_alphanumeric() || "@＠$#＃".contains(before) {
        return None;
    }
    let (host, rest) = match without_scheme(text) {
        Some(rest) => split_host(rest, is_host_character)?,
        None if is_latin(before) || "-_./".contains(before) => return None,
        // Without a scheme only Latin letters count, as other scripts put no space before a link.
        None => split_host(text, |c| is_latin(c) || "-_.".contains(c))?,
    };
    let rest = match rest.strip_prefix('/') {
        Some(slug) if host.eq_ignore_ascii_case("t.co") => {
            let rest = slug.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
            (slug.len() - rest.len() <= MAX_SHORT_LINK_SLUG).then_some(rest)?
        }
        _ => after_path(after_port(rest)),
    };
    Some(text.len() - after_query(rest).len()).filter(|length| *length <= MAX_LINK_BYTES)
}

/// Splits off the longest host that ends in a top-level domain.
fn split_host(text: &str, allowed: impl Fn(char) -> bool) -> Option<(&str, &str)> {
    let name = text.char_indices().take(MAX_HOST_CHARACTERS).take_while(|(_, c)| allowed(*c));
    let dots: Vec<usize> = name.filter(|(_, c)| *c == '.').map(|(at, _)| at).collect();
    dots.into_iter().rev().find_map(|dot| {
        let end = dot + 1 + tld_at(text.get(dot + 1..)?)?;
        let name = text.get(..dot)?;
        // An underscore is for subdomains only.
        let valid = name.split('.').all(is_label) && !name.rsplit('.').next()?.contains('_');
        text.split_at_checked(end).filter(|_| valid)
    })
}

/// The length of the top-level domain that `text` starts with.
fn tld_at(text: &str) -> Option<usize> {
    let ends =
        text.char_indices().take(MAX_LABEL_BYTES).take_while(|(_, c)| *c != '.' && is_host_character(*c));
    let known = ends.map(|(at, c)| at + c.len_utf8()).filter(|end| {
        text.split_at_checked(*end).is_some_and(|(name, rest)| {
            !rest.starts_with(|c: char| c.is_ascii_alphanumeric() || "@+-".contains(c))
                && (tld::exist_case_insensitive(name) || NATIVE_TLDS.contains(&name.to_lowercase()))
        })
    });
    known.last()
}

fn is_label(label: &str) -> bool {
    if label.is_empty() || label.starts_with(['-', '_']) || label.ends_with(['-', '_']) {
        return false;
    }
    if label.is_ascii() {
        return label.len() <= MAX_LABEL_BYTES;
    }
    !label.starts_with("xn--")
        && idna::punycode::encode_str(label).is_some_and(|code| "xn--".len() + code.len() <= MAX_LABEL_BYTES)
}

fn after_port(text: &str) -> &str {
    match text.strip_prefix(':') {
        Some(port) if port.starts_with(|c: char| c.is_ascii_digit()) => {
            port.trim_start_matches(|c: char| c.is_ascii_digit())
        }
        _ => text,
    }
}

/// A path stops short of the punctuation of the sentence around it, and of unmatched brackets.
fn after_path(text: &str) -> &str {
    if !text.starts_with('/') {
        return text;
    }
    let is_letter = |c: char| is_latin(c) || ('\u{400}'..='\u{4FF}').contains(&c);
    let (mut end, mut depth) = (0, 0);
    for (at, character) in text.char_indices().take(MAX_LINK_BYTES) {
        match character {
            '(' if depth < 2 => depth += 1,
            ')' if depth > 0 => depth -= 1,
            c if is_letter(c) || "!*';:=+,.$/%#[]-–_~@|&".contains(c) => {}
            _ => break,
        }
        if depth == 0 && (is_letter(character) || "=_#/+-)".contains(character)) {
            end = at + character.len_utf8();
        }
    }
    text.get(end..).unwrap_or_default()
}

fn after_query(text: &str) -> &str {
    if !text.starts_with('?') {
        return text;
    }
    let is_in = |c: char, signs: &str| c.is_ascii_alphanumeric() || signs.contains(c);
    let query =
        text.char_indices().take(MAX_LINK_BYTES).take_while(|(_, c)| is_in(*c, "!?*'@();:&=+$/%#[]-_.,~|"));
    let end = query.filter(|(_, c)| is_in(*c, "-_&=#/")).last().map_or(0, |(at, _)| at + 1);
    text.get(end..).unwrap_or_default()
}

fn is_latin(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || matches!(c, 'À'..='Ö' | 'Ø'..='ö' | 'ø'..='\u{24F}' | '\u{300}'..='\u{36F}' | '\u{1E00}'..='\u{1EFF}')
}

fn is_host_character(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric() || "-_.".contains(c);
    }
    !c.is_whitespace() && !c.is_control() && !('\u{2000}'..='\u{206F}').contains(&c)
}
