//! The methods that write messages.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::server::{Answer, Call};
use super::workspace::{Message, Workspace};

pub fn post(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    let channel = call.channel(workspace, "channel")?;
    let blocks = blocks(call)?.filter(|blocks| !blocks[0].is_null()).unwrap_or_default();
    let text: String = call.get("text").unwrap_or_default().chars().take(40_000).collect();
    if text.is_empty() && blocks.is_null() {
        return Err("no_text");
    }
    let mut message =
        Message::new(channel, &workspace.app(call.bot).user, thread(workspace, call, channel)?, &text);
    if let Some(metadata) = call.get("metadata") {
        message.metadata = serde_json::from_str(metadata).map_err(|_| "invalid_metadata_format")?;
        if !message.metadata["event_type"].is_string() || !message.metadata["event_payload"].is_object() {
            return Err("invalid_metadata_schema");
        }
    }
    message.pinged = pings(&text, &blocks, call.is_on("link_names") || call.get("parse") == Some("full"));
    message.blocks = blocks;
    let ts = workspace.publish(message);
    Ok(json!({"channel": channel, "ts": ts, "message": workspace.show(&workspace.messages[&ts], true)}))
}

/// A `thread_ts` that names no message is ignored, so that the post lands at the top level.
pub fn thread(workspace: &Workspace, call: &Call<'_>, channel: &str) -> Result<Option<String>, &'static str> {
    let root = call.get("thread_ts").and_then(|ts| workspace.messages.get(ts));
    match root.filter(|root| root.channel == channel) {
        Some(root) if root.thread.is_some() => Err("cannot_reply_to_message"),
        root => Ok(root.map(|root| root.ts.clone())),
    }
}

pub fn update(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    let ts = own(workspace, call, "cant_update_message")?;
    let (text, blocks) = (call.get("text").ok_or("no_text")?, blocks(call)?);
    if text.chars().count() > 4000 {
        return Err("msg_too_long");
    }
    workspace.change(&ts, |message| {
        message.text = text.to_owned();
        if let Some(blocks) = blocks {
            message.blocks = blocks;
        }
        message.pinged |=
            pings(text, &message.blocks, call.is_on("link_names") || call.get("parse") != Some("none"));
    });
    Ok(json!({ "ts": ts }))
}

pub fn delete(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    let ts = own(workspace, call, "cant_delete_message")?;
    workspace.remove(&ts);
    Ok(json!({ "ts": ts }))
}

pub fn react(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    let name = call.need("name")?;
    if !name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "_+-".contains(c)) {
        return Err("invalid_name");
    }
    let ts = find(workspace, call, "timestamp")?.ts.clone();
    let added = workspace.messages.get_mut(&ts).unwrap().reactions.insert((call.bot, name.to_owned()));
    if added { Ok(json!({})) } else { Err("already_reacted") }
}

pub fn set_status(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    thread(workspace, call, call.channel(workspace, "channel_id")?)?.ok_or("invalid_thread_ts")?;
    call.form.get("status").map(|_| json!({})).ok_or("invalid_arguments")
}

pub fn publish_home(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    let view: Value = serde_json::from_str(call.need("view")?).map_err(|_| "invalid_arguments")?;
    let is_sound =
        view["blocks"].as_array().is_some_and(|blocks| blocks.len() <= 100 && blocks.iter().all(is_valid));
    if !is_sound || view["type"] != "home" || call.need("user_id")? != super::workspace::PERSON {
        return Err("invalid_arguments");
    }
    workspace.app(call.bot).home.send_replace(view);
    Ok(json!({}))
}

pub fn find<'a>(workspace: &'a Workspace, call: &Call<'_>, name: &str) -> Result<&'a Message, &'static str> {
    let channel = call.channel(workspace, "channel")?;
    workspace
        .messages
        .get(call.need(name)?)
        .filter(|message| message.channel == channel)
        .ok_or("message_not_found")
}

fn own(workspace: &Workspace, call: &Call<'_>, otherwise: &'static str) -> Result<String, &'static str> {
    let message = find(workspace, call, "ts")?;
    match (message.user == workspace.app(call.bot).user, message.is_streaming) {
        (true, false) => Ok(message.ts.clone()),
        (true, true) => Err("streaming_state_conflict"),
        (false, _) => Err(otherwise),
    }
}

fn blocks(call: &Call<'_>) -> Result<Option<Value>, &'static str> {
    let Some(json) = call.get("blocks") else { return Ok(None) };
    let blocks: Vec<Value> = serde_json::from_str(json).map_err(|_| "invalid_blocks_format")?;
    if blocks.len() <= 50 && blocks.iter().all(is_valid) {
        Ok(Some(blocks.into()))
    } else {
        Err("invalid_blocks")
    }
}

fn is_valid(block: &Value) -> bool {
    let within =
        |text: &Value, most| text.as_str().is_some_and(|text| (1..=most).contains(&text.chars().count()));
    let mut ids = HashSet::new();
    match (block["type"].as_str(), block["elements"].as_array()) {
        (Some("divider"), None) => true,
        (Some("header"), None) => within(&block["text"]["text"], 150),
        (Some("markdown"), None) => within(&block["text"], 12_000),
        (Some("section"), None) => within(&block["text"]["text"], 3000),
        (Some("actions"), Some(buttons)) if (1..=25).contains(&buttons.len()) => {
            buttons.iter().all(|button| {
                button["type"] == "button"
                    && button["text"]["type"] == "plain_text"
                    && within(&button["text"]["text"], 75)
                    && within(&button["action_id"], 255)
                    && ids.insert(button["action_id"].as_str())
            })
        }
        _ => false,
    }
}

pub fn pings(text: &str, blocks: &Value, parses_names: bool) -> bool {
    let text_pings = |text: &str, parses_names: bool| {
        let bare = ["@here", "@channel", "@everyone"].iter().any(|name| text.contains(name));
        text.contains("<@") || text.contains("<!") || parses_names && bare
    };
    let sections = blocks.as_array().into_iter().flatten().map(|block| &block["text"]);
    text_pings(text, parses_names)
        || sections.clone().filter_map(Value::as_str).any(|markdown| text_pings(markdown, true))
        || sections.filter(|section| section["type"] == "mrkdwn").any(|section| {
            text_pings(section["text"].as_str().unwrap_or_default(), section["verbatim"] != true)
        })
}
