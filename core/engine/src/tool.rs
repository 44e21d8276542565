//! What the engine asks of a tool that reaches outside.

use async_trait::async_trait;
use baton_protocol::Money;
pub use baton_store::Page;
use serde::Serialize;
use serde_json::Value;

#[async_trait]
pub trait Tool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    fn effect(&self) -> Effect;

    /// The most that this call can cost, which the gate reserves first.
    fn worst_case(&self, _arguments: &Value) -> Money {
        Money::ZERO
    }

    /// `arguments` is a JSON object, otherwise unchecked. Dropping the future cancels the call.
    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput;
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema whose root is an object.
    pub parameters: Value,
}

/// Decides whether guests may call a tool, and whether a call cut off by a crash is made again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    ReadOnly,
    /// Changes something, but twice is the same as once.
    Repeatable,
    Effectful,
}

#[derive(Clone, Debug, Default)]
pub struct ToolContext {
    /// What the run was asked, so that a tool can keep what bears on it.
    pub question: String,
    /// How many bytes of [`ToolOutput::text`] the model has room for.
    pub max_text: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolOutput {
    /// For the model. The engine fences it as data.
    pub text: String,
    pub is_error: bool,
    /// Addresses worth opening, best first.
    pub links: Vec<String>,
    /// The pages that this call opened: the only evidence that an answer may quote.
    pub pages: Vec<Page>,
    pub cost: Money,
}

impl ToolOutput {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// `text` should say what would work instead.
    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }
}
