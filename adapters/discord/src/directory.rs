//! What a message does not say about its surroundings: whether its channel is a thread or a DM,
//! and which roles stand for a bot. Asked of Discord once, then remembered.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use baton_protocol::{Address, PostId};
use serde::Deserialize;
use serenity::model::channel::{ChannelType, PermissionOverwrite};
use serenity::model::id::{ChannelId, GuildId, MessageId, RoleId, UserId};
use serenity::model::{Permissions, Timestamp};

use crate::rest::{Failure, Rest};
use crate::snowflake;

/// Threads pile up without end. Beyond this many channels, all are forgotten and asked for anew.
const MAX_CHANNELS: usize = 20_000;
/// serenity has no name for a forum of pictures.
const MEDIA: ChannelType = ChannelType::Unknown(16);

/// A channel, a thread or a DM.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Channel {
    pub id: ChannelId,
    #[serde(rename = "type")]
    pub kind: ChannelType,
    pub name: Option<String>,
    pub guild_id: Option<GuildId>,
    pub parent_id: Option<ChannelId>,
    pub last_message_id: Option<MessageId>,
    #[serde(default)]
    pub permission_overwrites: Vec<PermissionOverwrite>,
    pub thread_metadata: Option<ThreadMetadata>,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct ThreadMetadata {
    pub archive_timestamp: Option<Timestamp>,
}

impl Channel {
    pub fn is_thread(&self) -> bool {
        matches!(self.kind, ChannelType::PublicThread | ChannelType::PrivateThread | ChannelType::NewsThread)
    }

    pub fn is_direct(&self) -> bool {
        self.kind == ChannelType::Private
    }

    /// It holds threads and no messages of its own.
    pub fn is_forum(&self) -> bool {
        matches!(self.kind, ChannelType::Forum | MEDIA)
    }

    /// A voice channel's chat has none.
    pub fn has_threads(&self) -> bool {
        self.is_forum() || matches!(self.kind, ChannelType::Text | ChannelType::News)
    }
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Role {
    pub id: RoleId,
    pub name: String,
    pub permissions: Permissions,
    pub tags: Option<RoleTags>,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct RoleTags {
    pub bot_id: Option<UserId>,
}

pub(crate) struct Directory {
    rest: Arc<Rest>,
    me: UserId,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    channels: HashMap<ChannelId, Channel>,
    roles: HashMap<GuildId, Arc<[Role]>>,
}

impl Directory {
    pub fn new(rest: Arc<Rest>, me: UserId) -> Self {
        Self { rest, me, known: Mutex::default() }
    }

    /// Where replies belong to `message`, or with `None` to the channel as a whole.
    pub fn address(&self, channel: &Channel, message: Option<MessageId>) -> Address {
        let guild = channel.guild_id.map(|id| id.to_string()).unwrap_or_default();
        let at = |id: ChannelId| Address::channel("discord", &guild, id.to_string());
        match (channel.parent_id, message) {
            _ if channel.is_direct() => at(channel.id).direct_to(self.me.to_string().into()),
            (Some(parent), _) if channel.is_thread() => at(parent).in_thread(channel.id.to_string()),
            // A thread takes the id of the message that opens it.
            (_, Some(message)) if channel.has_threads() => at(channel.id).in_thread(message.to_string()),
            _ => at(channel.id),
        }
    }

    /// The channel that holds a post. A thread's opening message lies outside it, except in a forum.
    pub async fn locate(&self, address: &Address, post: &PostId) -> Result<(ChannelId, MessageId), Failure> {
        let parent = snowflake::parse(&address.channel)?;
        let opens = address.thread.as_deref() == Some(post.as_str());
        let outside = opens && !self.channel(parent).await?.is_forum();
        Ok((if outside { parent } else { self.posted_in(address).await? }, snowflake::parse(post.as_str())?))
    }

    /// Where the bot's posts to `address` are. If its thread could not be made, that is the channel.
    pub async fn posted_in(&self, address: &Address) -> Result<ChannelId, Failure> {
        match self.channel(destination(address)?).await {
            Err(failure) if failure.is_gone() => snowflake::parse(&address.channel),
            found => Ok(found?.id),
        }
    }

    pub async fn channel(&self, id: ChannelId) -> Result<Channel, Failure> {
        if let Some(channel) = self.remembered(id) {
            return Ok(channel);
        }
        let channel: Channel = self.rest.get(&format!("channels/{id}"), &[]).await?;
        self.remember(channel.clone());
        Ok(channel)
    }

    pub fn remembered(&self, id: ChannelId) -> Option<Channel> {
        self.known().channels.get(&id).cloned()
    }

    pub fn remember(&self, channel: Channel) {
        let channels = &mut self.known().channels;
        if channels.len() >= MAX_CHANNELS {
            channels.clear();
        }
        channels.insert(channel.id, channel);
    }

    pub async fn roles(&self, guild_id: GuildId) -> Result<Arc<[Role]>, Failure> {
        if let Some(roles) = self.known().roles.get(&guild_id) {
            return Ok(Arc::clone(roles));
        }
        let roles: Arc<[Role]> = self.rest.get(&format!("guilds/{guild_id}/roles"), &[]).await?;
        self.known().roles.insert(guild_id, Arc::clone(&roles));
        Ok(roles)
    }

    pub fn forget_roles(&self) {
        self.known().roles.clear();
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The channel in which messages to `address` are posted. To Discord, a thread is a channel.
pub(crate) fn destination(address: &Address) -> Result<ChannelId, Failure> {
    snowflake::parse(address.thread.as_ref().unwrap_or(&address.channel))
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::Settings;

    #[tokio::test]
    async fn a_post_is_found_again_from_its_address_in_every_kind_of_channel() {
        let settings = Settings { url: "http://127.0.0.1:1".parse().unwrap(), token: "unused".into() };
        let directory = Directory::new(Arc::new(Rest::new(&settings).unwrap()), 9.into());
        // A text channel and its thread, a forum and its thread, and a voice channel.
        for (id, kind, parent) in [(10, 0, 1), (11, 11, 10), (20, 15, 1), (21, 11, 20), (30, 2, 1)] {
            directory.remember(from_value(json!({ "id": id, "type": kind, "parent_id": parent })).unwrap());
        }
        for (channel, message, parent, thread) in [
            (10, 11, "10", Some("11")),
            (11, 12, "10", Some("11")),
            (21, 21, "20", Some("21")),
            (30, 31, "30", None),
        ] {
            let (channel, message) = (ChannelId::new(channel), MessageId::new(message));
            let address = directory.address(&directory.remembered(channel).unwrap(), Some(message));
            assert_eq!((address.channel.as_str(), address.thread.as_deref()), (parent, thread));
            assert_eq!(directory.locate(&address, &message.to_string().into()).await, Ok((channel, message)));
        }
    }
}
