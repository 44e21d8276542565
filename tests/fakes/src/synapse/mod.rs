//! Matrix needs no fake: this stage is a real Synapse, named by `BATON_TEST_SYNAPSE`, with a
//! [`Proxy`] in front of each bot for the faults.

mod nio;
mod proxy;
mod user;
mod view;

use std::collections::HashMap;

use crate::stage::Shape;
use async_trait::async_trait;
use baton_protocol::{Platform, PostId, UserId};
pub use nio::{Nio, NioMessage};
pub use proxy::Proxy;
use proxy::SendFault;
use serde_json::{Value, json};
use tokio::sync::Mutex;
pub use user::User;
use view::View;

use crate::stage::{Bot, BotPost, Fault, Features, Place, Said, Say, Stage, To};

const BOT_NAMES: [&str; 2] = ["First", "Second"];

/// Three new accounts that share a new room.
pub struct Synapse {
    pub person: User,
    bots: [User; 2],
    proxies: [Proxy; 2],
    channel: String,
    view: Mutex<View>,
    /// Whom each of the person's posts mentions, which an edit keeps.
    mentioned: Mutex<HashMap<PostId, Vec<Bot>>>,
}

impl Synapse {
    pub async fn start() -> Self {
        let (person, first, second) = tokio::join!(
            User::register("Person"),
            User::register(BOT_NAMES[0]),
            User::register(BOT_NAMES[1])
        );
        let channel = person.create_room(json!({ "preset": "public_chat" })).await;
        tokio::join!(first.join(&channel), second.join(&channel));
        Self {
            person,
            bots: [first, second],
            proxies: [Proxy::start().await, Proxy::start().await],
            channel,
            view: Mutex::default(),
            mentioned: Mutex::default(),
        }
    }

    /// The bot's account, on a device of the stage's own.
    pub fn user(&self, bot: Bot) -> &User {
        &self.bots[bot as usize]
    }

    pub fn proxy(&self, bot: Bot) -> &Proxy {
        &self.proxies[bot as usize]
    }

    async fn direct_room(&self, bot: Bot) -> String {
        let mut view = self.view.lock().await;
        if !view.direct.contains_key(&bot) {
            view.refresh(&self.person, &self.bots).await;
        }
        if let Some(room) = view.direct.get(&bot) {
            return room.clone();
        }
        let options =
            json!({ "preset": "trusted_private_chat", "is_direct": true, "invite": [self.user(bot).id] });
        let room = self.person.create_room(options).await;
        view.direct.insert(bot, room.clone());
        room
    }

    /// A message as Element writes it.
    fn compose(&self, words: &str, mentions: &[Bot]) -> Value {
        let (mut body, mut html, mut ids) = (String::new(), String::new(), Vec::new());
        for bot in mentions {
            let (id, name) = (&self.user(*bot).id, BOT_NAMES[*bot as usize]);
            let gap = if ids.is_empty() { ": " } else { " " };
            body += &format!("{name}{gap}");
            html += &format!("<a href=\"https://matrix.to/#/{id}\">{name}</a>{gap}");
            ids.push(id);
        }
        ids.sort();
        json!({
            "msgtype": "m.text",
            "body": body + words,
            "format": "org.matrix.custom.html",
            "formatted_body": html + &words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
            "m.mentions": { "user_ids": ids },
        })
    }
}

#[async_trait]
impl Stage for Synapse {
    fn platform(&self) -> Platform {
        "matrix".into()
    }

    fn features(&self) -> Features {
        Features { shows: &[Shape::Forward, Shape::Poll, Shape::Reply], ..Features::ALL }
    }

    fn account(&self, bot: Bot) -> UserId {
        self.user(bot).id.as_str().into()
    }

    fn person(&self) -> UserId {
        self.person.id.as_str().into()
    }

    fn channel(&self) -> String {
        self.channel.clone()
    }

    fn connection(&self, bot: Bot) -> Value {
        let user = self.user(bot);
        json!({ "platform": "matrix", "url": self.proxy(bot).url, "user": user.id, "password": user.password })
    }

    async fn say(&self, say: Say) -> Said {
        let mut content = self.compose(&say.text, &say.mentions);
        if let Some(file) = &say.file {
            content["msgtype"] =
                json!(if file.media_type.starts_with("image/") { "m.image" } else { "m.file" });
            content["filename"] = json!(file.name);
            content["info"] = json!({ "mimetype": file.media_type, "size": file.bytes.len() });
            content["url"] = json!(self.person.upload(file).await);
            if say.is_voice {
                (content["msgtype"], content["org.matrix.msc3245.voice"]) = (json!("m.audio"), json!({}));
            }
        }
        let mut place = match &say.to {
            To::Channel => Place { channel: self.channel(), thread: None },
            To::Direct(bot) => Place { channel: self.direct_room(*bot).await, thread: None },
            To::Thread(parent) => {
                let root = parent.place.thread.clone().unwrap_or_else(|| parent.id.clone());
                content["m.relates_to"] = json!({
                    "rel_type": "m.thread",
                    "event_id": root,
                    "is_falling_back": true,
                    "m.in_reply_to": { "event_id": parent.id },
                });
                Place { channel: parent.place.channel.clone(), thread: Some(root) }
            }
        };
        let mut kind = "m.room.message";
        match &say.shows {
            Some((Shape::Poll, words)) => {
                kind = "org.matrix.msc3381.poll.start";
                let answers = json!([{ "id": "a", "org.matrix.msc1767.text": words }]);
                content = json!({ kind: { "question": { "org.matrix.msc1767.text": say.text }, "answers": answers } });
            }
            Some((Shape::Reply, words)) => {
                let target = self
                    .person
                    .send(&place.channel, kind, json!({ "msgtype": "m.text", "body": words }))
                    .await;
                content["m.relates_to"]["m.in_reply_to"] = json!({ "event_id": target });
            }
            Some((_, words)) => {
                content =
                    json!({ "msgtype": "m.text", "body": words, "m.forwarded": { "sender": self.person.id } })
            }
            None => {}
        }
        let id = PostId::new(self.person.send(&place.channel, kind, content).await);
        if matches!(say.to, To::Channel) {
            place.thread = Some(id.clone());
        }
        self.mentioned.lock().await.insert(id.clone(), say.mentions);
        Said { id, place }
    }

    async fn edit(&self, post: &Said, text: &str) {
        let new = self.compose(text, &self.mentioned.lock().await[&post.id]);
        let content = json!({
            "msgtype": "m.text",
            "body": format!("* {}", user::text(&new["body"])),
            "m.mentions": {},
            "m.new_content": new,
            "m.relates_to": { "rel_type": "m.replace", "event_id": post.id },
        });
        self.person.send(&post.place.channel, "m.room.message", content).await;
    }

    async fn delete(&self, post: &Said) {
        self.person.redact(&post.place.channel, post.id.as_str()).await;
    }

    async fn choose(&self, post: &BotPost, index: usize) {
        let key = format!("{}\u{fe0f}\u{20e3}", index + 1);
        let content =
            json!({ "m.relates_to": { "rel_type": "m.annotation", "event_id": post.id, "key": key } });
        self.person.send(&post.place.channel, "m.reaction", content).await;
    }

    async fn posts(&self) -> Vec<BotPost> {
        let mut view = self.view.lock().await;
        view.refresh(&self.person, &self.bots).await;
        view.posts.clone()
    }

    async fn inject(&self, bot: Bot, fault: Fault) {
        let (user, proxy) = (self.user(bot), self.proxy(bot));
        match fault {
            Fault::LoseNextResponse => proxy.strike_next_send(SendFault::LoseResponse).await,
            Fault::RateLimitNextSend(wait) => proxy.strike_next_send(SendFault::RateLimit(wait)).await,
            Fault::DropConnections => proxy.cut(),
            Fault::UnknownEvent => {
                self.person.send(&self.channel, "org.example.weather", json!({ "sky": "clear" })).await;
            }
            Fault::MalformedEvent => {
                let content =
                    json!({ "msgtype": "m.image", "body": "", "url": 7, "info": [], "m.relates_to": 7 });
                self.person.send(&self.channel, "m.room.message", content).await;
            }
            Fault::RevokeToken => {
                let change =
                    json!({ "new_password": "changed", "logout_devices": true, "auth": user.auth() });
                user.post("account/password", change).await;
                proxy.cut();
            }
        }
    }
}

fn server_url() -> String {
    let url = std::env::var("BATON_TEST_SYNAPSE").expect("BATON_TEST_SYNAPSE is not set; run tests/run");
    url.trim_end_matches('/').to_owned()
}

fn loopback_client() -> reqwest::Client {
    // With no certificates to load, a client is cheap enough to make one for each account.
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().expect("the client's settings are valid")
}
