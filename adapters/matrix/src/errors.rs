//! Sorts failures by what Baton should do next.

use std::time::{Duration, SystemTime};

use baton_protocol::AdapterError;
use matrix_sdk::ruma::api::error::{ErrorBody, ErrorKind, RetryAfter};
use matrix_sdk::{Error, HttpError};

/// For a 429 that names no wait: how long Synapse takes to allow one more message.
const USUAL_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
const LONGEST_REASON: usize = 300;

pub fn from_status(status: u16, code: &str, message: &str, wait: Option<Duration>) -> AdapterError {
    let reason: String = format!("{status} {code} {message}").trim().chars().take(LONGEST_REASON).collect();
    match status {
        429 => AdapterError::RateLimited(wait.unwrap_or(USUAL_WAIT).min(LONGEST_WAIT)),
        // The login is good again once the account is unlocked, and a new one would lose its keys.
        401 if code == "M_USER_LOCKED" => {
            AdapterError::Transient("the homeserver's admin has locked this account".into())
        }
        401 => AdapterError::NeedsOperator(format!(
            "the homeserver no longer accepts this login ({reason}); run `baton connect matrix` again"
        )),
        400..500 if status != 408 => AdapterError::Refused(format!("the homeserver refused: {reason}")),
        _ => AdapterError::Transient(format!("the homeserver failed: {reason}")),
    }
}

pub fn from_network(error: &reqwest::Error) -> AdapterError {
    AdapterError::Transient(format!("no answer from the homeserver: {}", baton_http::root_cause(error)))
}

pub fn from_sdk(error: impl Into<Error>) -> AdapterError {
    let error = error.into();
    if let Some(answer) = error.as_client_api_error() {
        let (code, message) = match &answer.body {
            ErrorBody::Standard(body) => (body.kind.errcode().to_string(), body.message.as_str()),
            _ => (String::new(), ""),
        };
        return from_status(answer.status_code.as_u16(), &code, message, answer.error_kind().and_then(wait));
    }
    match &error {
        Error::Http(http) if let HttpError::Reqwest(cause) = &**http => from_network(cause),
        Error::WrongRoomState(_) => AdapterError::Refused("the bot is not in that room".into()),
        _ => AdapterError::Transient(error.to_string()),
    }
}

fn wait(kind: &ErrorKind) -> Option<Duration> {
    let ErrorKind::LimitExceeded(limit) = kind else { return None };
    match limit.retry_after? {
        RetryAfter::Delay(delay) => Some(delay),
        RetryAfter::DateTime(time) => time.duration_since(SystemTime::now()).ok(),
    }
}

/// For what is worth having but not worth stopping for, as a refusal would only be repeated.
pub fn unless_refused<T>(result: Result<T, AdapterError>) -> Result<Option<T>, AdapterError> {
    match result {
        Err(AdapterError::Refused(reason)) => {
            tracing::debug!(reason, "carrying on without");
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// Parses an id that Baton hands back to us.
pub fn parse_id<'a, T: TryFrom<&'a str>>(text: &'a str) -> Result<T, AdapterError> {
    T::try_from(text)
        .map_err(|_| AdapterError::Refused(format!("{text:?} is not a Matrix id of the right kind")))
}
