//! Using a connection that another replica may hold, for what is too fleeting for the outbox: the
//! sign that a bot is at work, and a platform's HTTP requests, which a load balancer gives to anyone.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use baton_protocol::{Adapter, Address};
use baton_store::ConnectionId;
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, StatusCode};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::Runtime;
use super::lease::timely;
use super::news::News;

/// Slack waits three seconds, and then delivers the event again.
const ANSWER_TIME: Duration = Duration::from_secs(3);
/// Anyone may send such requests, and only the holder can check them.
const MOST_AWAITED: usize = 64;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Forwarded {
    Working {
        connection: ConnectionId,
        address: Address,
        working: bool,
    },
    Request {
        connection: ConnectionId,
        id: u64,
        method: String,
        uri: String,
        content: Content,
    },
    /// Without an `answer`, the adapter has no such route.
    Response {
        id: u64,
        answer: Option<(u16, Content)>,
    },
}

/// Header values and the body are in base64.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Content {
    headers: Vec<(String, String)>,
    body: String,
}

pub type Awaited = oneshot::Sender<Option<(u16, Content)>>;

pub(crate) async fn show_working(
    runtime: &Runtime,
    connection: &ConnectionId,
    address: &Address,
    working: bool,
) {
    let Some(adapter) = runtime.adapter(connection) else {
        return send(
            runtime,
            Forwarded::Working { connection: connection.clone(), address: address.clone(), working },
        );
    };
    if let Err(error) = timely(adapter.show_working(address, working)).await {
        tracing::debug!(%error, "could not show that the bot is working");
    }
}

/// The adapter's answer, wherever it runs. `None`: it has no such route.
pub async fn request(
    runtime: &Runtime,
    connection: ConnectionId,
    request: Request<Bytes>,
) -> Option<Response<Bytes>> {
    if let Some(adapter) = runtime.adapter(&connection) {
        return adapter.handle_http(request).await;
    }
    let (id, (sender, answer)) = (rand::random(), oneshot::channel());
    {
        let awaited = &mut runtime.local().awaited;
        awaited.retain(|_, sender| !sender.is_closed());
        if !runtime.store.is_shared() || awaited.len() >= MOST_AWAITED {
            return Some(unavailable());
        }
        awaited.insert(id, sender);
    }
    let (method, uri) = (request.method().to_string(), request.uri().to_string());
    let content = Content::new(request.headers(), request.body());
    send(runtime, Forwarded::Request { connection, id, method, uri, content });
    let Ok(Ok(answer)) = tokio::time::timeout(ANSWER_TIME, answer).await else { return Some(unavailable()) };
    answer.map(|(status, content)| content.into_response(status).unwrap_or_else(unavailable))
}

/// Does another replica's forwarded, if it is for a connection that is held here.
pub(super) fn run(runtime: &Arc<Runtime>, forwarded: Forwarded) {
    match forwarded {
        Forwarded::Working { connection, address, working } => {
            if let Some(adapter) = runtime.adapter(&connection) {
                tokio::spawn(async move { timely(adapter.show_working(&address, working)).await });
            }
        }
        Forwarded::Request { connection, id, method, uri, content } => {
            if let Some(adapter) = runtime.adapter(&connection)
                && let Some(request) = content.into_request(&method, &uri)
            {
                tokio::spawn(answer(runtime.clone(), adapter, id, request));
            }
        }
        Forwarded::Response { id, answer } => {
            if let Some(sender) = runtime.local().awaited.remove(&id) {
                sender.send(answer).ok();
            }
        }
    }
}

async fn answer(runtime: Arc<Runtime>, adapter: Arc<dyn Adapter>, id: u64, request: Request<Bytes>) {
    let response = adapter.handle_http(request).await;
    let answer =
        response.map(|answer| (answer.status().as_u16(), Content::new(answer.headers(), answer.body())));
    send(&runtime, Forwarded::Response { id, answer });
}

fn send(runtime: &Runtime, forwarded: Forwarded) {
    runtime.send_to_replicas(&News::Remote(Box::new(forwarded)));
}

/// The platform delivers it again later.
fn unavailable() -> Response<Bytes> {
    let mut response = Response::new(Bytes::from_static(b"this connection is not up"));
    *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
    response
}

impl Content {
    fn new(headers: &HeaderMap, body: &[u8]) -> Self {
        let headers =
            headers.iter().map(|(name, value)| (name.to_string(), STANDARD.encode(value))).collect();
        Self { headers, body: STANDARD.encode(body) }
    }

    fn into_request(self, method: &str, uri: &str) -> Option<Request<Bytes>> {
        let (headers, body) = self.decode()?;
        let mut request = Request::builder().method(method).uri(uri).body(body).ok()?;
        *request.headers_mut() = headers;
        Some(request)
    }

    fn into_response(self, status: u16) -> Option<Response<Bytes>> {
        let (headers, body) = self.decode()?;
        let mut response = Response::builder().status(status).body(body).ok()?;
        *response.headers_mut() = headers;
        Some(response)
    }

    fn decode(self) -> Option<(HeaderMap, Bytes)> {
        let header = |(name, value): (String, String)| {
            Some((
                HeaderName::try_from(name).ok()?,
                HeaderValue::try_from(STANDARD.decode(value).ok()?).ok()?,
            ))
        };
        Some((
            self.headers.into_iter().map(header).collect::<Option<_>>()?,
            STANDARD.decode(self.body).ok()?.into(),
        ))
    }
}
