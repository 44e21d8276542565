//! People, rooms and the budget as they were changed in the console, laid over `fleet.yaml`.
//!
//! Each change remembers what the file said, and lapses once the file says something else. Whoever takes a
//! person's rights away in the file has therefore done so, whatever was stored.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::definition::meaning;
use super::{Recipe, Stored};
use crate::load::is_fleet_file;
use crate::problem::Place;
use crate::yaml::{self, Node, Value};

/// What they are stored under. No bot can have this name.
pub const SETTINGS: &str = "fleet.yaml";
const MAX_TEXT_BYTES: usize = 4096;

/// The sections that can be changed, and which keys of theirs. None of them holds a credential.
const CHANGEABLE: [(&str, &[&str]); 3] = [
    ("people", &["role", "slack", "matrix", "discord", "x", "email", "timezone", "budget"]),
    ("rooms", &["bots", "lead", "listen", "channels", "budget"]),
    ("budget", &["per_day", "per_month", "per_trigger"]),
];

pub type Keys = Map<String, Json>;

/// By entry: `budget`, `people.NAME` or `rooms.NAME`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Settings(BTreeMap<String, Change>);

#[derive(Clone, Serialize, Deserialize)]
struct Change {
    was: Option<Keys>,
    now: Option<Keys>,
}

impl Settings {
    pub fn of(stored: &Stored) -> Self {
        let text = stored.get(SETTINGS).and_then(Option::as_deref);
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    pub fn text(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// Each entry with its changeable keys, as it is in force.
    pub fn entries(&self, recipe: &Recipe) -> BTreeMap<String, Keys> {
        let mut root = recipe.fleet_file();
        self.lay_over(&mut root);
        let mut names = vec!["budget".to_owned()];
        for section in ["people", "rooms"] {
            names.extend(
                child(&root, section)
                    .and_then(map)
                    .into_iter()
                    .flat_map(|all| all.keys().map(move |name| format!("{section}.{name}"))),
            );
        }
        names.into_iter().filter_map(|entry| written(&root, &entry).map(|keys| (entry, keys))).collect()
    }

    /// The entries that are not what the file says.
    pub fn in_force(&self, recipe: &Recipe) -> Vec<String> {
        let root = recipe.fleet_file();
        self.0
            .iter()
            .filter(|(entry, change)| written(&root, entry) == change.was)
            .map(|(entry, _)| entry.clone())
            .collect()
    }

    /// Forgets the changes that have lapsed, and names them. An empty file may be halfway through a save.
    pub fn forget_lapsed(&mut self, recipe: &Recipe) -> Vec<String> {
        let root = recipe.fleet_file();
        let is_empty = map(&root).is_none_or(BTreeMap::is_empty);
        let lapsed = self.0.extract_if(.., |entry, change| !is_empty && written(&root, entry) != change.was);
        lapsed.map(|(entry, _)| entry).collect()
    }

    /// Gives an entry these changeable keys and no others, or with `None` removes it. The error says why not.
    pub fn change(&mut self, recipe: &Recipe, entry: &str, now: Option<Keys>) -> Result<(), String> {
        let (_, changeable) = split(entry).ok_or("is not `budget`, `people.NAME` or `rooms.NAME`")?;
        let root = recipe.fleet_file();
        let was = written(&root, entry);
        for (key, value) in now.iter().flatten() {
            let (text, is_new) =
                (value.to_string(), was.as_ref().and_then(|was| was.get(key)) != Some(value));
            if !changeable.contains(&key.as_str()) {
                return Err(format!(
                    "has no key `{key}` that can be changed here. There are: {}",
                    changeable.join(", ")
                ));
            } else if is_new && (text.contains("${") || text.len() > MAX_TEXT_BYTES) {
                return Err(format!("cannot have a variable, or over {MAX_TEXT_BYTES} bytes, in `{key}`"));
            }
        }
        if now.is_none() && entry == "budget" {
            return Err("cannot be removed".to_owned());
        }
        self.0.remove(entry);
        self.0.extend((was != now).then(|| (entry.to_owned(), Change { was, now })));
        Ok(())
    }

    pub(crate) fn lay_over(&self, root: &mut Node) {
        for (entry, Change { was, now }) in &self.0 {
            let Some((path, changeable)) = split(entry).filter(|_| written(root, entry) == *was) else {
                continue;
            };
            let Some((name, above)) = path.split_last() else { continue };
            let Some(section) = above.iter().try_fold(&mut *root, |node, key| child_or_new(node, key)) else {
                continue;
            };
            match (now, &mut section.value) {
                (None, Value::Map(all)) => drop(all.remove(*name)),
                (Some(now), _) => {
                    if let Some(Node { line, value: Value::Map(keys), .. }) = child_or_new(section, name) {
                        keys.retain(|key, _| !changeable.contains(&key.as_str()));
                        keys.extend(now.iter().map(|(key, value)| (key.clone(), node(value, *line))));
                    }
                }
                (None, _) => {}
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Recipe {
    fn fleet_file(&self) -> Node {
        let text =
            self.source.yaml_files().find(|(name, _)| is_fleet_file(name)).and_then(|(_, text)| text.ok());
        text.and_then(|text| yaml::parse(text, &Place::default()).ok()).unwrap_or_else(empty_file)
    }
}

pub(crate) fn empty_file() -> Node {
    Node::new(1, Value::Map(BTreeMap::new()))
}

/// The keys that lead to an entry, and those that can be changed in it.
fn split(entry: &str) -> Option<(Vec<&str>, &'static [&'static str])> {
    let path: Vec<&str> = entry.splitn(2, '.').collect();
    let (section, keys) = CHANGEABLE.iter().find(|(section, _)| Some(section) == path.first())?;
    (path.len() == if *section == "budget" { 1 } else { 2 }).then_some((path, *keys))
}

fn written(root: &Node, entry: &str) -> Option<Keys> {
    let (path, changeable) = split(entry)?;
    let keys = map(path.iter().try_fold(root, |node, key| child(node, key))?).into_iter().flatten();
    Some(
        keys.filter(|(key, _)| changeable.contains(&key.as_str()))
            .map(|(key, value)| (key.clone(), as_text(meaning(value))))
            .collect(),
    )
}

/// A browser would round a long id.
fn as_text(value: Json) -> Json {
    if value.is_number() { value.to_string().into() } else { value }
}

fn map(node: &Node) -> Option<&BTreeMap<String, Node>> {
    if let Value::Map(entries) = &node.value { Some(entries) } else { None }
}

fn child<'a>(node: &'a Node, key: &str) -> Option<&'a Node> {
    map(node)?.get(key)
}

fn child_or_new<'a>(node: &'a mut Node, key: &str) -> Option<&'a mut Node> {
    let Value::Map(entries) = &mut node.value else { return None };
    let child = entries.entry(key.to_owned()).or_insert_with(empty_file);
    if matches!(child.value, Value::Nothing) {
        child.value = empty_file().value;
    }
    Some(child)
}

fn node(value: &Json, line: usize) -> Node {
    Node::new(
        line,
        match value {
            Json::Null => Value::Nothing,
            Json::String(text) => Value::Text(text.clone()),
            Json::Array(items) => Value::List(items.iter().map(|item| node(item, line)).collect()),
            Json::Object(entries) => {
                Value::Map(entries.iter().map(|(key, entry)| (key.clone(), node(entry, line))).collect())
            }
            other => Value::Text(other.to_string()),
        },
    )
}
