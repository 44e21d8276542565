//! Everything that the bot writes.

use std::time::Duration;

use crate::message::Message;
use baton_protocol::{AdapterError, Address, Delivery, Part, PostId, SendOutcome};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serenity::builder::{
    CreateActionRow, CreateAllowedMentions, CreateButton, CreateMessage, CreateThread, EditMessage,
};
use serenity::model::application::ButtonStyle;
use serenity::model::channel::{MessageFlags, MessageReference, Nonce};
use serenity::model::id::{ChannelId, MessageId, UserId};

use crate::adapter::Discord;
use crate::directory::{Channel, destination};
use crate::rest::{BAD_TOKEN, Failure, unless_refused};
use crate::{cursors, markup, posts, snowflake};

/// What a button's `custom_id` starts with. The choice's index follows.
pub(crate) const CHOICE: &str = "choice:";
const BUTTONS_PER_ROW: usize = 5;
const MAX_THREAD_NAME: usize = 80;
const THREAD_EXISTS: u32 = 160_004;
/// No permission, too many active threads, and a name that AutoMod blocks.
const NO_THREAD: [u32; 3] = [50_013, 160_006, 200_001];

#[derive(Deserialize)]
struct Created {
    id: MessageId,
}

pub(crate) async fn send(discord: &Discord, delivery: &Delivery) -> SendOutcome {
    match post(discord, delivery).await {
        Ok(created) => SendOutcome::Sent(created.id.to_string().into()),
        Err(Failure::Unreachable(reason)) => SendOutcome::Retry { after: None, reason },
        Err(Failure::Unknown(reason)) => SendOutcome::Unknown(reason),
        Err(Failure::RateLimited(wait)) => {
            SendOutcome::Retry { after: Some(wait), reason: "Discord's rate limit".to_owned() }
        }
        // The message can go out once the operator has mended the token.
        Err(Failure::BadToken) => {
            SendOutcome::Retry { after: Some(Duration::from_secs(60)), reason: BAD_TOKEN.to_owned() }
        }
        Err(Failure::Refused { reason, .. }) => SendOutcome::Refused(reason),
    }
}

async fn post(discord: &Discord, delivery: &Delivery) -> Result<Created, Failure> {
    let Delivery { address, part, .. } = delivery;
    let mut channel_id = destination(address)?;
    let mut message = CreateMessage::new()
        .content(&part.text)
        .components(buttons(part))
        .allowed_mentions(no_pings().users(
            part.notify.iter().flat_map(|user| snowflake::parse::<serenity::all::UserId>(user.as_str())),
        ))
        .flags(MessageFlags::SUPPRESS_EMBEDS)
        .nonce(Nonce::String(delivery.key.to_string()))
        .enforce_nonce(true);
    let mut question = delivery
        .in_reply_to
        .as_ref()
        .filter(|_| address.thread.is_none() && !address.is_direct())
        .map(PostId::as_str);
    if let Some(thread) = &address.thread {
        let parent = snowflake::parse(&address.channel)?;
        match open_thread(discord, parent, channel_id).await {
            Err(Failure::Refused { code, .. }) if NO_THREAD.contains(&code) => {
                (channel_id, question) = (parent, Some(thread.as_str()))
            }
            // Whatever became of the thread, the message has not left.
            Err(Failure::Unknown(reason)) => return Err(Failure::Unreachable(reason)),
            opened => opened?,
        }
    }
    // With no thread to tie them together, the answer points at its question.
    if let Some(Ok(question)) = question.map(snowflake::parse::<MessageId>) {
        message = message
            .reference_message(MessageReference::from((channel_id, question)).fail_if_not_exists(false));
    }
    discord.rest.write(Method::POST, &format!("channels/{channel_id}/messages"), &message, &part.files).await
}

/// Starts the thread from the message whose id it takes, unless it is there already.
async fn open_thread(discord: &Discord, channel_id: ChannelId, thread: ChannelId) -> Result<(), Failure> {
    if discord.directory.remembered(thread).is_some() {
        return Ok(());
    }
    let message_id = MessageId::new(thread.get());
    let opener =
        discord.rest.get::<Message>(&format!("channels/{channel_id}/messages/{message_id}"), &[]).await;
    let name = match unless_refused(opener)? {
        Some(opener) if opener.thread.is_none() => thread_name(discord, &opener).await?,
        // A forum's thread has no opener outside it, and any thread can outlive its opener.
        _ if unless_refused(discord.directory.channel(thread).await)?.is_some() => return Ok(()),
        _ => String::new(),
    };
    let body = CreateThread::new(if name.is_empty() { "Conversation" } else { &name });
    match discord
        .rest
        .write(Method::POST, &format!("channels/{channel_id}/messages/{message_id}/threads"), &body, &[])
        .await
    {
        Err(Failure::Refused { code: THREAD_EXISTS, .. }) => Ok(()),
        created => created.map(|thread| discord.directory.remember(thread)),
    }
}

/// The start of the opening message, without the mentions in front.
async fn thread_name(discord: &Discord, opener: &Message) -> Result<String, Failure> {
    let channel = discord.directory.channel(opener.channel_id).await?;
    let Some(post) = posts::translate(discord, &channel, opener).await? else { return Ok(String::new()) };
    let words = post.mentions.iter().fold(post.text.as_str(), |text, mention| {
        text.strip_prefix(&format!("@{}", mention.label)).unwrap_or(text).trim_start_matches([' ', ',', ':'])
    });
    Ok(markup::shorten(words, MAX_THREAD_NAME))
}

pub(crate) async fn edit(
    discord: &Discord,
    address: &Address,
    post: &PostId,
    part: &Part,
) -> Result<(), Failure> {
    let (channel_id, message_id) = discord.directory.locate(address, post).await?;
    // An edit that leaves out `allowed_mentions` falls back to allowing every mention.
    let message =
        EditMessage::new().content(&part.text).components(buttons(part)).allowed_mentions(no_pings());
    let route = &format!("channels/{channel_id}/messages/{message_id}");
    discord.rest.write::<IgnoredAny>(Method::PATCH, route, &message, &part.files).await.map(drop)
}

pub(crate) async fn delete(discord: &Discord, address: &Address, post: &PostId) -> Result<(), Failure> {
    let (channel_id, message_id) = discord.directory.locate(address, post).await?;
    match discord.rest.call(Method::DELETE, &format!("channels/{channel_id}/messages/{message_id}")).await {
        Err(failure) if failure.is_gone() => Ok(()),
        other => other,
    }
}

pub(crate) async fn react(
    discord: &Discord,
    address: &Address,
    post: &PostId,
    emoji: &str,
) -> Result<(), Failure> {
    if emoji.is_ascii() {
        return Err(Failure::refused(format!("{emoji:?} is not an emoji")));
    }
    let (channel_id, message_id) = discord.directory.locate(address, post).await?;
    let emoji = utf8_percent_encode(emoji, NON_ALPHANUMERIC);
    let route = &format!("channels/{channel_id}/messages/{message_id}/reactions/{emoji}/@me");
    discord.rest.call(Method::PUT, route).await
}

/// In the channel until the thread exists, so that a bot with nothing to say leaves no empty thread.
pub(crate) async fn show_typing(discord: &Discord, address: &Address) -> Result<(), Failure> {
    let channel_id = match discord.directory.remembered(destination(address)?) {
        Some(known) => known.id,
        None => snowflake::parse(&address.channel)?,
    };
    discord.rest.call(Method::POST, &format!("channels/{channel_id}/typing")).await
}

pub(crate) async fn open_direct(
    discord: &Discord,
    user: &baton_protocol::UserId,
) -> Result<Address, AdapterError> {
    let body = serde_json::json!({ "recipient_id": snowflake::parse::<UserId>(user.as_str())? });
    let channel: Channel = discord.rest.write(Method::POST, "users/@me/channels", &body, &[]).await?;
    discord.host.commit(Vec::new(), vec![cursors::keep_direct(channel.id)]).await?;
    Ok(discord.directory.address(&channel, None))
}

pub(crate) fn no_pings() -> CreateAllowedMentions {
    CreateAllowedMentions::new().replied_user(false)
}

fn buttons(part: &Part) -> Vec<CreateActionRow> {
    let button = |(index, label)| {
        CreateButton::new(format!("{CHOICE}{index}")).label(label).style(ButtonStyle::Secondary)
    };
    let buttons: Vec<_> = part.choices.iter().enumerate().map(button).collect();
    buttons.chunks(BUTTONS_PER_ROW).map(|row| CreateActionRow::Buttons(row.to_vec())).collect()
}
