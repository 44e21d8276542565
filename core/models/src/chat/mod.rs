//! OpenAI Chat Completions, and the many servers that imitate it.

mod reply;
mod think;

use baton_engine::model::{Image, Request};
use serde_json::{Map, Value, json};

use crate::endpoint::{Endpoint, Vendor, cache_key};
use crate::format::{Decoder, Format, data_url, object};
use crate::history::{self, Message, Said};
use crate::schema;

/// Holds the fields of the assistant's message that carried reasoning.
const OPAQUE: &str = "chat";

pub struct Chat;

impl Format for Chat {
    fn path(&self) -> &'static str {
        "chat/completions"
    }

    fn body(&self, endpoint: &Endpoint, request: &Request) -> Value {
        let vendor = endpoint.vendor;
        let mut body =
            json!({"model": endpoint.model, "stream": true, "stream_options": {"include_usage": true}});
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
                object([("type", "function".into()), ("function", function)])
            });
            body["tools"] = tools.collect();
        }

        let mut system = json!(request.system);
        // Claude caches only when asked, through OpenRouter too.
        if vendor == Vendor::OpenRouter && endpoint.model.contains("anthropic/") {
            let mark = json!({"type": "ephemeral"});
            system = json!([{"type": "text", "text": system, "cache_control": mark}]);
            body["cache_control"] = mark;
        }
        let system = (!request.system.trim().is_empty())
            .then(|| object([("role", "system".into()), ("content", system)]));
        body["messages"] = system
            .into_iter()
            .chain(history::messages_with_images_apart(&request.turns).iter().map(message))
            .collect();
        body
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<reply::ChatDecoder>::default()
    }
}

/// OpenAI's models refuse the older field, behind a gateway too. Ollama ignores the newer one.
fn output_cap(endpoint: &Endpoint) -> &'static str {
    let version = endpoint.model.strip_prefix("gpt-").or_else(|| endpoint.model.strip_prefix('o'));
    let named_like_openai = version.is_some_and(|version| version.starts_with(|c: char| c.is_ascii_digit()));
    if endpoint.vendor == Vendor::OpenAi || named_like_openai {
        "max_completion_tokens"
    } else {
        "max_tokens"
    }
}

fn message(message: &Message) -> Value {
    match message {
        Message::User { text, images } => {
            object([("role", "user".into()), ("content", content(text, images))])
        }
        Message::Assistant(said) => assistant(said),
        Message::ToolResult { call_id, text, .. } => {
            json!({"role": "tool", "tool_call_id": call_id, "content": text})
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

fn assistant(said: &Said) -> Value {
    let reasoning: Option<&Map<_, _>> = said.opaque(OPAQUE).and_then(Value::as_object);
    let mut message = Value::Object(reasoning.cloned().unwrap_or_default());
    message["role"] = json!("assistant");
    message["content"] = json!(Some(said.text).filter(|text| !text.is_empty()));
    if !said.calls.is_empty() {
        let calls = said.calls.iter().map(|call| {
            let function = json!({"name": call.name, "arguments": call.arguments});
            json!({"id": call.id, "type": "function", "function": function})
        });
        message["tool_calls"] = calls.collect();
    }
    message
}
