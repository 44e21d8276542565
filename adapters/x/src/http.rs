//! One HTTP exchange with X, and what its failures mean.

use std::time::Duration;

use baton_http::{cause, read_body};
use baton_protocol::{AdapterError, HostError, SendOutcome, Time};
use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

/// A page of 100 posts of 25,000 characters each fits.
const MAX_BODY_BYTES: u64 = 16 << 20;
const MAX_DETAIL_CHARACTERS: usize = 300;
/// How long a reply waits for the operator to mend a token or buy credits before the next try.
const OPERATOR_PAUSE: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("the budget has no money left for X's fees")]
    NoMoney,
    #[error("X could not be reached: {0}")]
    NotSent(String),
    /// X may have carried the request out.
    #[error("X gave no usable answer: {0}")]
    Unknown(String),
    #[error("X's rate limit is reached for {} s", .0.as_secs())]
    RateLimited(Duration),
    #[error("X does not accept this account's token ({0}); sign in again with `baton connect x`")]
    Unauthorized(String),
    #[error("the X app is out of credits or over its spending cap ({0}); top it up in X's developer console")]
    OutOfCredits(String),
    #[error("X refused: {0}")]
    Refused(String),
    #[error(transparent)]
    Host(#[from] HostError),
}

impl From<Failure> for AdapterError {
    fn from(failure: Failure) -> Self {
        let text = failure.to_string();
        match failure {
            Failure::NoMoney | Failure::NotSent(_) | Failure::Unknown(_) => Self::Transient(text),
            Failure::RateLimited(wait) => Self::RateLimited(wait),
            Failure::Unauthorized(_) | Failure::OutOfCredits(_) => Self::NeedsOperator(text),
            Failure::Refused(_) => Self::Refused(text),
            Failure::Host(error) => Self::Host(error),
        }
    }
}

impl From<Failure> for SendOutcome {
    fn from(failure: Failure) -> Self {
        let reason = failure.to_string();
        match failure {
            Failure::Unknown(_) => Self::Unknown(reason),
            Failure::Refused(_) => Self::Refused(reason),
            Failure::RateLimited(wait) => Self::Retry { after: Some(wait), reason },
            Failure::Unauthorized(_) | Failure::OutOfCredits(_) => {
                Self::Retry { after: Some(OPERATOR_PAUSE), reason }
            }
            Failure::NoMoney | Failure::NotSent(_) | Failure::Host(_) => Self::Retry { after: None, reason },
        }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let never_left = error.is_connect() || error.is_builder();
        if never_left { Self::NotSent(cause(error)) } else { Self::Unknown(cause(error)) }
    }
}

pub(crate) fn client() -> Result<Client, Failure> {
    baton_http::client(|builder| {
        builder.connect_timeout(Duration::from_secs(10)).timeout(Duration::from_secs(60))
    })
    .map_err(|error| Failure::NotSent(error.to_string()))
}

/// The address of an endpoint. Each of `path` stays one segment, whatever it holds.
pub(crate) fn endpoint(api: &Url, path: &[&str]) -> Url {
    let mut url = api.clone();
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty().push("2").extend(path);
    }
    url
}

/// Sends a request. Any status but success is a failure, whose text has been through `scrub`.
pub(crate) async fn exchange(
    request: RequestBuilder,
    now: Time,
    scrub: impl Fn(&str) -> String,
) -> Result<Response, Failure> {
    let response = request.send().await?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let wait = until_reset(response.headers(), now);
    let problem: Value = json(response).await.unwrap_or_default();
    let said = ["/errors/0/message", "/detail", "/error_description", "/title", "/error"]
        .into_iter()
        .find_map(|key| problem.pointer(key)?.as_str());
    let said = scrub(said.or(status.canonical_reason()).unwrap_or_default());
    let said: String = said.chars().filter(|c| !c.is_control()).take(MAX_DETAIL_CHARACTERS).collect();
    let detail = format!("{}, {said}", status.as_u16());
    let is_capped =
        problem.get("type").and_then(Value::as_str).is_some_and(|it| it.ends_with("usage-capped"));
    Err(match status {
        StatusCode::UNAUTHORIZED => Failure::Unauthorized(detail),
        StatusCode::PAYMENT_REQUIRED => Failure::OutOfCredits(detail),
        StatusCode::TOO_MANY_REQUESTS if is_capped => Failure::OutOfCredits(detail),
        StatusCode::TOO_MANY_REQUESTS => Failure::RateLimited(wait),
        _ if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT => Failure::Unknown(detail),
        _ => Failure::Refused(detail),
    })
}

fn until_reset(headers: &HeaderMap, now: Time) -> Duration {
    let reset = headers.get("x-rate-limit-reset").and_then(|value| value.to_str().ok()?.parse::<i64>().ok());
    let wait = reset.map(|seconds| Time::from_millis(seconds.saturating_mul(1000)).since(now));
    // X's longest window is a day.
    wait.unwrap_or(Duration::from_secs(60)).clamp(Duration::from_secs(1), Duration::from_secs(24 * 3600))
}

pub(crate) async fn json<T: DeserializeOwned>(response: Response) -> Result<T, Failure> {
    let bytes = read_body(response, MAX_BODY_BYTES).await?;
    let bytes = bytes.ok_or_else(|| Failure::Unknown(format!("it is over {MAX_BODY_BYTES} bytes")))?;
    // serde's own message may quote the body, and a body may hold tokens.
    serde_json::from_slice(&bytes).map_err(|_| Failure::Unknown("it is not the JSON expected".into()))
}
