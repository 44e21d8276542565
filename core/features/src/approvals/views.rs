//! A hold, as it is asked for and as it is shown.

use baton_store::{Hold, HoldScope, HoldTarget};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::hold;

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

impl HoldView {
    pub fn of(hold: Hold) -> Self {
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

    /// Whether work outside Baton that goes by `name` should wait. Code cannot tell what a hold in
    /// plain words covers, so that one stops all such work.
    pub fn concerns(&self, name: &str) -> bool {
        let stem = |word: &str| word.to_lowercase().trim_end_matches('s').trim_end_matches('e').to_owned();
        let is_general = self.rule.is_none() && self.tool.is_none();
        let mut names = [Some(&self.name), self.rule.as_ref(), self.tool.as_ref()].into_iter().flatten();
        is_general || names.any(|known| stem(known) == stem(name))
    }
}
