//! The routes under `/channels/ID/messages`.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::rest::{Answer, INVALID_BODY, Input, Refusal};
use super::world::{self, Channel, GENERAL, Message, PERSON, World, id};
use crate::stage::Bot;

const ADD_REACTIONS: u64 = 1 << 6;
const SEND: u64 = 1 << 11;
const ATTACH_FILES: u64 = 1 << 15;
const READ_HISTORY: u64 = 1 << 16;
const CREATE_THREADS: u64 = 1 << 35;
const SEND_IN_THREADS: u64 = 1 << 38;

const NONCE_WINDOW: Duration = Duration::from_secs(120);
const UNKNOWN_MESSAGE: Refusal = Refusal(404, 10008, "Unknown Message");

impl World {
    pub fn message_route(
        &mut self,
        bot: Bot,
        method: &str,
        channel: u64,
        path: &[&str],
        input: &Input,
    ) -> Answer {
        let Some((message, rest)) = path.split_first() else {
            return if method == "POST" {
                self.create(bot, channel, input)
            } else {
                self.history(channel, input)
            };
        };
        let message = id(message);
        let found =
            self.messages.get(&message).filter(|found| found.channel == channel).ok_or(UNKNOWN_MESSAGE)?;
        let own = found.author == world::user(bot);
        match (method, rest) {
            ("GET", []) => self.require(channel, READ_HISTORY).map(|()| self.message_json(message)),
            ("PATCH", []) if own => self.update(message, input),
            ("DELETE", []) if own => {
                self.delete(message);
                Ok(Value::Null)
            }
            ("PUT", ["reactions", emoji, "@me"]) if emoji.starts_with('%') => {
                self.require(channel, ADD_REACTIONS).map(|()| Value::Null)
            }
            ("PUT", _) => Err(Refusal(400, 10014, "Unknown Emoji")),
            ("POST", ["threads"]) => self.create_thread(bot, channel, message, input),
            _ => Err(Refusal(403, 50013, "Missing Permissions")),
        }
    }

    fn history(&self, channel: u64, input: &Input) -> Answer {
        let [before, after] = ["before", "after"].map(|side| input.query.get(side).map(|text| id(text)));
        let limit = input.limit()?;
        let readable = self.require(channel, READ_HISTORY).is_ok();
        let all = self
            .messages
            .iter()
            .filter(|(_, message)| readable && message.channel == channel)
            .map(|(id, _)| *id);
        let mut page: Vec<u64> = match (before, after) {
            (Some(_), Some(_)) => return Err(INVALID_BODY),
            (_, Some(after)) => all.filter(|id| *id > after).take(limit).collect(),
            _ => all.rev().filter(|id| before.is_none_or(|before| *id < before)).take(limit).collect(),
        };
        page.sort_by(|a, b| b.cmp(a));
        Ok(page.into_iter().map(|id| self.message_json(id)).collect())
    }

    fn create(&mut self, bot: Bot, channel: u64, input: &Input) -> Answer {
        let in_thread = matches!(self.channels[&channel], Channel::Thread { .. });
        self.require(channel, if in_thread { SEND_IN_THREADS } else { SEND })?;
        self.require(channel, if input.files.is_empty() { 0 } else { ATTACH_FILES })?;
        let nonce = input.body["nonce"].as_str();
        if nonce.is_some_and(|nonce| nonce.len() > 25) {
            return Err(INVALID_BODY);
        }
        let earlier = nonce.and_then(|nonce| self.account(bot).nonces.get(nonce).copied());
        if let Some((earlier, _)) =
            earlier.filter(|(_, at)| input.body["enforce_nonce"] == true && at.elapsed() < NONCE_WINDOW)
        {
            return self
                .messages
                .contains_key(&earlier)
                .then(|| self.message_json(earlier))
                .ok_or(UNKNOWN_MESSAGE);
        }

        let blank = Message { channel, author: world::user(bot), ..Message::default() };
        let message = self.post(filled(blank, input)?);
        if let Some(nonce) = nonce {
            self.account(bot).nonces.insert(nonce.to_owned(), (message, Instant::now()));
        }
        Ok(self.message_json(message))
    }

    fn update(&mut self, id: u64, input: &Input) -> Answer {
        let message =
            Message { edited_at: Some(self.next_id()), ..filled(self.messages[&id].clone(), input)? };
        self.messages.insert(id, message);
        self.announce_message("MESSAGE_UPDATE", id);
        Ok(self.message_json(id))
    }

    fn create_thread(&mut self, bot: Bot, channel: u64, message: u64, input: &Input) -> Answer {
        if channel != GENERAL {
            return Err(Refusal(400, 50024, "Cannot execute action on this channel type"));
        }
        self.require(channel, CREATE_THREADS)?;
        let name = within(&input.body["name"], 100).ok_or(INVALID_BODY)?;
        if self.channels.contains_key(&message) {
            return Err(Refusal(400, 160_004, "A thread has already been created for this message"));
        }
        self.start_thread(message, name, world::user(bot));
        Ok(self.channel_json(message))
    }

    fn require(&self, channel: u64, permission: u64) -> Result<(), Refusal> {
        let held = self.is_direct(channel) || self.denied & permission == 0;
        held.then_some(()).ok_or(Refusal(403, 50013, "Missing Permissions"))
    }
}

/// Applies the body of a create or an edit.
fn filled(mut message: Message, input: &Input) -> Result<Message, Refusal> {
    let body = &input.body;
    if let Some(content) = body["content"].as_str() {
        content.trim().clone_into(&mut message.content);
    }
    if let Some(rows) = body["components"].as_array() {
        message.components.clone_from(rows);
    }
    message.files.extend(input.files.iter().cloned());

    let declared = body["attachments"].as_array().map_or(input.files.len(), Vec::len);
    let rows_fit = message.components.len() <= 5 && message.components.iter().all(row_is_valid);
    if message.content.chars().count() > 2000 || !rows_fit || declared != input.files.len() {
        return Err(INVALID_BODY);
    }
    if message.content.is_empty() && message.files.is_empty() && message.components.is_empty() {
        return Err(Refusal(400, 50006, "Cannot send an empty message"));
    }

    // Without `allowed_mentions` everything pings, in an edit too.
    let allowed = &body["allowed_mentions"];
    let lists = |field: &str, item: &str| {
        allowed[field].as_array().is_some_and(|list| list.iter().any(|it| it == item))
    };
    let parses = |kind| allowed.is_null() || lists("parse", kind);
    message.mentions = mentioned(&message.content);
    message.mentions.retain(|user| parses("users") || lists("users", &user.to_string()));
    message.pinged |= !message.mentions.is_empty()
        || parses("roles") && message.content.contains("<@&")
        || parses("everyone") && ["@everyone", "@here"].iter().any(|all| message.content.contains(all));
    Ok(message)
}

/// In no particular order, as on Discord.
pub fn mentioned(content: &str) -> Vec<u64> {
    let users = [PERSON, world::user(Bot::First), world::user(Bot::Second)];
    users.into_iter().filter(|user| content.contains(&format!("<@{user}>"))).collect()
}

fn row_is_valid(row: &Value) -> bool {
    let is_button = |button: &Value| {
        button["type"] == 2 && within(&button["label"], 80).and(within(&button["custom_id"], 100)).is_some()
    };
    let buttons = row["components"].as_array().filter(|buttons| (1..=5).contains(&buttons.len()));
    row["type"] == json!(1) && buttons.is_some_and(|buttons| buttons.iter().all(is_button))
}

fn within(text: &Value, max: usize) -> Option<&str> {
    text.as_str().filter(|text| (1..=max).contains(&text.trim().chars().count()))
}
