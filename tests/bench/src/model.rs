//! The scripted model, on OpenAI's chat API. It searches a request for a few strings and parses none.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use anyhow::Result;
use serde_json::{Value, json};

use crate::http::{self, JSON, Message, Response};
use crate::talk;

pub const NAME: &str = "scripted";
pub const CONTEXT: u32 = 200_000;

pub struct Model {
    pub port: u16,
    counts: Arc<Counts>,
}

#[derive(Default)]
struct Counts {
    calls: AtomicUsize,
    connections: AtomicUsize,
    first_request: AtomicUsize,
}

pub enum Reply {
    /// Holds nothing that JSON would escape.
    Text(String),
    Call(&'static str, Value),
}

impl Model {
    /// Answers each turn at once.
    pub fn instant() -> Result<Self> {
        Self::start(|request| Reply::Text(talk::answer_to(request)))
    }

    /// `script` is given each request's body.
    pub fn start(script: impl Fn(&str) -> Reply + Send + Sync + 'static) -> Result<Self> {
        let (listener, port) = http::listen()?;
        let (counts, script) = (Arc::new(Counts::default()), Arc::new(script));
        let model = Self { port, counts: counts.clone() };
        thread::spawn(move || {
            http::serve(&listener, || {
                counts.connections.fetch_add(1, Relaxed);
                let (counts, script) = (counts.clone(), script.clone());
                move |request: &Message| {
                    if !request.start.starts_with("POST /v1/chat/completions") {
                        return Response::error(404, String::new());
                    }
                    if counts.calls.fetch_add(1, Relaxed) == 0 {
                        counts.first_request.store(request.body.len(), Relaxed);
                    }
                    respond(&request.body, script(&request.body))
                }
            });
        });
        Ok(model)
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/v1", self.port)
    }

    pub fn calls(&self) -> usize {
        self.counts.calls.load(Relaxed)
    }

    pub fn connections(&self) -> usize {
        self.counts.connections.load(Relaxed)
    }

    /// The size of the first request's body, in bytes.
    pub fn first_request(&self) -> usize {
        self.counts.first_request.load(Relaxed)
    }
}

fn respond(request: &str, reply: Reply) -> Response {
    let (message, finish) = match reply {
        Reply::Text(text) => (format!(r#"{{"role":"assistant","content":"{text}"}}"#), "stop"),
        Reply::Call(name, arguments) => {
            let function = json!({ "name": name, "arguments": arguments.to_string() });
            let call =
                json!({ "index": 0, "id": format!("call_{name}"), "type": "function", "function": function });
            (json!({ "role": "assistant", "tool_calls": [call] }).to_string(), "tool_calls")
        }
    };
    let (input, output) = (request.len() / 4, message.len() / 4);
    let usage = format!(
        r#","usage":{{"prompt_tokens":{input},"completion_tokens":{output},"total_tokens":{}}}"#,
        input + output
    );
    let object = |kind: &str, choices: &str, usage: &str| {
        format!(r#"{{"id":"c","object":"{kind}","created":1,"model":"{NAME}","choices":[{choices}]{usage}}}"#)
    };
    if !request.contains(r#""stream":true"#) && !request.contains(r#""stream": true"#) {
        let choice = format!(r#"{{"index":0,"message":{message},"finish_reason":"{finish}"}}"#);
        return Response::ok(JSON, object("chat.completion", &choice, &usage));
    }
    let event =
        |choices: &str, usage| format!("data: {}\n\n", object("chat.completion.chunk", choices, usage));
    let events = [
        &event(&format!(r#"{{"index":0,"delta":{message},"finish_reason":null}}"#), ""),
        &event(&format!(r#"{{"index":0,"delta":{{}},"finish_reason":"{finish}"}}"#), ""),
        &event("", &usage),
        "data: [DONE]\n\n",
    ];
    Response::ok("text/event-stream", events.concat())
}
