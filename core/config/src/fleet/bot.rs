use baton_protocol::Name;

use super::{Caps, Connection, Routine};

#[derive(Clone, Debug, PartialEq)]
pub struct Bot {
    pub name: Name,
    pub display_name: Option<String>,
    /// What other bots see. May be empty.
    pub description: String,
    pub instructions: String,
    pub kind: BotKind,
    /// A key of [`Fleet::models`](super::Fleet::models).
    pub model: String,
    pub open_to: OpenTo,
    /// It needs a mention even in a thread where only it and one member have spoken.
    pub mention_only: bool,
    /// The tools given by grant, sorted. The mention and research kinds always have `browse` and `search`.
    pub tools: Vec<String>,
    /// With any of these, `tools` has `mcp`.
    pub mcp: Vec<super::McpGrant>,
    /// Keys of [`Fleet::agents`](super::Fleet::agents). With any of these, `tools` has `delegate`.
    pub agents: Vec<String>,
    /// A key of [`Fleet::computers`](super::Fleet::computers).
    pub computer: String,
    /// The folders of its workspace that no other bot may write.
    pub owns: Vec<String>,
    /// In characters. At most 550 for the mention agent.
    pub max_reply: usize,
    pub budget: Caps,
    /// The bots that may delegate to it. `None` is any bot.
    pub accepts_from: Option<Vec<Name>>,
    /// The size of its research panels.
    pub effort: Effort,
    pub evidence: Evidence,
    /// The model that checks whether the quotes in an answer or a report support its text.
    pub checker: Option<String>,
    /// At most one per platform.
    pub connections: Vec<Connection>,
    pub routines: Vec<Routine>,
    /// Keys of [`Fleet::skills`](super::Fleet::skills), and names after [`Skill::STORED`](super::Skill::STORED).
    pub skills: Vec<String>,
    /// Messages that it should take, for triage.
    pub examples: Vec<String>,
}

impl Bot {
    /// What people see it called.
    pub fn shown_name(&self) -> &str {
        self.display_name.as_deref().unwrap_or(self.name.as_str())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BotKind {
    Assistant,
    /// The verified short answerer.
    Mention,
    /// Answers with the report of a research panel.
    Research,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effort {
    Low,
    #[default]
    Medium,
    High,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenTo {
    Members,
    Anyone,
}

/// When the mention agent must quote a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// For all but small talk and a retelling of the thread.
    Claims,
    /// Only once the model has chosen to search.
    AfterSearch,
    Always,
}
