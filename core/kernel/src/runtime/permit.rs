//! What kind of run a step belongs to, and what it may use.

use baton_config::{Bot, BotKind, Role};
use baton_ports::tool::Effect;
use baton_store::Grant;

use super::snapshot::FleetSnapshot;

/// All runs go round the same loop. This says whom one works for, and how it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunKind {
    pub recipient: Recipient,
    pub output: OutputKind,
}

/// Where a run's last word goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Recipient {
    /// To the thread, where a person is waiting.
    #[default]
    Person,
    /// To whoever gave out the work. It is a named bot, with its own instructions.
    Waiter,
    /// The same, but it has its goal and the tools asked for, and nothing else.
    Parent,
    /// To a log. Nobody is waiting.
    Log,
}

/// What a run ends with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputKind {
    Text,
    /// A short, checked answer.
    Answer,
    /// A long, checked report.
    Report,
    Verdict,
}

impl RunKind {
    /// A run that ends as its bot's kind does.
    pub fn new(recipient: Recipient, bot: &Bot) -> Self {
        let output = match bot.kind {
            BotKind::Assistant => OutputKind::Text,
            BotKind::Mention => OutputKind::Answer,
            BotKind::Research => OutputKind::Report,
        };
        Self { recipient, output }
    }
}

/// All that a grant follows from.
pub struct GrantFacts<'a> {
    pub snapshot: &'a FleetSnapshot,
    pub bot: &'a Bot,
    pub role: Role,
    pub kind: RunKind,
    pub holds_baton: bool,
    /// The platform allows one reply and nothing else.
    pub one_reply: bool,
}

impl GrantFacts<'_> {
    pub fn is_member(&self) -> bool {
        self.role > Role::Guest
    }

    /// Whether the bot's `tools` name it.
    pub fn lists(&self, tool: &str) -> bool {
        self.bot.tools.iter().any(|listed| listed == tool)
    }

    /// Work that ends later needs someone who can be told later.
    pub fn may_promise(&self) -> bool {
        self.is_member() && !self.one_reply && self.kind.output == OutputKind::Text
    }

    /// Whether there is such an outside tool, and it may work for this person.
    pub fn may_reach(&self, tool: &str) -> bool {
        self.snapshot
            .tools
            .get(tool)
            .is_some_and(|tool| self.is_member() || tool.effect() == Effect::ReadOnly)
    }
}

/// What the gate lets a run use in this step.
pub struct Permit<'a> {
    pub bot: &'a Bot,
    pub kind: RunKind,
    pub grant: Grant,
}
