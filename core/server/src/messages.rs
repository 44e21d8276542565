//! `/v1/messages`, `/v1/typing` and `/v1/files`.

use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse as _, Response};
use baton_protocol::File;
use baton_service::api::{FileId, Listing, MAIN_THREAD, Page, Receipt, Submission};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::request::{self, MAX_FILES};
use crate::route::{Accepted, Body, Caller, Json, Path, Query, Refusal, Result, Route, Scope};
use crate::sse::Sink;
use crate::{Event, sse};

const MAX_NAME_BYTES: usize = 255;
const BYTES: &str = "application/octet-stream";
/// The types in which a browser runs nothing. Every other file is served as plain bytes.
const INERT: [&str; 5] = ["image/png", "image/jpeg", "image/gif", "image/webp", "text/plain"];

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::post("/v1/messages", Scope::Chat, "Send a message to a bot or a room", post)
            .answers::<Receipt>(StatusCode::ACCEPTED)
            .streams::<Event>(),
        Route::get("/v1/messages", Scope::Chat, "Read a thread, oldest first", list),
        Route::post("/v1/typing", Scope::Chat, "Say that a message is being written", typing),
        Route::get("/v1/files/{id}", Scope::Chat, "Download a message's file", file).serves("*/*"),
    ]
}

// A misspelt `thread` must not send the message to `main`, so unknown fields are refused.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Posted {
    /// A bot or a room.
    to: String,
    /// By default `main`.
    thread: Option<String>,
    /// The same id again in this thread is stored once.
    id: Option<String>,
    #[serde(default)]
    text: String,
    #[serde(default)]
    files: Vec<Upload>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Upload {
    name: String,
    media_type: Option<String>,
    /// In base64.
    data: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wanted {
    to: String,
    thread: Option<String>,
    /// For an admin: the member whose threads to read.
    person: Option<String>,
    /// A message's id, or a page's `next`.
    after: Option<String>,
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Typing {
    to: String,
    thread: Option<String>,
}

async fn post(caller: Caller, headers: HeaderMap, Body(posted): Body<Posted>) -> Result<Response> {
    let Posted { to, thread, id, text, files } = posted;
    let thread = thread.unwrap_or_else(|| MAIN_THREAD.to_owned());
    let (files, talk_only) = (decode(&files)?, !caller.credential.allows(Scope::All));
    let submission = Submission { to, thread, id, text, files, talk_only, ..Submission::default() };
    if !wants_stream(&headers) {
        return Ok(Accepted(caller.engine.submit(submission).await?).into_response());
    }
    let mut exchange = caller.engine.exchange(submission).await?;
    let write = |sink: Sink| async move {
        sink.json(&Event::Receipt(exchange.receipt.clone())).await;
        while let Some(activity) = exchange.next().await? {
            sink.json(&activity).await;
        }
        sink.json(&Event::End { outcome: exchange.outcome() }).await;
        Ok(())
    };
    Ok(sse::respond(&caller, write, Event::error))
}

async fn list(caller: Caller, Query(wanted): Query<Wanted>) -> Result<Json<Page>> {
    let Wanted { to, thread, person, after, limit } = wanted;
    let engine = person.map_or(Ok(caller.engine.clone()), |person| caller.engine.in_threads_of(&person))?;
    Ok(Json(engine.messages(Listing { to, thread, after, limit }).await?))
}

async fn typing(
    caller: Caller,
    Body(Typing { to, thread }): Body<Typing>,
) -> Result<Accepted<Map<String, Value>>> {
    caller.engine.typing(&to, thread.as_deref().unwrap_or(MAIN_THREAD)).await?;
    Ok(Accepted(Map::new()))
}

/// A file may come from a stranger or a model, so a browser must never run it on our origin.
async fn file(caller: Caller, Path(id): Path<FileId>) -> Result<Response> {
    let File { name, media_type, bytes, .. } = caller.engine.file(id).await?;
    let download = format!("attachment; filename*=UTF-8''{}", utf8_percent_encode(&name, NON_ALPHANUMERIC));
    let headers = [
        (header::CONTENT_TYPE, INERT.into_iter().find(|inert| *inert == media_type).unwrap_or(BYTES)),
        (header::CONTENT_DISPOSITION, download.as_str()),
        (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"),
    ];
    Ok((headers, bytes).into_response())
}

fn wants_stream(headers: &HeaderMap) -> bool {
    let mut accepted = headers.get_all(header::ACCEPT).iter().filter_map(|value| value.to_str().ok());
    accepted.any(|types| types.to_ascii_lowercase().contains("text/event-stream"))
}

fn decode(uploads: &[Upload]) -> Result<Vec<File>> {
    if uploads.len() > MAX_FILES {
        return Err(Refusal::invalid("files", format!("may hold at most {MAX_FILES} files")));
    }
    let decode = |(index, upload): (usize, &Upload)| {
        let media_type = upload.media_type.as_deref().unwrap_or(BYTES);
        for (field, value) in [("name", upload.name.as_str()), ("media_type", media_type)] {
            if value.is_empty() || value.len() > MAX_NAME_BYTES || value.contains(char::is_control) {
                let problem = format!("must have 1 to {MAX_NAME_BYTES} bytes, and no control characters");
                return Err(Refusal::invalid(format!("files[{index}].{field}"), problem));
            }
        }
        request::file(&format!("files[{index}].data"), &upload.name, media_type, &upload.data)
    };
    uploads.iter().enumerate().map(decode).collect()
}
