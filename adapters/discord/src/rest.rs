//! One attempt at one of Discord's HTTP routes, with its failure sorted by what to do next.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use baton_http::{cause, read_body, retry_after};
use baton_protocol::{AdapterError, File, Secret, Time};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::multipart::{Form, Part};
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use url::Url;

use crate::limits::{Bucket, Limits};
use crate::{Settings, hosts};

const TIMEOUT: Duration = Duration::from_secs(30);
const FILE_TIMEOUT: Duration = Duration::from_secs(180);
/// A channel's allowance comes back within 5 s. A longer wait is the caller's to schedule.
const LONGEST_PAUSE: Duration = Duration::from_secs(6);
const MAX_ANSWER_BYTES: u64 = 16 << 20;
/// A server's own limit for a file is often lower, and only Discord knows it.
const MAX_REQUEST_BYTES: usize = 25 << 20;

pub(crate) const BAD_TOKEN: &str = "Discord refused the bot token. Reset it under Bot in the developer portal, \
                                    and put the new one in this connection's `token`";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    /// The request never left.
    Unreachable(String),
    /// It may have taken effect.
    Unknown(String),
    RateLimited(Duration),
    BadToken,
    /// `code` is Discord's own, or 0.
    Refused {
        code: u32,
        reason: String,
    },
}

impl Failure {
    pub fn refused(reason: impl Into<String>) -> Self {
        Self::Refused { code: 0, reason: reason.into() }
    }

    /// Unknown Channel or Unknown Message.
    pub fn is_gone(&self) -> bool {
        matches!(self, Self::Refused { code: 10003 | 10008, .. })
    }
}

impl From<Failure> for AdapterError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Unreachable(reason) | Failure::Unknown(reason) => Self::Transient(reason),
            Failure::RateLimited(wait) => Self::RateLimited(wait),
            Failure::BadToken => Self::NeedsOperator(BAD_TOKEN.to_owned()),
            Failure::Refused { reason, .. } => Self::Refused(reason),
        }
    }
}

/// For what may have been deleted or hidden from the bot, and can be done without.
pub(crate) fn unless_refused<T>(result: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match result {
        Err(Failure::Refused { .. }) => Ok(None),
        other => other.map(Some),
    }
}

pub(crate) struct Rest {
    client: Client,
    pub base: Url,
    pub token: Secret,
    authorization: HeaderValue,
    limits: Mutex<Limits>,
    answered_at: AtomicI64,
}

impl Rest {
    pub fn new(settings: &Settings) -> Result<Self, AdapterError> {
        let token = settings.token.expose().trim();
        let token = Secret::new(token.strip_prefix("Bot ").unwrap_or(token));
        let mut authorization =
            HeaderValue::try_from(format!("Bot {}", token.expose())).map_err(|_| Failure::BadToken)?;
        authorization.set_sensitive(true);

        let client = baton_http::client(|builder| {
            builder
                .user_agent(serenity::constants::USER_AGENT)
                .connect_timeout(Duration::from_secs(10))
                .timeout(TIMEOUT)
        });
        let client =
            client.map_err(|error| Failure::Unreachable(format!("could not reach Discord: {error}")))?;
        let base = settings.url.clone();
        Ok(Self {
            client,
            base,
            token,
            authorization,
            limits: Mutex::default(),
            answered_at: AtomicI64::new(0),
        })
    }

    /// Discord's clock at its latest answer, in whole seconds. Ids follow that clock, not ours.
    pub fn answered_at(&self) -> Time {
        Time::from_millis(self.answered_at.load(Ordering::Relaxed))
    }

    /// Reading is harmless to repeat, so a short 429 is sat out once: one read among hundreds must
    /// not undo a catch-up.
    pub async fn get<T: DeserializeOwned>(&self, route: &str, query: &[(&str, &str)]) -> Result<T, Failure> {
        let attempt = || self.request(Method::GET, route, |request| request.query(query));
        match attempt().await {
            Err(Failure::RateLimited(wait)) if wait <= LONGEST_PAUSE => decode(&attempt().await?),
            answer => decode(&answer?),
        }
    }

    /// A request with no body, whose answer says nothing.
    pub async fn call(&self, method: Method, route: &str) -> Result<(), Failure> {
        // Discord's front end refuses a PUT or POST that states no length.
        self.request(method, route, |request| request.header("content-length", 0)).await.map(drop)
    }

    pub async fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        body: &impl Serialize,
        files: &[File],
    ) -> Result<T, Failure> {
        let body = serde_json::to_value(body).map_err(|error| Failure::refused(error.to_string()))?;
        if let Some(file) = files.iter().find(|file| file.bytes.len() >= MAX_REQUEST_BYTES) {
            let size = file.bytes.len();
            return Err(Failure::refused(format!("{} is too large for Discord, at {size} bytes", file.name)));
        }
        let attach = |request: RequestBuilder| match files {
            [] => request.json(&body),
            _ => request.multipart(form(body, files)).timeout(FILE_TIMEOUT),
        };
        decode(&self.request(method, route, attach).await?)
    }

    /// An attachment's URL is signed, so the token stays at home.
    pub async fn download(&self, url: &str, max_bytes: u64) -> Result<Vec<u8>, Failure> {
        let request = self.client.get(hosts::follow(&self.base, url)?).timeout(FILE_TIMEOUT);
        let response = request.send().await.map_err(transport)?;
        let status = response.status();
        let reason = || format!("Discord answered {status} for the file");
        match status.as_u16() {
            200 => {
                read_body(response, max_bytes).await.map_err(transport)?.ok_or_else(|| too_large(max_bytes))
            }
            429 | 500.. => Err(Failure::Unknown(reason())),
            _ => Err(Failure::refused(reason())),
        }
    }

    async fn request(
        &self,
        method: Method,
        route: &str,
        complete: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Vec<u8>, Failure> {
        let bucket = Bucket::of(&method, route);
        self.await_turn(&bucket).await?;

        let url = format!("{}/api/v10/{route}", self.base.as_str().trim_end_matches('/'));
        let request = self.client.request(method, url).header(AUTHORIZATION, self.authorization.clone());
        let response = complete(request).send().await.map_err(transport)?;
        let (status, headers) = (response.status(), response.headers().clone());
        self.learn(&bucket, &headers);
        let body = read_body(response, MAX_ANSWER_BYTES).await.map_err(transport)?;
        let body = body.ok_or_else(|| Failure::Unknown("Discord's answer was too long".to_owned()))?;
        if status.is_success() {
            return Ok(body);
        }

        let error: ErrorBody = serde_json::from_slice(&body).unwrap_or_default();
        Err(match status {
            StatusCode::UNAUTHORIZED => Failure::BadToken,
            StatusCode::TOO_MANY_REQUESTS => {
                let wait = error
                    .retry_after
                    .map(seconds)
                    .or_else(|| retry_after(&headers))
                    .unwrap_or(Duration::from_secs(5));
                self.limits().learn((!error.global).then_some(bucket), 0, Instant::now() + wait);
                Failure::RateLimited(wait)
            }
            _ if status.is_server_error() => Failure::Unknown(format!("Discord answered {status}")),
            _ => Failure::Refused { code: error.code, reason: self.token.scrub(&error.explain(status)) },
        })
    }

    async fn await_turn(&self, bucket: &Bucket) -> Result<(), Failure> {
        let deadline = Instant::now() + LONGEST_PAUSE;
        loop {
            let now = Instant::now();
            let Err(wait) = self.limits().take(bucket, now) else { return Ok(()) };
            if now + wait > deadline {
                return Err(Failure::RateLimited(wait));
            }
            sleep(wait).await;
        }
    }

    fn learn(&self, bucket: &Bucket, headers: &HeaderMap) {
        let date = header::<String>(headers, "date");
        if let Some(date) = date.and_then(|date| chrono::DateTime::parse_from_rfc2822(&date).ok()) {
            self.answered_at.store(date.timestamp_millis(), Ordering::Relaxed);
        }
        let remaining = header(headers, "x-ratelimit-remaining").unwrap_or(u64::MAX);
        let reset = seconds(header(headers, "x-ratelimit-reset-after").unwrap_or(0.0));
        self.limits().learn(Some(bucket.clone()), remaining, Instant::now() + reset);
    }

    fn limits(&self) -> MutexGuard<'_, Limits> {
        self.limits.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ErrorBody {
    code: u32,
    message: String,
    retry_after: Option<f64>,
    global: bool,
}

impl ErrorBody {
    fn explain(&self, status: StatusCode) -> String {
        let hint = match self.code {
            0 => return format!("Discord answered {status}"),
            50001 | 50013 => "; `baton doctor` names the missing permission",
            50007 | 50278 => "; that person takes no DMs from this bot",
            _ => "",
        };
        format!("Discord refused: {:.200} (code {}){hint}", self.message, self.code)
    }
}

pub(crate) fn too_large(max_bytes: u64) -> Failure {
    Failure::refused(format!("the file is larger than {max_bytes} bytes"))
}

fn form(mut body: Value, files: &[File]) -> Form {
    let entry = |(index, file): (usize, &File)| json!({ "id": index.to_string(), "filename": file.name });
    if let Some(fields) = body.as_object_mut() {
        fields.insert("attachments".to_owned(), files.iter().enumerate().map(entry).collect());
    }
    files.iter().enumerate().fold(
        Form::new().text("payload_json", body.to_string()),
        |form, (index, file)| {
            let part = || Part::bytes(file.bytes.to_vec()).file_name(file.name.clone());
            form.part(format!("files[{index}]"), part().mime_str(&file.media_type).unwrap_or_else(|_| part()))
        },
    )
}

fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T, Failure> {
    serde_json::from_slice(if body.is_empty() { b"null" } else { body })
        .map_err(|error| Failure::Unknown(format!("Discord's answer was not understood: {error}")))
}

fn transport(error: reqwest::Error) -> Failure {
    if error.is_connect() || error.is_builder() {
        Failure::Unreachable(format!("could not reach Discord: {}", cause(error)))
    } else {
        Failure::Unknown(format!("no answer from Discord: {}", cause(error)))
    }
}

fn header<T: std::str::FromStr>(headers: &HeaderMap, name: &str) -> Option<T> {
    headers.get(name)?.to_str().ok()?.parse().ok()
}

/// At most a day, whatever the far end says.
fn seconds(count: f64) -> Duration {
    Duration::try_from_secs_f64(count.min(86_400.0)).unwrap_or_default()
}
