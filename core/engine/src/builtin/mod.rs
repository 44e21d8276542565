//! The tools that change Baton's own state. Each acts within the step's transaction, so its effect
//! and its result commit together, and a crash can neither lose nor repeat it.

pub(crate) mod answer;
mod files;
mod handoff;
mod send;

use baton_store::ToolCall;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::gate::Pass;
use crate::run::{Call, Ending, Halt, Step};
use crate::tool::ToolSpec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Builtin {
    Answer,
    Handoff,
    Send,
}

/// What came of a built-in call.
pub(crate) enum Done {
    Ok(String),
    /// Says what would work instead.
    Error(String),
    /// The run ends, with this as the call's result.
    End(String, Ending),
    /// The call stays open until another has been made.
    Needs(Call),
}

impl Builtin {
    pub const ALL: [Self; 3] = [Self::Answer, Self::Handoff, Self::Send];

    pub fn name(self) -> &'static str {
        match self {
            Self::Answer => "answer",
            Self::Handoff => "handoff",
            Self::Send => "send",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|builtin| builtin.name() == name)
    }

    pub fn ends_turn(self) -> bool {
        matches!(self, Self::Answer | Self::Handoff)
    }

    pub fn spec(self) -> ToolSpec {
        let (description, parameters) = match self {
            Self::Answer => answer::spec(),
            Self::Handoff => handoff::spec(),
            Self::Send => send::spec(),
        };
        ToolSpec { name: self.name().to_owned(), description: description.to_owned(), parameters }
    }

    pub async fn run(self, step: &mut Step<'_>, pass: &Pass<'_>, arguments: Value) -> Result<Done, Halt> {
        let done = match self {
            Self::Answer => answer::run(step, pass, arguments).await,
            Self::Handoff => handoff::run(step, arguments).await,
            Self::Send => send::run(step, pass, arguments).await,
        };
        match done {
            Ok(done) => Ok(done),
            Err(Refusal::Error(reason)) => Ok(Done::Error(reason)),
            Err(Refusal::Halt(halt)) => Err(halt),
        }
    }
}

impl Done {
    /// Gives the call its result, and ends the run if it is to end.
    pub async fn conclude(self, step: &mut Step<'_>, call: &ToolCall) -> Result<(), Halt> {
        match self {
            Self::Ok(result) => Ok(step.resolve(call, Ok(result)).await?),
            Self::Error(reason) => Ok(step.resolve(call, Err(reason)).await?),
            Self::End(result, ending) => {
                step.resolve(call, Ok(result)).await?;
                Err(Halt::End(ending))
            }
            Self::Needs(_) => Ok(()),
        }
    }
}

/// Lets a tool leave early with `?`, be it for the model's mistake or for the store's failure.
enum Refusal {
    Error(String),
    Halt(Halt),
}

impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        Self::Error(reason)
    }
}

impl From<Halt> for Refusal {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

impl From<baton_store::Error> for Refusal {
    fn from(error: baton_store::Error) -> Self {
        Self::Halt(error.into())
    }
}

/// Models often write `null` or `""` for an argument that they mean to leave out.
fn parse<T: DeserializeOwned>(mut arguments: Value) -> Result<T, String> {
    if let Some(arguments) = arguments.as_object_mut() {
        arguments.retain(|_, value| !value.is_null() && value.as_str() != Some(""));
    }
    serde_json::from_value(arguments).map_err(|error| format!("Wrong arguments: {error}."))
}

/// Models write a name as they would in a chat.
fn bare_name(name: &str) -> String {
    name.trim().trim_start_matches(['@', '#']).to_lowercase()
}
