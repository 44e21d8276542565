//! The tools that change Baton's own state. Each acts within the step's transaction, so its effect
//! and its result commit together, and a crash can neither lose nor repeat it.

mod answer;
mod ask_secret;
mod board;
mod configure;
mod delegate;
mod files;
mod follow_up;
mod handoff;
pub(crate) mod history;
pub(crate) mod panel;
pub(crate) mod recall;
mod remember;
mod routines;
mod send;
mod skill;
mod verdict;

use baton_store::{Grant, ToolCall};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::gate::Pass;
use crate::run::{Call, Ending, Halt, Step};
use crate::tool::{Effect, Intent, ToolSpec};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Builtin {
    Answer,
    AskSecret,
    Board,
    Configure,
    Delegate,
    DraftSkill,
    FollowUp,
    Handoff,
    Panel,
    ReadOn,
    Recall,
    Remember,
    Research,
    Routines,
    Send,
    Skill,
    Verdict,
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
    pub const ALL: &[Self] = &[
        Self::Answer,
        Self::AskSecret,
        Self::Board,
        Self::Configure,
        Self::Delegate,
        Self::DraftSkill,
        Self::FollowUp,
        Self::Handoff,
        Self::Panel,
        Self::ReadOn,
        Self::Recall,
        Self::Remember,
        Self::Research,
        Self::Routines,
        Self::Send,
        Self::Skill,
        Self::Verdict,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Answer => "answer",
            Self::AskSecret => crate::secret::ask::TOOL,
            Self::Board => "board",
            Self::Configure => "configure",
            Self::Delegate => "delegate",
            Self::DraftSkill => "draft_skill",
            Self::FollowUp => "follow_up",
            Self::Handoff => "handoff",
            Self::Panel => "panel",
            Self::ReadOn => "read_on",
            Self::Recall => "recall",
            Self::Remember => "remember",
            Self::Research => "research",
            Self::Routines => "routines",
            Self::Send => "send",
            Self::Skill => "skill",
            Self::Verdict => "verdict",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|builtin| builtin.name() == name)
    }

    /// Whether a bot's `tools` must list it. The others come with a job.
    pub fn is_granted(self) -> bool {
        baton_config::TOOLS.contains(&self.name())
    }

    pub fn goes_last(self) -> bool {
        matches!(
            self,
            Self::Answer | Self::AskSecret | Self::Handoff | Self::Panel | Self::Recall | Self::Verdict
        )
    }

    pub fn spec(self, grant: &Grant) -> ToolSpec {
        let (description, parameters) = match self {
            Self::Answer => answer::spec(grant),
            Self::AskSecret => ask_secret::spec(),
            Self::Board => board::spec(grant),
            Self::Configure => configure::spec(),
            Self::Delegate => delegate::spec(),
            Self::DraftSkill => skill::draft_spec(),
            Self::FollowUp => follow_up::spec(),
            Self::Handoff => handoff::spec(),
            Self::Panel => panel::spec(),
            Self::ReadOn => history::read_on_spec(),
            Self::Recall => recall::spec(),
            Self::Remember => remember::spec(),
            Self::Research => delegate::research_spec(),
            Self::Routines => routines::spec(),
            Self::Send => send::spec(),
            Self::Skill => skill::spec(),
            Self::Verdict => verdict::spec(),
        };
        ToolSpec { name: self.name().to_owned(), description: description.to_owned(), parameters }
    }

    /// The arguments with the types that it takes, which may be more than its schema offers.
    pub fn convert(self, arguments: Value, grant: &Grant) -> Result<Value, String> {
        let mut schema = self.spec(grant).parameters;
        // Every tool takes a file by its name or described, and offers the likelier of the two.
        if let Some(file) = schema.pointer_mut("/properties/files/items") {
            *file = json!({ "anyOf": [files::schema()["items"], files::names()["items"]] });
        }
        crate::arguments::convert(&schema, arguments)
    }

    /// Only a message to another address leaves Baton's own state.
    pub async fn intent(self, step: &mut Step<'_>, arguments: &Value) -> baton_store::Result<Intent> {
        let intent = Intent::new(self.name(), arguments.clone(), Effect::ReadOnly);
        if self != Self::Send || !send::goes_elsewhere(step, arguments).await? {
            return Ok(intent);
        }
        Ok(Intent {
            effect: Effect::Effectful,
            caution: Some("it posts to another address".to_owned()),
            ..intent
        })
    }

    pub async fn run(
        self,
        step: &mut Step<'_>,
        pass: &Pass<'_>,
        call: &ToolCall,
        arguments: Value,
    ) -> Result<Done, Halt> {
        let done = match self {
            Self::Answer => answer::run(step, pass, arguments).await,
            Self::AskSecret => ask_secret::run(step, call, arguments).await,
            Self::Board => board::run(step, pass, arguments).await,
            Self::Configure => configure::run(step, call, arguments).await,
            Self::Delegate => delegate::run(step, pass, arguments).await,
            Self::DraftSkill => skill::draft(step, arguments).await,
            Self::FollowUp => follow_up::run(step, arguments).await,
            Self::Handoff => handoff::run(step, arguments).await,
            Self::Panel => panel::run(step, pass, call, arguments).await,
            Self::Research => delegate::research(step, pass, arguments).await,
            Self::ReadOn => history::read_on(step, pass, arguments).await,
            Self::Recall => recall::run(step, pass, call, arguments).await,
            Self::Remember => remember::run(step, pass, arguments).await,
            Self::Routines => routines::run(step, pass, arguments).await,
            Self::Send => send::run(step, pass, arguments).await,
            Self::Skill => skill::run(step, pass, arguments).await,
            Self::Verdict => verdict::run(step, pass, arguments),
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

impl From<crate::api::Error> for Refusal {
    fn from(error: crate::api::Error) -> Self {
        match error {
            crate::api::Error::Store(error) => error.into(),
            error => Self::Error(format!("{error}.")),
        }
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
