//! What a Slack app needs: the manifest that asks for it, and the checks that it was given.

use std::sync::Arc;

use crate::adapter::AGENT_SCOPE;
use baton_protocol::{AdapterError, Finding, Host};
use serde_json::json;

use crate::adapter::Slack;
use crate::{Delivery, Settings, socket};

/// Each bot scope, and what the bot cannot do without it.
const SCOPES: &[(&str, &str)] = &[
    ("app_mentions:read", "be told of mentions"),
    ("channels:history", "read public channels"),
    ("channels:read", "catch up on public channels"),
    ("chat:write", "post"),
    ("files:read", "open files, or confirm its own uploads"),
    ("files:write", "send files"),
    ("groups:history", "read private channels"),
    ("groups:read", "catch up on private channels"),
    ("im:history", "read DMs"),
    ("im:read", "catch up on DMs"),
    ("im:write", "start DMs"),
    ("mpim:history", "read group DMs"),
    ("mpim:read", "catch up on group DMs"),
    ("reactions:write", "react"),
    ("users:read", "tell members from guests"),
];
const ESSENTIAL: [&str; 2] = ["chat:write", "users:read"];
const EVENTS: [&str; 7] = [
    "agent_session_stopped",
    "app_home_opened",
    "app_mention",
    "message.channels",
    "message.groups",
    "message.im",
    "message.mpim",
];

/// The app manifest for `bot`, as JSON to paste into Slack. With `events_url`, the public address
/// of `/hooks/slack/BOT`, it asks for the Events API; without, for Socket Mode.
pub fn manifest(
    bot: &str,
    display_name: Option<&str>,
    description: &str,
    events_url: Option<&str>,
) -> String {
    let cut = |text: &str, most| text.chars().take(most).collect::<String>();
    let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
    let scopes: Vec<&str> = SCOPES.iter().map(|(scope, _)| *scope).chain([AGENT_SCOPE]).collect();
    let mut manifest = json!({
        "display_information": {"name": cut(display_name.unwrap_or(bot), 35)},
        "features": {
            "bot_user": {"display_name": cut(bot, 80), "always_online": true},
            "app_home": {"home_tab_enabled": true, "messages_tab_enabled": true, "messages_tab_read_only_enabled": false},
            "agent_view": {"agent_description": cut(if description.is_empty() { bot } else { &description }, 300)},
        },
        "oauth_config": {"scopes": {"bot": scopes}},
        "settings": {
            "event_subscriptions": {"bot_events": EVENTS},
            "interactivity": {"is_enabled": true},
            "socket_mode_enabled": events_url.is_none(),
            "token_rotation_enabled": false,
        },
    });
    if !description.is_empty() {
        manifest["display_information"]["description"] = cut(&description, 140).into();
    }
    if let Some(url) = events_url {
        manifest["settings"]["event_subscriptions"]["request_url"] = url.into();
        manifest["settings"]["interactivity"]["request_url"] = url.into();
    }
    format!("{manifest:#}")
}

/// Any other missing scope costs one feature, and the connection goes on without it.
pub fn require_essentials(slack: &Slack) -> Result<(), AdapterError> {
    let essential = SCOPES.iter().filter(|(scope, _)| ESSENTIAL.contains(scope));
    let missing = essential.filter(|(scope, _)| slack.me.lacks(scope)).map(missing_scope).next();
    wrong_kind(slack).or(missing).map_or(Ok(()), |reason| Err(AdapterError::NeedsOperator(reason)))
}

pub async fn diagnose(settings: &Settings, host: Arc<dyn Host>) -> Vec<Finding> {
    let slack = match Slack::sign_in(settings, host).await {
        Ok(slack) => slack,
        Err(error) => return vec![Finding::problem(error.to_string())],
    };
    let me = &slack.me;
    let mut findings =
        vec![Finding::ok(format!("signed in to {} as @{} ({})", me.team, me.user, me.user_id))];
    findings.extend(wrong_kind(&slack).map(Finding::problem));
    findings
        .extend(SCOPES.iter().filter(|(scope, _)| me.lacks(scope)).map(missing_scope).map(Finding::problem));
    if me.lacks(AGENT_SCOPE) {
        findings.push(Finding::warning("the app has no Stop button and no Home. To add them, give it the manifest that `baton connect slack` prints"));
    }
    if me.scopes.is_none() {
        findings.push(Finding::warning("the server did not list the token's scopes"));
    }
    findings.push(match &settings.delivery {
        Delivery::SocketMode { app_token } => match socket::request_url(&slack.api, app_token).await {
            Ok(_) => Finding::ok("`app_token` may open Socket Mode"),
            Err(error) => Finding::problem(error.to_string()),
        },
        Delivery::EventsApi { .. } => Finding::ok(
            "events come over HTTP; `signing_secret` is tested when Slack verifies the request URL",
        ),
    });
    findings.push(match slack.channels().await {
        Ok(channels) => match channels.iter().filter(|channel| !slack.address(channel).is_direct()).count() {
            0 => Finding::warning(format!("in no channel yet; type /invite @{} in one", me.user)),
            1 => Finding::ok("in 1 channel"),
            count => Finding::ok(format!("in {count} channels")),
        },
        Err(failure) => Finding::problem(AdapterError::from(failure).to_string()),
    });
    findings
}

fn wrong_kind(slack: &Slack) -> Option<String> {
    let advice = "`bot_token` is a person's token; use the Bot User OAuth Token, which starts with xoxb-";
    slack.me.bot_id.is_none().then(|| advice.to_owned())
}

fn missing_scope((scope, purpose): &(&str, &str)) -> String {
    format!("without the scope {scope} the bot cannot {purpose}; add it and reinstall the app")
}
