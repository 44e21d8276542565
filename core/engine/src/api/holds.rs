//! Holds, which every member can see, and halting the fleet.

use std::fmt;

use baton_store::{Hold, HoldScope, HoldTarget};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Result;
use crate::gate::hold;
use crate::{Engine, commands};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewHold {
    /// Default: that of its rule or tool, else a number.
    pub name: Option<String>,
    /// With neither `room` nor `bot`, it is for the fleet.
    pub room: Option<String>,
    pub bot: Option<String>,
    /// With neither `rule` nor `tool`, every call with outside effects needs approval.
    pub rule: Option<String>,
    pub tool: Option<String>,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HoldView {
    pub name: String,
    pub room: Option<String>,
    pub bot: Option<String>,
    pub rule: Option<String>,
    pub tool: Option<String>,
    /// The whole fleet is halted.
    pub halt: bool,
    pub reason: String,
    /// All of the above, in words.
    pub description: String,
    pub by: String,
    /// RFC 3339.
    pub placed: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Halted {
    /// The threads in which work was stopped.
    pub threads: u32,
}

impl fmt::Display for Halted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (threads, plural) = (self.threads, if self.threads == 1 { "" } else { "s" });
        write!(f, "The fleet is halted, and work was stopped in {threads} thread{plural}. ")?;
        write!(f, "New messages and events wait until the hold `{}` is released.", hold::HALT)
    }
}

impl Engine {
    pub async fn holds(&self) -> Result<Vec<HoldView>> {
        Ok(self.runtime.store.read().await?.holds().await?.into_iter().map(HoldView::of).collect())
    }

    pub async fn place_hold(&self, new: NewHold) -> Result<HoldView> {
        let mut work = self.runtime.begin("hold").await?;
        let hold = hold::place(&mut work, &self.caller, new).await?;
        work.commit().await?;
        Ok(HoldView::of(hold))
    }

    pub async fn release_hold(&self, name: &str) -> Result<HoldView> {
        let mut work = self.runtime.begin("hold").await?;
        let hold = hold::release(&mut work, &self.caller, Some(name)).await?;
        work.commit().await?;
        Ok(HoldView::of(hold))
    }

    /// As `!stop all`.
    pub async fn halt(&self) -> Result<Halted> {
        let mut work = self.runtime.begin("hold").await?;
        let halted = commands::stop::fleet(&mut work, &self.caller).await?;
        work.commit().await?;
        Ok(halted)
    }
}

impl HoldView {
    pub(crate) fn of(hold: Hold) -> Self {
        let (description, halt) = (hold::describe(&hold), hold::is_halt(&hold));
        let (room, bot) = match hold.scope {
            HoldScope::Fleet => (None, None),
            HoldScope::Room(room) => (Some(room.to_string()), None),
            HoldScope::Bot(bot) => (None, Some(bot.to_string())),
        };
        let (rule, tool) = match hold.target {
            HoldTarget::Words | HoldTarget::Everything => (None, None),
            HoldTarget::Rule(rule) => (Some(rule), None),
            HoldTarget::Tool(tool) => (None, Some(tool)),
        };
        let Hold { name, reason, placed_by: by, placed_at, .. } = hold;
        Self { name, room, bot, rule, tool, halt, reason, description, by, placed: placed_at.to_string() }
    }

    /// Whether work outside Baton that goes by `name` should wait. A hold in plain words counts
    /// if they include the name, in the singular or the plural.
    pub fn concerns(&self, name: &str) -> bool {
        let stem = |word: &str| word.to_lowercase().trim_end_matches('s').trim_end_matches('e').to_owned();
        let in_words = self.rule.is_none() && self.tool.is_none();
        let words =
            self.reason.split(|c: char| !c.is_alphanumeric() && !matches!(c, '-' | '_')).filter(|_| in_words);
        let names = [Some(&self.name), self.rule.as_ref(), self.tool.as_ref()].into_iter().flatten();
        self.halt
            || names.map(String::as_str).chain(words).any(|word| !word.is_empty() && stem(word) == stem(name))
    }
}
