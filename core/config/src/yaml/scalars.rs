//! Settings that are one value.

use std::time::Duration;

use crate::Zone;
use baton_protocol::{Money, Rate, Secret};
use schemars::{Schema, json_schema};
use url::Url;

use super::{Node, Reader, Setting, Value, variables};
use crate::problem::{Place, Sighting, excerpt, suggest};
use crate::units::{parse_duration, parse_money, parse_number, parse_rate, parse_share, parse_size};
use crate::{Condition, Filter, Template};

impl Reader<'_> {
    /// The value as it stands in the file.
    fn written<'n>(&mut self, node: &'n Node, place: &Place) -> Option<&'n str> {
        match &node.value {
            Value::Text(text) => Some(text),
            _ => {
                self.mismatch(node, place, "a single value", "put text that holds `: `, `[` or `{` in quotes")
            }
        }
    }

    fn sentence<'n>(&mut self, node: &'n Node, place: &Place) -> Option<&'n str> {
        if node.comment.is_some() {
            let hint = "put the text in quotes, or two spaces before a comment";
            self.report.warn(place, "is cut short at `#`, which starts a comment", hint);
        }
        self.written(node, place).map(str::trim)
    }

    pub fn expanded(&mut self, node: &Node, place: &Place) -> Option<String> {
        self.expanded_as(node, place, false)
    }

    pub fn expanded_as(&mut self, node: &Node, place: &Place, is_credential: bool) -> Option<String> {
        let written = self.written(node, place)?;
        let sighting = Sighting { place: place.clone(), written: written.to_owned(), is_credential };
        if (is_credential && !written.trim().is_empty()) || sighting.references().next().is_some() {
            self.report.sightings.push(sighting);
        }
        self.warn_of_lookalikes(written, place);
        let text = variables::expand(written, place, self);
        let text = self.report.take(text)?;
        if text.trim().is_empty() {
            self.report.refuse(place, "is empty", "give it a value, or remove it");
            return None;
        }
        Some(text)
    }

    /// Either could be meant as written, in a password. Neither warning shows the value.
    fn warn_of_lookalikes(&mut self, written: &str, place: &Place) {
        let name =
            written.strip_prefix('$').or(written.strip_prefix('%').and_then(|it| it.strip_suffix('%')));
        if written.starts_with(['“', '‘', '„']) && written.ends_with(['”', '’', '“']) {
            self.report.warn(place, "its curly quotes count as part of the value", "type straight ones");
        } else if name.is_some_and(|name| self.environment.get(name).is_some()) {
            self.report.warn(place, "names a variable, but is taken as it is written", "write ${NAME}");
        }
    }

    /// Reads a value with `parse`, which fails with a hint. A refusal shows the value as it is
    /// written, and never what a variable held.
    pub fn scalar<T>(
        &mut self,
        node: &Node,
        place: &Place,
        expected: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        let written = self.written(node, place)?;
        let parsed = parse(self.expanded(node, place)?.trim());
        self.report.take(
            parsed.map_err(|hint| place.problem(format!("`{}` is not {expected}", excerpt(written)), hint)),
        )
    }

    pub fn choice<T: Copy>(&mut self, node: &Node, place: &Place, choices: &[(&str, T)]) -> Option<T> {
        self.scalar(node, place, "one of the choices", |text| {
            let word = text.to_lowercase().replace(['_', ' '], "-");
            let choice = choices.iter().find(|(name, _)| name.replace('_', "-") == word);
            choice
                .map(|(_, value)| *value)
                .ok_or_else(|| suggest(text, choices.iter().map(|(name, _)| *name)))
        })
    }
}

/// Makes an enum a setting, and gives it a `word` method that spells it as the files do.
macro_rules! choice {
    ($name:ident { $($word:literal => $variant:ident),* $(,)? }) => {
        impl $crate::yaml::Setting for $name {
            fn read(
                node: &$crate::yaml::Node,
                place: &$crate::problem::Place,
                reader: &mut $crate::yaml::Reader<'_>,
            ) -> Option<Self> {
                reader.choice(node, place, &[$(($word, Self::$variant)),*])
            }

            fn schema() -> schemars::Schema {
                schemars::json_schema!({ "enum": [$($word),*] })
            }
        }

        impl $name {
            /// As a fleet's files spell it.
            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word),* }
            }
        }
    };
}

pub(crate) use choice;

/// Makes a setting of a function from text to `Option<Self>`.
macro_rules! scalar {
    ($name:ty, $json_types:tt, $expected:literal, $hint:literal, $parse:expr) => {
        impl Setting for $name {
            fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
                let parse: fn(&str) -> Option<Self> = $parse;
                reader.scalar(node, place, $expected, |text| parse(text).ok_or_else(|| $hint.to_owned()))
            }

            fn schema() -> Schema {
                json_schema!({ "type": $json_types })
            }
        }
    };
}

/// From 0 to 1.
#[derive(Clone, Copy)]
pub(crate) struct Share(pub f64);

scalar!(String, ["string", "number"], "one line of text", "remove the line break or tab", |text| {
    (!text.contains(char::is_control)).then(|| text.to_owned())
});
scalar!(bool, ["boolean", "string"], "true or false", "write true or false", |text| {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "y" | "1" => Some(true),
        "false" | "no" | "off" | "n" | "0" => Some(false),
        _ => None,
    }
});
scalar!(f64, ["number", "string"], "a number", "write it like 2 or 1.5", parse_number);
scalar!(
    Money,
    ["number", "string"],
    "a sum of money",
    "write US dollars like 5, 0.50 or $5, with no commas",
    parse_money
);
scalar!(Share, ["number", "string"], "a share", "write 0 to 1, like 0.2, or 20%", |text| parse_share(text)
    .map(Share));
scalar!(Rate, "string", "a rate", "write a count per duration, like 10/1h", parse_rate);
scalar!(
    Duration,
    "string",
    "a duration",
    "write it like 90s, 10m, 1h30m or 7d; above 0, up to 3650d",
    |text| { parse_duration(text).ok().filter(|duration| !duration.is_zero()) }
);

/// In bytes.
#[derive(Clone, Copy)]
pub(crate) struct Size(pub u64);

scalar!(Size, "string", "a size", "write it like 64kB, 512MB or 2GB", |text| parse_size(text).map(Size));

/// A whole number within bounds.
#[derive(Clone, Copy)]
pub(crate) struct Count<const MIN: u32, const MAX: u32>(pub u32);

impl<const MIN: u32, const MAX: u32> Setting for Count<MIN, MAX> {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        reader.scalar(node, place, &format!("a whole number from {MIN} to {MAX}"), |text| {
            let count = text.replace('_', "").parse().ok().filter(|count| (MIN..=MAX).contains(count));
            count.map(Self).ok_or_else(|| "write one in that range, in digits alone".to_owned())
        })
    }

    fn schema() -> Schema {
        json_schema!({ "type": ["integer", "string"], "minimum": MIN, "maximum": MAX })
    }
}

/// Text for a model. Variables in it stay as written, so that no secret can reach a prompt.
#[derive(Clone)]
pub(crate) struct Prose(pub String);

impl Setting for Prose {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        let text = reader.sentence(node, place)?;
        if text.starts_with("${") {
            reader.report.warn(
                place,
                "variables are not expanded in text for a model",
                "write the text here",
            );
        }
        Some(Self(text.to_owned()))
    }

    fn schema() -> Schema {
        json_schema!({ "type": "string" })
    }
}

/// Like prose, these keep their variables as written, since they are shown in chats and listings.
impl Setting for Zone {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        reader.scalar(node, place, "a known zone", str::parse)
    }

    fn schema() -> Schema {
        json_schema!({ "type": "string" })
    }
}

impl Setting for Filter {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        let filter = Self::parse(reader.written(node, place)?);
        reader.report.take(filter.map_err(|hint| place.problem("is not a usable CEL expression", hint)))
    }

    fn schema() -> Schema {
        json_schema!({ "type": "string" })
    }
}

impl Setting for Condition {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        let condition = Self::parse(reader.written(node, place)?);
        reader.report.take(condition.map_err(|hint| place.problem("is not a usable CEL expression", hint)))
    }

    fn schema() -> Schema {
        json_schema!({ "type": ["string", "boolean"] })
    }
}

impl Setting for Template {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        let template = Self::parse(reader.sentence(node, place)?);
        reader.report.take(template.map_err(|hint| place.problem("is not a usable template", hint)))
    }

    fn schema() -> Schema {
        json_schema!({ "type": "string" })
    }
}

impl Setting for Secret {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        let text = reader.expanded_as(node, place, true)?;
        let text = text.trim();
        if text.contains(char::is_control) {
            reader.report.refuse(place, "holds a line break or control character", "give the secret alone");
            return None;
        }
        Some(Self::new(text))
    }

    fn schema() -> Schema {
        json_schema!({ "type": "string" })
    }
}

impl Setting for Url {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        let url = base_url(&reader.expanded(node, place)?);
        reader.report.take(url.map_err(|hint| place.problem("is not a usable address", hint)))
    }

    fn schema() -> Schema {
        json_schema!({ "type": "string" })
    }
}

/// An address that routes can be appended to, and that is safe to log. Fails with a hint.
pub(crate) fn base_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or("write it like https://example.org or http://127.0.0.1:8080")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("leave out the user and password; credentials have keys of their own");
    }
    if url.query().is_some() || url.fragment().is_some() {
        return Err("leave out everything from the `?` or `#` on");
    }
    let path = url.path().trim_end_matches('/').to_owned();
    url.set_path(&path);
    Ok(url)
}
