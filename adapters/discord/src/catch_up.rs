//! Reads over HTTP what the gateway will not replay.

use baton_protocol::{AdapterError, Event};
use serde::Deserialize;
use serenity::model::Permissions;

use crate::adapter::Discord;
use crate::cursors::Cursors;
use crate::directory::Channel;
use crate::guild::Guild;
use crate::read::Pages;
use crate::rest::{Failure, unless_refused};
use crate::{posts, snowflake};

const READING: Permissions = Permissions::VIEW_CHANNEL.union(Permissions::READ_MESSAGE_HISTORY);

/// On the very first start, declares all that exists to be history.
pub(crate) async fn begin(discord: &Discord, cursors: &mut Cursors) -> Result<(), AdapterError> {
    let channels = channels(discord, None).await?;
    let latest = channels.iter().filter_map(|channel| channel.last_message_id).map(u64::from);
    // The clock covers archived threads and DMs. It has only whole seconds, which the ids refine.
    let floor = latest.fold(snowflake::before(discord.rest.answered_at()), u64::max);
    Ok(discord.host.commit(Vec::new(), cursors.raise_floor(floor)).await?)
}

/// Commits every post beyond the cursors, a page at a time, so that a crash loses no progress.
pub(crate) async fn catch_up(discord: &Discord, cursors: &mut Cursors) -> Result<(), AdapterError> {
    let started = discord.rest.answered_at();
    discord.directory.forget_roles();
    let mut behind = channels(discord, cursors.floor()).await?;
    behind.retain(|channel| {
        !channel.is_forum() && channel.last_message_id.is_some_and(|last| last.get() > cursors.of(channel.id))
    });
    for id in cursors.direct() {
        behind.extend(unless_refused(discord.directory.channel(id).await)?);
    }
    // A thread is younger than its channel, so its opening message comes first.
    behind.sort_by_key(|channel| channel.id);
    for channel in &behind {
        read_channel(discord, cursors, channel).await?;
    }
    Ok(discord.host.commit(Vec::new(), cursors.complete_until(started)).await?)
}

async fn read_channel(
    discord: &Discord,
    cursors: &mut Cursors,
    channel: &Channel,
) -> Result<(), AdapterError> {
    let mut pages = Pages::after(discord, channel.id, cursors.of(channel.id));
    while let Some(page) = unless_refused(pages.next().await)?.flatten() {
        let mut events = Vec::new();
        for message in page.messages.iter().filter(|message| message.author.id != discord.me) {
            events.extend(posts::translate(discord, channel, message).await?.map(Event::Posted));
        }
        discord.host.commit(events, cursors.advance(channel, page.last)).await?;
    }
    Ok(())
}

#[derive(Default, Deserialize)]
struct Threads {
    threads: Vec<Channel>,
    #[serde(default)]
    has_more: bool,
}

/// The channels and threads that the bot can read, with those archived after the id `since`.
async fn channels(discord: &Discord, since: Option<u64>) -> Result<Vec<Channel>, Failure> {
    let mut found = Vec::new();
    for guild in Guild::all(&discord.rest, discord.me).await? {
        let active = discord.rest.get::<Threads>(&format!("guilds/{}/threads/active", guild.id), &[]).await;
        found.extend(unless_refused(active)?.unwrap_or_default().threads);
        // Asking for the others would only earn 403s, which Discord counts against the IP address.
        for channel in guild.channels.iter().filter(|channel| guild.permissions_in(channel).contains(READING))
        {
            found.push(channel.clone());
            if let Some(since) = since
                && channel.has_threads()
            {
                found.extend(archived(discord, channel, since).await?);
            }
        }
    }
    found.iter().for_each(|channel| discord.directory.remember(channel.clone()));
    Ok(found)
}

async fn archived(discord: &Discord, channel: &Channel, since: u64) -> Result<Vec<Channel>, Failure> {
    let route = &format!("channels/{}/threads/archived/public", channel.id);
    let mut threads = Vec::new();
    let mut before = None::<String>;
    loop {
        let query: Vec<_> =
            before.iter().map(|time| ("before", time.as_str())).chain([("limit", "100")]).collect();
        let page: Threads = unless_refused(discord.rest.get(route, &query).await)?.unwrap_or_default();
        // The most recently archived come first.
        let oldest =
            page.threads.last().and_then(|thread| thread.thread_metadata.as_ref()?.archive_timestamp);
        let next = oldest.filter(|time| page.has_more && posts::time(*time) >= snowflake::time(since));
        threads.extend(page.threads);
        match next.map(|time| time.to_string()) {
            next @ Some(_) if next != before => before = next,
            _ => return Ok(threads),
        }
    }
}
