//! `.env` files. Values are taken as written, since a password may well hold a `$`.

use std::collections::BTreeMap;

use crate::problem::{Place, Report};

/// A bad line is reported by its number alone: it may be a secret.
pub(super) fn parse(text: &str, file: &Place, report: &mut Report) -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        match assignment(line) {
            Some((name, value)) => variables.extend([(name.to_owned(), value)]),
            None => report.refuse(
                &file.on_line(number),
                "this line does not set a variable",
                "write NAME=value or NAME=\"value\" on one line, with straight quotes",
            ),
        }
    }
    variables
}

fn assignment(line: &str) -> Option<(&str, String)> {
    let (name, written) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
    let name = name.trim();
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return None;
    }
    let mut chars = written.trim_start().chars();
    let value = match chars.next() {
        Some(quote @ ('"' | '\'')) => quoted(chars, quote)?,
        Some('“' | '‘') => return None,
        _ => written.replace("\t#", " #").split(" #").next()?.trim().to_owned(),
    };
    Some((name, value))
}

fn quoted(mut chars: std::str::Chars<'_>, quote: char) -> Option<String> {
    let mut value = String::new();
    loop {
        match chars.next()? {
            c if c == quote => break,
            '\\' if quote == '"' && chars.as_str().starts_with(['"', '\\']) => value.push(chars.next()?),
            c => value.push(c),
        }
    }
    let rest = chars.as_str().trim_start();
    (rest.is_empty() || rest.starts_with('#')).then_some(value)
}
