//! What was understood, for `baton check --json`.

use std::collections::BTreeMap;
use std::fmt::Display;

use baton_protocol::Money;
use serde_json::{Value, json};

use crate::units::format_duration;
use crate::{Bot, BotKind, Connection, Fleet, MatrixLogin, ModelConfig, Person, Room, SlackDelivery};

impl Fleet {
    /// The fleet in its files' own keys and units, with defaults filled in and secrets masked. The
    /// keys of `fleet.yaml` are at the top, beside `bots`, which holds each bot's file by name.
    pub fn to_json(&self) -> Value {
        let Self { models, search, web, budget, limits, people, rooms, bots } = self;
        let search = search
            .iter()
            .map(|engine| json!({ "api": engine.api.word(), "url": engine.url, "key": engine.key }));
        let mut view = json!({
            "models": by_name(models, model),
            "search": search.collect::<Value>(),
            "web": { "allow_private": web.allow_private },
            "budget": {
                "per_day": budget.per_day.dollars(),
                "per_trigger": budget.per_trigger.dollars(),
                "keep_for_people": budget.keep_for_people,
                "guests_per_day": budget.guests_per_day.dollars(),
            },
            "limits": {
                "parallel_runs": limits.parallel_runs,
                "steps": limits.steps,
                "guest_rate": format!("{}/{}", limits.guest_rate.count, format_duration(limits.guest_rate.per)),
            },
            "people": by_name(people, person),
            "rooms": by_name(rooms, room),
            "bots": by_name(bots, bot),
        });
        drop_unset(&mut view);
        view
    }
}

fn by_name<T>(entries: &BTreeMap<impl Display, T>, view: fn(&T) -> Value) -> Value {
    entries.iter().map(|(name, entry)| (name.to_string(), view(entry))).collect()
}

fn model(model: &ModelConfig) -> Value {
    let price = model.price;
    json!({
        "api": model.api.word(),
        "url": model.url,
        "name": model.name,
        "key": model.key,
        "context": model.context,
        "max_output": model.max_output,
        "effort": model.effort,
        "fallback": model.fallback,
        "price": {
            "input": price.input.dollars(),
            "cached": price.cached.dollars(),
            "cache_write": price.cache_write.dollars(),
            "output": price.output.dollars(),
            "long_prompt": price.long_prompt.map(|long| json!({
                "above_tokens": long.above_tokens,
                "input_factor": long.input_factor,
                "output_factor": long.output_factor,
            })),
        },
    })
}

fn person(person: &Person) -> Value {
    let accounts = person.accounts.iter().map(|(platform, id)| (platform.as_str(), id.as_str()));
    accounts.chain([("role", person.role.word())]).collect()
}

fn room(room: &Room) -> Value {
    let channels = room.channels.iter().map(|channel| format!("{}:{}", channel.platform, channel.id));
    json!({
        "bots": room.bots,
        "lead": room.lead,
        "max_handoffs": room.max_handoffs,
        "listen": room.listen.word(),
        "channels": channels.collect::<Value>(),
    })
}

fn bot(bot: &Bot) -> Value {
    json!({
        "name": bot.name,
        "description": bot.description,
        "instructions": bot.instructions,
        "kind": bot.kind.word(),
        "model": bot.model,
        "open_to": bot.open_to.word(),
        "tools": bot.tools,
        "max_reply": bot.max_reply,
        "budget": { "per_day": bot.per_day.map(Money::dollars) },
        "evidence": (bot.kind == BotKind::Mention).then(|| bot.evidence.word()),
        "checker": bot.checker,
        "connections": bot.connections.iter().map(connection).collect::<Value>(),
    })
}

fn connection(connection: &Connection) -> Value {
    let platform = connection.platform();
    match connection {
        Connection::Slack(slack) => {
            let (key, secret) = match &slack.delivery {
                SlackDelivery::SocketMode { app_token } => ("app_token", app_token),
                SlackDelivery::EventsApi { signing_secret } => ("signing_secret", signing_secret),
            };
            json!({ "platform": platform, "url": slack.url, "bot_token": slack.bot_token, key: secret })
        }
        Connection::Matrix(matrix) => {
            let (key, secret) = match &matrix.login {
                MatrixLogin::Password(password) => ("password", password),
                MatrixLogin::AccessToken(token) => ("access_token", token),
            };
            json!({
                "platform": platform,
                "url": matrix.url,
                "user": matrix.user,
                key: secret,
                "recovery_key": matrix.recovery_key,
            })
        }
        Connection::Discord(discord) => {
            json!({ "platform": platform, "url": discord.url, "token": discord.token })
        }
        Connection::X(x) => json!({
            "platform": platform,
            "url": x.url,
            "access_token": x.access_token,
            "refresh_token": x.refresh_token,
            "client_id": x.client_id,
            "client_secret": x.client_secret,
            "premium": x.premium,
            "poll": format_duration(x.poll),
            "links": x.links,
            "dms": x.dms,
            "spelling": x.spelling.word(),
        }),
    }
}

fn drop_unset(value: &mut Value) {
    match value {
        Value::Object(entries) => {
            entries.retain(|_, entry| !entry.is_null());
            entries.values_mut().for_each(drop_unset);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_unset),
        _ => {}
    }
}
