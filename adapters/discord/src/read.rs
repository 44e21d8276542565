//! Reading back: a thread's earlier posts, a post whose answer was lost, a file.

use std::time::Duration;

use crate::message::Message;
use baton_protocol::{Address, Attachment, Delivery, File, Part, Post, PostId};
use serde::Deserialize;
use serde_json::Value;
use serenity::model::id::{AttachmentId, ChannelId, MessageId};

use crate::adapter::Discord;
use crate::directory::destination;
use crate::rest::{Failure, too_large, unless_refused};
use crate::{posts, snowflake};

const PAGE: usize = 100;
/// How far our clock may run ahead of Discord's. Beyond that, the nonce still prevents a double.
const CLOCK_SKEW: Duration = Duration::from_secs(30);

pub(crate) async fn thread(
    discord: &Discord,
    address: &Address,
    post: &PostId,
    limit: usize,
) -> Result<Vec<Post>, Failure> {
    let opener = address.thread.as_deref().map(PostId::from);
    if opener.as_ref() == Some(post) {
        // Before its thread exists, a post's only context is the message that it replies to.
        let replied_to = fetch(discord, address, post).await?.replied_to();
        return Ok(translate(discord, replied_to.as_ref()).await?.into_iter().take(limit).collect());
    }
    let opening = match &opener {
        Some(opener) if limit > 0 => unless_refused(fetch(discord, address, opener).await)?,
        _ => None,
    };
    let opening = translate(discord, opening.as_ref()).await?;
    let wanted = limit - usize::from(opening.is_some());

    let mut latest = Vec::new();
    let mut pages = Pages::before(discord, destination(address)?, snowflake::parse(post.as_str())?);
    while latest.len() < wanted
        && let Some(page) =
            pages.next().await.or_else(|failure| if failure.is_gone() { Ok(None) } else { Err(failure) })?
    {
        for message in &page.messages {
            let post = translate(discord, Some(message)).await?;
            latest.extend(post.filter(|post| Some(&post.id) != opener.as_ref()));
        }
    }
    latest.truncate(wanted);
    Ok(opening.into_iter().chain(latest.into_iter().rev()).collect())
}

/// History does not show a message's nonce, so a lost one is known by its author and content.
pub(crate) async fn find_sent(discord: &Discord, delivery: &Delivery) -> Result<Option<PostId>, Failure> {
    let since = snowflake::before(delivery.first_tried - CLOCK_SKEW);
    let mut pages = Pages::after(discord, discord.directory.posted_in(&delivery.address).await?, since);
    let mut found = None;
    loop {
        let page = match pages.next().await {
            Ok(Some(page)) => page,
            Ok(None) => return Ok(found),
            Err(failure) if failure.is_gone() => return Ok(None),
            Err(failure) => return Err(failure),
        };
        let alike = page
            .messages
            .iter()
            .filter(|message| message.author.id == discord.me && says(message, &delivery.part));
        let mut ids = alike.map(|message| PostId::new(message.id.to_string()));
        found = ids.rfind(|id| !delivery.already_sent.contains(id)).or(found);
    }
}

fn says(message: &Message, part: &Part) -> bool {
    // Discord trims white space and rewrites file names.
    let sizes = message.body.attachments.iter().map(|file| file.size as usize);
    let rows = message.body.components.as_array().into_iter().flatten();
    message.body.content.split_whitespace().eq(part.text.split_whitespace())
        && sizes.eq(part.files.iter().map(|file| file.bytes.len()))
        && rows.filter_map(|row| row["components"].as_array()).flatten().count() == part.choices.len()
}

pub(crate) async fn download(
    discord: &Discord,
    attachment: &Attachment,
    max_bytes: u64,
) -> Result<File, Failure> {
    let mut ids = attachment.handle.splitn(3, '/');
    let mut id = || ids.next().unwrap_or_default();
    let route = &format!(
        "channels/{}/messages/{}",
        snowflake::parse::<ChannelId>(id())?,
        snowflake::parse::<MessageId>(id())?
    );
    let file_id: AttachmentId = snowflake::parse(id())?;

    let message: Message = discord.rest.get(route, &[]).await?;
    let file = message.files().find(|file| file.id == file_id);
    let file = file.ok_or_else(|| Failure::refused("the file has been removed from its post"))?;
    if file.size > max_bytes {
        return Err(too_large(max_bytes));
    }
    let bytes = discord.rest.download(&file.url, max_bytes).await?;
    Ok(File::new(&attachment.name, &attachment.media_type, bytes))
}

async fn fetch(discord: &Discord, address: &Address, post: &PostId) -> Result<Message, Failure> {
    let (channel_id, message_id) = discord.directory.locate(address, post).await?;
    discord.rest.get(&format!("channels/{channel_id}/messages/{message_id}"), &[]).await
}

async fn translate(discord: &Discord, message: Option<&Message>) -> Result<Option<Post>, Failure> {
    let Some(message) = message else { return Ok(None) };
    posts::translate(discord, &discord.directory.channel(message.channel_id).await?, message).await
}

/// Walks a channel's history away from one id, forwards or backwards.
pub(crate) struct Pages<'a> {
    discord: &'a Discord,
    channel_id: ChannelId,
    forwards: bool,
    from: Option<u64>,
}

pub(crate) struct Page {
    /// In the order of the walk.
    pub messages: Vec<Message>,
    /// Where the page ends, be that message understood or not.
    pub last: MessageId,
}

impl<'a> Pages<'a> {
    pub fn after(discord: &'a Discord, channel_id: ChannelId, id: u64) -> Self {
        Self { discord, channel_id, forwards: true, from: Some(id) }
    }

    fn before(discord: &'a Discord, channel_id: ChannelId, id: MessageId) -> Self {
        Self { discord, channel_id, forwards: false, from: Some(id.get()) }
    }

    pub async fn next(&mut self) -> Result<Option<Page>, Failure> {
        let Some(from) = self.from.take() else { return Ok(None) };
        let side = if self.forwards { "after" } else { "before" };
        let query = [(side, &*from.to_string()), ("limit", &*PAGE.to_string())];
        let route = &format!("channels/{}/messages", self.channel_id);
        // Discord gives each page newest first, whichever way it is walked.
        let mut raw: Vec<Value> = self.discord.rest.get(route, &query).await?;
        if self.forwards {
            raw.reverse();
        }
        let last = raw.iter().rev().find_map(|message| MessageId::deserialize(message.get("id")?).ok());
        let Some(last) = last.filter(|last| last.get() != from) else { return Ok(None) };
        self.from = (raw.len() >= PAGE).then_some(last.get());

        // One message that we cannot read must not hold up the rest of its channel for ever.
        let skip = |_: &_| self.discord.host.skipped("malformed message");
        let messages = raw.into_iter().filter_map(|raw| serde_json::from_value(raw).inspect_err(skip).ok());
        Ok(Some(Page { messages: messages.collect(), last }))
    }
}
