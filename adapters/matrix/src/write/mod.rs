//! From Baton's messages to Matrix events.

mod render;
mod send;

use std::time::Duration;

use baton_protocol::{AdapterError, Address, Part, PostId};
use futures::future::BoxFuture;
use matrix_sdk::Room;
use matrix_sdk::ruma::api::client::typing::create_typing_event::v3::{Request, Typing, TypingInfo};
use matrix_sdk::ruma::api::error::ErrorKind;
pub use render::render;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::adapter::Matrix;
use crate::errors::{from_sdk, parse_id};

/// A field in everything that Baton sends, by which its other bots know it for a bot's. In a new
/// message it holds the delivery's key.
pub const MARK: &str = "baton.delivery";
pub const TYPING_LASTS: Duration = Duration::from_secs(30);

impl Matrix {
    pub fn replace<'a>(
        &'a self,
        address: &'a Address,
        post: &'a PostId,
        part: &'a Part,
    ) -> BoxFuture<'a, Result<(), AdapterError>> {
        Box::pin(async move {
            let room = self.room_to_write_in(address).await?;
            let new = marked(text(address, part), "");
            let mut content = new.clone();
            content["body"] = json!(format!("* {}", part.text));
            content["m.new_content"] = new;
            content["m.relates_to"] = json!({ "rel_type": "m.replace", "event_id": post });
            room.send_raw("m.room.message", content).await.map_err(from_sdk)?;
            offer_choices(&room, post, part).await;
            Ok(())
        })
    }

    pub fn redact<'a>(
        &'a self,
        address: &'a Address,
        post: &'a PostId,
    ) -> BoxFuture<'a, Result<(), AdapterError>> {
        Box::pin(async move {
            match self.room(address)?.redact(parse_id(post.as_str())?, None, None).await {
                Err(error) if error.client_api_error_kind() != Some(&ErrorKind::NotFound) => {
                    Err(from_sdk(error))
                }
                _ => Ok(()),
            }
        })
    }

    pub fn add_reaction<'a>(
        &'a self,
        address: &'a Address,
        post: &'a PostId,
        emoji: &'a str,
    ) -> BoxFuture<'a, Result<(), AdapterError>> {
        Box::pin(async move { annotate(&self.room(address)?, post, emoji).await })
    }

    /// Typing belongs to the whole room, so it ends only with the last of its threads.
    pub fn show_typing<'a>(
        &'a self,
        address: &'a Address,
        working: bool,
    ) -> BoxFuture<'a, Result<(), AdapterError>> {
        Box::pin(async move {
            let room = self.room(address)?;
            let is_busy = {
                let mut at_work = self.working.lock().await;
                at_work.retain(|other, since| other != address && since.elapsed() < TYPING_LASTS);
                at_work.extend(working.then(|| (address.clone(), Instant::now())));
                at_work.keys().any(|other| other.channel == address.channel)
            };
            let typing = if is_busy { Typing::Yes(TypingInfo::new(TYPING_LASTS)) } else { Typing::No };
            let request = Request::new(self.user.clone(), room.room_id().to_owned(), typing);
            self.client.send(request).await.map(drop).map_err(from_sdk)
        })
    }
}

async fn annotate(room: &Room, post: &PostId, emoji: &str) -> Result<(), AdapterError> {
    let content = json!({ "m.relates_to": { "rel_type": "m.annotation", "event_id": post, "key": emoji } });
    match room.send_raw("m.reaction", marked(content, "")).await {
        Err(error) if error.client_api_error_kind() != Some(&ErrorKind::DuplicateAnnotation) => {
            Err(from_sdk(error))
        }
        _ => Ok(()),
    }
}

/// A convenience only: the choices are numbered in the text, and anyone can add the reaction.
async fn offer_choices(room: &Room, post: &PostId, part: &Part) {
    for number in 1..=part.choices.len().min(9) {
        if let Err(error) = annotate(room, post, &format!("{number}\u{fe0f}\u{20e3}")).await {
            tracing::debug!(%error, "could not offer every choice as a reaction");
            return;
        }
    }
}

fn text(address: &Address, part: &Part) -> Value {
    // No bot may answer a notice, which rules out loops. But a notice notifies nobody, not even those
    // whom it mentions, and in a DM there is only the person who is waiting.
    let is_quiet = !address.is_direct() && part.notify.is_empty();
    let mut content = json!({ "msgtype": if is_quiet { "m.notice" } else { "m.text" }, "body": part.text });
    if !part.notify.is_empty() {
        content["m.mentions"] = json!({ "user_ids": part.notify });
    }
    if let Some(html) = &part.rich {
        content["format"] = json!("org.matrix.custom.html");
        content["formatted_body"] = json!(html);
    }
    content
}

fn marked(mut content: Value, key: &str) -> Value {
    content[MARK] = json!(key);
    // Without this field, names and `@room` in the body would ping.
    if content["m.mentions"].is_null() {
        content["m.mentions"] = json!({});
    }
    content
}
