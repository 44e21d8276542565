//! The HTTP API, and `baton serve` around it.

mod completions;
mod fuzz;
mod mcp;
mod members;
mod messages;
mod monitoring;
mod serving;
mod tokens;

use baton_fakes::model::{Step, fails};
use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::harness::{Baton, Database};

const PEOPLE: &str = "    price: { input: 10, output: 10 }
rooms:
  team: { bots: [lead, scout], lead: lead }
people:
  mia: { role: member }
  zoe: { role: member }
  gus: { role: guest }";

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

/// The team, with the members `mia` and `zoe` and the guest `gus`, not yet started.
async fn staffed() -> Baton {
    staffed_on(Database::Sqlite).await
}

async fn staffed_on(database: Database) -> Baton {
    let baton = Baton::on(database).await;
    baton.fleet(PEOPLE);
    baton.bot("lead", "");
    baton.bot("scout", "");
    baton
}

#[derive(serde::Deserialize)]
struct Token {
    id: i64,
    #[serde(rename = "token")]
    secret: String,
}

async fn issue(baton: &Baton, person: &str, scopes: &[&str]) -> Token {
    let made = post(baton, "/v1/tokens", json!({ "name": "test", "person": person, "scopes": scopes }));
    made.send().await.unwrap().error_for_status().unwrap().json().await.unwrap()
}

/// One route, as `/openapi.json` has it.
struct Operation {
    /// Such as `GET /v1/tasks/{id}`.
    name: String,
    method: Method,
    path: String,
    entry: Value,
}

async fn operations(baton: &Baton) -> Vec<Operation> {
    let mut all = Vec::new();
    for (path, methods) in baton.get("/openapi.json").await["paths"].as_object().unwrap() {
        for (method, entry) in methods.as_object().unwrap() {
            let method: Method = method.to_uppercase().parse().unwrap();
            all.push(Operation {
                name: format!("{method} {path}"),
                method,
                path: path.clone(),
                entry: entry.clone(),
            });
        }
    }
    all.sort_by(|one, other| one.path.cmp(&other.path));
    all
}

impl Operation {
    /// With no credential. Each value that it requires is `id` or `name`.
    fn request(&self, baton: &Baton, id: &str, name: &str) -> RequestBuilder {
        let (mut path, mut query) = (self.path.clone(), Vec::new());
        for parameter in self.entry["parameters"].as_array().into_iter().flatten() {
            let key = parameter["name"].as_str().unwrap();
            let value = if parameter["schema"]["type"] == "integer" { id } else { name };
            path = path.replace(&format!("{{{key}}}"), value);
            query.extend(
                (parameter["in"] == "query" && parameter["required"] == true).then_some((key, value)),
            );
        }
        baton.anonymous(self.method.clone(), &path).query(&query)
    }

    fn only_streams(&self) -> bool {
        self.method == Method::GET
            && self.entry["responses"]["200"]["content"].get("text/event-stream").is_some()
    }
}

fn python() -> Command {
    let python = std::env::var("BATON_TEST_PYTHON").expect("BATON_TEST_PYTHON is not set; run tests/run");
    let mut python = Command::new(python);
    python.env_clear().kill_on_drop(true);
    python
}

async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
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
    // What is missing is told in a person's words.
    let named = if status == 404 { "" } else { field };
    assert!(body["error"]["message"].as_str().is_some_and(|message| message.contains(named)), "{body}");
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
