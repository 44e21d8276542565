//! Calls to the Web API, and what each way of failing means.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use baton_http::{cause, read_body, retry_after};
use baton_protocol::{AdapterError, Host, HostError, Secret, SendOutcome, Time};
use http::{HeaderMap, StatusCode, header};
use reqwest::{Client, Response};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use url::Url;

use crate::Settings;

pub const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// A page of 200 messages of Slack's greatest length, with room to spare.
const MAX_ANSWER: u64 = 32 << 20;
const DEFAULT_WAIT: Duration = Duration::from_secs(10);
const MAX_WAIT: Duration = Duration::from_secs(3600);
/// `Date` counts whole seconds and takes a while to arrive, so less than this says nothing.
const MIN_SKEW_MILLIS: i64 = 5000;

pub type Form<'a> = [(&'a str, &'a str)];

pub struct Api {
    pub http: Client,
    pub url: Url,
    pub token: Secret,
    host: Arc<dyn Host>,
    skew_millis: AtomicI64,
    fatal: watch::Sender<Option<AdapterError>>,
}

#[derive(Debug)]
pub enum Failure {
    /// The request never left.
    Unsent(String),
    /// Slack may have acted on it.
    Unknown(String),
    RateLimited(Duration),
    /// Slack's own error `code`, and a sentence for the operator.
    Refused {
        code: String,
        reason: String,
    },
    Unauthorised(String),
}

impl Api {
    pub fn new(settings: &Settings, host: Arc<dyn Host>) -> Result<Self, AdapterError> {
        let http = baton_http::client(|builder| builder.connect_timeout(Duration::from_secs(10)));
        let http =
            http.map_err(|error| AdapterError::NeedsOperator(format!("cannot reach Slack: {error}")))?;
        Ok(Self {
            http,
            url: settings.url.clone(),
            token: settings.bot_token.clone(),
            host,
            skew_millis: AtomicI64::new(0),
            fatal: watch::Sender::new(None),
        })
    }

    pub async fn call<T: DeserializeOwned>(&self, method: &str, form: &Form<'_>) -> Result<T, Failure> {
        Ok(self.call_as(("bot_token", &self.token), method, form).await?.0)
    }

    /// `setting` is what the operator calls the token.
    pub async fn call_as<T: DeserializeOwned>(
        &self,
        (setting, token): (&str, &Secret),
        method: &str,
        form: &Form<'_>,
    ) -> Result<(T, HeaderMap), Failure> {
        let url = format!("{}/{method}", self.url.as_str().trim_end_matches('/'));
        let request = self.http.post(url).bearer_auth(token.expose()).form(form).timeout(CALL_TIMEOUT);
        let response = successful(method, request.send().await?)?;
        let headers = response.headers().clone();
        self.set_clock(&headers);

        // Only the kind of fault is named: the parser's own message would quote people's words.
        let unreadable = |why: &str| Failure::Unknown(format!("Slack's answer to {method} was {why}"));
        let body = read_body(response, MAX_ANSWER).await?.ok_or_else(|| unreadable("too long"))?;
        let verdict: Verdict = serde_json::from_slice(&body).map_err(|_| unreadable("not its JSON"))?;
        if verdict.ok {
            return Ok((serde_json::from_slice(&body).map_err(|_| unreadable("incomplete"))?, headers));
        }
        let failure = classify(method, setting, token.scrub(&verdict.error), &verdict.needed, &headers);
        if let Failure::Unauthorised(reason) = &failure {
            self.give_up(AdapterError::NeedsOperator(reason.clone()));
        }
        Err(failure)
    }

    /// The time on Slack's clock, which stamps its messages, when ours reads `time`.
    pub fn slack_time(&self, time: Time) -> Time {
        Time::from_millis(time.millis().saturating_add(self.skew_millis.load(Ordering::Relaxed)))
    }

    pub fn now(&self) -> Time {
        self.slack_time(self.host.now())
    }

    fn set_clock(&self, headers: &HeaderMap) {
        let date = headers.get(header::DATE).and_then(|date| date.to_str().ok());
        if let Some(date) = date.and_then(|date| chrono::DateTime::parse_from_rfc2822(date).ok()) {
            let skew = date.timestamp_millis().saturating_sub(self.host.now().millis());
            self.skew_millis.store(if skew.abs() < MIN_SKEW_MILLIS { 0 } else { skew }, Ordering::Relaxed);
        }
    }

    /// Ends the connection from wherever the cause came to light.
    pub fn give_up(&self, error: AdapterError) {
        self.fatal.send_replace(Some(error));
    }

    pub async fn given_up(&self) -> AdapterError {
        let mut fatal = self.fatal.subscribe();
        let error = fatal.wait_for(Option::is_some).await.ok().and_then(|error| error.clone());
        error.unwrap_or(HostError::LeaseLost.into())
    }
}

#[derive(Deserialize)]
struct Verdict {
    ok: bool,
    #[serde(default)]
    error: String,
    #[serde(default)]
    needed: String,
}

fn classify(method: &str, setting: &str, code: String, needed: &str, headers: &HeaderMap) -> Failure {
    let reason = match code.as_str() {
        "ratelimited" | "rate_limited" => return Failure::RateLimited(wait_in(headers)),
        "internal_error" | "fatal_error" | "service_unavailable" | "request_timeout" => {
            return Failure::Unknown(format!("Slack failed at {method}: {code}"));
        }
        // The workspace is being moved into an organisation, and is back within minutes.
        "team_added_to_org" | "org_login_required" => {
            return Failure::Unsent(format!("Slack is not ready for {method}: {code}"));
        }
        "invalid_auth"
        | "not_authed"
        | "token_revoked"
        | "token_expired"
        | "account_inactive"
        | "not_allowed_token_type" => {
            return Failure::Unauthorised(format!(
                "Slack refused `{setting}` ({code}); copy a new one from the app's settings"
            ));
        }
        "missing_scope" => format!("`{setting}` lacks the scope {needed}; add it and reinstall the app"),
        "not_in_channel" => "the bot is not in that channel; add it with /invite".to_owned(),
        _ => format!("Slack refused {method}: {code}"),
    };
    Failure::Refused { code, reason }
}

/// Passes a 2xx on. `what` names the request in any failure.
pub fn successful(what: &str, response: Response) -> Result<Response, Failure> {
    let status = response.status();
    let reason = || format!("Slack answered {what} with HTTP {status}");
    match status {
        _ if status.is_success() => Ok(response),
        StatusCode::TOO_MANY_REQUESTS => Err(Failure::RateLimited(wait_in(response.headers()))),
        _ if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT => {
            Err(Failure::Unknown(reason()))
        }
        _ => Err(Failure::Refused { code: status.as_str().to_owned(), reason: reason() }),
    }
}

fn wait_in(headers: &HeaderMap) -> Duration {
    retry_after(headers).unwrap_or(DEFAULT_WAIT).clamp(Duration::from_secs(1), MAX_WAIT)
}

/// Repeats `call` for as long as Slack asks it to wait. For work that Baton does not retry step by step.
pub async fn patiently<T, F>(call: impl Fn() -> F) -> Result<T, Failure>
where
    F: Future<Output = Result<T, Failure>>,
{
    loop {
        match call().await {
            Err(Failure::RateLimited(wait)) => tokio::time::sleep(wait).await,
            result => return result,
        }
    }
}

fn describe(error: reqwest::Error) -> String {
    format!("cannot reach Slack: {}", cause(error))
}

impl Failure {
    pub fn refused(reason: impl Into<String>) -> Self {
        Self::Refused { code: String::new(), reason: reason.into() }
    }

    pub fn is(&self, wanted: &str) -> bool {
        matches!(self, Self::Refused { code, .. } if code == wanted)
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_builder() {
            Self::Unauthorised("a Slack token or URL holds characters that HTTP cannot carry".into())
        } else if error.is_connect() {
            Self::Unsent(describe(error))
        } else {
            Self::Unknown(describe(error))
        }
    }
}

impl From<Failure> for AdapterError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Unsent(reason) | Failure::Unknown(reason) => Self::Transient(reason),
            Failure::RateLimited(wait) => Self::RateLimited(wait),
            Failure::Refused { reason, .. } => Self::Refused(reason),
            Failure::Unauthorised(reason) => Self::NeedsOperator(reason),
        }
    }
}

impl From<Failure> for SendOutcome {
    fn from(failure: Failure) -> Self {
        match failure {
            // With a new token, the message can still go out.
            Failure::Unsent(reason) | Failure::Unauthorised(reason) => Self::Retry { after: None, reason },
            Failure::RateLimited(wait) => Self::Retry { after: Some(wait), reason: "rate limited".into() },
            Failure::Refused { reason, .. } => Self::Refused(reason),
            Failure::Unknown(reason) => Self::Unknown(reason),
        }
    }
}
