//! Streamed messages, and the status of an agent's session.

use serde_json::{Value, json};

use super::chat;
use super::server::{Answer, Call};
use super::workspace::{Message, TEAM, Workspace};

pub fn start(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    let channel = call.channel(workspace, "channel")?;
    let thread = chat::thread(workspace, call, channel)?.ok_or("invalid_thread_ts")?;
    if !channel.starts_with('D')
        && (call.get("recipient_user_id").is_none() || call.get("recipient_team_id") != Some(TEAM))
    {
        return Err("missing_recipient_team_id");
    }
    let mut message = Message::new(channel, &workspace.app(call.bot).user, Some(thread), "");
    message.is_streaming = true;
    take_chunks(&mut message, call)?;
    Ok(json!({ "channel": channel, "ts": workspace.publish(message) }))
}

pub fn append(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    call.need("chunks")?;
    take_chunks(streaming(workspace, call)?, call).map(|()| json!({}))
}

pub fn stop(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    let message = streaming(workspace, call)?;
    take_chunks(message, call)?;
    message.is_streaming = false;
    Ok(json!({}))
}

pub fn set_status(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    chat::thread(workspace, call, call.channel(workspace, "channel_id")?)?.ok_or("invalid_thread_ts")?;
    ["active", "processing", "suspended", "closed"]
        .contains(&call.need("status")?)
        .then(|| json!({}))
        .ok_or("invalid_arguments")
}

fn streaming<'a>(workspace: &'a mut Workspace, call: &Call<'_>) -> Result<&'a mut Message, &'static str> {
    let ts = chat::find(workspace, call, "ts")?.ts.clone();
    workspace
        .messages
        .get_mut(&ts)
        .filter(|message| message.is_streaming)
        .ok_or("message_not_in_streaming_state")
}

fn take_chunks(message: &mut Message, call: &Call<'_>) -> Result<(), &'static str> {
    let chunks: Vec<Value> =
        serde_json::from_str(call.get("chunks").unwrap_or("[]")).map_err(|_| "invalid_chunks")?;
    for chunk in chunks {
        let field = |name: &str| {
            chunk[name].as_str().filter(|text| !text.is_empty()).map(str::to_owned).ok_or("invalid_chunks")
        };
        match chunk["type"].as_str() {
            Some("markdown_text") => message.text += &field("text")?,
            Some("task_update")
                if ["pending", "in_progress", "complete", "error"].contains(&field("status")?.as_str()) =>
            {
                message.steps.insert(field("id")?, (field("title")?, field("status")?));
            }
            _ => return Err("invalid_chunks"),
        }
    }
    message.blocks = json!([{ "type": "markdown", "text": message.text }]);
    message.pinged |= chat::pings("", &message.blocks, false);
    if message.text.chars().count() > 12_000 { Err("msg_too_long") } else { Ok(()) }
}
