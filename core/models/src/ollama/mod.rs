//! Ollama's own chat API. Its copy of Chat Completions cannot be told the context's size, and
//! silently drops whatever part of a prompt does not fit.

mod listing;
mod reply;

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use baton_ports::model::{Request, ToolChoice};
use serde_json::{Value, json};

pub use self::listing::models;
use crate::endpoint::Endpoint;
use crate::format::{Decoder, Format};
use crate::history::{self, Message};
use crate::manners::Manners;
use crate::{chat, schema};

pub struct Ollama;

impl Format for Ollama {
    fn path(&self, base: &str) -> String {
        route(base, "chat")
    }

    fn body(&self, endpoint: &Endpoint, request: &Request, _: Manners) -> Value {
        let mut body = json!({
            "model": endpoint.model, "stream": true, "truncate": false, "shift": false,
            "options": {"num_ctx": endpoint.context, "num_predict": request.max_output},
        });
        if let Some(effort) = &endpoint.effort {
            body["think"] = match effort.as_str() {
                "none" => false.into(),
                "minimal" => "low".into(),
                "xhigh" => "high".into(),
                effort => effort.into(),
            };
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| {
                let mut function = json!({"name": tool.name, "description": tool.description});
                function["parameters"] = schema::parameters(tool);
                json!({"type": "function", "function": function})
            });
            body["tools"] = tools.collect();
        }
        // It has no `tool_choice`, but holds a reply to a schema. The engine reads such a reply as the call.
        if let ToolChoice::Only(name) = &request.choice
            && let Some(tool) = request.tools.iter().find(|tool| tool.name == *name)
        {
            let properties = json!({"name": {"enum": [name]}, "arguments": schema::parameters(tool)});
            body["format"] =
                json!({"type": "object", "properties": properties, "required": ["name", "arguments"]});
        }
        body["messages"] = messages(request).into();
        body
    }

    fn streams_lines(&self) -> bool {
        true
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<reply::OllamaDecoder>::default()
    }
}

/// A model's `url` names the copy of OpenAI's API, which lies beside this one.
fn route(base: &str, name: &str) -> String {
    let base = base.trim_end_matches('/');
    format!("{}/api/{name}", base.strip_suffix("/v1").unwrap_or(base))
}

fn messages(request: &Request) -> Vec<Value> {
    let system =
        (!request.system.trim().is_empty()).then(|| json!({"role": "system", "content": request.system}));
    let mut names = HashMap::new();
    let turns = history::messages_with_images_apart(&request.turns).into_iter().map(|message| match message {
        Message::User { text, images } => {
            let images = Value::from_iter(images.iter().map(|image| BASE64_STANDARD.encode(&image.bytes)));
            json!({"role": "user", "content": text, "images": images})
        }
        Message::Assistant(said) => {
            names.extend(said.calls.iter().map(|call| (call.id.clone(), call.name.clone())));
            let calls = said.calls.iter().map(|call| json!({"id": call.id, "function": {"name": call.name, "arguments": call.input}}));
            let thinking = said.opaque(chat::OPAQUE).and_then(|fields| fields.get("reasoning"));
            json!({"role": "assistant", "content": said.text, "thinking": thinking, "tool_calls": Value::from_iter(calls)})
        }
        Message::ToolResult { call_id, text, .. } => {
            json!({"role": "tool", "content": text, "tool_name": names.get(&call_id), "tool_call_id": call_id})
        }
    });
    system.into_iter().chain(turns).collect()
}

#[cfg(test)]
mod tests {
    use baton_ports::model::{Stop, Turn};
    use baton_ports::tool::ToolSpec;

    use super::*;
    use crate::endpoint::tests::{endpoint, hello};
    use crate::format::Progress;

    #[test]
    fn calls_and_thinking_are_read_and_go_back_in_ollamas_own_form() {
        let call =
            |n: u8| json!({"id": format!("c{n}"), "function": {"name": "search", "arguments": {"q": n}}});
        let mut decoder = Ollama.decoder();
        for line in [
            json!({"message": {"content": "", "thinking": "Hm."}, "done": false}),
            json!({"message": {"content": "Looking.", "tool_calls": [call(1), call(2)]}, "done": false}),
            json!({"message": {}, "done": true, "done_reason": "length", "prompt_eval_count": 9, "eval_count": 4}),
        ] {
            assert!(decoder.progress() < Progress::Answered);
            decoder.event(line, &mut |_| {}).unwrap();
        }
        assert_eq!(decoder.progress(), Progress::Ended);
        let reply = decoder.finish(&mut |_| {});
        assert_eq!((reply.stop, reply.usage.map(|it| (it.input, it.output))), (Stop::Length, Some((9, 4))));

        let mut request = hello();
        request.turns.extend([
            Turn::Assistant { text: reply.text, calls: reply.calls, opaque: reply.opaque },
            Turn::ToolResult {
                call_id: "c1".into(),
                text: "Noon".into(),
                is_error: false,
                images: Vec::new(),
            },
        ]);
        let endpoint = endpoint("http://localhost:11434/v1", "qwen3", &Ollama);
        let body = Ollama.body(&endpoint, &request, Manners::default());
        assert_eq!((endpoint.url.path(), &body["think"]), ("/api/chat", &json!("low")));
        let tools =
            vec![ToolSpec { name: "answer".into(), description: String::new(), parameters: json!({}) }];
        let forced = Request { tools: tools.into(), choice: ToolChoice::Only("answer".into()), ..hello() };
        let format = Ollama.body(&endpoint, &forced, Manners::default())["format"].take();
        assert_eq!((&format["properties"]["name"]["enum"], body.get("format")), (&json!(["answer"]), None));
        assert_eq!(body["options"], json!({"num_ctx": 16_384, "num_predict": 100}));
        assert_eq!(
            body["messages"].as_array().unwrap()[2..],
            [
                json!({"role": "assistant", "content": "Looking.", "thinking": "Hm.", "tool_calls": [call(1), call(2)]}),
                json!({"role": "tool", "content": "Noon", "tool_name": "search", "tool_call_id": "c1"}),
            ]
        );
    }
}
