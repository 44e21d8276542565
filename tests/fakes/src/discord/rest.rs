//! The HTTP API: who is asking, how often, and for what.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, Multipart, Path, Query, Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use baton_protocol::{File, Time};
use serde_json::{Value, json};

use super::gateway::DAILY_IDENTIFIES;
use super::world::{self, Channel, GENERAL, GUILD, PERSON, World, id};
use super::{Call, Shared};
use crate::stage::{Bot, Fault};

pub const VIEW: u64 = 1 << 10;
const CLICK_DEADLINE: Duration = Duration::from_secs(3);

/// Null is a 204.
pub type Answer = Result<Value, Refusal>;

/// The HTTP status, Discord's own code, and its message.
pub struct Refusal(pub u16, pub u32, pub &'static str);

pub const INVALID_BODY: Refusal = Refusal(400, 50035, "Invalid Form Body");

#[derive(Default)]
pub struct Input {
    pub query: HashMap<String, String>,
    pub body: Value,
    pub files: Vec<File>,
}

pub async fn serve(State(world): State<Shared>, request: Request) -> Response {
    let method = request.method().to_string();
    let Some(path) = request.uri().path().strip_prefix("/api/v10").map(str::to_owned) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let headers = request.headers().clone();
    let input = match read(request).await {
        Ok(input) => input,
        Err(refusal) => return refusal.into_response(),
    };
    let mut world = world.lock();
    let segments: Vec<&str> = path.split('/').skip(1).collect();
    let response = world.respond(&method, &segments, &headers, &input);
    world.calls.push(Call { method, path, body: input.body, status: response.status().as_u16() });
    response
}

async fn read(request: Request) -> Result<Input, Refusal> {
    const BAD_JSON: Refusal = Refusal(400, 50109, "The request body contains invalid JSON.");
    const TOO_LARGE: Refusal = Refusal(413, 40005, "Request entity too large");
    let query = Query::try_from_uri(request.uri()).map_err(|_| INVALID_BODY)?.0;
    let mut input = Input { query, ..Input::default() };
    let media_type = header(request.headers(), "content-type").to_owned();
    if media_type == "application/json" {
        input.body = Json::from_request(request, &()).await.map_err(|_| BAD_JSON)?.0;
    } else if media_type.starts_with("multipart/form-data") {
        let mut form = Multipart::from_request(request, &()).await.map_err(|_| INVALID_BODY)?;
        while let Some(field) = form.next_field().await.map_err(|_| TOO_LARGE)? {
            let [name, file_name, media_type] = [field.name(), field.file_name(), field.content_type()]
                .map(|text| text.unwrap_or_default().to_owned());
            let bytes = field.bytes().await.map_err(|_| TOO_LARGE)?;
            if name == "payload_json" {
                input.body = serde_json::from_slice(&bytes).map_err(|_| BAD_JSON)?;
            } else if name == format!("files[{}]", input.files.len()) {
                input.files.push(File::new(file_name, media_type, bytes));
            }
        }
    }
    if input.files.iter().any(|file| file.bytes.len() > 10 << 20) { Err(TOO_LARGE) } else { Ok(input) }
}

impl World {
    fn respond(&mut self, method: &str, path: &[&str], headers: &HeaderMap, input: &Input) -> Response {
        if !header(headers, "user-agent").starts_with("DiscordBot (") {
            return StatusCode::FORBIDDEN.into_response();
        }
        let Some(bot) =
            header(headers, "authorization").strip_prefix("Bot ").and_then(|token| self.sign_in(token))
        else {
            return Refusal(401, 0, "401: Unauthorized").into_response();
        };
        if let Err(wait) = self.count(bot, "global".to_owned(), 50, Duration::from_secs(1)) {
            return rate_limited(wait, true);
        }
        let (limit, window) = match (method, path) {
            ("POST" | "PATCH", ["channels", _, "messages"] | ["channels", _, "messages", _]) => (5, 5000),
            ("PUT", ["channels", ..]) => (1, 250),
            _ => (50, 1000),
        };
        let bucket =
            format!("{method} {} {}", path.iter().take(3).copied().collect::<Vec<_>>().join("/"), path.len());
        let (remaining, reset) = match self.count(bot, bucket, limit, Duration::from_millis(window)) {
            Ok(left) => left,
            Err(wait) => return rate_limited(wait, false),
        };

        let sending = method == "POST" && matches!(path, ["channels", _, "messages"]);
        let fault = if sending { self.account(bot).send_faults.pop_front() } else { None };
        if let Some(Fault::RateLimitNextSend(wait)) = fault {
            return rate_limited(wait, false);
        }
        let limits = [
            ("x-ratelimit-limit", limit.to_string()),
            ("x-ratelimit-remaining", remaining.to_string()),
            ("x-ratelimit-reset-after", format!("{:.3}", reset.as_secs_f64() + 0.001)),
        ];
        match self.route(bot, header(headers, "host"), method, path, input) {
            // A body that fails makes the server cut the connection.
            Ok(_) if fault.is_some() => {
                Body::from_stream(futures::stream::iter([Err::<Bytes, _>("the answer is lost")]))
                    .into_response()
            }
            Ok(Value::Null) => (StatusCode::NO_CONTENT, limits).into_response(),
            Ok(json) => (limits, Json(json)).into_response(),
            Err(refusal) => (limits, refusal).into_response(),
        }
    }

    /// What is left of a rate limit's window, or the wait for the next.
    fn count(
        &mut self,
        bot: Bot,
        bucket: String,
        limit: u32,
        window: Duration,
    ) -> Result<(u32, Duration), Duration> {
        let now = Instant::now();
        let (ends, used) = self.account(bot).windows.entry(bucket).or_insert((now, 0));
        if *ends <= now {
            (*ends, *used) = (now + window, 0);
        }
        *used += 1;
        limit.checked_sub(*used).map(|left| (left, *ends - now)).ok_or(*ends - now)
    }

    fn route(&mut self, bot: Bot, host: &str, method: &str, path: &[&str], input: &Input) -> Answer {
        Ok(match (method, path) {
            ("GET", ["users", "@me"]) => world::user_json(world::user(bot)),
            ("GET", ["users", "@me", "guilds"]) => json!([{ "id": GUILD.to_string(), "name": "Workshop" }]),
            ("POST", ["users", "@me", "channels"])
                if input.body["recipient_id"].as_str().map(id) == Some(PERSON) =>
            {
                let channel = self.direct(bot);
                self.channel_json(channel)
            }
            ("POST", ["users", "@me", "channels"]) => {
                return Err(Refusal(400, 50033, "Invalid Recipient(s)"));
            }
            ("GET", ["oauth2", "applications", "@me"]) => {
                let flags = u32::from(self.account(bot).content_intent) << 19;
                json!({ "id": world::user(bot).to_string(), "flags": flags, "interactions_endpoint_url": null })
            }
            ("GET", ["gateway", "bot"]) => {
                let remaining = DAILY_IDENTIFIES - self.account(bot).identifies;
                let limit = json!({
                    "total": DAILY_IDENTIFIES, "remaining": remaining, "reset_after": 86_400_000, "max_concurrency": 1,
                });
                json!({ "url": format!("ws://{host}/gateway"), "shards": 1, "session_start_limit": limit })
            }
            ("GET", ["guilds", guild, rest @ ..]) if id(guild) == GUILD => self.guild(bot, rest)?,
            ("POST", ["interactions", click, token, "callback"]) if *token == format!("click-{click}") => {
                let in_time = self.clicks.remove(&id(click)).is_some_and(|at| at.elapsed() < CLICK_DEADLINE);
                return if in_time {
                    Ok(Value::Null)
                } else {
                    Err(Refusal(404, 10062, "Unknown interaction"))
                };
            }
            ("PUT", ["applications", application, "commands"]) if id(application) == world::user(bot) => {
                let is_sound = |command: &Value| {
                    let described = command["description"].as_str().map_or(0, |text| text.chars().count());
                    let is_slash = command["name"]
                        .as_str()
                        .is_some_and(|name| name.bytes().all(|c| c.is_ascii_lowercase()));
                    if command["type"] == 1 {
                        is_slash && (1..=100).contains(&described)
                    } else {
                        described == 0
                    }
                };
                input.body.as_array().filter(|all| all.iter().all(is_sound)).ok_or(INVALID_BODY)?;
                self.account(bot).commands = input.body.clone();
                input.body.clone()
            }
            ("PATCH", ["webhooks", _, _, "messages", "@original"]) | ("POST", ["webhooks", _, _]) => {
                input.body["content"]
                    .as_str()
                    .filter(|text| (1..=2000).contains(&text.chars().count()))
                    .ok_or(INVALID_BODY)?;
                json!({})
            }
            (_, ["channels", channel, ..]) if !self.channels.contains_key(&id(channel)) => {
                return Err(Refusal(404, 10003, "Unknown Channel"));
            }
            (_, ["channels", channel, ..]) if !self.sees(bot, id(channel)) => {
                return Err(Refusal(403, 50001, "Missing Access"));
            }
            ("GET", ["channels", channel]) => self.channel_json(id(channel)),
            ("POST", ["channels", _, "typing"]) => Value::Null,
            ("GET", ["channels", _, "threads", "archived", "public"]) => self.archived(input)?,
            (_, ["channels", channel, "messages", rest @ ..]) => {
                self.message_route(bot, method, id(channel), rest, input)?
            }
            _ => return Err(Refusal(404, 0, "404: Not Found")),
        })
    }

    fn guild(&self, bot: Bot, path: &[&str]) -> Answer {
        Ok(match path {
            ["channels"] => json!([self.channel_json(GENERAL)]),
            ["roles"] => world::roles_json(),
            ["members", user] if id(user) == world::user(bot) => {
                json!({ "roles": [world::role(bot).to_string()] })
            }
            ["threads", "active"] => {
                let active = self.channels.iter().filter(|(id, channel)| {
                    matches!(channel, Channel::Thread { archived_at: None, .. }) && self.sees(bot, **id)
                });
                json!({ "threads": active.map(|(id, _)| self.channel_json(*id)).collect::<Vec<_>>(), "members": [] })
            }
            _ => return Err(Refusal(404, 0, "404: Not Found")),
        })
    }

    fn archived(&self, input: &Input) -> Answer {
        let before = input
            .query
            .get("before")
            .map(|time| time.parse::<Time>())
            .transpose()
            .map_err(|_| INVALID_BODY)?;
        let archived = self.channels.iter().filter_map(|(id, channel)| match channel {
            Channel::Thread { archived_at: Some(at), .. } => Some((world::time(*at), *id)),
            _ => None,
        });
        let mut archived: Vec<_> =
            archived.filter(|(at, _)| before.is_none_or(|before| *at < before)).collect();
        archived.sort_by(|a, b| b.cmp(a));
        let page: Vec<_> =
            archived.iter().take(input.limit()?).map(|(_, id)| self.channel_json(*id)).collect();
        Ok(json!({ "has_more": page.len() < archived.len(), "threads": page, "members": [] }))
    }
}

impl Input {
    pub fn limit(&self) -> Result<usize, Refusal> {
        let limit = self.query.get("limit").map_or(Some(50), |limit| limit.parse().ok());
        limit.filter(|limit| (1..=100).contains(limit)).ok_or(INVALID_BODY)
    }
}

/// The file server takes a signed URL until it expires, and has no business seeing a token.
pub async fn attachment(
    State(world): State<Shared>,
    Path(message): Path<u64>,
    Query(query): Query<HashMap<String, u64>>,
    headers: HeaderMap,
) -> Response {
    let signed = query.get("ex").is_some_and(|expiry| *expiry > world::now_millis());
    let world = world.lock();
    let file =
        world.messages.get(&message).and_then(|message| message.files.get(*query.get("index")? as usize));
    match file.filter(|_| signed && !headers.contains_key("authorization")) {
        Some(file) => file.bytes.clone().into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(status, code, message) = self;
        let status = StatusCode::from_u16(status).expect("an HTTP status");
        (status, Json(json!({ "code": code, "message": message }))).into_response()
    }
}

fn rate_limited(wait: Duration, global: bool) -> Response {
    let seconds = wait.as_secs_f64();
    let body = json!({ "message": "You are being rate limited.", "retry_after": seconds, "global": global });
    (StatusCode::TOO_MANY_REQUESTS, [("retry-after", seconds.ceil().to_string())], Json(body)).into_response()
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}
