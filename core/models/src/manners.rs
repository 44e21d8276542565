//! What a server insists on, beyond its format.
//!
//! A vendor's demands are known beforehand. Any other server may run any model under any name, so its
//! demands are learnt from its refusals.

use baton_config::{ModelConfig, Vendor};
use baton_ports::model::{Request, ToolChoice};

use crate::failure::Failure;
use crate::schema::{self, Bounds};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Manners {
    /// The user and the assistant take turns, and only the assistant speaks after a tool.
    pub alternating: bool,
    /// A call's id is nine letters and digits.
    pub short_ids: bool,
    pub no_system_role: bool,
    /// Calls carry Gemini's thought signature.
    pub signed_calls: bool,
    /// Each of the assistant's turns has `reasoning_content`.
    pub reasoning_always: bool,
    pub no_stream_options: bool,
    pub no_tool_choice: bool,
    pub no_strict: bool,
}

impl Manners {
    pub fn of(config: &ModelConfig) -> Self {
        let usual = Self { no_tool_choice: is_claude_that_thinks(&config.name), ..Self::default() };
        match config.vendor {
            Vendor::Mistral => Self { alternating: true, short_ids: true, no_stream_options: true, ..usual },
            Vendor::Gemini => Self { signed_calls: true, no_strict: true, ..usual },
            // It thinks by default, and then refuses a forced call. Only its beta address has strict schemas.
            Vendor::DeepSeek => {
                let no_tool_choice = config.effort.as_deref() != Some("none");
                Self { reasoning_always: true, no_tool_choice, no_strict: true, ..usual }
            }
            Vendor::Ollama => Self { no_tool_choice: true, no_strict: true, ..usual },
            Vendor::OpenAi | Vendor::OpenRouter | Vendor::Xai | Vendor::Other => usual,
        }
    }

    /// The request's choice, if it can be sent.
    pub fn choice(self, request: &Request) -> &ToolChoice {
        let is_offered = match &request.choice {
            ToolChoice::Only(name) => request.tools.iter().any(|tool| tool.name == *name),
            ToolChoice::Auto | ToolChoice::Required | ToolChoice::None => !request.tools.is_empty(),
        };
        if is_offered && !self.no_tool_choice { &request.choice } else { &ToolChoice::Auto }
    }

    /// What to try after this failure, if the request's form may be its cause.
    pub fn after(self, failure: &Failure, request: &Request) -> Option<Self> {
        let said = failure.objection()?;
        let says = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
        let forces = *self.choice(request) != ToolChoice::Auto;
        let is_strict =
            !self.no_strict && request.tools.iter().any(|tool| schema::is_strict(tool, Bounds::Taken));

        let mut next = self;
        next.alternating |= says(&["role"]) && says(&["alternat", "after role", "consecutive", "successive"])
            || says(&["message_order", "turn comes immediately after"]);
        next.short_ids |= says(&["call id", "call_id"]) && says(&["length of 9", "length 9"]);
        next.no_system_role |= says(&["system role not supported", "developer instruction is not enabled"]);
        next.signed_calls |= says(&["thought_signature", "thought signature"]);
        next.reasoning_always |= says(&["reasoning_content", "reasoning content"]);
        next.no_stream_options |= says(&["stream_options"]);
        next.no_tool_choice |= forces && says(&["tool_choice", "tool choice", "toolchoice"]);
        next.no_strict |= is_strict && says(&["strict", "schema", "grammar"]);
        if next == self && failure.is_bad_request() {
            // Nothing rests on these two, and not every server says what it dislikes.
            next.no_tool_choice |= forces;
            next.no_strict |= is_strict;
        }
        (next != self).then_some(next)
    }
}

/// From its fifth generation Claude thinks unasked, and refuses a forced call, through a router too.
fn is_claude_that_thinks(name: &str) -> bool {
    name.split_once("claude").is_some_and(|(_, rest)| {
        let generation =
            rest.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse::<u32>().ok());
        generation.is_none_or(|generation| generation >= 5)
    })
}
