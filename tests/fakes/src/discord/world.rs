//! What exists on the fake Discord, and how it looks as JSON.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::net::SocketAddr;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use baton_protocol::{File, Time};
use serde_json::{Value, json};

use super::Call;
use super::gateway::Session;
use crate::stage::{Bot, Fault};

pub const GUILD: u64 = 900_000_000_000_000_001;
pub const GENERAL: u64 = 900_000_000_000_000_002;
pub const PERSON: u64 = 900_000_000_000_000_003;
/// What the invitation asks for.
const BOT_PERMISSIONS: u64 = 309_237_763_136;
const EPOCH_MILLIS: u64 = 1_420_070_400_000;

pub fn user(bot: Bot) -> u64 {
    900_000_000_000_000_010 + bot as u64
}

pub fn role(bot: Bot) -> u64 {
    900_000_000_000_000_020 + bot as u64
}

pub fn token(bot: Bot) -> String {
    format!("fake-discord-token-{}", bot as u8)
}

/// 0, which names nothing, for what is not an id.
pub fn id(text: &str) -> u64 {
    text.parse().unwrap_or(0)
}

pub struct World {
    pub address: SocketAddr,
    accounts: [Account; 2],
    pub channels: BTreeMap<u64, Channel>,
    pub messages: BTreeMap<u64, Message>,
    pub sessions: Vec<Session>,
    /// Clicks that await their answer.
    pub clicks: HashMap<u64, Instant>,
    pub calls: Vec<Call>,
    pub denied: u64,
    pub resumable: bool,
    pub heartbeat: Duration,
    last_id: u64,
}

#[derive(Default)]
pub struct Account {
    pub revoked: bool,
    pub content_intent: bool,
    pub commands: Value,
    pub identifies: u32,
    pub lose_next_event: bool,
    pub send_faults: VecDeque<Fault>,
    /// The message that each nonce made, and when.
    pub nonces: HashMap<String, (u64, Instant)>,
    /// When each rate limit's window ends, and how many requests it has seen.
    pub windows: HashMap<String, (Instant, u32)>,
}

#[derive(Clone)]
pub enum Channel {
    Text,
    Thread { name: String, archived_at: Option<u64> },
    Direct(Bot),
}

#[derive(Clone, Default)]
pub struct Message {
    pub channel: u64,
    pub author: u64,
    pub kind: u8,
    pub content: String,
    pub files: Vec<File>,
    pub components: Vec<Value>,
    /// The users whom it notified.
    pub mentions: Vec<u64>,
    pub pinged: bool,
    pub edited_at: Option<u64>,
    /// More of its JSON, such as `embeds`.
    pub fields: serde_json::Map<String, Value>,
}

impl World {
    pub fn new(address: SocketAddr) -> Self {
        Self {
            address,
            accounts: Bot::BOTH.map(|_| Account { content_intent: true, ..Account::default() }),
            channels: BTreeMap::from([(GENERAL, Channel::Text)]),
            messages: BTreeMap::new(),
            sessions: Vec::new(),
            clicks: HashMap::new(),
            calls: Vec::new(),
            denied: 0,
            resumable: true,
            heartbeat: Duration::from_millis(41_250),
            last_id: 0,
        }
    }

    pub fn account(&mut self, bot: Bot) -> &mut Account {
        &mut self.accounts[bot as usize]
    }

    pub fn sign_in(&self, given: &str) -> Option<Bot> {
        Bot::BOTH.into_iter().find(|bot| token(*bot) == given && !self.accounts[*bot as usize].revoked)
    }

    pub fn next_id(&mut self) -> u64 {
        self.last_id = ((now_millis() - EPOCH_MILLIS) << 22).max(self.last_id + 1);
        self.last_id
    }

    pub fn post(&mut self, message: Message) -> u64 {
        let (id, channel) = (self.next_id(), message.channel);
        if let Some(Channel::Thread { archived_at, .. }) = self.channels.get_mut(&channel) {
            *archived_at = None;
        }
        self.messages.insert(id, message);
        self.announce_message("MESSAGE_CREATE", id);
        id
    }

    pub fn announce_message(&mut self, name: &str, id: u64) {
        let channel = self.messages[&id].channel;
        let mut data = self.message_json(id);
        if !self.is_direct(channel) {
            data["guild_id"] = json!(GUILD.to_string());
        }
        self.announce(name, channel, &data);
    }

    pub fn delete(&mut self, id: u64) {
        let channel = self.messages.remove(&id).expect("a message to delete").channel;
        self.announce(
            "MESSAGE_DELETE",
            channel,
            &json!({ "id": id.to_string(), "channel_id": channel.to_string() }),
        );
    }

    /// As on Discord, this also updates the opening message, and puts a stand-in for it in the thread.
    pub fn start_thread(&mut self, opener: u64, name: &str, by: u64) {
        self.channels.insert(opener, Channel::Thread { name: name.to_owned(), archived_at: None });
        self.announce("THREAD_CREATE", opener, &self.channel_json(opener));
        self.announce_message("MESSAGE_UPDATE", opener);
        self.post(Message { channel: opener, author: by, kind: 21, ..Message::default() });
    }

    pub fn archive(&mut self, thread: u64) {
        let now = self.next_id();
        if let Some(Channel::Thread { archived_at, .. }) = self.channels.get_mut(&thread) {
            *archived_at = Some(now);
        }
    }

    pub fn direct(&mut self, bot: Bot) -> u64 {
        let open = self
            .channels
            .iter()
            .find(|(_, channel)| matches!(channel, Channel::Direct(with) if *with == bot));
        open.map(|(id, _)| *id).unwrap_or_else(|| {
            let id = self.next_id();
            self.channels.insert(id, Channel::Direct(bot));
            id
        })
    }

    pub fn is_direct(&self, channel: u64) -> bool {
        matches!(self.channels.get(&channel), Some(Channel::Direct(_)))
    }

    pub fn sees(&self, bot: Bot, channel: u64) -> bool {
        match self.channels.get(&channel) {
            Some(Channel::Direct(with)) => *with == bot,
            _ => self.denied & super::rest::VIEW == 0,
        }
    }

    pub fn message_json(&self, id: u64) -> Value {
        let message = &self.messages[&id];
        let attachment = |(index, file): (usize, &File)| {
            let url = format!(
                "http://{}/attachments/{id}?index={index}&ex={}",
                self.address,
                now_millis() + 60_000
            );
            json!({
                "id": (id + index as u64).to_string(), "filename": file.name.replace(' ', "_"), "size": file.bytes.len(),
                "content_type": file.media_type, "url": url, "proxy_url": url,
            })
        };
        let mut json = json!({
            "id": id.to_string(), "channel_id": message.channel.to_string(), "type": message.kind,
            "author": user_json(message.author), "content": message.content,
            "timestamp": timestamp(id), "edited_timestamp": message.edited_at.map(timestamp),
            "mentions": message.mentions.iter().copied().map(user_json).collect::<Vec<_>>(),
            "attachments": message.files.iter().enumerate().map(attachment).collect::<Vec<_>>(),
            "components": message.components, "mention_roles": [], "embeds": [], "flags": 0,
            "mention_everyone": false, "tts": false, "pinned": false,
        });
        json.as_object_mut().expect("an object").extend(message.fields.clone());
        if self.channels.contains_key(&id) {
            json["thread"] = self.channel_json(id);
        }
        json
    }

    pub fn channel_json(&self, id: u64) -> Value {
        let last =
            self.messages.iter().rfind(|(_, message)| message.channel == id).map(|(id, _)| id.to_string());
        let (guild, text_id) = (GUILD.to_string(), id.to_string());
        match &self.channels[&id] {
            Channel::Text => json!({
                "id": text_id, "type": 0, "guild_id": guild, "name": "general", "last_message_id": last,
                // A category, which must not be taken for a thread's parent.
                "parent_id": "900000000000000004", "position": 0,
                "permission_overwrites": [{ "id": guild, "type": 0, "allow": "0", "deny": self.denied.to_string() }],
            }),
            Channel::Thread { name, archived_at } => json!({
                "id": text_id, "type": 11, "guild_id": guild, "name": name, "last_message_id": last,
                "parent_id": GENERAL.to_string(),
                "thread_metadata": {
                    "archived": archived_at.is_some(), "archive_timestamp": timestamp(archived_at.unwrap_or(id)),
                    "auto_archive_duration": 1440, "locked": false,
                },
            }),
            Channel::Direct(_) => {
                json!({ "id": text_id, "type": 1, "last_message_id": last, "recipients": [user_json(PERSON)] })
            }
        }
    }
}

pub fn user_json(id: u64) -> Value {
    let (name, shown) = match id {
        PERSON => ("person", Some("The Person")),
        _ if id == user(Bot::First) => ("first", None),
        _ => ("second", None),
    };
    json!({
        "id": id.to_string(), "username": name, "global_name": shown, "discriminator": "0", "avatar": null,
        "avatar_decoration_data": { "asset": "a_1", "sku_id": null },
        "bot": id != PERSON,
    })
}

pub fn roles_json() -> Value {
    let managed = |bot| {
        json!({
            "id": role(bot).to_string(), "name": user_json(user(bot))["username"], "managed": true,
            "permissions": BOT_PERMISSIONS.to_string(), "tags": { "bot_id": user(bot).to_string() },
        })
    };
    let everyone =
        json!({ "id": GUILD.to_string(), "name": "@everyone", "managed": false, "permissions": "0" });
    json!([everyone, managed(Bot::First), managed(Bot::Second)])
}

pub fn time(id: u64) -> Time {
    Time::from_millis(((id >> 22) + EPOCH_MILLIS).cast_signed())
}

fn timestamp(id: u64) -> String {
    time(id).to_string().replace('Z', &format!(".{:03}000+00:00", time(id).millis() % 1000))
}

pub fn now_millis() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).expect("a clock after 1970").as_millis() as u64
}
