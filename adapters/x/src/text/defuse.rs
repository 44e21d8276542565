//! Keeps a model's text from pinging anyone, and from costing more than was agreed.

use super::links::{Piece, pieces, without_scheme};

/// Invisible, of weight 1, and part of no handle, cashtag or domain.
const BREAK: char = '\u{200B}';

/// `text` with no live @handle, at most one live cashtag and, unless `links`, no link.
pub(super) fn defuse(text: &str, links: bool) -> String {
    let mut text = if links { text.to_owned() } else { break_domains(&hosts_only(text)) };
    // A break can move the edge of a link (`@a.com` becomes one), and so expose another sign.
    loop {
        let broken = break_signs(&text);
        if broken == text {
            return text;
        }
        text = broken;
    }
}

fn break_signs(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut has_cashtag = false;
    let pieces = pieces(text);
    let mut characters = pieces
        .iter()
        .flat_map(|piece| {
            let (Piece::Prose(text) | Piece::Link(text)) = piece;
            text.chars().map(move |c| (c, matches!(piece, Piece::Prose(_))))
        })
        .peekable();
    while let Some((character, in_prose)) = characters.next() {
        let next = characters.peek().map_or(' ', |(next, _)| *next);
        let live = in_prose
            && match character {
                '@' | '＠' => (next.is_ascii_alphanumeric() || next == '_') && !ends_in_mailbox(&out),
                '$' if next.is_ascii_alphabetic() => std::mem::replace(&mut has_cashtag, true),
                _ => false,
            };
        out.push(character);
        if live {
            out.push(BREAK);
        }
    }
    out
}

/// An `@` straight after a word is an email address to X, unless that word is "RT".
fn ends_in_mailbox(text: &str) -> bool {
    let mut last = text.chars().rev().map(|c| c.to_ascii_lowercase());
    match (last.next(), last.next()) {
        (Some('t'), Some('r')) => false,
        (last, _) => last.is_some_and(|c| c.is_ascii_alphanumeric()),
    }
}

/// An address that cannot be clicked is only worth its site's name.
fn hosts_only(text: &str) -> String {
    let kept = pieces(text).into_iter().map(|piece| match piece {
        Piece::Prose(prose) => prose,
        Piece::Link(link) => match without_scheme(link) {
            Some(rest) => rest.split(['/', '?', ':']).next().unwrap_or_default(),
            None => link,
        },
    });
    kept.collect()
}

/// Breaks whatever has the shape of a domain, since X's list of them need not be ours.
fn break_domains(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut rest = text.chars();
    while let Some(character) = rest.next() {
        let mut ahead = rest.clone();
        let is_domain = character == '.'
            && out.ends_with(|c: char| !c.is_whitespace())
            && ahead.next().is_some_and(char::is_alphabetic)
            && ahead.next().is_some_and(|c| c.is_ascii_alphabetic() || !c.is_ascii());
        out.push(character);
        if is_domain {
            out.push(BREAK);
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str, links: bool) -> String {
        defuse(text, links).replace(BREAK, "¦")
    }

    #[test]
    fn handles_are_broken_but_not_in_links_or_email_addresses() {
        assert_eq!(
            shown("@ada ＠bo RT@cy a@b.org https://medium.com/@di", true),
            "@¦ada ＠¦bo RT@¦cy a@b.org https://medium.com/@di"
        );
    }

    #[test]
    fn only_the_first_cashtag_stays() {
        assert_eq!(shown("$5 of $AAPL, $MSFT or $btc", true), "$5 of $AAPL, $¦MSFT or $¦btc");
    }

    #[test]
    fn without_links_a_site_is_only_named() {
        assert_eq!(
            shown("See https://www.nasa.gov/moon?a=1, e.g. main.rs 3.14", false),
            "See www.¦nasa.¦gov, e.g. main.¦rs 3.14"
        );
    }
}
