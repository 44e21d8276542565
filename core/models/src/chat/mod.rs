//! OpenAI Chat Completions, and the many servers that imitate it.

mod order;
mod reply;
mod think;

use baton_config::Vendor;
use baton_ports::model::{Request, ToolChoice};
use baton_ports::tool::Image;
use serde_json::{Map, Value, json};

pub use self::reply::ChatDecoder;
use crate::endpoint::{Endpoint, cache_key};
use crate::format::{Decoder, Format, data_url, object};
use crate::history::{self, Message, Said};
use crate::manners::Manners;
use crate::schema::{self, Bounds};
use crate::value::text;

/// Holds the fields of the assistant's message that carried reasoning.
pub const OPAQUE: &str = "chat";
/// Holds each call's `extra_content`, where Gemini puts its thought signature.
const OPAQUE_CALLS: &str = "chat_calls";
/// What Google says to send with a call that Gemini did not make.
const STAND_IN_SIGNATURE: &str = "skip_thought_signature_validator";
/// Some of DeepSeek's models take an empty string for none.
const STAND_IN_REASONING: &str = " ";

pub struct Chat;

impl Format for Chat {
    fn path(&self, base: &str) -> String {
        format!("{base}/chat/completions")
    }

    fn body(&self, endpoint: &Endpoint, request: &Request, manners: Manners) -> Value {
        let vendor = endpoint.vendor;
        let mut body = json!({"model": endpoint.model, "stream": true});
        if !manners.no_stream_options {
            body["stream_options"] = json!({"include_usage": true});
        }
        body[output_cap(endpoint)] = request.max_output.into();
        match &endpoint.effort {
            Some(effort) if vendor == Vendor::OpenRouter => body["reasoning"] = json!({"effort": effort}),
            Some(effort) => body["reasoning_effort"] = json!(effort),
            None => {}
        }
        if matches!(vendor, Vendor::OpenAi | Vendor::OpenRouter) {
            body["prompt_cache_key"] = cache_key(request).into();
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| {
                let mut function = json!({"name": tool.name, "description": tool.description});
                function["parameters"] = schema::parameters(tool);
                if !manners.no_strict && schema::is_strict(tool, Bounds::Taken) {
                    function["strict"] = true.into();
                }
                object([("type", "function".into()), ("function", function)])
            });
            body["tools"] = tools.collect();
        }
        match manners.choice(request) {
            ToolChoice::Auto => {}
            ToolChoice::None => body["tool_choice"] = "none".into(),
            ToolChoice::Required => body["tool_choice"] = "required".into(),
            ToolChoice::Only(name) => {
                body["tool_choice"] = json!({"type": "function", "function": {"name": name}})
            }
        }

        let mut system = json!(request.system);
        // Claude caches only when asked, through OpenRouter too.
        if vendor == Vendor::OpenRouter && endpoint.model.contains("anthropic/") {
            let mark = json!({"type": "ephemeral"});
            system = json!([{"type": "text", "text": system, "cache_control": mark}]);
            body["cache_control"] = mark;
        }
        let role = if manners.no_system_role { "user" } else { "system" };
        let system =
            (!request.system.trim().is_empty()).then(|| object([("role", role.into()), ("content", system)]));
        let turns = history::messages_with_images_apart(&request.turns);
        let mut messages =
            Vec::from_iter(system.into_iter().chain(turns.iter().map(|it| message(it, manners))));
        if manners.alternating || manners.no_system_role {
            messages = order::alternate(messages);
        }
        let is_bare = |message: &&mut Value| {
            manners.reasoning_always
                && message["role"] == "assistant"
                && text(&message["reasoning_content"]).is_empty()
        };
        for message in messages.iter_mut().filter(is_bare) {
            message["reasoning_content"] = STAND_IN_REASONING.into();
        }
        body["messages"] = messages.into();
        body
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<ChatDecoder>::default()
    }
}

/// OpenAI's models refuse the older field, behind a gateway too. Other servers may not know the newer one.
fn output_cap(endpoint: &Endpoint) -> &'static str {
    let version = endpoint.model.strip_prefix("gpt-").or_else(|| endpoint.model.strip_prefix('o'));
    let named_like_openai = version.is_some_and(|version| version.starts_with(|c: char| c.is_ascii_digit()));
    if endpoint.vendor == Vendor::OpenAi || named_like_openai {
        "max_completion_tokens"
    } else {
        "max_tokens"
    }
}

fn message(message: &Message, manners: Manners) -> Value {
    match message {
        Message::User { text, images } => {
            object([("role", "user".into()), ("content", content(text, images))])
        }
        Message::Assistant(said) => assistant(said, manners),
        Message::ToolResult { call_id, text, .. } => {
            json!({"role": "tool", "tool_call_id": call_id_for(call_id, manners), "content": text})
        }
    }
}

/// A plain string where possible, as not every server takes parts.
fn content(text: &str, images: &[Image]) -> Value {
    if images.is_empty() {
        return text.into();
    }
    let text = (!text.is_empty()).then(|| json!({"type": "text", "text": text}));
    let images =
        images.iter().map(|image| json!({"type": "image_url", "image_url": {"url": data_url(image)}}));
    text.into_iter().chain(images).collect()
}

fn call_id_for(id: &str, manners: Manners) -> String {
    if manners.short_ids { order::short_id(id) } else { id.to_owned() }
}

fn assistant(said: &Said, manners: Manners) -> Value {
    let reasoning: Option<&Map<_, _>> = said.opaque(OPAQUE).and_then(Value::as_object);
    let mut message = Value::Object(reasoning.cloned().unwrap_or_default());
    message["role"] = json!("assistant");
    message["content"] = json!(Some(said.text).filter(|text| !text.is_empty()));
    if !said.calls.is_empty() {
        let calls = said.calls.iter().enumerate().map(|(index, call)| {
            let function = json!({"name": call.name, "arguments": call.arguments});
            let mut call =
                json!({"id": call_id_for(&call.id, manners), "type": "function", "function": function});
            match said
                .opaque(OPAQUE_CALLS)
                .and_then(|extras| extras.get(index))
                .filter(|extra| !extra.is_null())
            {
                Some(extra) => call["extra_content"] = extra.clone(),
                // Of calls that are made together, only the first is signed.
                None if manners.signed_calls && index == 0 => {
                    call["extra_content"] = json!({"google": {"thought_signature": STAND_IN_SIGNATURE}});
                }
                None => {}
            }
            call
        });
        message["tool_calls"] = calls.collect();
    }
    message
}
