//! Checks each request, picks its step and delivers the answer at the step's pace.

use axum::{Json, extract::Multipart, response::IntoResponse};
use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Router;
use axum::body::Body;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::post;
use bytes::Bytes;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::step::{Failure, Midway};
use super::wire::{Checked, Rendered, require, string};
use super::{Choice, Dialect, Format, KEY, Latch, Request, Step, Tokens, anthropic, chat, responses};

/// Anthropic's limit, the lowest of the three.
const MAX_REQUEST: usize = 32_000_000;
const JSON: &str = "application/json";

type Responder = Box<dyn FnMut(&Request) -> Step + Send>;

#[derive(Default)]
pub struct Provider {
    pub script: Mutex<VecDeque<Step>>,
    pub responder: Mutex<Option<Responder>>,
    pub context: Mutex<Option<u64>>,
    pub dialect: Mutex<Option<Dialect>>,
    pub requests: watch::Sender<Vec<Request>>,
    pub rejections: Mutex<Vec<String>>,
}

pub fn routes(provider: Arc<Provider>) -> Router {
    let route = |format| post(move |State(provider), headers, body| answer(provider, format, headers, body));
    Router::new()
        .route("/v1/chat/completions", route(Format::Chat))
        .route("/v1/responses", route(Format::Responses))
        .route("/v1/messages", route(Format::Anthropic))
        .route("/v1/audio/transcriptions", post(transcribe))
        .layer(DefaultBodyLimit::max(MAX_REQUEST))
        .with_state(provider)
}

async fn answer(provider: Arc<Provider>, format: Format, headers: HeaderMap, body: Bytes) -> Response {
    let sent = |header: &str, key: &str| headers.get(header).is_some_and(|sent| sent == key);
    // Anthropic takes either, and its own client sends the first.
    if !(sent("authorization", &format!("Bearer {KEY}"))
        || (format == Format::Anthropic && sent("x-api-key", KEY)))
    {
        return fail(format, &Failure::BadKey, &Step::default(), Watch(None));
    }
    let dialect = *lock(&provider.dialect);
    let request = match read(format, dialect, headers, &body) {
        Ok(request) => request,
        Err(reason) => {
            lock(&provider.rejections).push(reason.clone());
            return fail(format, &Failure::Invalid(reason), &Step::default(), Watch(None));
        }
    };
    let watch = Watch(Some(request.hang_up.clone()));
    // The step is chosen first, so that a test which sees the request may change the script.
    let step = provider.step_for(&request);
    let mut serial = 0;
    provider.requests.send_modify(|requests| {
        requests.push(request.clone());
        serial = requests.len();
    });

    if let Some(latch) = &step.held {
        latch.released().await;
    }
    if !step.delay.is_zero() {
        tokio::time::sleep(step.delay).await;
    }
    if let Some(failure) = &step.failure {
        return fail(format, failure, &step, watch);
    }
    let rendered = render(&request, &step, serial);
    if step.unstreamed || request.body["stream"] != true {
        return deliver(200, JSON, vec![Piece::text(rendered.whole.to_string())], &step, watch);
    }
    let mut pieces: Vec<_> = rendered.events.into_iter().map(Piece::text).collect();
    let ending = rendered.ending.into_iter().map(Piece::text);
    match &step.midway {
        None => pieces.extend(ending),
        Some(Midway::Hold(latch)) => pieces.extend([Piece::Wait(latch.clone())].into_iter().chain(ending)),
        Some(Midway::Close) => {}
        Some(Midway::Disconnect) => pieces.push(Piece::Disconnect),
        Some(Midway::Error) => pieces.push(Piece::text(rendered.error)),
    }
    deliver(200, "text/event-stream", pieces, &step, watch)
}

/// It hears the text of the script's next step.
async fn transcribe(
    State(provider): State<Arc<Provider>>,
    headers: HeaderMap,
    mut form: Multipart,
) -> Response {
    let refuse = |failure| fail(Format::Chat, &failure, &Step::default(), Watch(None));
    if headers.get("authorization").is_none_or(|sent| *sent != format!("Bearer {KEY}")) {
        return refuse(Failure::BadKey);
    }
    let (mut has_model, mut has_sound) = (false, false);
    while let Ok(Some(field)) = form.next_field().await {
        match field.name() {
            Some("model") => has_model = true,
            Some("file") if field.file_name().is_some_and(|name| name.ends_with(".wav")) => {
                let is_whole = |wav: Bytes| {
                    wav.starts_with(b"RIFF") && wav[4..8] == (wav.len() as u32 - 8).to_le_bytes()
                };
                has_sound = field.bytes().await.is_ok_and(is_whole);
            }
            _ => {}
        }
    }
    match lock(&provider.script).pop_front().filter(|_| has_model && has_sound) {
        Some(step) => Json(json!({ "text": step.answer.text })).into_response(),
        None => refuse(Failure::Invalid("Invalid file format, or no model".to_owned())),
    }
}

fn read(format: Format, dialect: Option<Dialect>, headers: HeaderMap, bytes: &[u8]) -> Checked<Request> {
    require(headers.get("content-type").is_some_and(|sent| sent == JSON), "Unsupported content type")?;
    let body: Value = serde_json::from_slice(bytes).map_err(|error| format!("Invalid JSON: {error}"))?;
    let mut request = Request {
        format,
        model: string(&body, "model")?.into(),
        system: String::new(),
        tools: Vec::new(),
        strict: Vec::new(),
        choice: Choice::Auto,
        turns: Vec::new(),
        max_output: None,
        headers,
        body: Value::Null,
        size: bytes.len(),
        prompt: vec![body["model"].clone(), body["tools"].clone()],
        hang_up: Latch::new(),
        dialect,
    };
    if dialect == Some(Dialect::Lenient) {
        return Ok(Request { body, ..request });
    }
    match format {
        Format::Chat => chat::read(&body, &mut request),
        Format::Responses => responses::read(&body, &mut request),
        Format::Anthropic => anthropic::read(&body, &mut request),
    }?;
    require(!request.turns.is_empty(), "At least one message is required")?;
    let request = Request { body, ..request };
    dialect.map_or(Ok(()), |dialect| dialect.check(&request))?;
    Ok(request)
}

impl Provider {
    fn step_for(&self, request: &Request) -> Step {
        if lock(&self.context).is_some_and(|limit| request.tokens() > limit) {
            return super::overflows();
        }
        let scripted = lock(&self.script).pop_front();
        scripted.or_else(|| lock(&self.responder).as_mut().map(|respond| respond(request))).unwrap_or_else(
            || super::fails(400, json!({"error": {"message": "The test's script has run out"}})),
        )
    }
}

fn render(request: &Request, step: &Step, serial: usize) -> Rendered {
    let answer = &step.answer;
    let written = answer.text.len() + answer.calls.iter().map(|(_, text)| text.len()).sum::<usize>();
    let counted = Tokens { input: request.tokens(), output: written as u64 / 4 + 1, ..Tokens::default() };
    let tokens = answer.tokens.unwrap_or(counted);
    match request.format {
        Format::Chat => chat::render(request, answer, tokens, serial),
        Format::Responses => responses::render(request, answer, tokens, serial),
        Format::Anthropic => anthropic::render(request, answer, tokens, serial),
    }
}

fn fail(format: Format, failure: &Failure, step: &Step, watch: Watch) -> Response {
    let (invalid, anthropic) = ("invalid_request_error", format == Format::Anthropic);
    let (status, kind, code, message) = match failure {
        Failure::Verbatim { status, content_type, body } => {
            return deliver(*status, content_type, vec![Piece::text(body.clone())], step, watch);
        }
        Failure::Invalid(reason) => (400, invalid, None, reason.as_str()),
        Failure::BadKey if anthropic => (401, "authentication_error", None, "invalid x-api-key"),
        Failure::BadKey => (401, invalid, Some("invalid_api_key"), "Incorrect API key provided"),
        Failure::Overloaded if anthropic => (529, "overloaded_error", None, "Overloaded"),
        Failure::Overloaded => (503, "server_error", None, "The server is overloaded"),
        Failure::RateLimited if anthropic => (429, "rate_limit_error", None, "Too many requests"),
        Failure::RateLimited => (429, "requests", Some("rate_limit_exceeded"), "Too many requests"),
        Failure::OutOfCredit if anthropic => (400, invalid, None, "Your credit balance is too low"),
        Failure::OutOfCredit => (429, "insufficient_quota", Some("credit_balance_exhausted"), "No credit"),
        Failure::Overflow if anthropic => (400, invalid, None, "prompt is too long"),
        Failure::Overflow => (400, invalid, Some("context_length_exceeded"), "The input is too long"),
    };
    let body = if anthropic {
        json!({"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_1"})
    } else {
        json!({"error": {"message": message, "type": kind, "param": null, "code": code}})
    };
    deliver(status, JSON, vec![Piece::text(body.to_string())], step, watch)
}

enum Piece {
    Send(Bytes),
    Wait(Latch),
    Disconnect,
}

impl Piece {
    fn text(text: String) -> Self {
        Self::Send(text.into())
    }
}

/// Reports a hang-up if it is dropped while armed, as the server drops a leaving client's work.
struct Watch(Option<Latch>);

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.iter().for_each(Latch::release);
    }
}

fn deliver(status: u16, content_type: &str, pieces: Vec<Piece>, step: &Step, watch: Watch) -> Response {
    let drip = step.drip;
    let next = move |(mut pieces, mut watch): (VecDeque<Piece>, Watch)| async move {
        let item = loop {
            match pieces.pop_front()? {
                Piece::Send(mut bytes) => {
                    if drip && bytes.len() > 1 {
                        pieces.push_front(Piece::Send(bytes.split_off(1)));
                    }
                    break Ok(bytes);
                }
                Piece::Wait(latch) => latch.released().await,
                Piece::Disconnect => {
                    // Lets what came before reach the socket.
                    tokio::task::yield_now().await;
                    break Err(io::Error::from(io::ErrorKind::ConnectionReset));
                }
            }
        };
        if pieces.is_empty() {
            watch.0.take();
        }
        Some((item, (pieces, watch)))
    };
    let mut response = Response::builder().status(status).header("content-type", content_type);
    for (name, value) in &step.headers {
        response = response.header(name, value);
    }
    let body = Body::from_stream(futures::stream::unfold((pieces.into(), watch), next));
    response.body(body).expect("the step's status and headers are valid")
}

/// A responder's failed assertion must not hide behind a poisoned lock.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
