use std::time::Instant;

use crate::stage::Shape;
use async_trait::async_trait;
use baton_protocol::{Platform, UserId};
use serde_json::{Value, json};

use super::FakeDiscord;
use super::gateway::Out;
use super::messages::mentioned;
use super::world::{self, Channel, GENERAL, GUILD, Message, PERSON, World, id};
use crate::stage::{Bot, BotPost, Fault, Features, Place, Said, Say, Stage, To};

#[async_trait]
impl Stage for FakeDiscord {
    fn platform(&self) -> Platform {
        "discord".into()
    }

    fn features(&self) -> Features {
        Features::ALL
    }

    fn account(&self, bot: Bot) -> UserId {
        world::user(bot).to_string().into()
    }

    fn person(&self) -> UserId {
        PERSON.to_string().into()
    }

    fn channel(&self) -> String {
        GENERAL.to_string()
    }

    fn connection(&self, bot: Bot) -> Value {
        let url = format!("http://{}", self.world.lock().address);
        json!({ "platform": "discord", "url": url, "token": world::token(bot) })
    }

    async fn say(&self, say: Say) -> Said {
        let mut world = self.world.lock();
        let channel = match &say.to {
            To::Channel => GENERAL,
            To::Direct(bot) => world.direct(*bot),
            To::Thread(post) => {
                let thread = id(post.place.thread.as_ref().expect("a post in the channel").as_str());
                if !world.channels.contains_key(&thread) {
                    world.start_thread(thread, "Started by hand", PERSON);
                }
                thread
            }
        };
        let tags: String = say.mentions.iter().map(|bot| format!("<@{}> ", world::user(*bot))).collect();
        let content = (tags + &say.text).trim().to_owned();
        let (mentions, files) = (mentioned(&content), say.file.into_iter().collect());
        let mut fields =
            say.shows.map(|(shape, words)| world.showing(channel, shape, &words)).unwrap_or_default();
        fields.extend(say.is_voice.then(|| ("flags".to_owned(), json!(1 << 13))));
        let message = world.post(Message {
            channel,
            author: PERSON,
            content,
            mentions,
            files,
            fields,
            ..Message::default()
        });

        let mut place = world.place(channel);
        if channel == GENERAL {
            place.thread = Some(message.to_string().into());
        }
        Said { id: message.to_string().into(), place }
    }

    async fn edit(&self, post: &Said, text: &str) {
        let mut world = self.world.lock();
        let (post, now) = (id(post.id.as_str()), world.next_id());
        let message = world.messages.get_mut(&post).expect("a post to edit");
        let tags: String =
            message.content.split_inclusive(' ').take_while(|word| word.starts_with("<@")).collect();
        (message.content, message.edited_at) = (tags + text, Some(now));
        world.announce_message("MESSAGE_UPDATE", post);
    }

    async fn delete(&self, post: &Said) {
        self.world.lock().delete(id(post.id.as_str()));
    }

    async fn choose(&self, post: &BotPost, index: usize) {
        let mut world = self.world.lock();
        let message = id(post.id.as_str());
        let button = buttons(&world.messages[&message]).nth(index).expect("such a button");
        let (channel, data) = (
            world.messages[&message].channel,
            json!({ "component_type": 2, "custom_id": button["custom_id"] }),
        );
        let click = json!({ "type": 3, "message": world.message_json(message), "data": data });
        world.interact(post.bot, channel, click);
    }

    async fn posts(&self) -> Vec<BotPost> {
        let world = self.world.lock();
        let written = world.messages.iter().filter(|(_, message)| message.kind == 0);
        let posts = written.filter_map(|(id, message)| {
            Some(BotPost {
                id: id.to_string().into(),
                bot: Bot::BOTH.into_iter().find(|bot| world::user(*bot) == message.author)?,
                place: world.place(message.channel),
                text: unescape(&message.content),
                files: message.files.clone(),
                choices: buttons(message).count(),
                pinged: message.pinged,
            })
        });
        posts.collect()
    }

    async fn inject(&self, bot: Bot, fault: Fault) {
        let mut world = self.world.lock();
        match fault {
            Fault::LoseNextResponse | Fault::RateLimitNextSend(_) => {
                world.account(bot).send_faults.push_back(fault)
            }
            Fault::DropConnections => world.push(bot, &Out::Cut),
            Fault::UnknownEvent => world.tell(bot, "HOLOGRAM_CREATE", &json!({ "id": "1" })),
            Fault::MalformedEvent => {
                world.push(bot, &Out::Frame("{\"op\": 0, \"t\": ".to_owned()));
                world.tell(bot, "MESSAGE_CREATE", &json!({ "id": [] }));
            }
            Fault::RevokeToken => {
                world.account(bot).revoked = true;
                world.push(bot, &Out::Close(4004));
            }
        }
    }
}

impl World {
    /// Gives the interaction's token.
    pub(super) fn interact(&mut self, bot: Bot, channel: u64, mut data: Value) -> String {
        let click = self.next_id();
        (data["id"], data["token"], data["version"]) =
            (click.to_string().into(), format!("click-{click}").into(), 1.into());
        (data["channel_id"], data["application_id"]) =
            (channel.to_string().into(), world::user(bot).to_string().into());
        if self.is_direct(channel) {
            data["user"] = world::user_json(PERSON);
        } else {
            data["member"] = json!({ "user": world::user_json(PERSON), "roles": [] });
            data["guild_id"] = json!(GUILD.to_string());
        }
        self.clicks.insert(click, Instant::now());
        self.tell(bot, "INTERACTION_CREATE", &data);
        format!("click-{click}")
    }

    fn showing(&mut self, channel: u64, shape: Shape, words: &str) -> serde_json::Map<String, Value> {
        let fields = match shape {
            Shape::Forward => {
                json!({ "message_snapshots": [{ "message": { "type": 0, "content": words, "embeds": [], "attachments": [] } }] })
            }
            // A video's embed need not have an address.
            Shape::Embed => {
                json!({ "embeds": [{ "type": "rich", "fields": [{ "name": "State", "value": words }] }, { "type": "video", "video": { "width": 4 } }] })
            }
            Shape::Table => {
                json!({ "flags": 1 << 15, "components": [{ "type": 17, "components": [{ "type": 10, "content": words }] }] })
            }
            Shape::Poll => {
                json!({ "poll": { "question": { "text": "Which?" }, "answers": [{ "answer_id": 1, "poll_media": { "text": words } }] } })
            }
            Shape::Reply => {
                let target = self.post(Message {
                    channel,
                    author: PERSON,
                    content: words.to_owned(),
                    ..Message::default()
                });
                json!({ "type": 19, "referenced_message": self.message_json(target) })
            }
        };
        serde_json::from_value(fields).expect("an object")
    }

    fn place(&self, channel: u64) -> Place {
        match self.channels[&channel] {
            Channel::Thread { .. } => {
                Place { channel: GENERAL.to_string(), thread: Some(channel.to_string().into()) }
            }
            _ => Place { channel: channel.to_string(), thread: None },
        }
    }
}

fn buttons(message: &Message) -> impl Iterator<Item = &Value> {
    message.components.iter().filter_map(|row| row["components"].as_array()).flatten()
}

/// A backslash hides the punctuation after it from Markdown, except in code.
fn unescape(content: &str) -> String {
    let (mut shown, mut in_code) = (String::new(), false);
    let mut chars = content.chars().peekable();
    while let Some(c) = chars.next() {
        in_code ^= c == '`';
        shown.push(chars.next_if(|next| c == '\\' && !in_code && next.is_ascii_punctuation()).unwrap_or(c));
    }
    shown
}
