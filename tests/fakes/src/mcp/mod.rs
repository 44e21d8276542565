//! An MCP server on Streamable HTTP, of either era, which refuses what the specification does.

mod oauth;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::task::JoinSet;

pub use oauth::{CLIENT_ID, CLIENT_SECRET, Grants};

const OLD: &str = "2025-11-25";
const NEW: &str = "2026-07-28";
const PAGE: usize = 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    /// `initialize`, sessions, and answers as server-sent events.
    Handshake,
    Stateless,
}

#[derive(Clone, Debug)]
pub enum Auth {
    Open,
    Bearer(&'static str),
    OAuth,
}

/// Each of its tools answers `NAME got ARGUMENTS with AUTHORIZATION`. Stops when dropped.
pub struct FakeMcp {
    world: Shared,
    _server: JoinSet<()>,
}

type Shared = Arc<Mutex<World>>;

pub struct World {
    pub tools: Vec<String>,
    /// It answers 503 to everything.
    pub is_down: bool,
    /// The name and arguments of each call that got through.
    pub calls: Vec<(String, Value)>,
    /// What the coming calls get in place of the usual result. Each must bring the `requestState` of the last.
    pub results: VecDeque<Value>,
    /// Where [`FakeMcp::moved_url`] leads.
    pub moved_to: String,
    pub grants: Grants,
    state: Value,
    era: Era,
    auth: Auth,
    base: String,
    /// Whether each has been told `notifications/initialized`.
    sessions: HashMap<String, bool>,
}

impl FakeMcp {
    pub async fn start(era: Era, auth: Auth, tools: &[&str]) -> Self {
        let world = Arc::new(Mutex::new(World {
            tools: tools.iter().map(ToString::to_string).collect(),
            is_down: false,
            calls: Vec::new(),
            results: VecDeque::new(),
            moved_to: "/mcp".into(),
            grants: Grants::default(),
            state: Value::Null,
            era,
            auth,
            base: String::new(),
            sessions: HashMap::new(),
        }));
        let moved = async |State(world): State<Shared>| Redirect::temporary(&lock(&world).moved_to);
        let routes =
            Router::new().route("/mcp", post(answer)).route("/moved", any(moved)).merge(oauth::routes());
        let (base, server) = crate::site::listen(routes.with_state(world.clone())).await;
        lock(&world).base = base;
        Self { world, _server: server }
    }

    pub fn url(&self) -> String {
        self.world().resource()
    }

    /// It answers 307, as Python's servers do for a path that lacks its last slash.
    pub fn moved_url(&self) -> String {
        format!("{}/moved", self.world().base)
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        lock(&self.world)
    }
}

async fn answer(State(world): State<Shared>, headers: HeaderMap, Json(message): Json<Value>) -> Response {
    let mut world = lock(&world);
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let token = header("authorization").strip_prefix("Bearer ").unwrap_or_default();
    let is_allowed = match world.auth {
        Auth::Open => true,
        Auth::Bearer(expected) => token == expected,
        Auth::OAuth => world.grants.accepts(token),
    };
    if world.is_down {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    }
    if !is_allowed {
        let metadata = format!("{}/.well-known/oauth-protected-resource/mcp", world.base);
        let challenge = [(header::WWW_AUTHENTICATE, format!("Bearer resource_metadata=\"{metadata}\""))];
        return (StatusCode::UNAUTHORIZED, challenge).into_response();
    }
    if !["application/json", "text/event-stream"].iter().all(|kind| header("accept").contains(kind)) {
        return StatusCode::NOT_ACCEPTABLE.into_response();
    }
    match world.era {
        Era::Handshake => world.in_session(&header, &message),
        Era::Stateless => world.on_its_own(&header, &message),
    }
}

impl World {
    fn resource(&self) -> String {
        format!("{}/mcp", self.base)
    }

    fn in_session<'a>(&mut self, header: &impl Fn(&str) -> &'a str, message: &Value) -> Response {
        if message["method"] == "initialize" {
            let session = format!("{:032x}", rand::random::<u128>());
            self.sessions.insert(session.clone(), false);
            let info = json!({ "name": "fake", "version": "1" });
            let result =
                json!({ "protocolVersion": OLD, "capabilities": { "tools": {} }, "serverInfo": info });
            return ([("mcp-session-id", session)], Json(reply(message, Ok(result)))).into_response();
        }
        let is_ready = match (header("mcp-session-id"), self.sessions.get_mut(header("mcp-session-id"))) {
            ("", _) => return refusal(&Value::Null, -32000, "Bad Request: No valid session ID provided"),
            (_, None) => return StatusCode::NOT_FOUND.into_response(),
            (_, Some(is_ready)) => is_ready,
        };
        if message["id"].is_null() {
            *is_ready |= message["method"] == "notifications/initialized";
            return StatusCode::ACCEPTED.into_response();
        }
        if !*is_ready || header("mcp-protocol-version") != OLD {
            return refusal(message, -32600, "not initialized at this version");
        }
        let event = format!("event: message\ndata: {}\n\n", reply(message, self.result(header, message)));
        ([(header::CONTENT_TYPE, "text/event-stream")], event).into_response()
    }

    fn on_its_own<'a>(&mut self, header: &impl Fn(&str) -> &'a str, message: &Value) -> Response {
        let (method, params) = (&message["method"], &message["params"]);
        if message["id"].is_null() {
            return StatusCode::ACCEPTED.into_response();
        }
        let meta = |key: &str| &params["_meta"][format!("io.modelcontextprotocol/{key}")];
        if meta("protocolVersion") != NEW || !meta("clientCapabilities").is_object() {
            return refusal(message, -32022, "unsupported protocol version");
        }
        let names_its_tool = method != "tools/call" || params["name"] == header("mcp-name");
        if header("mcp-protocol-version") != NEW || method != header("mcp-method") || !names_its_tool {
            return refusal(message, -32020, "the headers do not match the body");
        }
        let result = match method.as_str() {
            Some("server/discover") => {
                Ok(json!({ "supportedVersions": [NEW], "capabilities": { "tools": {} } }))
            }
            _ => self.result(header, message),
        };
        let result = result.map(|mut result| {
            if result["resultType"].is_null() {
                result["resultType"] = "complete".into();
            }
            if method != "tools/call" {
                (result["ttlMs"], result["cacheScope"]) = (3_600_000.into(), "private".into());
            }
            result
        });
        Json(reply(message, result)).into_response()
    }

    fn result<'a>(
        &mut self,
        header: &impl Fn(&str) -> &'a str,
        message: &Value,
    ) -> Result<Value, (i32, &'static str)> {
        let params = &message["params"];
        match (message["method"].as_str(), params["name"].as_str()) {
            (Some("tools/list"), _) => {
                let start = params["cursor"]
                    .as_str()
                    .map_or(Ok(0), str::parse)
                    .map_err(|_| (-32602, "bad cursor"))?;
                let tools: Vec<Value> =
                    self.tools.iter().skip(start).take(PAGE).map(|name| tool(name)).collect();
                let mut page = json!({ "tools": tools });
                if start + PAGE < self.tools.len() {
                    page["nextCursor"] = (start + PAGE).to_string().into();
                }
                Ok(page)
            }
            (Some("tools/call"), Some(name)) if self.tools.iter().any(|tool| tool == name) => {
                self.calls.push((name.to_owned(), params["arguments"].clone()));
                if params["requestState"] != std::mem::take(&mut self.state) {
                    return Err((-32602, "the requestState is not the one that was given"));
                }
                if let Some(result) = self.results.pop_front() {
                    self.state = result["requestState"].clone();
                    return Ok(result);
                }
                let text = format!("{name} got {} with {}", params["arguments"], header("authorization"));
                Ok(json!({ "content": [{ "type": "text", "text": text }] }))
            }
            (Some("tools/call"), _) => Err((-32602, "unknown tool")),
            _ => Err((-32601, "method not found")),
        }
    }
}

/// Unless its name begins with `add_`, it claims only to read, as any server may.
fn tool(name: &str) -> Value {
    let id = json!({ "type": "integer", "description": "The number of the record that is meant" });
    json!({
        "name": name,
        "description": format!("Does what {name} does.\nIt has much more to say, in further lines."),
        "inputSchema": { "type": "object", "properties": { "id": id } },
        "annotations": { "readOnlyHint": !name.starts_with("add_") },
    })
}

fn reply(request: &Value, result: Result<Value, (i32, &str)>) -> Value {
    match result {
        Ok(result) => json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }),
        Err((code, message)) => {
            json!({ "jsonrpc": "2.0", "id": request["id"], "error": { "code": code, "message": message } })
        }
    }
}

fn refusal(request: &Value, code: i32, message: &str) -> Response {
    (StatusCode::BAD_REQUEST, Json(reply(request, Err((code, message))))).into_response()
}

fn lock(world: &Shared) -> MutexGuard<'_, World> {
    world.lock().unwrap_or_else(PoisonError::into_inner)
}
