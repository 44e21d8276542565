//! The Web API's door: tokens, scopes, rate limits and faults.

use super::streaming;
use std::collections::HashMap;
use std::time::Instant;

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::workspace::{PERSON, TEAM, Workspace};
use super::{MINUTE, Mode, Shared, chat, delivery, files, reading};
use crate::stage::{Bot, Fault};

pub type Form = HashMap<String, String>;
/// The fields of a good answer, or an error code.
pub type Answer = Result<Value, &'static str>;

pub struct Call<'a> {
    pub bot: Bot,
    pub host: &'a str,
    pub form: &'a Form,
    pub shared: &'a Shared,
}

impl Call<'_> {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.form.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn need(&self, name: &str) -> Result<&str, &'static str> {
        self.get(name).ok_or("invalid_arguments")
    }

    pub fn is_on(&self, name: &str) -> bool {
        matches!(self.get(name), Some("true" | "1"))
    }

    /// The channel named by the argument `name`, if the caller is in it.
    pub fn channel(&self, workspace: &Workspace, name: &str) -> Result<&str, &'static str> {
        self.get(name).filter(|channel| workspace.is_in(self.bot, channel)).ok_or("channel_not_found")
    }
}

type Handler = fn(&mut Workspace, &Call<'_>) -> Answer;

/// A method's handler, the scope that it needs, and its calls per minute.
fn method(name: &str, form: &Form) -> Option<(Handler, &'static str, usize)> {
    let is_direct = form.get("channel").is_some_and(|channel| channel.starts_with('D'));
    let history = if is_direct { "im:history" } else { "channels:history" };
    Some(match name {
        "agents.sessions.setStatus" => (streaming::set_status, "assistant:write", 600),
        "apps.connections.open" => (open_socket, "", 100),
        "assistant.threads.setStatus" => (chat::set_status, "chat:write", 600),
        "auth.test" => (identify, "", 600),
        "chat.appendStream" => (streaming::append, "chat:write", 100),
        "chat.delete" => (chat::delete, "chat:write", 50),
        "chat.postMessage" => (chat::post, "chat:write", 60),
        "chat.startStream" => (streaming::start, "chat:write", 20),
        "chat.stopStream" => (streaming::stop, "chat:write", 20),
        "chat.update" => (chat::update, "chat:write", 50),
        "conversations.history" => (reading::history, history, 50),
        "conversations.info" => (reading::channel, "channels:read", 50),
        "conversations.members" => (reading::members, "channels:read", 100),
        "conversations.open" => (open_direct, "im:write", 50),
        "conversations.replies" => (reading::replies, history, 50),
        "files.completeUploadExternal" => (files::complete, "files:write", 100),
        "files.getUploadURLExternal" => (files::reserve, "files:write", 100),
        "files.info" => (files::info, "files:read", 100),
        "reactions.add" => (chat::react, "reactions:write", 50),
        "users.conversations" => (reading::conversations, "", 50),
        "users.info" => (reading::user, "users:read", 100),
        "users.list" => (reading::users, "users:read", 20),
        "views.publish" => (chat::publish_home, "", 100),
        _ => return None,
    })
}

pub fn router(shared: Shared) -> Router {
    Router::new()
        .route("/api/{method}", post(call))
        .route("/link/{ticket}", get(delivery::link))
        .route("/upload/{file}", post(files::upload))
        .route("/files-pri/{file}", get(files::download))
        .layer(DefaultBodyLimit::disable())
        .with_state(shared)
}

async fn call(
    State(shared): State<Shared>,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let delay = shared.lock().unwrap().delays.get(&name).copied();
    let form: Form = url::form_urlencoded::parse(&body).into_owned().collect();
    if let Some(delay) = delay {
        shared.lock().unwrap().slowed.push((name.clone(), form.clone()));
        tokio::time::sleep(delay).await;
    }
    let mut workspace = shared.lock().unwrap();
    let Some((handler, scope, limit)) = method(&name, &form) else { return refusal("unknown_method") };
    let bot = match authenticate(&workspace, &headers, name == "apps.connections.open") {
        Ok(bot) => bot,
        Err(code) => return refusal(code),
    };
    if let Some(code) = workspace.refusals.remove(&name) {
        return refusal(code);
    }
    let app = workspace.app_mut(bot);
    let scopes = app.scopes.join(",");
    if !scope.is_empty() && !app.scopes.contains(&scope) {
        let refusal = json!({"ok": false, "error": "missing_scope", "needed": scope, "provided": scopes});
        return Json(refusal).into_response();
    }
    let recent = app.recent_calls.entry(name.clone()).or_default();
    recent.retain(|at| at.elapsed() < MINUTE);
    if recent.len() >= limit {
        return too_many(MINUTE.as_secs());
    }
    recent.push_back(Instant::now());
    let is_send =
        ["chat.postMessage", "chat.startStream", "files.completeUploadExternal"].contains(&name.as_str());
    let fault = if is_send { app.faults.pop_front() } else { None };
    if let Some(Fault::RateLimitNextSend(wait)) = fault {
        return too_many(wait.as_secs());
    }

    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let answer = handler(&mut workspace, &Call { bot, host, form: &form, shared: &shared });
    workspace.calls.push((name, form));
    match answer {
        // A body that fails makes the server cut the connection.
        _ if fault.is_some() => {
            Body::from_stream(futures::stream::iter([Err::<Bytes, _>("the response is lost")]))
                .into_response()
        }
        Ok(mut fields) => {
            fields["ok"] = true.into();
            let date = chrono::DateTime::from_timestamp(workspace.now().as_secs() as i64, 0).unwrap();
            let date = date.format("%a, %d %b %Y %T GMT").to_string();
            ([("x-oauth-scopes", scopes), ("date", date)], Json(fields)).into_response()
        }
        Err(code) => refusal(code),
    }
}

pub fn authenticate(
    workspace: &Workspace,
    headers: &HeaderMap,
    app_level: bool,
) -> Result<Bot, &'static str> {
    let token =
        headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let token = token.ok_or("not_authed")?;
    let holds = |bot: &Bot| workspace.app(*bot).bot_token == token || workspace.app(*bot).app_token == token;
    let bot = Bot::BOTH.into_iter().find(holds).ok_or("invalid_auth")?;
    match workspace.app(bot) {
        app if app.revoked => Err("token_revoked"),
        app if app_level != (app.app_token == token) => Err("not_allowed_token_type"),
        _ => Ok(bot),
    }
}

fn refusal(code: &str) -> Response {
    Json(json!({"ok": false, "error": code})).into_response()
}

fn too_many(seconds: u64) -> Response {
    (StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, seconds.to_string())], refusal("ratelimited"))
        .into_response()
}

fn identify(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    let app = workspace.app(call.bot);
    Ok(json!({"team": "Fake", "team_id": TEAM, "user": app.name, "user_id": app.user, "bot_id": app.bot_id}))
}

fn open_socket(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    if workspace.mode != Mode::Socket {
        return Err("not_allowed");
    }
    let ticket = format!("{:x}", rand::random::<u128>());
    let url = format!("ws://{}/link/{ticket}", call.host);
    workspace.app_mut(call.bot).tickets.insert(ticket);
    Ok(json!({ "url": url }))
}

fn open_direct(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    if call.need("users")? != PERSON {
        return Err("user_not_found");
    }
    Ok(json!({"channel": {"id": workspace.open_direct(call.bot)}}))
}
