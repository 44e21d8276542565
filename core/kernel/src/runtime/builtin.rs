//! A tool that changes Baton's own state. It acts within the step's transaction, so its effect
//! and its result commit together, and a crash can neither lose nor repeat it.

use baton_ports::arguments;
use baton_ports::content::Content;
use baton_ports::tool::Caution;
use baton_ports::tool::{Effect, Intent, ToolSpec};
use baton_store::MessageId;
use baton_store::{Grant, ToolCall};
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::permit::{GrantFacts, Permit};
use super::step::{Call, Ending, Step, StepExit};
use crate::error;

/// What came of a built-in call.
pub enum Done {
    Ok(Content),
    /// The result repeats part of this message, and is erased with it.
    Quote(Content, MessageId),
    /// Says what would work instead.
    Error(Content),
    /// The run ends, with this as the call's result.
    End(String, Ending),
    /// The call stays open until another has been made.
    Needs(Call),
}

impl Done {
    pub fn ok(result: impl Into<Content>) -> Self {
        Self::Ok(result.into())
    }

    pub fn error(reason: impl Into<Content>) -> Self {
        Self::Error(reason.into())
    }
}

/// Lets a tool leave early with `?`, be it for the model's mistake or for the store's failure.
pub enum Refusal {
    Error(String),
    Exit(StepExit),
}

impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        Self::Error(reason)
    }
}

impl From<StepExit> for Refusal {
    fn from(exit: StepExit) -> Self {
        Self::Exit(exit)
    }
}

impl From<baton_store::Error> for Refusal {
    fn from(error: baton_store::Error) -> Self {
        Self::Exit(error.into())
    }
}

impl From<error::Error> for Refusal {
    fn from(error: error::Error) -> Self {
        match error {
            error::Error::Store(error) => error.into(),
            error => Self::Error(format!("{error}.")),
        }
    }
}

/// Models often write `null` or `""` for an argument that they mean to leave out.
pub fn parse<T: DeserializeOwned>(mut arguments: Value) -> Result<T, String> {
    if let Some(arguments) = arguments.as_object_mut() {
        arguments.retain(|_, value| !value.is_null() && value.as_str() != Some(""));
    }
    serde_json::from_value(arguments).map_err(|error| format!("Wrong arguments: {error}."))
}

/// Takes arguments out of a schema, since a small model would fill them with nonsense.
pub fn leave_out(schema: &mut Value, advanced: &[&str]) {
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        properties.retain(|name, _| !advanced.contains(&name.as_str()));
    }
}

/// Models write a name as they would in a chat.
pub fn bare_name(name: &str) -> String {
    name.trim().trim_start_matches(['@', '#']).to_lowercase()
}

pub struct Builtin {
    pub name: &'static str,
    /// Its description, and the JSON Schema of its arguments.
    pub describe: fn(&Grant) -> (&'static str, Value),
    /// Whether a run gets it.
    pub offered: fn(&GrantFacts<'_>) -> bool,
    pub run: RunBuiltin,
    /// It ends or suspends the turn, so it waits for the reply's other calls, which it would cut off.
    pub goes_last: bool,
    /// Its result may change an answer that the model wrote beside the call.
    pub brings_news: bool,
    /// A conversation gets it, whatever its bot lists, once earlier turns have left its prompt with no summary.
    pub brings_back_history: bool,
    /// Adapts its schema to a small model.
    pub simplify: fn(&mut Value),
    /// Adds to its schema what it takes but does not offer.
    pub widen: fn(&mut Value),
    /// Whether an open call is at work already, so that a new message does not overtake it.
    pub is_under_way: fn(&Step<'_>, &ToolCall) -> bool,
    /// Why this call leaves Baton's own state, and so needs approval where no rule matches.
    pub caution: Option<FindCaution>,
}

pub type RunBuiltin =
    for<'a> fn(&'a mut Step<'_>, &'a Permit<'_>, &'a ToolCall, Value) -> BoxFuture<'a, Result<Done, Refusal>>;

pub type FindCaution =
    for<'a> fn(&'a mut Step<'_>, &'a Value) -> BoxFuture<'a, baton_store::Result<Option<Caution>>>;

impl Builtin {
    pub const fn new(
        name: &'static str,
        describe: fn(&Grant) -> (&'static str, Value),
        offered: fn(&GrantFacts<'_>) -> bool,
        run: RunBuiltin,
    ) -> Self {
        Self {
            name,
            describe,
            offered,
            run,
            goes_last: false,
            brings_news: true,
            brings_back_history: false,
            simplify: |_| {},
            widen: |_| {},
            is_under_way: |_, _| false,
            caution: None,
        }
    }

    pub fn spec(&self, grant: &Grant, is_small: bool) -> ToolSpec {
        let (description, mut parameters) = (self.describe)(grant);
        if is_small {
            (self.simplify)(&mut parameters);
        }
        ToolSpec { name: self.name.to_owned(), description: description.to_owned(), parameters }
    }

    /// The arguments, with the types that it takes.
    pub fn convert(&self, arguments: Value, grant: &Grant) -> Result<Value, String> {
        let (_, mut schema) = (self.describe)(grant);
        (self.widen)(&mut schema);
        arguments::convert(&schema, arguments)
    }

    pub async fn intent(&self, step: &mut Step<'_>, arguments: &Value) -> baton_store::Result<Intent> {
        let mut intent = Intent::new(self.name, arguments.clone(), Effect::ReadOnly);
        if let Some(caution) = self.caution
            && let Some(caution) = caution(step, arguments).await?
        {
            (intent.effect, intent.caution) = (Effect::Effectful, Some(caution));
        }
        Ok(intent)
    }
}
