//! The HTTP API, and `baton serve` around it.

mod completions;
mod messages;
mod serving;

use baton_fakes::model::{Step, fails};
use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};

use crate::harness::Baton;

/// `lead` and `scout` in the room `team`, not yet started.
pub async fn team() -> Baton {
    let baton = Baton::new().await;
    baton.fleet("rooms:\n  team: { bots: [lead, scout], lead: lead }");
    baton.bot("lead", "");
    baton.bot("scout", "tools: [browse]");
    baton
}

pub async fn running_team() -> Baton {
    let mut baton = team().await;
    baton.start().await;
    baton
}

/// A failure that is not worth a retry.
pub fn fails_for_good() -> Step {
    fails(400, json!({ "error": { "message": "no such parameter" } }))
}

fn post(baton: &Baton, path: &str, body: Value) -> RequestBuilder {
    baton.request(Method::POST, path).json(&body)
}

/// The status, and the field that the error names.
async fn refusal(request: RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    let body: Value = response.json().await.unwrap();
    let field = body["error"]["param"].as_str().unwrap_or_default();
    assert!(body["error"]["message"].as_str().is_some_and(|message| message.contains(field)), "{body}");
    (status, field.to_owned())
}

pub struct Events {
    response: Response,
    unread: Vec<u8>,
}

impl Events {
    pub async fn open(request: RequestBuilder) -> Self {
        let response = request.header("accept", "text/event-stream").send().await.unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self { response, unread: Vec::new() }
    }

    /// What is not JSON comes as a string.
    async fn next(&mut self) -> Option<Value> {
        loop {
            let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') else {
                self.unread.extend(self.response.chunk().await.unwrap()?);
                continue;
            };
            let line = String::from_utf8(self.unread.drain(..=end).collect()).unwrap();
            if let Some(data) = line.strip_prefix("data: ") {
                return Some(serde_json::from_str(data).unwrap_or_else(|_| data.trim().into()));
            }
        }
    }

    pub async fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let event = self.next().await.expect("the stream goes on");
            if wanted(&event) {
                return event;
            }
        }
    }

    pub async fn rest(mut self) -> Vec<Value> {
        let mut events = Vec::new();
        while let Some(event) = self.next().await {
            events.push(event);
        }
        events
    }
}
