//! A delivery to `/hooks/NAME`: checked, stored once, and only then answered.

use std::sync::Arc;
use std::time::Duration;

use baton_kernel::runtime::{FleetEvent, Runtime};
use baton_ports::json::{self, TooWide};
use baton_protocol::{Rate, Time};
use baton_store::EventKind;
use http::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::signature;

pub const MAX_WEBHOOK_BYTES: usize = 2 * 1024 * 1024;
/// A header whose name holds one of these is not stored.
const CREDENTIALS: [&str; 7] =
    ["api-key", "authorization", "cookie", "password", "secret", "signature", "token"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Accepted {
    /// It had been stored before.
    pub duplicate: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Rejected {
    #[error("the fleet has no such webhook")]
    Unknown,
    #[error("{0}")]
    Signature(String),
    #[error("the body is over the limit of {MAX_WEBHOOK_BYTES} bytes")]
    TooLarge,
    #[error("the body {0}")]
    TooWide(#[from] TooWide),
    #[error("too many deliveries (limits.webhook_rate)")]
    Flood { retry_after: Duration },
    #[error(transparent)]
    Store(#[from] baton_store::Error),
}

/// How payloads name the webhook that they came from.
pub fn source(webhook: &str) -> String {
    format!("webhook/{webhook}")
}

/// A leaky bucket. `free_at`, in nanoseconds, is when it will have drained.
fn spend_allowance(free_at: &mut u128, rate: Rate, now: Time) -> Result<(), Rejected> {
    let now = now.since(Time::default()).as_nanos();
    let after = (*free_at).max(now) + rate.per.as_nanos() / u128::from(rate.count.max(1));
    match (after - now).checked_sub(rate.per.as_nanos()).filter(|over| *over > 0) {
        Some(over) => {
            Err(Rejected::Flood { retry_after: Duration::from_secs((over / 1_000_000_000) as u64 + 1) })
        }
        None => {
            *free_at = after;
            Ok(())
        }
    }
}

/// JSON, also inside the form that GitHub sends by default. Anything else is `{"text": BODY}`.
fn parse(body: &str) -> Result<Value, TooWide> {
    let body = body.trim_start_matches('\u{FEFF}');
    let in_form = url::form_urlencoded::parse(body.as_bytes()).filter(|(key, _)| key == "payload").take(1);
    for text in std::iter::once(body.into()).chain(in_form.map(|(_, text)| text)) {
        match json::parse(&text) {
            Ok(value) => return Ok(value),
            Err(json::Error::TooWide(too_wide)) => return Err(too_wide),
            Err(json::Error::Invalid(_)) => {}
        }
    }
    Ok(serde_json::json!({ "text": body }))
}

/// After decoding, since an escape would hide a secret. The parser has bounded the depth.
fn scrubbed(value: Value, scrub: &impl Fn(&str) -> String) -> Value {
    match value {
        Value::Object(fields) => {
            fields.into_iter().map(|(key, field)| (scrub(&key), scrubbed(field, scrub))).collect()
        }
        Value::Array(items) => items.into_iter().map(|item| scrubbed(item, scrub)).collect(),
        Value::String(text) => scrub(&text).into(),
        other => other,
    }
}

/// The headers that a filter may read: all but credentials.
fn readable(headers: &HeaderMap, scrub: impl Fn(&str) -> String) -> Value {
    let is_credential = |name: &str| CREDENTIALS.iter().any(|word| name.contains(word));
    let kept = headers.iter().filter(|(name, _)| !is_credential(name.as_str()));
    kept.map(|(name, value)| (name.as_str(), scrub(&String::from_utf8_lossy(value.as_bytes())))).collect()
}

/// When each webhook's allowance of deliveries will be full again.
#[derive(Clone, Default)]
struct Allowances(std::collections::HashMap<String, u128>);

pub async fn accept(
    runtime: &Arc<Runtime>,
    name: &str,
    headers: &HeaderMap,
    body: &[u8],
) -> Result<Accepted, Rejected> {
    let (snapshot, now) = (runtime.snapshot(), runtime.clock.now());
    let webhook = snapshot.fleet.webhooks.get(name).ok_or(Rejected::Unknown)?;
    if body.len() > MAX_WEBHOOK_BYTES {
        return Err(Rejected::TooLarge);
    }
    // First, so that strangers cannot use up the sender's allowance.
    let verified = signature::verify(webhook, headers, body, now).map_err(Rejected::Signature)?;
    let rate = snapshot.fleet.limits.webhook_rate;
    spend_allowance(runtime.local().of::<Allowances>().0.entry(name.to_owned()).or_default(), rate, now)?;

    let source = source(name);
    let mut keys: Vec<String> = verified.keys.iter().map(|key| format!("{source}/{key}")).collect();
    if keys.is_empty() {
        keys.push(format!("{source}/unkeyed/{:032x}", rand::random::<u128>()));
    }
    let scrub = |text: &str| snapshot.scrub(text);
    let (headers, body) =
        (readable(headers, scrub), scrubbed(parse(&String::from_utf8_lossy(body))?, &scrub));

    let mut tx = runtime.begin("webhook").await?;
    for key in &keys {
        if tx.event(key).await?.is_some() {
            return Ok(Accepted { duplicate: true });
        }
    }
    let mut event = Default::default();
    for key in &keys {
        event = tx.record_event(key, EventKind::Received, "stored").await?;
    }
    let payload = tx.add_payload(event, &source, headers, body).await?;
    tx.publish(FleetEvent::Payload(&payload)).await?;
    tx.commit().await?;
    Ok(Accepted { duplicate: false })
}
