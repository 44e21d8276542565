//! `/v1/messages`, `/v1/typing` and `/v1/files`.

use axum::Json;
use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse as _, Response};
use baton_engine::api::{FileId, Listing, MAIN_THREAD, MAX_PAGE, Page, Submission};
use baton_protocol::File;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::refusal::{Refusal, Result};
use crate::request::{self, MAX_FILES};
use crate::sse::Sink;
use crate::{App, Event, sse};

const MAX_NAME_BYTES: usize = 255;
const BYTES: &str = "application/octet-stream";
/// The types in which a browser runs nothing. Every other file is served as plain bytes.
const INERT: [&str; 5] = ["image/png", "image/jpeg", "image/gif", "image/webp", "text/plain"];

/// A misspelt `thread` must not send the message to `main`, so unknown fields are refused.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Posted {
    to: String,
    thread: Option<String>,
    id: Option<String>,
    #[serde(default)]
    text: String,
    #[serde(default)]
    files: Vec<Upload>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Upload {
    name: String,
    media_type: Option<String>,
    data: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wanted {
    to: String,
    thread: Option<String>,
    after: Option<String>,
    limit: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Typing {
    to: String,
    thread: Option<String>,
}

pub async fn post(State(app): State<App>, headers: HeaderMap, body: Body) -> Result<Response> {
    let Posted { to, thread, id, text, files } = request::json(body).await?;
    let thread = thread.unwrap_or_else(|| MAIN_THREAD.to_owned());
    let submission = Submission { to, thread, id, text, files: decode(&files)?, ..Submission::default() };
    if !wants_stream(&headers) {
        return Ok((StatusCode::ACCEPTED, Json(app.engine.submit(submission).await?)).into_response());
    }
    let mut exchange = app.engine.exchange(submission).await?;
    let write = |sink: Sink| async move {
        sink.json(&Event::Receipt(exchange.receipt.clone())).await;
        while let Some(activity) = exchange.next().await? {
            sink.json(&activity).await;
        }
        sink.json(&Event::End { outcome: exchange.outcome() }).await;
        Ok(())
    };
    Ok(sse::respond(&app, write, Event::error))
}

pub async fn list(State(app): State<App>, uri: Uri) -> Result<Json<Page>> {
    let Wanted { to, thread, after, limit } = request::query(&uri)?;
    let limit = limit.map(|limit| limit.parse()).transpose();
    let limit = limit.map_err(|_| Refusal::invalid("limit", format!("must be from 1 to {MAX_PAGE}")))?;
    Ok(Json(app.engine.messages(Listing { to, thread, after, limit }).await?))
}

pub async fn typing(State(app): State<App>, body: Body) -> Result<(StatusCode, Json<Value>)> {
    let Typing { to, thread } = request::json(body).await?;
    app.engine.typing(&to, thread.as_deref().unwrap_or(MAIN_THREAD)).await?;
    Ok((StatusCode::ACCEPTED, Json(json!({}))))
}

/// A file may come from a stranger or a model, so a browser must never run it on our origin.
pub async fn file(State(app): State<App>, id: Result<Path<i64>, PathRejection>) -> Result<Response> {
    let Path(id) = id.map_err(|_| Refusal::invalid("id", "must be a file's number"))?;
    let File { name, media_type, bytes, .. } = app.engine.file(FileId(id)).await?;
    let download = format!("attachment; filename*=UTF-8''{}", utf8_percent_encode(&name, NON_ALPHANUMERIC));
    let headers = [
        (header::CONTENT_TYPE, INERT.into_iter().find(|inert| *inert == media_type).unwrap_or(BYTES)),
        (header::CONTENT_DISPOSITION, download.as_str()),
        (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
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
