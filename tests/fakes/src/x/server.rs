//! Takes a request through X's checks, in X's order, to its endpoint.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use baton_protocol::{Time, UserId};
use serde_json::{Value, json};

use super::world::{Refusal, World, now, number};
use super::{compliance, oauth, reads, writes};

const WINDOW: Duration = Duration::from_secs(15 * 60);
const POLLS_PER_WINDOW: u32 = 30;

pub(super) fn router(world: Arc<Mutex<World>>) -> Router {
    Router::new().fallback(serve).layer(DefaultBodyLimit::disable()).with_state(world)
}

pub(super) struct Call {
    pub method: String,
    pub headers: HeaderMap,
    pub query: HashMap<String, String>,
    pub body: Bytes,
    pub parts: HashMap<String, Bytes>,
}

impl Call {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn json(&self) -> Result<Value, Problem> {
        let body = serde_json::from_slice(&self.body).ok();
        body.filter(|_| self.header("content-type") == "application/json").ok_or(Problem::invalid("not JSON"))
    }
}

pub(super) type Answer = Result<Response, Problem>;

pub(super) struct Problem {
    status: u16,
    kind: &'static str,
    detail: String,
    reset: Option<Time>,
}

impl Problem {
    pub fn new(status: u16, kind: &'static str, detail: impl Into<String>) -> Self {
        Self { status, kind, detail: detail.into(), reset: None }
    }

    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::new(400, "invalid-request", detail)
    }

    pub fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(403, "forbidden", detail)
    }

    pub fn rate_limited(reset: Time) -> Self {
        Self { reset: Some(reset), ..Self::new(429, "rate-limited", "Too Many Requests") }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap();
        let kind = format!("https://api.x.com/2/problems/{}", self.kind);
        let body = json!({ "type": kind, "title": status.canonical_reason(), "detail": self.detail });
        let reset =
            self.reset.map(|reset| [("x-rate-limit-reset", ((reset.millis() + 999) / 1000).to_string())]);
        (status, reset, Json(body)).into_response()
    }
}

/// Breaks the connection instead of answering.
pub(super) fn no_answer() -> Response {
    Response::new(Body::from_stream(futures::stream::iter([Err::<Bytes, _>(std::io::Error::other("cut"))])))
}

async fn serve(State(world): State<Arc<Mutex<World>>>, request: Request) -> Answer {
    let path = request.uri().path().to_owned();
    let query = url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    let mut call = Call {
        method: request.method().to_string(),
        headers: request.headers().clone(),
        query: query.into_owned().collect(),
        body: Bytes::new(),
        parts: HashMap::new(),
    };
    if call.header("content-type").starts_with("multipart/form-data") {
        let mut form =
            Multipart::from_request(request, &()).await.map_err(|_| Problem::invalid("bad form"))?;
        while let Ok(Some(field)) = form.next_field().await {
            let name = field.name().unwrap_or_default().to_owned();
            call.parts.insert(name, field.bytes().await.map_err(|_| Problem::invalid("cut short"))?);
        }
    } else {
        call.body =
            to_bytes(request.into_body(), usize::MAX).await.map_err(|_| Problem::invalid("cut short"))?;
    }
    route(&mut world.lock().unwrap(), &path.split('/').skip(1).collect::<Vec<_>>(), &call)
}

fn route(world: &mut World, path: &[&str], call: &Call) -> Answer {
    let missing = || Problem::new(404, "not-found", "no such endpoint");
    let path = match (path, world.refusal) {
        (["2", "oauth2", "token"], _) => return oauth::token(world, call),
        (["media", name], _) => {
            let media = world.media.get(&number(name.split('.').next().unwrap_or_default()));
            return Ok(media.ok_or_else(missing)?.file.bytes.clone().into_response());
        }
        (_, Some(Refusal::CreditsDepleted)) => return Err(Problem::new(402, "credits", "CreditsDepleted")),
        (_, Some(Refusal::UsageCapped)) => {
            return Err(Problem::new(429, "usage-capped", "Usage cap exceeded"));
        }
        (_, Some(Refusal::Outage)) => return Err(Problem::new(503, "unavailable", "Service Unavailable")),
        (["2", "compliance", "jobs", rest @ ..], _) => return compliance::route(world, rest, call),
        (["2", rest @ ..], _) => rest,
        _ => return Err(missing()),
    };
    let me = &oauth::caller(world, call)?;
    let read_window = world.poll * POLLS_PER_WINDOW;
    let mut admit = |scope, endpoint, limit| {
        admit(world, me, scope, endpoint, limit, if call.method == "GET" { read_window } else { WINDOW })
    };
    match (call.method.as_str(), path) {
        ("GET", ["users", "me"]) => admit("users.read", "me", 75).and_then(|()| reads::me(world, me, call)),
        ("GET", ["users", id, "mentions"]) if *me == *id => {
            admit("tweet.read", "mentions", 300).and_then(|()| reads::mentions(world, me, call))
        }
        ("GET", ["users", id, "tweets"]) if *me == *id => {
            admit("tweet.read", "timeline", 900).and_then(|()| reads::timeline(world, me, call))
        }
        ("GET", ["tweets"]) => {
            admit("tweet.read", "lookups", 900).and_then(|()| reads::several(world, me, call))
        }
        ("GET", ["tweets", id]) => {
            admit("tweet.read", "lookup", 900).and_then(|()| reads::one(world, me, id, call))
        }
        ("GET", ["dm_events"]) => {
            admit("dm.read", "dms", 15).and_then(|()| reads::dms(world, me, None, call))
        }
        ("GET", ["dm_conversations", id, "dm_events"]) => {
            admit("dm.read", "conversation", 15).and_then(|()| reads::dms(world, me, Some(id), call))
        }
        ("GET", ["dm_conversations", "media", _, id, _]) => {
            admit("dm.read", "dm media", 450)?;
            Ok(world.media.get(&number(id)).ok_or_else(missing)?.file.bytes.clone().into_response())
        }
        ("POST", ["tweets"]) => {
            admit("tweet.write", "post", 100).and_then(|()| writes::post(world, me, call))
        }
        ("POST", ["dm_conversations", id, "messages"]) => {
            admit("dm.write", "dm", 15).and_then(|()| writes::dm(world, me, id, call))
        }
        ("POST", ["media", "upload"]) => {
            admit("media.write", "upload", 500).and_then(|()| writes::upload(world, call))
        }
        ("DELETE", ["tweets", id]) => {
            admit("tweet.write", "delete", 50).and_then(|()| writes::delete(world, me, id))
        }
        _ => Err(missing()),
    }
}

fn admit(
    world: &mut World,
    me: &UserId,
    scope: &str,
    endpoint: &'static str,
    limit: u32,
    window: Duration,
) -> Result<(), Problem> {
    let user = world.user(me);
    if !user.scopes.iter().any(|granted| granted == scope) {
        return Err(Problem::forbidden("Forbidden"));
    }
    if endpoint == "post" || endpoint == "dm" {
        writes::strike_rate_limit(user)?;
    }
    let (reset, used) = user.windows.entry(endpoint).or_default();
    if *reset <= now() {
        (*reset, *used) = (now() + window, 0);
    }
    *used += 1;
    if *used > limit { Err(Problem::rate_limited(*reset)) } else { Ok(()) }
}
