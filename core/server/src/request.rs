//! Reading a request within limits, with refusals that name the field.

use std::collections::HashSet;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{StatusCode, Uri};
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use baton_protocol::File;
use futures::StreamExt as _;
use serde::Deserializer;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::sync::Semaphore;
use url::form_urlencoded;

use crate::refusal::{Refusal, Result};

const MIB: usize = 1024 * 1024;
/// Holds the largest file in base64.
const MAX_BODY: usize = 32 * MIB;
const BODY_WITHIN: Duration = Duration::from_secs(120);
/// The same as for a post on a platform.
pub const MAX_FILES: usize = 10;
const MAX_FILE: usize = 20 * MIB;
/// Of all the bodies that are arriving, since anyone can begin a webhook's and never finish it.
const MAX_ARRIVING: usize = 128 * MIB;
/// So much of a body is not counted, so that a flood of large ones holds up no ordinary request.
const UNCOUNTED: usize = 64 * 1024;

static ROOM: Semaphore = Semaphore::const_new(MAX_ARRIVING);

/// Takes any `Content-Type`, so that a plain `curl -d` works.
pub async fn json<T: DeserializeOwned>(body: Body) -> Result<T> {
    object(&bytes(body, MAX_BODY).await?)
}

/// No body counts as `{}`.
pub fn object<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    check_width(body)?;
    let object = if body.is_empty() { Ok(Map::new()) } else { serde_json::from_slice(body) };
    let object =
        object.map_err(|error| Refusal::invalid("body", format!("is not a JSON object: {error}")))?;
    fields(Value::Object(object))
}

pub fn check_width(body: &[u8]) -> Result<()> {
    baton_ports::json::check_width(body)
        .map_err(|why| Refusal::invalid("body", why).with_status(StatusCode::PAYLOAD_TOO_LARGE))
}

pub fn query<T: DeserializeOwned>(uri: &Uri) -> Result<T> {
    let (pairs, mut seen) =
        (form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()), HashSet::new());
    for (name, value) in pairs {
        if value.contains(char::is_control) {
            return Err(Refusal::invalid(name, "holds a control character"));
        }
        if !seen.insert(name.clone()) {
            return Err(Refusal::invalid(name, "is given twice"));
        }
    }
    fields(serde_urlencoded::Deserializer::new(pairs))
}

pub async fn bytes(body: Body, limit: usize) -> Result<Bytes> {
    let read = async {
        let (mut chunks, mut whole) = (body.into_data_stream(), Vec::new());
        let mut taken = ROOM.try_acquire_many(0).map_err(|_| no_room())?;
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| Refusal::invalid("body", format!("broke off: {error}")))?;
            if whole.len() + chunk.len() > limit {
                return Err(too_large("body", limit));
            }
            let more = (whole.len() + chunk.len()).saturating_sub(UNCOUNTED) - taken.num_permits();
            taken.merge(ROOM.try_acquire_many(more as u32).map_err(|_| no_room())?);
            whole.extend_from_slice(&chunk);
        }
        Ok(whole.into())
    };
    tokio::time::timeout(BODY_WITHIN, read).await.unwrap_or_else(|_| {
        let problem = format!("did not arrive within {} seconds", BODY_WITHIN.as_secs());
        Err(Refusal::invalid("body", problem).with_status(StatusCode::REQUEST_TIMEOUT))
    })
}

/// `field` is where the base64 came from. Line breaks and missing padding are forgiven.
pub fn file(field: &str, name: &str, media_type: &str, base64: &str) -> Result<File> {
    let packed: String = base64.split_ascii_whitespace().collect();
    let bytes = BASE64_STANDARD_NO_PAD
        .decode(packed.trim_end_matches('='))
        .map_err(|error| Refusal::invalid(field, format!("is not base64: {error}")))?;
    if bytes.len() > MAX_FILE {
        return Err(too_large(field, MAX_FILE));
    }
    Ok(File::new(name, media_type, bytes))
}

fn too_large(field: &str, limit: usize) -> Refusal {
    let limit = if limit < MIB { format!("{limit} bytes") } else { format!("{} MiB", limit / MIB) };
    Refusal::invalid(field, format!("is larger than {limit}")).with_status(StatusCode::PAYLOAD_TOO_LARGE)
}

fn no_room() -> Refusal {
    let problem =
        format!("more than {} MiB of requests are arriving at once; send it again", MAX_ARRIVING / MIB);
    Refusal::new(StatusCode::SERVICE_UNAVAILABLE, problem)
}

pub fn fields<'de, T: DeserializeOwned>(object: impl Deserializer<'de>) -> Result<T> {
    serde_path_to_error::deserialize(object).map_err(|error| {
        let (path, cause) = (error.path().to_string(), error.inner().to_string());
        // serde blames a missing field on the object around it.
        match cause.strip_prefix("missing field `").and_then(|rest| rest.strip_suffix('`')) {
            Some(field) if path == "." => Refusal::invalid(field, "is missing"),
            Some(field) => Refusal::invalid(format!("{path}.{field}"), "is missing"),
            None => Refusal::invalid(path, format!("is wrong: {cause}")),
        }
    })
}
