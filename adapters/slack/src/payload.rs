//! Reads what Slack delivers, which is the same over a socket and over HTTP. Does no I/O.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::adapter::Identity;
use crate::message::{Message, Ts};
use crate::posting::CHOICE_ACTION;

/// An event before its people are looked up. Stored in the spool, so a change must still read the old.
#[derive(Debug, Serialize, Deserialize)]
pub enum Signal {
    Posted {
        channel: String,
        message: Message,
    },
    Edited {
        channel: String,
        message: Message,
    },
    Deleted {
        channel: String,
        ts: Ts,
    },
    Clicked {
        channel: String,
        ts: Ts,
        user: String,
        index: usize,
    },
    /// The Stop button of the agent view.
    Stopped {
        channel: String,
        thread: Ts,
        user: String,
        ts: Ts,
    },
    Home(Visit),
    /// This account's own post: no event, but its thread is now worth following.
    Spoke {
        channel: String,
        thread: Ts,
    },
}

/// A person has opened the app's Home, or pressed a button there.
#[derive(Debug, Serialize, Deserialize)]
pub struct Visit {
    pub user: String,
    /// Their DM with the bot.
    pub channel: String,
    /// When the button was pressed, and its command.
    pub command: Option<(Ts, String)>,
}

#[derive(Debug, PartialEq)]
pub enum Skip {
    /// Understood, and of no interest.
    Quietly,
    Unknown(String),
    Malformed,
}

pub fn read(payload: &Value, me: &Identity) -> Result<Signal, Skip> {
    match text(&payload["type"])? {
        "event_callback" => event(&payload["event"], me),
        "block_actions" if payload["view"]["type"] == "home" => press(payload),
        "block_actions" => click(payload),
        other => Err(unknown(other)),
    }
}

fn event(event: &Value, me: &Identity) -> Result<Signal, Skip> {
    let kind = text(&event["type"])?;
    let field = |name: &str| text(&event[name]).map(str::to_owned);
    match kind {
        "message" | "app_mention" => message(field("channel")?, event, me),
        "app_home_opened" if event["tab"] != "home" => Err(Skip::Quietly),
        "app_home_opened" => {
            Ok(Signal::Home(Visit { user: field("user")?, channel: field("channel")?, command: None }))
        }
        "agent_session_stopped" => Ok(Signal::Stopped {
            channel: field("channel")?,
            thread: parse(&event["thread_ts"])?,
            user: field("user")?,
            ts: parse(&event["event_ts"])?,
        }),
        _ => Err(unknown(kind)),
    }
}

fn message(channel: String, event: &Value, me: &Identity) -> Result<Signal, Skip> {
    let previous = parse::<Message>(&event["previous_message"]).ok();
    if previous.as_ref().is_some_and(|previous| me.wrote(previous)) {
        return Err(Skip::Quietly);
    }
    match event["subtype"].as_str() {
        Some("message_deleted") => Ok(Signal::Deleted { channel, ts: parse(&event["deleted_ts"])? }),
        Some("message_changed") => change(channel, parse(&event["message"])?, previous, me),
        subtype => {
            let message: Message = parse(event)?;
            if !message.is_post() {
                Err(subtype.map_or(Skip::Malformed, |subtype| unknown(&format!("message.{subtype}"))))
            } else if me.wrote(&message) {
                Ok(Signal::Spoke { channel, thread: message.root().clone() })
            } else if message.edited.is_some() {
                // An edit fires `app_mention` again.
                Ok(Signal::Edited { channel, message })
            } else {
                // A mention comes as both kinds. Both are committed, and Baton keeps the first.
                Ok(Signal::Posted { channel, message })
            }
        }
    }
}

fn change(
    channel: String,
    message: Message,
    previous: Option<Message>,
    me: &Identity,
) -> Result<Signal, Skip> {
    if message.is_tombstone() {
        return Ok(Signal::Deleted { channel, ts: message.ts });
    }
    // Slack also reports a change when it counts a reply.
    let same = previous.is_some_and(|old| {
        (&old.text, &old.files, &old.attachments, &old.blocks)
            == (&message.text, &message.files, &message.attachments, &message.blocks)
    });
    if same || me.wrote(&message) || !message.is_post() {
        return Err(Skip::Quietly);
    }
    Ok(Signal::Edited { channel, message })
}

fn click(payload: &Value) -> Result<Signal, Skip> {
    let action = text(&payload["actions"][0]["action_id"])?;
    let index = action.strip_prefix(CHOICE_ACTION).ok_or_else(|| unknown("block_actions"))?;
    Ok(Signal::Clicked {
        channel: text(&payload["channel"]["id"])?.to_owned(),
        ts: parse(&payload["container"]["message_ts"])?,
        user: text(&payload["user"]["id"])?.to_owned(),
        index: index.parse().map_err(|_| Skip::Malformed)?,
    })
}

fn press(payload: &Value) -> Result<Signal, Skip> {
    let action = &payload["actions"][0];
    Ok(Signal::Home(Visit {
        user: text(&payload["user"]["id"])?.to_owned(),
        channel: text(&payload["view"]["private_metadata"])?.to_owned(),
        command: Some((parse(&action["action_ts"])?, text(&action["value"])?.to_owned())),
    }))
}

/// Kinds become metric labels, so they are kept short and plain.
pub fn unknown(kind: &str) -> Skip {
    Skip::Unknown(kind.chars().filter(|c| c.is_ascii_alphanumeric() || "._".contains(*c)).take(60).collect())
}

fn text(value: &Value) -> Result<&str, Skip> {
    value.as_str().ok_or(Skip::Malformed)
}

fn parse<'a, T: Deserialize<'a>>(value: &'a Value) -> Result<T, Skip> {
    T::deserialize(value).map_err(|_| Skip::Malformed)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read_event(event: Value) -> Result<Signal, Skip> {
        let me = serde_json::from_value(json!({"user_id": "UME", "bot_id": "BME", "team_id": "T1"})).unwrap();
        read(&json!({"type": "event_callback", "event": event}), &me)
    }

    #[test]
    fn a_change_that_nobody_would_see_is_not_an_edit() {
        let before = json!({"ts": "1.000001", "user": "U1", "text": "<https://example.com>"});
        let mut after = before.clone();
        after["reply_count"] = 1.into();
        let change = json!({"type": "message", "subtype": "message_changed", "channel": "C1",
            "message": after, "previous_message": before});
        assert_eq!(read_event(change).unwrap_err(), Skip::Quietly);
    }

    #[test]
    fn an_own_post_is_known_by_its_bot_id_alone() {
        let post = json!({"type": "message", "subtype": "bot_message", "channel": "C1", "ts": "1.000001",
            "bot_id": "BME"});
        assert!(matches!(read_event(post), Ok(Signal::Spoke { .. })));
    }

    #[test]
    fn what_is_not_a_post_is_named_or_called_malformed() {
        let join =
            json!({"type": "message", "subtype": "channel_join", "channel": "C1", "ts": "1.0", "user": "U1"});
        assert_eq!(read_event(join).unwrap_err(), Skip::Unknown("message.channel_join".into()));
        for broken in [json!(null), json!([]), json!({"type": "message", "channel": "C1", "ts": 1.5})] {
            assert_eq!(read_event(broken).unwrap_err(), Skip::Malformed);
        }
    }
}
