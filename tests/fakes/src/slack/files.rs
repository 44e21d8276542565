//! Uploads in three steps, and downloads that need the token.

use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use baton_protocol::File;
use serde_json::{Value, json};

use super::server::{Answer, Call, authenticate};
use super::workspace::{Message, Workspace};
use super::{Shared, chat};

/// A file is posted only after the call that completes it has returned.
const SCAN_TIME: Duration = Duration::from_millis(100);

pub struct StoredFile {
    pub file: File,
    promised_length: usize,
    completed: bool,
}

impl Workspace {
    pub fn add_file(&mut self, file: File) -> String {
        self.store_file(StoredFile { promised_length: file.bytes.len(), file, completed: true })
    }

    fn store_file(&mut self, file: StoredFile) -> String {
        let id = format!("F{:08}", self.files.len());
        self.files.insert(id.clone(), file);
        id
    }

    pub fn show_file(&self, id: &str) -> Value {
        let file = &self.files[id].file;
        let url = format!("{}/files-pri/{id}", self.url);
        json!({"id": id, "name": file.name, "mimetype": file.media_type, "size": file.bytes.len(),
            "mode": "hosted", "url_private_download": url})
    }
}

pub fn reserve(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    let length = call.need("length")?.parse().ok().filter(|length| *length > 0).ok_or("invalid_arguments")?;
    let name = call.need("filename")?;
    let media_type = if name.ends_with(".png") { "image/png" } else { "application/octet-stream" };
    let file = File::new(name, media_type, Bytes::new());
    let id = workspace.store_file(StoredFile { file, promised_length: length, completed: false });
    Ok(json!({"upload_url": format!("{}/upload/{id}", workspace.url), "file_id": id}))
}

pub async fn upload(State(shared): State<Shared>, Path(id): Path<String>, bytes: Bytes) -> StatusCode {
    match shared.lock().unwrap().files.get_mut(&id) {
        Some(stored) if !stored.completed && stored.promised_length == bytes.len() => {
            stored.file.bytes = bytes;
            StatusCode::OK
        }
        _ => StatusCode::BAD_REQUEST,
    }
}

pub fn complete(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    let channel = call.channel(workspace, "channel_id")?;
    let (thread, text) =
        (chat::thread(workspace, call, channel)?, call.get("initial_comment").unwrap_or_default());
    let mut message = Message::new(channel, &workspace.app(call.bot).user, thread, text);
    message.subtype = Some("file_share");
    message.pinged = chat::pings(text, &Value::Null, false);
    for file in serde_json::from_str::<Vec<Value>>(call.need("files")?).map_err(|_| "invalid_arguments")? {
        let id = file["id"].as_str().ok_or("invalid_arguments")?;
        let stored =
            workspace.files.get_mut(id).filter(|file| !file.completed && !file.file.bytes.is_empty());
        stored.ok_or("file_not_found")?.completed = true;
        message.files.push(id.to_owned());
    }
    let files: Vec<_> = message.files.iter().map(|id| json!({"id": id, "shares": {}})).collect();
    let shared = call.shared.clone();
    tokio::spawn(async move {
        tokio::time::sleep(SCAN_TIME).await;
        shared.lock().unwrap().publish(message);
    });
    Ok(json!({ "files": files }))
}

pub fn info(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    let id = call.need("file")?;
    workspace.files.get(id).filter(|stored| stored.completed).ok_or("file_not_found")?;
    let mut file = workspace.show_file(id);
    file["shares"] = json!({});
    for message in workspace.messages.values().filter(|message| message.files.iter().any(|file| file == id)) {
        let kind = if message.channel.starts_with('D') { "private" } else { "public" };
        file["shares"][kind][&message.channel] = json!([{"ts": message.ts}]);
    }
    Ok(json!({ "file": file }))
}

pub async fn download(State(shared): State<Shared>, Path(id): Path<String>, headers: HeaderMap) -> Response {
    let workspace = shared.lock().unwrap();
    let bot = authenticate(&workspace, &headers, false);
    if !bot.is_ok_and(|bot| workspace.app(bot).scopes.contains(&"files:read")) {
        return Html("<h1>Sign in to your workspace</h1>").into_response();
    }
    match workspace.files.get(&id) {
        Some(StoredFile { file, .. }) => {
            ([(header::CONTENT_TYPE, file.media_type.clone())], file.bytes.clone()).into_response()
        }
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
