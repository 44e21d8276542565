//! The search engines, each strict about its route, its key and its parameters.

mod wire;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use bytes::Bytes;
use serde_json::{Map, Value};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::site::listen;

/// The only key that these engines accept.
pub const KEY: &str = "fake-search-key";

/// What Wikipedia allows in a minute to a client that names no contact.
const ANONYMOUS_REQUESTS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Searxng,
    Brave,
    Tavily,
    Exa,
    Wikipedia,
    /// Takes `tweet.fields`, as X's guides have it.
    X,
    /// Takes `post.fields`, as X's API description has it.
    XSayingPost,
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Status(u16),
    /// HTTP 200, but not JSON.
    Garbage,
    Silence,
}

/// One engine. Stops when dropped.
pub struct FakeSearch {
    base: String,
    state: watch::Sender<Index>,
    _server: JoinSet<()>,
}

struct Index {
    api: Api,
    entries: Vec<Entry>,
    fault: Option<Fault>,
    queries: Vec<String>,
    /// When each request that counts against the limit came.
    counted: Vec<Instant>,
    minute: Duration,
    limited: usize,
}

struct Entry {
    /// A result's address or a post's author.
    source: String,
    title: String,
    text: String,
}

struct Request {
    route: String,
    headers: HeaderMap,
    /// From the query string of a GET, or the JSON body of a POST.
    parameters: Map<String, Value>,
}

impl FakeSearch {
    pub async fn start(api: Api) -> Self {
        let state = watch::Sender::new(Index {
            api,
            entries: Vec::new(),
            fault: None,
            queries: Vec::new(),
            counted: Vec::new(),
            minute: Duration::from_secs(60),
            limited: 0,
        });
        let (base, server) = listen(Router::new().fallback(answer).with_state(state.clone())).await;
        Self { base, state, _server: server }
    }

    /// For the `url` of a fleet's `search` entry.
    pub fn url(&self) -> &str {
        &self.base
    }

    /// Adds a result that a web engine gives for every query, below those added before.
    pub fn result(&self, url: &str, title: &str, snippet: &str) {
        assert!(url.starts_with("http://127.0.0.1:"), "results are prefetched, so they must be on loopback");
        self.add(url, title, snippet);
    }

    /// Drops all that was added.
    pub fn forget(&self) {
        self.state.send_modify(|index| index.entries.clear());
    }

    /// Adds a Wikipedia article, found by queries whose every word is in it.
    pub fn article(&self, title: &str, text: &str) {
        self.add("", title, text);
    }

    /// Adds a post on X, found by every query. Ids count up from 1.
    pub fn post(&self, author: &str, text: &str) {
        self.add(author, "", text);
    }

    /// Answers every request so from now on, or properly again.
    pub fn fail(&self, fault: Option<Fault>) {
        self.state.send_modify(|index| index.fault = fault);
    }

    /// The queries that were accepted so far.
    pub fn queries(&self) -> Vec<String> {
        self.state.borrow().queries.clone()
    }

    /// Makes the span over which Wikipedia counts requests this short.
    pub fn shorten_minute(&self, minute: Duration) {
        self.state.send_modify(|index| index.minute = minute);
    }

    /// How many requests got a 429.
    pub fn limited(&self) -> usize {
        self.state.borrow().limited
    }

    fn add(&self, source: &str, title: &str, text: &str) {
        let entry = Entry { source: source.into(), title: title.into(), text: text.into() };
        self.state.send_modify(|index| index.entries.push(entry));
    }
}

impl Index {
    /// The seconds to wait, if the request is one too many.
    fn limit(&mut self, headers: &HeaderMap) -> Option<u64> {
        let agent = headers.get("user-agent").and_then(|agent| agent.to_str().ok()).unwrap_or_default();
        if self.api != Api::Wikipedia || agent.contains('@') || agent.contains("://") {
            return None;
        }
        self.counted.retain(|time| time.elapsed() < self.minute);
        if self.counted.len() < ANONYMOUS_REQUESTS {
            self.counted.push(Instant::now());
            return None;
        }
        self.limited += 1;
        Some(self.minute.saturating_sub(self.counted.last()?.elapsed()).as_secs() + 1)
    }
}

async fn answer(
    State(state): State<watch::Sender<Index>>,
    Query(query): Query<HashMap<String, String>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let status = |code| StatusCode::from_u16(code).expect("a valid status");
    let fault = state.borrow().fault;
    match fault {
        Some(Fault::Status(code)) => return status(code).into_response(),
        Some(Fault::Garbage) => return "<html>Please solve this puzzle".into_response(),
        Some(Fault::Silence) => return std::future::pending().await,
        None => {}
    }
    let mut wait = None;
    state.send_modify(|index| wait = index.limit(&headers));
    if let Some(seconds) = wait {
        return (StatusCode::TOO_MANY_REQUESTS, [("retry-after", seconds.to_string())]).into_response();
    }
    let parameters = if headers.get("content-type").is_some_and(|kind| kind == "application/json") {
        serde_json::from_slice(&body).unwrap_or_default()
    } else {
        query.into_iter().map(|(name, value)| (name, value.into())).collect()
    };
    let request = Request { route: format!("{method} {}", uri.path()), headers, parameters };
    let mut reply = Ok(Value::Null);
    state.send_modify(|index| reply = wire::answer(index, &request));
    match reply {
        Ok(found) => Json(found).into_response(),
        Err((code, refusal)) => (status(code), Json(refusal)).into_response(),
    }
}
