//! Anthropic Messages.

mod reply;

use base64::prelude::{BASE64_STANDARD, Engine};
use baton_ports::model::{Request, ToolChoice};
use baton_ports::tool::Image;
use serde_json::{Value, json};

use crate::endpoint::Endpoint;
use crate::format::{Decoder, Format, object};
use crate::history::{self, Call, Message, Said};
use crate::manners::Manners;
use crate::schema::{self, Bounds};
use crate::value::{items, text};

/// Holds the reply's content blocks.
const OPAQUE: &str = "anthropic";
/// How many blocks back from a mark the provider looks for a cached prefix.
const LOOK_BACK: usize = 20;

pub struct Anthropic;

impl Format for Anthropic {
    fn path(&self, base: &str) -> String {
        format!("{base}/messages")
    }

    /// One mark caches what all of a bot's conversations share; the top-level one follows the tail.
    fn body(&self, endpoint: &Endpoint, request: &Request, manners: Manners) -> Value {
        let mut body = json!({"model": endpoint.model, "max_tokens": request.max_output, "stream": true, "cache_control": mark()});
        if !request.system.trim().is_empty() {
            body["system"] = json!([{"type": "text", "text": request.system, "cache_control": mark()}]);
        }
        if let Some(effort) = &endpoint.effort {
            body["output_config"] = json!({"effort": effort});
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| {
                let mut offered = json!({"name": tool.name, "description": tool.description});
                offered["input_schema"] = schema::parameters(tool);
                if !manners.no_strict && schema::is_strict(tool, Bounds::Refused) {
                    offered["strict"] = true.into();
                }
                offered
            });
            body["tools"] = tools.collect();
        }
        match manners.choice(request) {
            ToolChoice::Auto => {}
            ToolChoice::None => body["tool_choice"] = json!({"type": "none"}),
            ToolChoice::Required => body["tool_choice"] = json!({"type": "any"}),
            ToolChoice::Only(name) => body["tool_choice"] = json!({"type": "tool", "name": name}),
        }
        let mut messages = messages(request);
        mark_previous_tail(&mut messages);
        body["messages"] = messages
            .into_iter()
            .map(|(role, blocks)| object([("role", role.into()), ("content", blocks.into())]))
            .collect();
        body
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<reply::AnthropicDecoder>::default()
    }
}

fn mark() -> Value {
    json!({"type": "ephemeral"})
}

/// Roles and their blocks. Neighbours of one role are left for the provider to merge.
fn messages(request: &Request) -> Vec<(&'static str, Vec<Value>)> {
    let mut messages: Vec<(_, Vec<Value>)> = Vec::new();
    for message in history::messages(&request.turns) {
        match message {
            Message::User { text, images } => {
                messages.push(("user", images.iter().map(image).chain(text_block(text)).collect()));
            }
            Message::Assistant(said) => {
                let rebuilt =
                    || text_block(said.text).into_iter().chain(said.calls.iter().map(tool_use)).collect();
                messages.push(("assistant", replayed(&said).unwrap_or_else(rebuilt)));
            }
            Message::ToolResult { call_id, text, is_error, images } => {
                let content: Value = match images {
                    [] => text.into(),
                    _ => text_block(text).into_iter().chain(images.iter().map(image)).collect(),
                };
                let block = json!({"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": is_error});
                match messages.last_mut() {
                    Some(("user", results)) => results.push(block),
                    _ => messages.push(("user", vec![block])),
                }
            }
        }
    }
    messages
}

/// After a wide batch of calls, the end of the previous request is out of the tail mark's reach.
fn mark_previous_tail(messages: &mut [(&str, Vec<Value>)]) {
    let Some(reply) = messages.iter().rposition(|(role, _)| *role == "assistant") else { return };
    let (before, since) = messages.split_at_mut(reply);
    if since.iter().map(|(_, blocks)| blocks.len()).sum::<usize>() >= LOOK_BACK
        && let Some(("user", blocks)) = before.last_mut()
        && let Some(tail) = blocks.last_mut()
    {
        tail["cache_control"] = mark();
    }
}

/// The blocks as they came, with calls in their safe form. `None` if the turn now says otherwise.
fn replayed(said: &Said) -> Option<Vec<Value>> {
    let stored = items(said.opaque(OPAQUE)?);
    let mut calls = said.calls.iter();
    let mut blocks = Vec::new();
    for block in stored {
        match text(&block["type"]) {
            "text" => blocks.extend(text_block(text(&block["text"]))),
            "tool_use" => blocks.push(tool_use(calls.next()?)),
            _ => blocks.push(block.clone()),
        }
    }
    // A message may not end in thinking, as one that was cut off does.
    while blocks.pop_if(|block| reply::is_thinking(block)).is_some() {}
    (calls.next().is_none() && reply::answer(stored).trim() == said.text.trim()).then_some(blocks)
}

fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
}

fn tool_use(call: &Call) -> Value {
    json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.input})
}

fn image(image: &Image) -> Value {
    let data = BASE64_STANDARD.encode(&image.bytes);
    json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": data}})
}
