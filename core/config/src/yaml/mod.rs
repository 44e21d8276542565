//! Reads YAML into typed settings that remember where they were written.
//!
//! Serde would stop at the first fault and take a long id for a number. So the parser's events
//! become a tree of text, and each [`Setting`] reads its own node and reports its own faults.

mod scalars;
mod section;
mod tree;
mod variables;

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::problem::{Place, Report};
use crate::{Environment, Source};

pub(crate) use scalars::{Count, Prose, Share, Size, base_url, choice};
pub(crate) use section::{Keys, section};
pub(crate) use tree::{Node, Value, parse};

/// Something that a key can be set to.
pub(crate) trait Setting: Sized {
    /// Gives `None` only after reporting why.
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self>;

    fn schema() -> Schema;
}

pub(crate) struct Reader<'a> {
    pub source: &'a Source,
    pub environment: &'a Environment,
    pub report: &'a mut Report,
}

impl Reader<'_> {
    /// Reports that `node` has the wrong shape, without showing it: it may be a secret.
    pub fn mismatch<T>(&mut self, node: &Node, place: &Place, expected: &str, hint: &str) -> Option<T> {
        let found = match node.value {
            Value::Nothing => {
                self.report.refuse(place, "has no value", format!("give it {expected}, or remove it"));
                return None;
            }
            Value::Text(_) => "a single value",
            Value::List(_) => "a list",
            Value::Map(_) => "keys and values",
        };
        self.report.refuse(place, format!("expected {expected}, found {found}"), hint);
        None
    }
}

/// A key's value, which may be absent or already refused, and its place.
#[derive(Clone)]
pub(crate) struct Field<T> {
    pub place: Place,
    /// Whether the key is in the file. A refused value is written, but has no `value`.
    pub written: bool,
    pub value: Option<T>,
}

impl<T> Field<T> {
    pub fn read(node: &Node, place: Place, reader: &mut Reader<'_>) -> Self
    where
        T: Setting,
    {
        Self { value: T::read(node, &place, reader), written: true, place }
    }

    pub fn absent(place: Place) -> Self {
        Self { place, written: false, value: None }
    }

    pub fn get(&self) -> Option<&T> {
        self.value.as_ref()
    }

    pub fn or(&self, default: T) -> T
    where
        T: Clone,
    {
        self.value.clone().unwrap_or(default)
    }

    pub fn require(&self, report: &mut Report, hint: impl Into<String>) -> Option<T>
    where
        T: Clone,
    {
        if !self.written {
            report.refuse(&self.place, "is missing", hint);
        }
        self.value.clone()
    }

    /// Refuses the key if it is written. `when` completes "has no effect …".
    pub fn forbid(&self, report: &mut Report, when: &str) {
        if self.written {
            report.refuse(&self.place, format!("has no effect {when}"), "remove it");
        }
    }
}

impl<T> Default for Field<T> {
    fn default() -> Self {
        Self::absent(Place::default())
    }
}

impl<T: Setting> JsonSchema for Field<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        std::any::type_name::<T>().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        T::schema()
    }
}

pub(crate) type List<T> = Vec<Field<T>>;

/// A lone item is a list of one.
impl<T: Setting> Setting for List<T> {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        let items = match &node.value {
            Value::List(items) => items.as_slice(),
            Value::Nothing => return reader.mismatch(node, place, "a list", ""),
            _ => std::slice::from_ref(node),
        };
        let read =
            |(index, item): (usize, &Node)| Field::read(item, place.item(index).on_line(item.line), reader);
        Some(items.iter().enumerate().map(read).collect())
    }

    fn schema() -> Schema {
        json_schema!({ "type": "array", "items": T::schema() })
    }
}

impl<T> Field<List<T>> {
    /// The items that could be read.
    pub fn items(&self) -> impl Iterator<Item = (&T, &Place)> {
        self.value.iter().flatten().filter_map(|item| Some((item.get()?, &item.place)))
    }
}

/// Entries under names of the user's choosing.
pub(crate) type Named<T> = BTreeMap<String, Field<T>>;

impl<T: Setting> Setting for Named<T> {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        let Value::Map(entries) = &node.value else {
            return reader.mismatch(node, place, "named entries", "indent each entry below it, as `name: …`");
        };
        let fields = entries.iter().map(|(name, entry)| {
            (name.clone(), Field::read(entry, place.child(name).on_line(entry.line), reader))
        });
        Some(fields.collect())
    }

    fn schema() -> Schema {
        json_schema!({ "type": "object", "additionalProperties": T::schema() })
    }
}

impl<T> Field<Named<T>> {
    /// The entries that could be read.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &T, &Place)> {
        self.value
            .iter()
            .flatten()
            .filter_map(|(name, entry)| Some((name.as_str(), entry.get()?, &entry.place)))
    }
}
