//! A web site on loopback, with pages that behave and pages that do not.

use std::collections::HashMap;
use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::{StreamExt, stream};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;

const DEADLINE: Duration = Duration::from_secs(60);

/// Stops when dropped. A path that was given nothing answers 404.
pub struct Site {
    base: String,
    state: watch::Sender<Contents>,
    _server: JoinSet<()>,
}

#[derive(Clone, Debug)]
pub enum Reply {
    /// A content type and a body.
    File(&'static str, Bytes),
    /// Plain text that is compressed already.
    Gzip(Bytes),
    /// The same, by Brotli.
    Brotli(Bytes),
    Redirect(String),
    Status(u16),
    /// This text over and over, with no length header.
    Endless(&'static str),
    /// This text, and then nothing, without ever ending.
    Stalled(&'static str),
    /// Not even a status line.
    Silent,
    /// The request itself, as text.
    Echo,
}

#[derive(Default)]
struct Contents {
    replies: HashMap<String, Reply>,
    folder: Option<PathBuf>,
    held: bool,
    requests: Vec<String>,
    echoed: Vec<String>,
}

impl Site {
    pub async fn start() -> Self {
        let state = watch::Sender::new(Contents::default());
        let (base, server) = listen(Router::new().fallback(answer).with_state(state.clone())).await;
        Self { base, state, _server: server }
    }

    /// `path` begins with a slash.
    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    /// Serves `html` at `path`, and gives its address.
    pub fn page(&self, path: &str, html: &str) -> String {
        self.serve(path, Reply::File("text/html; charset=utf-8", html.to_owned().into()))
    }

    pub fn serve(&self, path: &str, reply: Reply) -> String {
        self.state.send_modify(|site| drop(site.replies.insert(path.into(), reply)));
        self.url(path)
    }

    /// Serves the files of `folder` at the paths that were given nothing else.
    pub fn folder(&self, folder: impl Into<PathBuf>) {
        self.state.send_modify(|site| site.folder = Some(folder.into()));
    }

    /// Requests are recorded, but not answered until [`Site::release`].
    pub fn hold(&self) {
        self.state.send_modify(|site| site.held = true);
    }

    pub fn release(&self) {
        self.state.send_modify(|site| site.held = false);
    }

    /// The paths asked for so far, in order.
    pub fn requests(&self) -> Vec<String> {
        self.state.borrow().requests.clone()
    }

    /// What [`Reply::Echo`] has answered so far.
    pub fn echoed(&self) -> Vec<String> {
        self.state.borrow().echoed.clone()
    }

    /// Waits until `path` has been asked for.
    pub async fn requested(&self, path: &str) {
        let mut changes = self.state.subscribe();
        let asked = changes.wait_for(|site| site.requests.iter().any(|asked| asked == path));
        assert!(tokio::time::timeout(DEADLINE, asked).await.is_ok(), "nobody asked for {path}");
    }
}

/// The base address of a new server, which runs until the set is dropped.
pub(crate) async fn listen(router: Router) -> (String, JoinSet<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let base = format!("http://{}", listener.local_addr().expect("a bound address"));
    let mut server = JoinSet::new();
    server.spawn(async move { axum::serve(listener, router).await.expect("a running server") });
    (base, server)
}

async fn answer(
    State(state): State<watch::Sender<Contents>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let path = uri.path();
    state.send_modify(|site| site.requests.push(path.into()));
    state.subscribe().wait_for(|site| !site.held).await.ok();
    let (given, folder) = {
        let site = state.borrow();
        (site.replies.get(path).cloned(), site.folder.clone())
    };
    let text = |text: &'static str| Ok::<_, Infallible>(text);
    let plain = [(header::CONTENT_TYPE, "text/plain")];
    match given.or_else(|| file(folder?, path)).unwrap_or(Reply::Status(404)) {
        Reply::File(content_type, body) => ([(header::CONTENT_TYPE, content_type)], body).into_response(),
        Reply::Gzip(body) => (plain, [(header::CONTENT_ENCODING, "gzip")], body).into_response(),
        Reply::Brotli(body) => (plain, [(header::CONTENT_ENCODING, "br")], body).into_response(),
        Reply::Redirect(to) => (StatusCode::FOUND, [(header::LOCATION, to)]).into_response(),
        Reply::Status(code) => StatusCode::from_u16(code).expect("a valid status").into_response(),
        Reply::Endless(part) => {
            let chunk = Ok::<_, Infallible>(Bytes::from(part.repeat(1000)));
            (plain, Body::from_stream(stream::repeat(chunk))).into_response()
        }
        Reply::Stalled(start) => {
            (plain, Body::from_stream(stream::iter([text(start)]).chain(stream::pending()))).into_response()
        }
        Reply::Echo => {
            let lines =
                headers.iter().map(|(name, value)| format!("{name}: {}\n", value.to_str().unwrap_or("?")));
            let echo = format!("{uri}\n{}\n{}", lines.collect::<String>(), String::from_utf8_lossy(&body));
            state.send_modify(|site| site.echoed.push(echo.clone()));
            echo.into_response()
        }
        Reply::Silent => std::future::pending().await,
    }
}

fn file(folder: PathBuf, path: &str) -> Option<Reply> {
    let content_type = match path.rsplit('.').next() {
        _ if path.contains("..") => return None,
        Some("html") => "text/html",
        Some("pdf") => "application/pdf",
        _ => "text/plain",
    };
    Some(Reply::File(content_type, std::fs::read(folder.join(path.trim_start_matches('/'))).ok()?.into()))
}
