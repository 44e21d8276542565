//! The Responses API of OpenAI and xAI. Nothing is stored there: each request replays the items.

mod reply;

use baton_config::Vendor;
use baton_ports::model::{Request, ToolChoice};
use serde_json::{Value, json};

use crate::endpoint::{Endpoint, cache_key};
use crate::format::{Decoder, Format, data_url};
use crate::history::{self, Message, Said};
use crate::manners::Manners;
use crate::schema::{self, Bounds};
use crate::value::items;

/// Holds the reply's output items.
const OPAQUE: &str = "responses";
/// OpenAI refuses a lower cap.
const MIN_OUTPUT: u32 = 16;

pub struct Responses;

impl Format for Responses {
    fn path(&self, base: &str) -> String {
        format!("{base}/responses")
    }

    fn body(&self, endpoint: &Endpoint, request: &Request, manners: Manners) -> Value {
        let mut body = json!({"model": endpoint.model, "stream": true, "store": false, "prompt_cache_key": cache_key(request)});
        if endpoint.is_multi_agent {
            // It refuses any cap, and any tool that xAI does not run itself.
            body["tools"] = json!([{"type": "web_search"}, {"type": "x_search"}]);
        } else {
            body["max_output_tokens"] = request.max_output.max(MIN_OUTPUT).into();
        }
        // OpenAI includes it unasked.
        if endpoint.vendor != Vendor::OpenAi {
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        if let Some(effort) = &endpoint.effort {
            body["reasoning"] = json!({"effort": effort});
        }
        if !request.tools.is_empty() {
            // Left out, `strict` would count as true.
            let tools = request.tools.iter().map(|tool| {
                json!({
                    "type": "function", "name": tool.name, "description": tool.description,
                    "parameters": schema::parameters(tool),
                    "strict": !manners.no_strict && schema::is_strict(tool, Bounds::Taken),
                })
            });
            body["tools"] = tools.collect();
        }
        match manners.choice(request) {
            ToolChoice::Auto => {}
            ToolChoice::None => body["tool_choice"] = "none".into(),
            ToolChoice::Required => body["tool_choice"] = "required".into(),
            ToolChoice::Only(name) => body["tool_choice"] = json!({"type": "function", "name": name}),
        }
        body["input"] = input(request).into();
        body
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<reply::ResponsesDecoder>::default()
    }
}

fn input(request: &Request) -> Vec<Value> {
    let mut input = Vec::new();
    // Not in `instructions`, which newer models place last and never cache.
    if !request.system.trim().is_empty() {
        input.push(json!({"role": "developer", "content": request.system}));
    }
    for message in history::messages_with_images_apart(&request.turns) {
        match message {
            Message::User { text, images } => {
                let text = (!text.is_empty()).then(|| json!({"type": "input_text", "text": text}));
                let images = images.iter().map(
                    |image| json!({"type": "input_image", "image_url": data_url(image), "detail": "auto"}),
                );
                input.push(
                    json!({"role": "user", "content": text.into_iter().chain(images).collect::<Value>()}),
                );
            }
            Message::Assistant(said) => input.extend(replayed(&said).unwrap_or_else(|| rebuilt(&said))),
            Message::ToolResult { call_id, text, .. } => {
                input.push(json!({"type": "function_call_output", "call_id": call_id, "output": text}));
            }
        }
    }
    input
}

/// The items as they came, with calls in their safe form. `None` if the turn now says otherwise.
fn replayed(said: &Said) -> Option<Vec<Value>> {
    let mut output = items(said.opaque(OPAQUE)?).to_vec();
    let mut calls = said.calls.iter();
    for item in output.iter_mut().filter(|item| item["type"] == "function_call") {
        let call = calls.next()?;
        item["call_id"] = json!(call.id);
        item["name"] = json!(call.name);
        item["arguments"] = json!(call.arguments);
    }
    (calls.next().is_none() && reply::answer(&output).trim() == said.text.trim()).then_some(output)
}

/// Without item ids, since an id demands the reasoning that came with it.
fn rebuilt(said: &Said) -> Vec<Value> {
    let text = (!said.text.is_empty()).then(|| json!({"role": "assistant", "content": said.text}));
    let calls = said.calls.iter().map(
        |call| json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}),
    );
    text.into_iter().chain(calls).collect()
}
