//! One bot's YAML, and edits to it that keep its comments and layout where they can.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Number, Value as Json};

use crate::problem::{Place, Problem};
use crate::yaml::{self, Node, Value};

const MAX_BYTES: usize = 256 << 10;

/// Well-formed YAML with keys at its top. Whether it is a valid bot is for the validator to say.
#[derive(Clone)]
pub struct Definition {
    text: String,
    pub(super) root: Node,
}

impl Definition {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let place = Place::file("the definition");
        if text.contains('\0') {
            return Err(place.problem("holds zero bytes", "write it as plain text"));
        }
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let text = format!("{}\n", text.trim_end_matches('\n'));
        let root = yaml::parse(&text, &place)?;
        match root.value {
            Value::Map(_) => Ok(Self { text, root }),
            _ => Err(place.problem("has no keys", "write `name:` and `instructions:`, each on a line")),
        }
    }

    /// Refuses one that is too large to be stored and shown.
    pub fn within_limit(self) -> Result<Self, Problem> {
        if self.text.len() > MAX_BYTES {
            Err(Place::file("the definition").problem("is larger than 256 KiB", "shorten it"))
        } else {
            Ok(self)
        }
    }

    /// A definition with nothing but a name.
    pub fn named(name: &str) -> Result<Self, Problem> {
        Self::parse(&emit(&entry("name", name.into())))
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn to_json(&self) -> Json {
        meaning(&self.root)
    }

    /// What a key at the top says.
    pub fn get(&self, key: &str) -> Option<Json> {
        self.entries()?.get(key).map(meaning)
    }

    /// With `key` set to `value`, or removed if that is null.
    pub fn with(&self, key: &str, value: &Json) -> Result<Self, Problem> {
        let mut wanted = meaning(&self.root).as_object().cloned().unwrap_or_default();
        let before = wanted.remove(key);
        let written = if value.is_null() { String::new() } else { emit(&entry(key, value.clone())) };
        if !written.is_empty() {
            wanted.extend(Self::parse(&written)?.get(key).map(|value| (key.to_owned(), value)));
        }
        if before.as_ref() == wanted.get(key) {
            return Ok(self.clone());
        }
        wanted.sort_keys();
        Self::parse(&or_rewritten(self.splice(key, &written), &wanted.into()))
    }

    /// Puts `written` in place of the lines of `key`, or at the end.
    fn splice(&self, key: &str, written: &str) -> String {
        let Some((entries, first)) = self.entries().and_then(|all| Some((all, all.get(key)?.line))) else {
            return format!("{}{written}", self.text);
        };
        let next = entries.values().map(|node| node.line).filter(|line| *line > first).min();
        let lines = || (1..).zip(self.text.split_inclusive('\n'));
        // Comments and blank lines above the next key belong to that one.
        let own = lines().filter(|(number, line)| {
            next.is_none_or(|next| *number < next) && !line.starts_with('#') && !line.trim().is_empty()
        });
        let last = own.last().map_or(first, |(number, _)| number);
        let spliced = lines().map(|(number, line)| match number {
            _ if number == first => written,
            _ if number > first && number <= last => "",
            _ => line,
        });
        spliced.collect()
    }

    fn entries(&self) -> Option<&BTreeMap<String, Node>> {
        if let Value::Map(entries) = &self.root.value { Some(entries) } else { None }
    }
}

/// Leaves out the text, which is not yet known to be free of credentials.
impl fmt::Debug for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Definition").finish_non_exhaustive()
    }
}

/// What a node says, apart from its layout. A number stays text unless it is written back the same.
pub(super) fn meaning(node: &Node) -> Json {
    match &node.value {
        Value::Nothing => Json::Null,
        Value::Text(text) => match (text.parse::<bool>(), text.parse::<Number>()) {
            (Ok(flag), _) => flag.into(),
            (_, Ok(number)) if number.to_string() == *text => number.into(),
            _ => text.trim_end().into(),
        },
        Value::List(items) => items.iter().map(meaning).collect(),
        Value::Map(entries) => entries.iter().map(|(key, entry)| (key.clone(), meaning(entry))).collect(),
    }
}

/// `edited`, if it says what is `wanted`. Braces or anchors can defeat an edit of the text, and then
/// the document is written afresh, without its comments.
pub(super) fn or_rewritten(edited: String, wanted: &Json) -> String {
    match yaml::parse(&edited, &Place::default()) {
        Ok(root) if meaning(&root) == *wanted => edited,
        _ => emit(wanted),
    }
}

fn entry(key: &str, value: Json) -> Json {
    std::iter::once((key.to_owned(), value)).collect()
}

fn emit(value: &Json) -> String {
    // JSON is YAML too.
    let yaml = serde_saphyr::to_string(value).unwrap_or_else(|_| value.to_string());
    format!("{}\n", yaml.trim_end_matches('\n'))
}
