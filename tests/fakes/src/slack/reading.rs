//! The methods that read, a page at a time.

use serde_json::{Value, json};

use super::server::{Answer, Call};
use super::workspace::{CHANNEL, Message, TEAM, Workspace};

/// Slack may give fewer items than were asked for, and this fake always does.
const MAX_PAGE: usize = 40;

pub fn history(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    let channel = call.channel(workspace, "channel")?;
    let roots =
        workspace.messages.values().rev().filter(|root| root.channel == channel && root.thread.is_none());
    let after = |message: &&Message| call.get("cursor").is_none_or(|cursor| *message.ts <= *cursor);
    page(workspace, call, None, roots.filter(after))
}

pub fn replies(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    let channel = call.channel(workspace, "channel")?;
    let root = workspace.messages.get(call.need("ts")?).filter(|root| root.channel == channel);
    let root = root.ok_or("thread_not_found")?;
    let after = |message: &&Message| call.get("cursor").is_none_or(|cursor| *message.ts >= *cursor);
    // The root leads every page, whatever the bounds.
    page(workspace, call, Some(root), workspace.replies(&root.ts).filter(after))
}

fn page<'a>(
    workspace: &Workspace,
    call: &Call<'_>,
    root: Option<&'a Message>,
    messages: impl Iterator<Item = &'a Message>,
) -> Answer {
    let oldest = micros(call.get("oldest").unwrap_or("0.0")).ok_or("invalid_ts_oldest")?;
    let latest = call.get("latest").map_or(Some(u64::MAX), micros).ok_or("invalid_ts_latest")?;
    let limit: usize = call.get("limit").unwrap_or("100").parse().map_err(|_| "invalid_limit")?;
    let mut messages =
        messages.filter(|message| micros(&message.ts).is_some_and(|at| oldest < at && at < latest));
    let shown: Vec<Value> = root
        .into_iter()
        .chain(messages.by_ref().take(limit.min(MAX_PAGE)))
        .map(|message| workspace.show(message, call.is_on("include_all_metadata")))
        .collect();
    let next = messages.next().map_or("", |message| &message.ts);
    Ok(json!({"messages": shown, "has_more": !next.is_empty(), "response_metadata": {"next_cursor": next}}))
}

fn micros(ts: &str) -> Option<u64> {
    let (seconds, fraction) = ts.split_once('.').unwrap_or((ts, ""));
    format!("{seconds}{fraction:0<6}").parse().ok()
}

/// One channel to a page.
pub fn conversations(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    let app = workspace.app(call.bot);
    let mut channels = Vec::new();
    for kind in call.get("types").unwrap_or("public_channel").split(',') {
        let (scope, channel) = match kind {
            "public_channel" => ("channels:read", Some(CHANNEL)),
            "private_channel" => ("groups:read", None),
            "im" => ("im:read", app.direct.as_deref()),
            "mpim" => ("mpim:read", None),
            _ => return Err("invalid_types"),
        };
        if !app.scopes.contains(&scope) {
            return Err("missing_scope");
        }
        channels.extend(channel);
    }
    let mut rest =
        channels.into_iter().skip_while(|id| call.get("cursor").is_some_and(|cursor| cursor != *id));
    let page: Vec<_> = rest.next().map(|id| json!({ "id": id })).into_iter().collect();
    Ok(json!({"channels": page, "response_metadata": {"next_cursor": rest.next().unwrap_or_default()}}))
}

pub fn channel(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    (call.channel(workspace, "channel")? == CHANNEL).then_some(()).ok_or("channel_not_found")?;
    Ok(json!({"channel": workspace.channel}))
}

pub fn members(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    (call.channel(workspace, "channel")? == CHANNEL).then_some(()).ok_or("channel_not_found")?;
    page_of_members(call, everyone(workspace).map(|mut user| user["id"].take()).collect())
}

pub fn users(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    page_of_members(call, everyone(workspace).collect())
}

pub fn user(workspace: &mut Workspace, call: &Call<'_>) -> Answer {
    let id = call.need("user")?;
    Ok(json!({"user": everyone(workspace).find(|user| user["id"] == id).ok_or("user_not_found")?}))
}

fn everyone(workspace: &Workspace) -> impl Iterator<Item = Value> {
    let bots = workspace.apps.iter().map(|app| {
        let profile = json!({"display_name": "", "real_name": app.name});
        json!({"id": app.user, "team_id": TEAM, "name": app.name, "is_bot": true, "profile": profile})
    });
    bots.chain([workspace.person.clone()]).chain(workspace.bystanders.iter().cloned())
}

fn page_of_members(call: &Call<'_>, all: Vec<Value>) -> Answer {
    let start: usize = call.get("cursor").unwrap_or("0").parse().map_err(|_| "invalid_cursor")?;
    let next = if start + MAX_PAGE < all.len() { (start + MAX_PAGE).to_string() } else { String::new() };
    let page: Vec<Value> = all.into_iter().skip(start).take(MAX_PAGE).collect();
    Ok(json!({"members": page, "response_metadata": {"next_cursor": next}}))
}
