//! Mappings with a fixed set of keys.

use std::collections::BTreeMap;

use super::{Field, Node, Reader, Setting, Value};
use crate::problem::{Place, nearest, suggest};

/// Declares a mapping once, for both the reader and the JSON Schema. Doc comments become what
/// editors show. `required` lists keys for the schema, which the resolving code must
/// [`require`](Field::require).
macro_rules! section {
    (
        $(#[$about:meta])*
        $visibility:vis struct $name:ident { $($(#[$doc:meta])* $field_visibility:vis $key:ident: $setting:ty,)* }
        $(required: [$($required:ident),*])?
    ) => {
        $(#[$about])*
        #[derive(Clone, Default, schemars::JsonSchema)]
        #[schemars(deny_unknown_fields)]
        $visibility struct $name {
            $($(#[$doc])* $field_visibility $key: $crate::yaml::Field<$setting>,)*
        }

        impl $crate::yaml::Setting for $name {
            fn read(
                node: &$crate::yaml::Node,
                place: &$crate::problem::Place,
                reader: &mut $crate::yaml::Reader<'_>,
            ) -> Option<Self> {
                let known = [$(stringify!($key)),*];
                let keys = $crate::yaml::Keys::check(node, place, &known, reader)?;
                Some(Self { $($key: keys.field(stringify!($key), reader),)* })
            }

            fn schema() -> schemars::Schema {
                let mut schema = <Self as schemars::JsonSchema>::json_schema(&mut Default::default());
                schema.remove("required");
                $(schema.insert("required".into(), [$(stringify!($required)),*].as_slice().into());)?
                schema
            }
        }
    };
}

pub(crate) use section;

pub(crate) struct Keys<'a> {
    entries: &'a BTreeMap<String, Node>,
    place: &'a Place,
    /// The keys that unknown ones seem to stand for, so that one typo makes one problem.
    misspelt: Vec<&'a str>,
}

impl<'a> Keys<'a> {
    /// Reports every key of `node` that is not `known`.
    pub fn check(
        node: &'a Node,
        place: &'a Place,
        known: &[&'a str],
        reader: &mut Reader<'_>,
    ) -> Option<Self> {
        let Value::Map(entries) = &node.value else {
            let hint = format!(
                "write `key: value`, with a space after the colon; the keys are {}",
                known.join(", ")
            );
            return reader.mismatch(node, place, "keys and values", &hint);
        };
        let mut misspelt = Vec::new();
        for (key, entry) in entries.iter().filter(|(key, _)| !known.contains(&key.as_str())) {
            // In `{token:abc}` the missing space makes the secret part of the key.
            let shown = key.split([':', '=']).next().unwrap_or_default();
            let place = place.child(shown).on_line(entry.line);
            let hint = if shown == key {
                suggest(key, known.iter().copied())
            } else {
                "write `key: value`, with a space after the colon".to_owned()
            };
            reader.report.refuse(&place, "unknown key", hint);
            misspelt.extend(nearest(shown, known));
        }
        Some(Self { entries, place, misspelt })
    }

    pub fn field<T: Setting>(&self, key: &str, reader: &mut Reader<'_>) -> Field<T> {
        let place = self.place.child(key);
        match self.entries.get(key) {
            Some(node) => Field::read(node, place.on_line(node.line), reader),
            None => Field { written: self.misspelt.contains(&key), ..Field::absent(place) },
        }
    }
}
