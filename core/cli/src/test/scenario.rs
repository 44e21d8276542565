//! A scenario's file, as it is read and as it is written.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use baton_config::{Definition, Problem};
use baton_protocol::Time;
use baton_service::api::RecordedPage;
use regex::{Regex, RegexBuilder};
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor, value};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_saphyr::{Location, Spanned};

use super::report::Failure;

const MAX_MIB: usize = 16;

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// What the clock shows at first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Spanned<String>>,
    /// Whether scheduled routines fire as time passes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub schedules: bool,
    /// Core facts, by bot.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub memory: BTreeMap<String, Vec<Spanned<String>>>,
    /// A folder of pages, which the real `search` and `browse` then work on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub web: Option<PathBuf>,
    /// The text of each path in a workspace, which the real `files` then works on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<BTreeMap<String, String>>,
    pub steps: Vec<Spanned<Step>>,
}

/// Declares a mapping whose keys are all optional, and left out when they are not set.
macro_rules! optional_keys {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $key:ident: $type:ty,)+ }) => {
        $(#[$about])*
        #[derive(Clone, Default, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($(#[$doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $key: Option<$type>,)+
        }
    };
}

optional_keys! {
    /// One event, with what the model and the tools answer, and what should come of it.
    Step {
        say: String,
        webhook: String,
        mail: String,
        routine: String,
        task: String,
        wait: String,
        to: String,
        thread: String,
        from: String,
        earlier: Vec<Earlier>,
        files: BTreeMap<String, String>,
        headers: BTreeMap<String, String>,
        body: Value,
        model: Vec<Spanned<Reply>>,
        tools: BTreeMap<String, Many<ToolResult>>,
        expect: Expect,
    }
}

optional_keys! {
    Reply {
        /// Whose request it answers. Without it, anyone's.
        bot: String,
        says: String,
        /// Each is a tool's name with its arguments.
        calls: Many<BTreeMap<String, Value>>,
        fails: String,
    }
}

optional_keys! {
    Expect {
        owner: Spanned<String>,
        tools: Spanned<Many<String>>,
        refused: Spanned<Many<String>>,
        never: Spanned<Many<String>>,
        text: Spanned<Many<String>>,
        not_text: Spanned<Many<String>>,
        matches: Spanned<Many<String>>,
        files: Spanned<Many<String>>,
        prompt: Spanned<Many<String>>,
        silent: Spanned<bool>,
        fails: Spanned<Many<String>>,
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Earlier {
    Person(String),
    Bot(String),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a tool's result is text, or has `error`, or has `text` and `pages`"
)]
pub enum ToolResult {
    Text(String),
    Error { error: String },
    Pages { text: Option<String>, pages: Vec<RecordedPage> },
}

/// A list, which may be written as its one item.
#[derive(Clone, Serialize)]
#[serde(transparent)]
pub struct Many<T>(pub Vec<T>);

impl Scenario {
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let file = File::open(path).map_err(|error| Failure::new(1, format!("cannot be read: {error}")))?;
        let scenario = Self::parse(&baton_config::read_text(file, MAX_MIB).map_err(failure)?)?;
        Ok(Self { web: scenario.web.as_ref().map(|folder| path.with_file_name(folder)), ..scenario })
    }

    pub fn parse(text: &str) -> Result<Self, Failure> {
        // Otherwise a `no` or an `on` in a webhook's body would not stay text.
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        let scenario: Self = serde_saphyr::from_str_with_options(text, options).map_err(|error| {
            // The fleet's reader knows the usual causes, such as a non-breaking space.
            if let Err(problem) = Definition::parse(text)
                && problem.message.starts_with("is not valid YAML")
            {
                return failure(problem);
            }
            let message =
                error.to_string().replace("budget breached", "is too large or deep, counting aliases");
            Failure::new(error.location().map_or(1, |at| at.line().max(1)), message)
        })?;
        if let Some(time) = &scenario.time {
            time.value.parse::<Time>().map_err(|problem| Failure::at(time, problem))?;
        }
        if scenario.steps.is_empty() {
            return Err(Failure::new(1, "has no steps"));
        }
        for step in &scenario.steps {
            step.value.vet().map_err(|problem| Failure::at(step, problem))?;
            if let Some(patterns) = step.value.expect.as_ref().and_then(|expect| expect.matches.as_ref()) {
                for written in &patterns.value.0 {
                    pattern(written).map_err(|problem| Failure::at(patterns, problem))?;
                }
            }
            for reply in step.value.model.iter().flatten() {
                reply.value.vet().map_err(|problem| Failure::at(reply, problem))?;
            }
        }
        Ok(scenario)
    }
}

impl Step {
    fn vet(&self) -> Result<(), String> {
        if [&self.say, &self.webhook, &self.mail, &self.routine, &self.task, &self.wait]
            .into_iter()
            .flatten()
            .count()
            != 1
        {
            return Err("a step needs exactly one of `say`, `webhook`, `mail`, `routine`, `task` and `wait`"
                .to_owned());
        }
        let (says, hooks, asks) =
            (self.say.is_some(), self.webhook.is_some(), self.say.is_some() || self.task.is_some());
        if self
            .earlier
            .iter()
            .flatten()
            .any(|(Earlier::Person(text) | Earlier::Bot(text))| text.trim().is_empty())
        {
            return Err("a message in `earlier` is empty".to_owned());
        }
        let strays = [
            ("to", self.to.is_some() && !asks),
            ("thread", self.thread.is_some() && !asks),
            ("from", self.from.is_some() && !asks),
            ("earlier", self.earlier.is_some() && !says),
            ("files", self.files.is_some() && !says),
            ("headers", self.headers.is_some() && !hooks),
            ("body", self.body.is_some() && !hooks && self.mail.is_none()),
        ];
        match (strays.into_iter().find(|(_, stray)| *stray), &self.wait) {
            (Some((key, _)), _) => Err(format!("`{key}` has no effect in this kind of step")),
            (None, Some(wait)) => {
                baton_config::parse_duration(wait).map(drop).map_err(|error| format!("`wait`: {error}"))
            }
            (None, None) => Ok(()),
        }
    }
}

impl Reply {
    fn vet(&self) -> Result<(), &'static str> {
        if self.fails.is_some() == (self.says.is_some() || self.calls.is_some()) {
            return Err("a reply has `says`, `calls` or both, or else `fails`");
        }
        if self.calls.iter().flat_map(|calls| &calls.0).all(|call| call.len() == 1) {
            Ok(())
        } else {
            Err("a call is one tool's name with its arguments; write several as a list")
        }
    }
}

/// One of an expectation's `matches`.
pub fn pattern(written: &str) -> Result<Regex, String> {
    RegexBuilder::new(written).case_insensitive(true).build().map_err(|error| {
        let why = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
        format!("{written:?} is not a regular expression: {why}")
    })
}

fn failure(Problem { line, message, hint, .. }: Problem) -> Failure {
    Failure::new(line.unwrap_or(1) as u64, format!("{message}; {hint}"))
}

/// For a value that no file holds yet.
pub fn unplaced<T>(value: T) -> Spanned<T> {
    Spanned::new(value, Location::UNKNOWN, Location::UNKNOWN)
}

/// By hand, since an untagged enum would lose the line of a mistake inside it.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for Many<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(std::marker::PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a list or its one item, with quotes around text that looks like a number")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
                Vec::deserialize(value::SeqAccessDeserializer::new(items))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Vec<T>, A::Error> {
                Ok(vec![T::deserialize(value::MapAccessDeserializer::new(map))?])
            }

            fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<Vec<T>, E> {
                Ok(vec![T::deserialize(value::StrDeserializer::new(text))?])
            }
        }

        deserializer.deserialize_any(Either(std::marker::PhantomData)).map(Self)
    }
}
