//! What some servers refuse beyond the format's own rules, in the words that they use.

use serde_json::Value;

use super::wire::{Checked, digest, list, require};
use super::{Choice, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Mistral's API and its models' chat templates, taken together.
    Mistral,
    /// A local server with the chat template of Gemma 2, which knows only two roles.
    Gemma,
    Gemini,
    /// In thinking mode, which is its default.
    DeepSeek,
    /// In any format: it takes neither `tool_choice` nor `strict`, and does not say so.
    Terse,
    /// Anthropic, for a key that belongs to no one workspace.
    Workspaces,
    /// For a client other than Baton: it refuses nothing, and a script reads only the request's `body`.
    Lenient,
}

impl Dialect {
    pub(super) fn check(self, request: &Request) -> Checked {
        let messages = list(&request.body, "messages")?;
        match self {
            Self::Mistral => mistral(request, messages),
            Self::Gemma => {
                require(request.system.is_empty(), "System role not supported")?;
                alternates(messages.iter())
            }
            Self::Lenient => Ok(()),
            Self::Gemini => gemini(messages),
            Self::DeepSeek => {
                require(request.choice == Choice::Auto, "Thinking mode does not support this tool_choice")?;
                let has_reasoning =
                    |said: &Value| said["reasoning_content"].as_str().is_some_and(|it| !it.is_empty());
                require(
                    messages.iter().filter(|message| message["role"] == "assistant").all(has_reasoning),
                    "The `reasoning_content` in the thinking mode must be passed back to the API.",
                )
            }
            Self::Terse => {
                require(request.choice == Choice::Auto && request.strict.is_empty(), "Bad request")
            }
            Self::Workspaces => require(
                request.headers.contains_key("anthropic-workspace-id"),
                "anthropic-workspace-id is required when authenticating with an identity-linked API key",
            ),
        }
    }
}

fn mistral(request: &Request, messages: &[Value]) -> Checked {
    require(request.body["stream_options"].is_null(), "stream_options: Extra inputs are not permitted")?;
    for pair in messages.windows(2) {
        require(
            pair[0]["role"] != "tool" || pair[1]["role"] != "user",
            "Unexpected role 'user' after role 'tool'",
        )?;
        for id in list(&pair[1], "tool_calls")?.iter().filter_map(|call| call["id"].as_str()) {
            let fits = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
            require(fits, &format!("Tool call id was {id} but must be a-z, A-Z, 0-9, with a length of 9."))?;
        }
    }
    // Its templates pass over calls and their results.
    let is_counted =
        |it: &&Value| it["role"] == "user" || (it["role"] == "assistant" && it["tool_calls"].is_null());
    alternates(messages.iter().filter(is_counted))
}

fn alternates<'a>(messages: impl Iterator<Item = &'a Value>) -> Checked {
    let holds = messages
        .zip(["user", "assistant"].into_iter().cycle())
        .all(|(message, role)| message["role"] == role);
    require(holds, "Conversation roles must alternate user/assistant/user/assistant/...")
}

/// Only the calls since the user last spoke need a signature.
fn gemini(messages: &[Value]) -> Checked {
    let current = messages.iter().rposition(|message| message["role"] == "user").unwrap_or(0);
    for (position, pair) in messages.windows(2).enumerate() {
        let Some(call) = pair[1]["tool_calls"].get(0) else { continue };
        require(
            pair[0]["role"] != "assistant",
            "Please ensure that function call turn comes immediately after a user turn or after a function response turn.",
        )?;
        match call["extra_content"]["google"]["thought_signature"].as_str() {
            Some("skip_thought_signature_validator") => {}
            Some(signature) => require(signature == digest(&call["id"]), "Corrupted thought signature.")?,
            None => require(
                position < current,
                "Function call is missing a thought_signature in functionCall parts.",
            )?,
        }
    }
    Ok(())
}
