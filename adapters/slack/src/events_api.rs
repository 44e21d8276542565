//! The Events API: events and clicks as signed HTTP requests.

use std::time::Duration;

use baton_protocol::{HostError, Secret, Time};
use bytes::Bytes;
use hmac::{Hmac, Mac};
use http::{HeaderValue, Method, Request, Response, StatusCode, header};
use serde_json::Value;
use sha2::Sha256;

use crate::adapter::Slack;
use crate::payload;

/// An older request may be a replay.
const MAX_AGE: Duration = Duration::from_secs(300);

pub async fn answer(slack: &Slack, secret: &Secret, request: &Request<Bytes>) -> Response<Bytes> {
    if request.method() != Method::POST {
        return respond(StatusCode::METHOD_NOT_ALLOWED, "");
    }
    if verify(secret, request, slack.api.now()).is_none() {
        return respond(StatusCode::UNAUTHORIZED, "bad or stale signature");
    }
    let payload = parse(request.body());
    if let (Some("url_verification"), Some(challenge)) =
        (payload["type"].as_str(), payload["challenge"].as_str())
    {
        return respond(StatusCode::OK, challenge);
    }
    match slack.spool.accept(vec![payload::read(&payload, &slack.me)]).await {
        Ok(()) => respond(StatusCode::OK, ""),
        Err(error) => {
            tracing::warn!(%error, "could not store a Slack event, which Slack will send again");
            if error == HostError::LeaseLost {
                slack.api.give_up(error.into());
            }
            respond(StatusCode::SERVICE_UNAVAILABLE, "not stored")
        }
    }
}

fn verify(secret: &Secret, request: &Request<Bytes>, now: Time) -> Option<()> {
    let header = |name| request.headers().get(name)?.to_str().ok();
    let timestamp = header("x-slack-request-timestamp")?;
    let signed = Time::from_millis(timestamp.parse::<i64>().ok()?.checked_mul(1000)?);
    if now.since(signed).max(signed.since(now)) > MAX_AGE {
        return None;
    }
    let signature = hex::decode(header("x-slack-signature")?.strip_prefix("v0=")?).ok()?;
    let mac = Hmac::<Sha256>::new_from_slice(secret.expose().as_bytes()).ok()?;
    mac.chain_update(format!("v0:{timestamp}:")).chain_update(request.body()).verify_slice(&signature).ok()
}

/// Events are JSON; clicks are a form with the JSON in one field. Anything else reads as `null`.
fn parse(body: &[u8]) -> Value {
    let from_form = || {
        let (_, json) = url::form_urlencoded::parse(body).find(|(name, _)| name == "payload")?;
        serde_json::from_str(&json).ok()
    };
    serde_json::from_slice(body).ok().or_else(from_form).unwrap_or_default()
}

fn respond(status: StatusCode, text: &str) -> Response<Bytes> {
    let mut response = Response::new(Bytes::from(text.to_owned()));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    response
}
