use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use baton_protocol::Name;

use super::Caps;
use crate::problem::excerpt;
use crate::{Filter, Schedule, Template};

#[derive(Clone, Debug, PartialEq)]
pub struct Routine {
    /// Unique among its bot's routines.
    pub name: String,
    pub on: On,
    pub action: RoutineAction,
    /// A room of the bot's, or a person; never a name that is both.
    pub report_to: Option<String>,
    /// Keys of [`Fleet::people`](super::Fleet::people), whom its reports in a room mention. `None`: the admins.
    pub notify: Option<Vec<String>>,
    /// The person for whom alone it works: it says so, watches their mailbox, or follows a routine that does.
    pub private_to: Option<String>,
    /// `Always` for a template.
    pub report: Report,
    /// Some of the bot's tools, sorted. `None` is all of them.
    pub tools: Option<Vec<String>>,
    /// This and the next three are set only with [`On::Webhook`], [`On::Messages`], [`On::Mailbox`] or [`On::Holds`].
    pub when: Option<Filter>,
    pub batch: Option<Duration>,
    pub changed: Option<Changed>,
    pub triage: Option<Examples>,
    /// Given to each run with its prompt. Written as in a bot's `skills`.
    pub skill: Option<String>,
    pub missed: Missed,
    pub budget: Caps,
}

/// What sets a routine off.
#[derive(Clone, Debug, PartialEq)]
pub enum On {
    Schedule(Schedule),
    /// A key of [`Fleet::webhooks`](super::Fleet::webhooks).
    Webhook(String),
    Messages {
        room: Name,
    },
    /// A mail arrives for this person.
    Mailbox(String),
    /// A hold is placed or released.
    Holds,
    /// Never part of a circle.
    After {
        routines: Vec<RoutineId>,
        wait: Duration,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum RoutineAction {
    Prompt(String),
    /// Posted with no model call.
    Template(Template),
}

/// Whether a run's final text is posted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Report {
    Always,
    OnSend,
}

/// What becomes of a time that passed while the fleet was down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Missed {
    #[default]
    RunLate,
    Skip,
}

/// Drops an event whose `state` is that of the last event with the same `per`.
#[derive(Clone, Debug, PartialEq)]
pub struct Changed {
    pub state: Filter,
    pub per: Option<Filter>,
}

/// Events, in words, that are and are not worth a wake.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Examples {
    pub wake: Vec<String>,
    pub skip: Vec<String>,
}

/// Written `bot/name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RoutineId {
    pub bot: Name,
    pub name: String,
}

impl fmt::Display for RoutineId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}/{}", self.bot, self.name))
    }
}

impl FromStr for RoutineId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().split_once('/') {
            Some((bot, name)) if !bot.is_empty() && !name.is_empty() && !name.contains('/') => {
                Ok(Self { bot: Name::new(bot.to_lowercase()), name: name.to_owned() })
            }
            _ => Err(format!("`{}` is not a routine's id; write BOT/NAME", excerpt(text))),
        }
    }
}
