//! What the engine asks of a tool that reaches outside.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::time::Duration;

use async_trait::async_trait;
use baton_config::{Bot, Role};
use baton_protocol::{Finding, Money, Name};
use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::arguments;
use crate::computer::Trace;
use crate::outflow::{Limits, Outflow, Preview};
use crate::screen::Screens;

/// A backstop: most tools have shorter limits of their own.
const CALL_TIME: Duration = Duration::from_secs(120);

#[async_trait]
pub trait Tool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    /// The most that any of its calls does.
    fn effect(&self) -> Effect;

    /// The arguments with the types that it takes, as the gate and the call then get them, or why
    /// they are refused. It must not reach outside.
    fn convert(&self, arguments: Value, _bot: &Bot) -> Result<Value, String> {
        arguments::convert(&self.spec().parameters, arguments)
    }

    /// What this one call is to the gate. It must not reach outside.
    fn intent(&self, arguments: &Value, _bot: &Bot) -> Intent {
        Intent::new(self.spec().name, arguments.clone(), self.effect())
    }

    /// Whether an [`Intent`] of this tool's can bear that name, besides the tool's own.
    fn stands_for(&self, _tool: &str) -> bool {
        false
    }

    /// The most that this call can cost, which the gate reserves first.
    fn worst_case(&self, _arguments: &Value) -> Money {
        Money::ZERO
    }

    /// `arguments` is a JSON object, otherwise unchecked. Dropping the future cancels the call.
    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput;

    /// What a call whose outflow is [`Outflow::Page`] would touch, or why it cannot be made. It changes nothing.
    async fn preview(&self, _arguments: &Value, _context: &ToolContext) -> Result<Option<Preview>, String> {
        Ok(None)
    }

    /// Starts to open some of a search's results, best first, as the model is likely to ask for them.
    fn prefetch(&self, _addresses: &[String]) {}

    /// Names for the bot's prompt, from a tool that stands for many. It depends on its arguments
    /// alone, so that every replica writes the same.
    fn listing(&self, _bot: &Bot, _offered: &Offered) -> Option<String> {
        None
    }

    /// For the browser: the way to its screens for a person.
    fn screens(&self) -> Option<&dyn Screens> {
        None
    }

    /// Called when an engine that is at work takes the tool on: at start, and after a reload.
    fn start(&self) {}

    /// Called at shutdown. Ends whatever the tool has started.
    async fn stop(&self) {}

    /// Tests what the tool depends on, for `baton doctor`.
    async fn diagnose(&self) -> Vec<Diagnosis> {
        Vec::new()
    }
}

/// The names of the tools that each MCP server last listed, as the store has them.
pub type Offered = BTreeMap<String, Vec<String>>;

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

/// One call, as rules, holds and approvers see it.
#[derive(Clone, Debug, PartialEq)]
pub struct Intent {
    /// For a tool that stands for many, the name of the one meant.
    pub tool: String,
    pub arguments: Value,
    /// Another tool and its arguments, whose work this call can do. What forbids, holds or asks about that
    /// binds this call too.
    pub amounts_to: Option<(&'static str, Value)>,
    /// Anything but reading counts as an outside effect.
    pub effect: Effect,
    /// Why it needs approval where no rule matches.
    pub caution: Option<Caution>,
    pub outflow: Outflow,
    /// Its result may hold what only the fleet's members may read.
    pub reads_private: bool,
    pub computer: Option<String>,
    /// After this long the call is dropped.
    pub time: Duration,
}

impl Intent {
    pub fn new(tool: impl Into<String>, arguments: Value, effect: Effect) -> Self {
        Self {
            tool: tool.into(),
            arguments,
            amounts_to: None,
            effect,
            caution: None,
            outflow: Outflow::None,
            reads_private: false,
            computer: None,
            time: CALL_TIME,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caution {
    /// Completes "because", as in "it runs on a person's own machine".
    pub reason: String,
    /// The computer, host or recipient that it is about, if any. A lasting approval covers no other.
    pub target: String,
}

impl Caution {
    pub fn new(reason: impl Into<String>, target: impl Into<String>) -> Self {
        Self { reason: reason.into(), target: target.into() }
    }
}

#[derive(Clone, Debug)]
pub struct ToolContext {
    pub bot: Name,
    pub run: RunId,
    /// Whether the run is a fresh helper, whose context goes when it ends.
    pub is_helper: bool,
    /// On whose behalf the run works: their key in `people`, else `PLATFORM:ID`.
    pub person: String,
    pub role: Role,
    /// What the run was asked, so that a tool can keep what bears on it.
    pub question: String,
    /// How many bytes of [`ToolOutput::text`] the model has room for.
    pub max_text: usize,
    pub limits: Limits,
}

/// For a call that no run makes, as when a tool is tested.
impl Default for ToolContext {
    fn default() -> Self {
        Self {
            bot: "baton".into(),
            run: RunId::default(),
            is_helper: false,
            person: "admin".to_owned(),
            role: Role::Admin,
            question: String::new(),
            max_text: 4000,
            limits: Limits::default(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolOutput {
    /// For the model. The engine fences it as data.
    pub text: String,
    pub is_error: bool,
    /// The text is the tool's own word on what it did, and holds nothing that it read.
    pub is_own_word: bool,
    /// Addresses worth opening, best first.
    pub links: Vec<String>,
    /// The pages that this call opened: the only evidence that an answer may quote.
    pub pages: Vec<Page>,
    /// Shown to the model with the text. Any beyond 4, or over 3.75 MB, is left out.
    pub images: Vec<Image>,
    pub cost: Money,
    /// What it did on the bot's computer.
    pub trace: Trace,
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

#[derive(Clone, Debug, PartialEq)]
pub struct Page {
    /// As it was asked for.
    pub requested: String,
    /// After redirects. Empty for a file that somebody has sent.
    pub url: String,
    pub title: String,
    /// All of its readable text, not only the passages that the model was shown.
    pub text: String,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct RunId(pub i64);

impl std::fmt::Display for RunId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// JPEG, PNG, GIF or WebP.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub media_type: String,
    pub bytes: Bytes,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Diagnosis {
    /// What was tested.
    pub name: String,
    #[schemars(with = "Vec<FindingShape>")]
    pub findings: Vec<Finding>,
}

// `Finding` is the protocol's, which knows nothing of schemas.
#[derive(JsonSchema)]
#[schemars(rename = "Finding")]
#[expect(dead_code)]
struct FindingShape {
    #[schemars(extend("enum" = ["ok", "warning", "problem"]))]
    severity: String,
    text: String,
}
