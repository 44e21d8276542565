//! A request as the model saw it, in no format's terms.

use axum::http::HeaderMap;
use serde_json::Value;

use super::{DEADLINE, Dialect, Format, Latch};

#[derive(Clone, Debug)]
pub struct Request {
    pub format: Format,
    pub model: String,
    pub system: String,
    /// The names of the tools on offer, in the order sent.
    pub tools: Vec<String>,
    /// Those of them with `strict: true`.
    pub strict: Vec<String>,
    /// The scripted reply is not held to it.
    pub choice: Choice,
    pub turns: Vec<Turn>,
    pub max_output: Option<u64>,
    pub headers: HeaderMap,
    pub body: Value,
    /// Of the body, in bytes.
    pub size: usize,
    /// What a provider's cache compares, in order and without cache marks.
    pub(super) prompt: Vec<Value>,
    pub(super) hang_up: Latch,
    pub(super) dialect: Option<Dialect>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Choice {
    Auto,
    Required,
    Only(String),
    None,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Turn {
    User {
        text: String,
        /// Media types and decoded bytes.
        images: Vec<(String, Vec<u8>)>,
    },
    Assistant {
        text: String,
        calls: Vec<Call>,
        /// The reasoning that came back with this turn.
        thought: Option<String>,
    },
    ToolResult(ToolResult),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolResult {
    pub call_id: String,
    /// The tool that was called.
    pub tool: String,
    pub text: String,
    pub images: Vec<(String, Vec<u8>)>,
}

impl Request {
    pub fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }

    pub fn user_texts(&self) -> Vec<&str> {
        self.turns.iter().filter(|turn| matches!(turn, Turn::User { .. })).map(Turn::text).collect()
    }

    pub fn last_user_text(&self) -> &str {
        self.user_texts().pop().unwrap_or_default()
    }

    /// All of them, oldest first.
    pub fn tool_results(&self) -> Vec<&ToolResult> {
        self.turns.iter().filter_map(Turn::tool_result).collect()
    }

    /// The results that have come since the model last spoke: none at the start of a turn.
    pub fn new_results(&self) -> Vec<&ToolResult> {
        let latest = self.turns.rsplit(|turn| matches!(turn, Turn::Assistant { .. })).next();
        latest.unwrap_or_default().iter().filter_map(Turn::tool_result).collect()
    }

    /// Those of every turn, tools' results included.
    pub fn images(&self) -> Vec<&(String, Vec<u8>)> {
        let of_turns = self.turns.iter().map(|turn| match turn {
            Turn::User { images, .. } | Turn::ToolResult(ToolResult { images, .. }) => images.as_slice(),
            Turn::Assistant { .. } => &[],
        });
        of_turns.flatten().collect()
    }

    /// Whether the system text or the text of any turn holds this.
    pub fn contains(&self, text: &str) -> bool {
        self.system.contains(text) || self.turns.iter().any(|turn| turn.text().contains(text))
    }

    /// Whether a provider could serve all of `earlier` from its cache.
    pub fn extends(&self, earlier: &Self) -> bool {
        self.prompt.starts_with(&earlier.prompt)
    }

    /// One for every four bytes of the body.
    pub fn tokens(&self) -> u64 {
        self.size.div_ceil(4) as u64
    }

    /// Waits until the client leaves before the end of its answer. Fails the test if it stays.
    pub async fn hung_up(&self) {
        tokio::time::timeout(DEADLINE, self.hang_up.released()).await.expect("the client did not hang up");
    }

    /// The calls of the assistant's latest turn that still lack a result.
    pub(super) fn open_calls(&self) -> Vec<&Call> {
        let latest = self.turns.iter().rev().find_map(|turn| match turn {
            Turn::Assistant { calls, .. } => Some(calls),
            _ => None,
        });
        let results = self.new_results();
        latest.into_iter().flatten().filter(|call| results.iter().all(|r| r.call_id != call.id)).collect()
    }

    /// `None` if no open call has this id.
    pub(super) fn push_result(&mut self, call_id: &str, text: String) -> Option<()> {
        let tool = self.open_calls().into_iter().find(|call| call.id == call_id)?.name.clone();
        self.turns.push(Turn::ToolResult(ToolResult {
            call_id: call_id.into(),
            tool,
            text,
            images: Vec::new(),
        }));
        Some(())
    }

    /// Adds to the assistant's turn, or starts one.
    pub(super) fn push_assistant(&mut self, more: &str, call: Option<Call>, reasoning: Option<&str>) {
        if !matches!(self.turns.last(), Some(Turn::Assistant { .. })) {
            self.turns.push(Turn::Assistant { text: String::new(), calls: Vec::new(), thought: None });
        }
        if let Some(Turn::Assistant { text, calls, thought }) = self.turns.last_mut() {
            text.push_str(more);
            calls.extend(call);
            if let Some(reasoning) = reasoning {
                thought.get_or_insert_default().push_str(reasoning);
            }
        }
    }
}

impl Turn {
    pub fn text(&self) -> &str {
        match self {
            Self::User { text, .. } | Self::Assistant { text, .. } => text,
            Self::ToolResult(result) => &result.text,
        }
    }

    fn tool_result(&self) -> Option<&ToolResult> {
        if let Self::ToolResult(result) = self { Some(result) } else { None }
    }
}
