//! From Matrix events to Baton's.

mod context;
mod event;
mod extras;
mod mentions;

use baton_protocol::Extra;
use baton_protocol::{AdapterError, Address, Author, Choice, Event, Post, Time};
pub use event::RoomEvent;
use matrix_sdk::Room;
use serde_json::Value;

use crate::adapter::Matrix;
use crate::write::MARK;
use crate::{files, rooms};

/// Events asked for at a time.
pub const PAGE: u32 = 100;
const LONGEST_KIND: usize = 64;

pub enum Heard {
    Event(Box<Event>),
    /// Encrypted with a key that has not come yet.
    Sealed,
    /// Not understood, and counted under this name.
    Unknown(String),
    /// Understood, and of no interest.
    Nothing,
}

impl Matrix {
    pub async fn hear(&self, room: &Room, event: &RoomEvent) -> Result<Heard, AdapterError> {
        if event.state_key.is_some() || event.is_redacted() {
            return Ok(Heard::Nothing);
        }
        let heard = match event.kind.as_str() {
            "m.room.encrypted" => return Ok(Heard::Sealed),
            _ if event.is_post() => match event.related("m.replace") {
                None => {
                    let mut post = self.post(room, event, &event.content).await?;
                    if let Some(post) = &mut post {
                        post.extras.extend(self.replied_to(room, event).await?);
                    }
                    post.map(Event::Posted)
                }
                Some(original) => {
                    let post = self.post(room, event, &event.content["m.new_content"]).await?;
                    post.map(|mut post| {
                        (post.id, post.address.thread) = (original.as_str().into(), None);
                        Event::Edited(post)
                    })
                }
            },
            "m.room.redaction" => {
                let address = self.address(room).await?;
                event.redacts().map(|post| Event::Deleted { address, post: post.as_str().into() })
            }
            "m.reaction" => {
                let index = event.content["m.relates_to"]["key"].as_str().and_then(choice_index);
                let (Some(post), Some(index)) = (event.related("m.annotation"), index) else {
                    return Ok(Heard::Nothing);
                };
                let author = author(room, event, &event.content).await?;
                Some(Event::Chosen(Choice::new(self.address(room).await?, post.as_str(), index, author)))
            }
            _ => None,
        };
        let unknown = || Heard::Unknown(event.kind.escape_debug().take(LONGEST_KIND).collect());
        Ok(heard.map_or_else(unknown, |event| Heard::Event(Box::new(event))))
    }

    /// The post that `event` makes with this `content`, if it is a kind of message that we know.
    async fn post(
        &self,
        room: &Room,
        event: &RoomEvent,
        content: &Value,
    ) -> Result<Option<Post>, AdapterError> {
        let poll = extras::poll(content);
        let Some(mut body) = poll.as_ref().map(|_| "").or(content["body"].as_str()) else { return Ok(None) };
        let mut attachment = None;
        match content["msgtype"].as_str().or(Some(&event.kind)) {
            _ if poll.is_some() => {}
            Some("m.text" | "m.notice" | "m.emote" | "m.location") => {}
            Some("m.image" | "m.file" | "m.audio" | "m.video" | "m.sticker") => {
                let Some(file) = files::attachment(content) else { return Ok(None) };
                // The body is a caption only where it differs from the file's name.
                if body == file.name {
                    body = "";
                }
                attachment = Some(file);
            }
            _ => return Ok(None),
        }
        if event.replies_to().is_some() {
            body = mentions::without_reply_fallback(body);
        }

        let mut addressed = mentions::addressed(content, body);
        for one in &mut addressed {
            one.name = rooms::name(room, &one.user).await?;
        }
        let (text, mentions) = mentions::mark(body, &addressed);
        let address = in_thread(self.address(room).await?, event);
        let author = author(room, event, content).await?;
        // The sender's server sets the time, and its clock may be far ahead.
        let sent_at = Time::from_millis(event.origin_server_ts).min(self.host.now());

        let mut post = Post::new(event.event_id.as_str(), address, author, text, sent_at);
        post.mentions = mentions;
        post.attachments.extend(attachment);
        post.extras
            .extend(poll.into_iter().chain(Extra::of("a place on a map", content["geo_uri"].as_str())));
        if extras::is_forward(content) {
            post.extras.extend(Extra::of("a forwarded message", [std::mem::take(&mut post.text)]));
            post.mentions.clear();
            post.attachments.iter_mut().for_each(|file| file.is_voice = false);
        }
        post.continues = event.related("m.thread").or(event.replies_to()).is_some();
        // In a thread, clients name the latest post for those that know no threads.
        let is_chosen = event.content["m.relates_to"]["is_falling_back"] != true;
        post.replies_to = event.replies_to().filter(|_| is_chosen).map(|id| id.as_str().into());
        Ok(Some(post))
    }
}

fn in_thread(room: Address, event: &RoomEvent) -> Address {
    match event.related("m.thread") {
        Some(root) => room.in_thread(root.as_str()),
        None if room.is_direct() => room,
        None => room.in_thread(event.event_id.as_str()),
    }
}

async fn author(room: &Room, event: &RoomEvent, content: &Value) -> Result<Author, AdapterError> {
    let mut author = Author::person(event.sender.as_str(), rooms::name(room, &event.sender).await?);
    author.is_bot = content["msgtype"] == "m.notice" || content[MARK].is_string();
    Ok(author)
}

/// Keycaps 1 to 9. Clients differ on the variation selector.
fn choice_index(emoji: &str) -> Option<usize> {
    let [digit @ '1'..='9', '\u{20e3}'] = emoji.chars().filter(|c| *c != '\u{fe0f}').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    Some(digit as usize - '1' as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_keycaps_from_one_to_nine_are_choices() {
        let keys = ["1\u{fe0f}\u{20e3}", "9\u{20e3}", "0\u{fe0f}\u{20e3}", "1", "👍", ""];
        assert_eq!(keys.map(choice_index), [Some(0), Some(8), None, None, None, None]);
    }
}
