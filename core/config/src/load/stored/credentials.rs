//! Takes the credentials out of a file's text, and puts them back into a stored definition.

use sha2::{Digest as _, Sha256};

use super::definition::{meaning, or_rewritten};
use crate::problem::{Place, Report, Sighting};
use crate::secret_names;
use crate::yaml::{Node, Value};

/// Stands for the credential at the same place in the bot's file.
pub const MASK: &str = "********";
/// A shorter credential, such as `ollama`, may also be an ordinary word elsewhere in the file.
const MIN_UNIQUE: usize = 10;
const CREDENTIAL_WORDS: [&str; 4] = ["key", "password", "secret", "token"];

/// A file that can be handed to anyone.
#[derive(Clone, Debug)]
pub struct Shareable {
    pub file: String,
    pub text: String,
    /// The variables that took the place of credentials.
    pub replaced: Vec<String>,
    /// What the file itself refers to: `NAME` or `file:PATH`.
    pub references: Vec<String>,
}

impl Shareable {
    pub(super) fn new(file: &str, text: &str, root: &Node, sightings: &[Sighting]) -> Self {
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        let variable = |sighting: &Sighting| {
            let words =
                [stem, &sighting.place.key].map(|text| text.split(|c: char| !c.is_ascii_alphanumeric()));
            words
                .into_iter()
                .flatten()
                .filter(|word| !word.is_empty())
                .collect::<Vec<_>>()
                .join("_")
                .to_uppercase()
        };
        let text = replace(text, root, sightings, |sighting| format!("${{{}}}", variable(sighting)));
        let mut replaced: Vec<String> = literals(sightings).map(variable).collect();
        replaced.retain(|name| text.contains(&format!("${{{name}}}")));
        let references = sightings.iter().flat_map(Sighting::references).map(str::to_owned).collect();
        Self { file: file.to_owned(), text, replaced, references }
    }
}

/// Longest first, since one may hold another.
fn literals(sightings: &[Sighting]) -> impl Iterator<Item = &Sighting> {
    let is_literal = |it: &&Sighting| {
        it.is_credential
            && it.references().next().is_none()
            && secret_names(&it.written).is_empty()
            && !is_plain_address(&it.written)
    };
    let mut literals: Vec<_> = sightings.iter().filter(is_literal).collect();
    literals.sort_by_key(|sighting| std::cmp::Reverse(sighting.written.len()));
    literals.into_iter()
}

/// An MCP server's address counts as a credential, since some have a key in their query or path.
fn is_plain_address(text: &str) -> bool {
    let is_word =
        |part: &str| part.len() < MIN_UNIQUE || part.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    crate::yaml::base_url(text).is_ok_and(|url| url.path().split('/').all(is_word))
}

/// `text` with a stand-in for each credential that it spells out.
pub(super) fn replace(
    text: &str,
    root: &Node,
    sightings: &[Sighting],
    stand_in: impl Fn(&Sighting) -> String,
) -> String {
    let mut wanted = root.clone();
    let mut lines: Vec<String> = text.split_inclusive('\n').map(without_commented_credential).collect();
    for sighting in literals(sightings) {
        let (stand_in, literal) = (stand_in(sighting), sighting.written.trim());
        overwrite(&mut wanted, sighting, &stand_in);
        for (number, line) in (1..).zip(&mut lines) {
            if literal.len() >= MIN_UNIQUE || sighting.place.line == Some(number) {
                *line = with_last_replaced(line, literal, &stand_in);
            }
        }
    }
    let text = or_rewritten(lines.concat(), &meaning(&wanted));
    // It may also stand in a comment, or as a key.
    let unique = literals(sightings).map(|sighting| sighting.written.trim());
    unique
        .filter(|literal| literal.len() >= MIN_UNIQUE)
        .fold(text, |text, literal| text.replace(literal, "x"))
}

fn with_last_replaced(line: &str, literal: &str, stand_in: &str) -> String {
    let Some((before, after)) = line.rsplit_once(literal) else { return line.to_owned() };
    let unquoted =
        ['"', '\''].into_iter().find_map(|quote| before.strip_suffix(quote).zip(after.strip_prefix(quote)));
    let (before, after) = unquoted.unwrap_or((before, after));
    format!("{before}\"{stand_in}\"{after}")
}

/// An earlier token is often left behind as `# token: …`.
fn without_commented_credential(line: &str) -> String {
    let commented = line.split_once(": ").filter(|(key, value)| {
        key.trim_start().starts_with('#')
            && key.trim_start_matches([' ', '#', '-']).chars().all(|c| c.is_ascii_lowercase() || c == '_')
            && CREDENTIAL_WORDS.iter().any(|word| key.ends_with(word))
            && !value.contains("${")
    });
    commented.map_or_else(|| line.to_owned(), |(key, _)| format!("{key}: {MASK}\n"))
}

fn overwrite(node: &mut Node, sighting: &Sighting, stand_in: &str) {
    let literal = sighting.written.trim();
    match &mut node.value {
        Value::Text(text) if literal.len() >= MIN_UNIQUE && text.trim() == literal => {
            stand_in.clone_into(text)
        }
        Value::Text(text) if literal.len() >= MIN_UNIQUE => *text = text.replace(literal, stand_in),
        Value::Text(text) if *text == sighting.written && sighting.place.line == Some(node.line) => {
            stand_in.clone_into(text);
        }
        Value::List(items) => items.iter_mut().for_each(|item| overwrite(item, sighting, stand_in)),
        Value::Map(entries) => entries.values_mut().for_each(|entry| overwrite(entry, sighting, stand_in)),
        _ => {}
    }
}

pub(super) fn digest_without(root: &Node, sightings: &[Sighting]) -> String {
    let mut root = root.clone();
    let credentials = sightings.iter().filter(|sighting| sighting.is_credential);
    credentials.for_each(|sighting| overwrite(&mut root, sighting, MASK));
    let mut meaning = meaning(&root);
    meaning.sort_all_objects();
    Sha256::digest(meaning.to_string()).iter().take(6).map(|byte| format!("{byte:02x}")).collect()
}

/// Gives each mask the value that `beneath` has at its place. Connections are paired by platform.
pub(super) fn unmask(node: &mut Node, beneath: Option<&Node>, place: &Place, report: &mut Report) {
    let place = place.on_line(node.line);
    let own_platform = platform(node).map(str::to_owned);
    let beneath = match (&node.value, beneath.map(|beneath| &beneath.value)) {
        (Value::Map(_), Some(Value::List(items))) => {
            items.iter().find(|item| platform(item) == own_platform.as_deref())
        }
        _ => beneath.filter(|beneath| own_platform.is_none() || platform(beneath) == own_platform.as_deref()),
    };
    match (&mut node.value, beneath.map(|beneath| &beneath.value)) {
        (Value::Text(text), Some(Value::Text(value))) if text == MASK => text.clone_from(value),
        (Value::Text(text), _) if text == MASK => report.refuse(
            &place,
            "is a mask, and the bot's file has no credential at this place",
            "name a variable instead, like \"${SCOUT_TOKEN}\"",
        ),
        (Value::List(items), _) => {
            for (index, item) in items.iter_mut().enumerate() {
                unmask(item, beneath, &place.item(index), report);
            }
        }
        (Value::Map(entries), _) => {
            for (key, entry) in entries {
                unmask(entry, beneath.and_then(|beneath| child(beneath, key)), &place.child(key), report);
            }
        }
        _ => {}
    }
}

pub(super) fn child<'a>(node: &'a Node, key: &str) -> Option<&'a Node> {
    if let Value::Map(entries) = &node.value { entries.get(key) } else { None }
}

pub(super) fn text_of<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    if let Value::Text(text) = &child(node, key)?.value { Some(text) } else { None }
}

fn platform(node: &Node) -> Option<&str> {
    text_of(node, "platform")
}
