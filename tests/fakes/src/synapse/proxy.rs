use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::{Mutex, Notify};
use tokio::task::JoinSet;

/// The network between one client and the real server, which fails on request.
pub struct Proxy {
    pub url: String,
    wire: Arc<Wire>,
    _server: JoinSet<()>,
}

struct Wire {
    server: String,
    http: reqwest::Client,
    cut: Notify,
    state: Mutex<WireState>,
}

#[derive(Default)]
struct WireState {
    paths: Vec<String>,
    next_sends: VecDeque<SendFault>,
    held_keys: Option<Vec<(Parts, Bytes)>>,
}

pub(super) enum SendFault {
    LoseResponse,
    RateLimit(Duration),
}

impl Proxy {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("loopback has a free port");
        let url = format!("http://{}", listener.local_addr().expect("a listener has an address"));
        let wire = Arc::new(Wire {
            server: super::server_url(),
            http: super::loopback_client(),
            cut: Notify::new(),
            state: Mutex::default(),
        });
        let app = axum::Router::new().fallback(relay).with_state(wire.clone());
        let mut server = JoinSet::new();
        server.spawn(async { axum::serve(listener, app).await.expect("serving never ends") });
        Self { url, wire, _server: server }
    }

    /// How many requests so far had a path that ends in `ending`.
    pub async fn count(&self, ending: &str) -> usize {
        self.wire.state.lock().await.paths.iter().filter(|path| path.ends_with(ending)).count()
    }

    /// Makes the client's keys late: its messages to other devices wait until released.
    pub async fn hold_keys(&self) {
        self.wire.state.lock().await.held_keys = Some(Vec::new());
    }

    pub async fn release_keys(&self) {
        let held = self.wire.state.lock().await.held_keys.take().unwrap_or_default();
        assert!(!held.is_empty(), "the client sent no keys");
        for (head, body) in held {
            assert!(self.wire.forward(&head, body).await.expect("Synapse answers").status().is_success());
        }
    }

    pub(super) async fn strike_next_send(&self, fault: SendFault) {
        self.wire.state.lock().await.next_sends.push_back(fault);
    }

    /// Breaks every request that is under way.
    pub(super) fn cut(&self) {
        self.wire.cut.notify_waiters();
    }
}

async fn relay(State(wire): State<Arc<Wire>>, request: Request) -> Response {
    let cut = wire.cut.notified();
    let (head, body) = request.into_parts();
    let Ok(body) = to_bytes(body, usize::MAX).await else { return broken() };
    let path = head.uri.path();
    let is_post = head.method == Method::PUT && path.contains("/send/m.room.");

    let mut state = wire.state.lock().await;
    state.paths.push(path.to_owned());
    if let Some(held) = state.held_keys.as_mut().filter(|_| path.contains("/sendToDevice/")) {
        held.push((head, body));
        return Json(json!({})).into_response();
    }
    let fault = if is_post { state.next_sends.pop_front() } else { None };
    drop(state);

    if let Some(SendFault::RateLimit(wait)) = fault {
        let error = json!({ "errcode": "M_LIMIT_EXCEEDED", "error": "Too Many Requests" });
        let header = [("retry-after", wait.as_secs().to_string())];
        return (StatusCode::TOO_MANY_REQUESTS, header, Json(error)).into_response();
    }
    tokio::select! {
        () = cut => broken(),
        response = wire.forward(&head, body) => response.ok().filter(|_| fault.is_none()).unwrap_or_else(broken),
    }
}

impl Wire {
    async fn forward(&self, head: &Parts, body: Bytes) -> reqwest::Result<Response> {
        let mut request = self.http.request(head.method.clone(), format!("{}{}", self.server, head.uri));
        for (name, value) in
            head.headers.iter().filter(|(name, _)| [AUTHORIZATION, CONTENT_TYPE].contains(name))
        {
            request = request.header(name, value);
        }
        let answer = request.body(body).send().await?;
        let (status, mut headers) = (answer.status(), answer.headers().clone());
        headers.remove("transfer-encoding");
        Ok((status, headers, answer.bytes().await?).into_response())
    }
}

/// Closes the connection in place of an answer.
fn broken() -> Response {
    Body::from_stream(futures::stream::iter([Err::<Bytes, _>(std::io::Error::other("cut"))])).into_response()
}
