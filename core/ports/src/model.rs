//! What the engine asks of a model, in no provider's terms.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use baton_protocol::Money;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::watch;

use crate::tool::{Image, ToolSpec};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    /// Never empty, and unique within its reply.
    pub id: String,
    pub name: String,
    /// As the model wrote them, which may not be JSON.
    pub arguments: String,
}

#[async_trait]
pub trait Model: Send + Sync {
    /// Makes one attempt, since the engine owns retries and passes the gate before each. The
    /// answer's text goes to `on_text` as it arrives. Dropping the future cancels the call.
    async fn call(&self, request: &Request, on_text: &mut OnText<'_>) -> Result<Reply, ModelError>;

    /// From a model that is slow to begin, a few words on what it is doing, such as "reading, 40%".
    fn status(&self) -> Option<watch::Receiver<String>> {
        None
    }
}

pub type OnText<'a> = dyn FnMut(&str) + Send + 'a;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub system: String,
    /// Sorted by name.
    pub tools: Arc<Vec<ToolSpec>>,
    pub choice: ToolChoice,
    /// Starts with a user turn and never ends with the assistant's. User turns may follow one
    /// another. Each call is followed by its result, ahead of any user turn.
    pub turns: Vec<Turn>,
    pub max_output: u32,
    /// The same for every request of one conversation.
    pub cache_key: String,
}

/// Whether the reply must call a tool. Not every provider can be held to it, so nothing may rest on it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ToolChoice {
    #[default]
    Auto,
    /// Any of the request's tools.
    Required,
    Only(String),
    None,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Turn {
    User {
        text: String,
        images: Vec<Image>,
    },
    Assistant {
        /// May be empty.
        text: String,
        calls: Vec<ToolCall>,
        /// [`Reply::opaque`], only while the model and everything before this turn are unchanged.
        opaque: Option<Value>,
    },
    ToolResult {
        call_id: String,
        text: String,
        is_error: bool,
        images: Vec<Image>,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// What the provider wants back untouched, such as reasoning items.
    pub opaque: Option<Value>,
    pub stop: Stop,
    /// `None` if the provider gave no figures: the engine then charges an estimate.
    pub usage: Option<Usage>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stop {
    #[default]
    Finished,
    /// Cut off at the output limit.
    Length,
    /// Declined by the model or by the provider's filter.
    Refused,
}

/// Token counts that do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Neither read from the cache nor written to it.
    pub input: u64,
    pub cached: u64,
    pub cache_write: u64,
    /// Reasoning included.
    pub output: u64,
    /// The provider's own figure, which beats the price table.
    pub cost: Option<Money>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub kind: ModelErrorKind,
    /// One line that names the cause, fit to be shown in a chat: no key, no prompt.
    pub message: String,
    /// The provider had accepted the request, so it may bill for it.
    pub maybe_billed: bool,
}

/// Shaped by what the engine does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelErrorKind {
    /// The provider cannot be reached, is overloaded or broke off: retry, then wait for it.
    Transient,
    /// Retry, no sooner than this.
    RateLimited(Option<Duration>),
    /// The provider answered, but not in its protocol: retry a few times, and do not wait for it.
    Malformed,
    /// The prompt is too long: shrink it and resend.
    Overflow,
    /// The request was refused for no known reason, which may be its length: try it shorter.
    Rejected,
    /// A bad key, no credit, a wrong setting: never retried on this model.
    Permanent,
}

impl ModelError {
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), maybe_billed: false }
    }
}
