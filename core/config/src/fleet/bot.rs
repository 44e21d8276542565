use baton_protocol::{Money, Name};

use super::Connection;

#[derive(Clone, Debug, PartialEq)]
pub struct Bot {
    pub name: Name,
    /// What other bots see. May be empty.
    pub description: String,
    pub instructions: String,
    pub kind: BotKind,
    /// A key of [`Fleet::models`](super::Fleet::models).
    pub model: String,
    pub open_to: OpenTo,
    /// The tools given by grant, sorted. The mention agent always has `browse` and `search`.
    pub tools: Vec<String>,
    /// In characters. At most 550 for the mention agent.
    pub max_reply: usize,
    pub per_day: Option<Money>,
    pub evidence: Evidence,
    /// The model that checks whether the mention agent's quotes support its text.
    pub checker: Option<String>,
    /// At most one per platform.
    pub connections: Vec<Connection>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BotKind {
    Assistant,
    /// The verified short answerer.
    Mention,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenTo {
    Members,
    Anyone,
}

/// When the mention agent must quote a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    AfterSearch,
    Always,
}
