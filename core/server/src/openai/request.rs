//! A chat completion request, as a message to the fleet.

use baton_protocol::File;
use baton_service::api::{Earlier, Submission};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::refusal::{Refusal, Result};
use crate::request::{self, MAX_FILES};

/// They are stored in one transaction, during which nothing else is.
const MAX_MESSAGES: usize = 1000;
const IMAGES: [&str; 4] = ["png", "jpeg", "gif", "webp"];

/// Sampling and tools are the bot's own business, so the other fields are ignored.
#[derive(Deserialize, JsonSchema)]
pub struct Request {
    /// A bot or a room.
    pub model: String,
    messages: Vec<Message>,
    /// Names the thread. Baton then keeps the history, and reads only the last message.
    user: Option<String>,
    n: Option<u32>,
    stream: Option<bool>,
    stream_options: Option<StreamOptions>,
}

#[derive(Deserialize, JsonSchema)]
struct StreamOptions {
    include_usage: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Message {
    role: String,
    #[serde(default)]
    content: Value,
}

impl Request {
    pub fn streams(&self) -> bool {
        self.stream == Some(true)
    }

    pub fn wants_usage(&self) -> bool {
        self.stream_options.as_ref().is_some_and(|options| options.include_usage == Some(true))
    }

    pub fn submission(&self) -> Result<Submission> {
        if self.n.is_some_and(|n| n != 1) {
            return Err(Refusal::invalid("n", "must be 1"));
        }
        let Some((last, before)) = self.messages.split_last() else {
            return Err(Refusal::invalid("messages", "is empty"));
        };
        let at = format!("messages[{}]", before.len());
        if last.role != "user" {
            return Err(Refusal::invalid(format!("{at}.role"), "must be `user` in the last message"));
        }
        let (text, images) = last.read(&at)?;
        if text.trim().is_empty() && images.is_empty() {
            return Err(Refusal::invalid(format!("{at}.content"), "is empty"));
        }
        if images.len() > MAX_FILES {
            return Err(Refusal::invalid(
                format!("{at}.content"),
                format!("may hold at most {MAX_FILES} images"),
            ));
        }
        let (thread, (earlier, mut files)) = match self.user.clone().filter(|user| !user.is_empty()) {
            Some(user) => (user, Default::default()),
            None => (format!("completion-{:016x}", rand::random::<u64>()), seed(before)?),
        };
        // A question may be about an earlier image, so the latest of those come with it.
        files.extend(images);
        files.drain(..files.len().saturating_sub(MAX_FILES));
        Ok(Submission { to: self.model.clone(), thread, text, files, earlier, ..Submission::default() })
    }
}

fn seed(messages: &[Message]) -> Result<(Vec<Earlier>, Vec<File>)> {
    if messages.len() >= MAX_MESSAGES {
        let problem = format!("may hold at most {MAX_MESSAGES}. With `user`, Baton keeps the history");
        return Err(Refusal::invalid("messages", problem));
    }
    let (mut earlier, mut files) = (Vec::new(), Vec::new());
    for (index, message) in messages.iter().enumerate() {
        let at = format!("messages[{index}]");
        let by_bot = match message.role.as_str() {
            "assistant" => true,
            "user" | "system" | "developer" => false,
            _ => {
                let problem =
                    "must be `user`, `assistant`, `system` or `developer`: bots call their own tools";
                return Err(Refusal::invalid(format!("{at}.role"), problem));
            }
        };
        let (text, images) = message.read(&at)?;
        earlier.push(Earlier { by_bot, text });
        files.extend(images);
    }
    Ok((earlier, files))
}

impl Message {
    fn read(&self, at: &str) -> Result<(String, Vec<File>)> {
        let parts = match &self.content {
            Value::Null => return Ok(Default::default()),
            Value::String(text) => return Ok((text.clone(), Vec::new())),
            Value::Array(parts) => parts,
            _ => return Err(Refusal::invalid(format!("{at}.content"), "must be text or a list of parts")),
        };
        let (mut texts, mut images) = (Vec::new(), Vec::new());
        for (index, part) in parts.iter().enumerate() {
            let field = |name: &str| format!("{at}.content[{index}].{name}");
            match part["type"].as_str() {
                Some(kind @ ("text" | "refusal")) => {
                    texts.push(
                        part[kind].as_str().ok_or_else(|| Refusal::invalid(field(kind), "must be text"))?,
                    );
                }
                Some("image_url") => images.push(image(&field("image_url.url"), &part["image_url"]["url"])?),
                _ => return Err(Refusal::invalid(field("type"), "must be `text` or `image_url`")),
            }
        }
        Ok((texts.join("\n"), images))
    }
}

fn image(field: &str, url: &Value) -> Result<File> {
    let parts = url.as_str().and_then(|url| url.strip_prefix("data:image/")?.split_once(";base64,"));
    let parts = parts.map(|(format, data)| (if format == "jpg" { "jpeg" } else { format }, data));
    let Some((format, data)) = parts.filter(|(format, _)| IMAGES.contains(format)) else {
        let problem = "must be a base64 data URL of a PNG, JPEG, GIF or WebP image; links are not fetched";
        return Err(Refusal::invalid(field, problem));
    };
    request::file(field, &format!("image.{format}"), &format!("image/{format}"), data)
}
