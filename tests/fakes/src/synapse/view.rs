use std::collections::{HashMap, HashSet};

use baton_protocol::File;
use serde_json::{Value, json};

use super::user::{User, text};
use crate::stage::{Bot, BotPost, Place};

/// What the person's client shows of the bots' posts.
#[derive(Default)]
pub(super) struct View {
    pub posts: Vec<BotPost>,
    pub direct: HashMap<Bot, String>,
    since: Option<String>,
    seen: HashSet<String>,
}

impl View {
    /// Syncs, and accepts any invitation from a bot.
    pub async fn refresh(&mut self, person: &User, bots: &[User; 2]) {
        let bot = |event: &Value| Bot::BOTH.into_iter().find(|bot| event["sender"] == bots[*bot as usize].id);
        loop {
            let filter = json!({ "room": { "timeline": { "limit": 5000 } } });
            let since = self.since.as_ref().map(|since| format!("&since={since}")).unwrap_or_default();
            let sync = person.get(&format!("sync?timeout=0&filter={filter}{since}")).await;
            self.since = Some(text(&sync["next_batch"]));

            for (room, update) in sync["rooms"]["join"].as_object().into_iter().flatten() {
                for event in update["timeline"]["events"].as_array().into_iter().flatten() {
                    if let Some(bot) = bot(event).filter(|_| self.seen.insert(text(&event["event_id"]))) {
                        self.apply(person, room, bot, event).await;
                    }
                }
            }
            let Some(invited) = sync["rooms"]["invite"].as_object().filter(|rooms| !rooms.is_empty()) else {
                return;
            };
            for (room, invitation) in invited {
                let events = invitation["invite_state"]["events"].as_array().into_iter().flatten();
                let inviter = events.filter(|event| event["content"]["is_direct"] == true).find_map(bot);
                self.direct.insert(inviter.expect("only a bot invites, and only to a DM"), room.clone());
                person.join(room).await;
            }
        }
    }

    async fn apply(&mut self, person: &User, room: &str, bot: Bot, event: &Value) {
        let content = &event["content"];
        let relation = &content["m.relates_to"];
        let target =
            self.posts.iter_mut().find(|post| relation["event_id"] == post.id.as_str() && post.bot == bot);
        match (text(&event["type"]).as_str(), relation["rel_type"].as_str(), target) {
            ("m.room.redaction", ..) => self.posts.retain(|post| event["redacts"] != post.id.as_str()),
            ("m.reaction", _, Some(post)) => {
                post.choices += usize::from(text(&relation["key"]).ends_with('\u{20e3}'))
            }
            ("m.room.message", Some("m.replace"), Some(post)) => {
                post.text = text(&content["m.new_content"]["body"]);
                post.pinged |= may_ping(content) || may_ping(&content["m.new_content"]);
            }
            ("m.room.message", None | Some("m.thread"), _) if content["body"].is_string() => {
                let mut post = BotPost {
                    id: text(&event["event_id"]).into(),
                    bot,
                    place: Place {
                        channel: room.to_owned(),
                        thread: relation["event_id"].as_str().map(Into::into),
                    },
                    text: text(&content["body"]),
                    files: Vec::new(),
                    choices: 0,
                    pinged: may_ping(content),
                };
                if let Some(uri) = content["url"].as_str() {
                    let name = std::mem::take(&mut post.text);
                    post.files.push(File::new(
                        name,
                        text(&content["info"]["mimetype"]),
                        person.download(uri).await,
                    ));
                }
                self.posts.push(post);
            }
            _ => {}
        }
    }
}

/// Without the field, older push rules match names and `@room` in the body.
fn may_ping(content: &Value) -> bool {
    content["m.mentions"] != json!({})
}
