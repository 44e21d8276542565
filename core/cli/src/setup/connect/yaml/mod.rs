//! Edits one connection in a bot's file, and leaves every other byte as it was.
//!
//! yamlpatch cannot add to a list in brackets or to a map in braces that spans lines, and would bring in tree-sitter
//! and a second YAML parser.

mod outline;
#[cfg(test)]
mod tests;

use std::ops::Range;

use serde_json::{Value, json};

pub use outline::Node;
use outline::Shape;

use crate::setup::text::line_ending;

const CONNECTIONS: &str = "connections";

/// A key of the connection, and its new value. `None` removes it.
pub type Change = (&'static str, Option<String>);

/// `text` with `changes` made to its connection to `platform`, which is added if there is none.
/// `None` if the file is laid out so that the result would say anything else.
pub fn edit(text: &str, platform: &str, changes: &[Change]) -> Option<String> {
    let root = Node::parse(text)?;
    let mut editor = Editor { text: text.to_owned(), newline: line_ending(text) };
    if connection(&root, platform).is_none() {
        editor.add_connection(&root, platform)?;
    }
    for (key, value) in changes {
        let root = Node::parse(&editor.text)?;
        let entry = connection(&root, platform)?;
        match value {
            Some(value) => editor.set(entry, key, value)?,
            None => editor.remove(entry, key)?,
        }
    }
    (Node::parse(&editor.text)?.meaning() == intended(&root, platform, changes)?).then_some(editor.text)
}

pub fn connection<'a>(root: &'a Node, platform: &str) -> Option<&'a Node> {
    let is_wanted = |entry: &&Node| entry.get("platform").and_then(Node::text) == Some(platform);
    root.get(CONNECTIONS)?.items().iter().find(is_wanted)
}

/// The same edit made on plain values, to check the one made on text.
fn intended(root: &Node, platform: &str, changes: &[Change]) -> Option<Value> {
    let mut meaning = root.meaning();
    let list = meaning.as_object_mut()?.entry(CONNECTIONS).or_insert(Value::Null);
    if list.is_null() {
        *list = json!([]);
    }
    let list = list.as_array_mut()?;
    if connection(root, platform).is_none() {
        list.push(json!({ "platform": platform }));
    }
    let entry = list.iter_mut().find(|entry| entry["platform"] == platform)?.as_object_mut()?;
    for (key, value) in changes {
        match value {
            Some(value) => entry.insert((*key).to_owned(), value.as_str().into()),
            None => entry.remove(*key),
        };
    }
    Some(meaning)
}

struct Editor {
    text: String,
    newline: &'static str,
}

impl Editor {
    fn add_connection(&mut self, root: &Node, platform: &str) -> Option<()> {
        let newline = self.newline;
        let flow = format!("{{ platform: {platform} }}");
        let block = |indent: usize| format!("{newline}{:indent$}- platform: {platform}", "");
        let margin = self.column(root.entries().first()?.0.span.start)?;
        let Some((key, list)) = root.entry(CONNECTIONS) else {
            return match root.get("<<") {
                // A list of our own would hide one that is merged in.
                Some(_) => None,
                None if root.is_flow => self.append(root, &format!("{CONNECTIONS}: [{flow}]")),
                None => {
                    let lines = format!("{newline}{:margin$}{CONNECTIONS}:{}", "", block(margin + 2));
                    self.insert(self.document_end(root)?, &lines)
                }
            };
        };
        match (&list.shape, list.items().last()) {
            (_, Some(last)) if list.is_flow => self.insert(last.span.end, &format!(", {flow}")),
            (_, Some(last)) => {
                let mut below = self.text.get(self.line_end(key.span.end)?..)?.split(['\r', '\n']);
                let dash = below.find(|line| line.trim_start().starts_with('-'))?.find('-')?;
                self.insert(self.line_end(last.span.end)?, &block(dash))
            }
            (Shape::Nothing | Shape::List(_), None) if root.is_flow => {
                self.replace(key.span.end..list.span.end, &format!(": [{flow}]"))
            }
            (Shape::Nothing | Shape::List(_), None) => {
                self.insert(self.line_end(list.span.end)?, &block(margin + 2))?;
                self.replace(key.span.end..list.span.end, ":")
            }
            _ => None,
        }
    }

    fn set(&mut self, map: &Node, key: &str, value: &str) -> Option<()> {
        let written = scalar(value, map.is_flow);
        match map.entry(key) {
            Some((_, old)) if old.text() == Some(value) => Some(()),
            Some((key, old)) => self.replace(key.span.end..old.span.end, &format!(": {written}")),
            None => self.append(map, &format!("{key}: {written}")),
        }
    }

    fn append(&mut self, map: &Node, entry: &str) -> Option<()> {
        let (key, value) = map.entries().last()?;
        if map.is_flow {
            return self.insert(value.span.end, &format!(", {entry}"));
        }
        let (newline, indent) = (self.newline, self.column(key.span.start)?);
        self.insert(self.line_end(value.span.end)?, &format!("{newline}{:indent$}{entry}", ""))
    }

    fn remove(&mut self, map: &Node, key: &str) -> Option<()> {
        let entries = map.entries();
        let Some(index) = entries.iter().position(|(name, _)| name.text() == Some(key)) else {
            return Some(());
        };
        let (key, value) = entries.get(index)?;
        let range = match index.checked_sub(1) {
            // The first key shares its line with the dash or brace, so the second moves up to it.
            None => key.span.start..entries.get(1)?.0.span.start,
            Some(before) if map.is_flow => entries.get(before)?.1.span.end..value.span.end,
            Some(_) => {
                let above = self.text.get(..key.span.start)?.trim_end_matches(' ');
                without_line_ending(above).len()..self.line_end(value.span.end)?
            }
        };
        self.replace(range, "")
    }

    /// The end of the document's last line, which lies above any `...` or `---`.
    fn document_end(&self, root: &Node) -> Option<usize> {
        let rest = self.text.get(root.span.end..)?;
        let marker = ["\n...", "\n---", "\r...", "\r---"].iter().filter_map(|marker| rest.find(marker)).min();
        let end = marker.map_or(self.text.len(), |marker| root.span.end + marker + 1);
        Some(without_line_ending(self.text.get(..end)?).len())
    }

    fn column(&self, at: usize) -> Option<usize> {
        Some(self.text.get(..at)?.rsplit(['\r', '\n']).next()?.chars().count())
    }

    fn line_end(&self, at: usize) -> Option<usize> {
        Some(at + self.text.get(at..)?.split(['\r', '\n']).next()?.len())
    }

    fn insert(&mut self, at: usize, text: &str) -> Option<()> {
        self.replace(at..at, text)
    }

    fn replace(&mut self, range: Range<usize>, text: &str) -> Option<()> {
        self.text = [self.text.get(..range.start)?, text, self.text.get(range.end..)?].concat();
        Some(())
    }
}

fn without_line_ending(text: &str) -> &str {
    let text = text.strip_suffix('\n').unwrap_or(text);
    text.strip_suffix('\r').unwrap_or(text)
}

/// In quotes, unless it is sure to be read back as written.
fn scalar(value: &str, in_flow: bool) -> String {
    let is_safe =
        |c: char| c.is_ascii_alphanumeric() || "_-./:".contains(c) || (!in_flow && "${}".contains(c));
    let is_plain = value.starts_with(|c: char| c.is_ascii_alphabetic() || c == '$')
        && value.chars().all(is_safe)
        && !value.ends_with(':')
        && !value.eq_ignore_ascii_case("null");
    if is_plain { value.to_owned() } else { Value::from(value).to_string() }
}
