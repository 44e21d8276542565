//! A message, with only the fields that Baton uses. serenity's own has hundreds, and loses the whole message
//! when Discord leaves out one of them.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serenity::model::id::{AttachmentId, ChannelId, MessageId, UserId};

const REPLY: u8 = 19;
/// A plain message, a reply, and the answers to the two kinds of command.
const WRITTEN: [u8; 4] = [0, REPLY, 20, 23];
const VOICE: u64 = 1 << 13;

#[derive(Deserialize)]
pub(crate) struct Message {
    pub id: MessageId,
    pub channel_id: ChannelId,
    #[serde(rename = "type")]
    kind: u8,
    pub author: User,
    pub edited_timestamp: Option<String>,
    pub webhook_id: Option<IgnoredAny>,
    pub thread: Option<IgnoredAny>,
    flags: Option<u64>,
    #[serde(default)]
    pub mentions: Vec<User>,
    #[serde(default)]
    pub message_snapshots: Vec<Snapshot>,
    #[serde(default)]
    referenced_message: Value,
    #[serde(flatten)]
    pub body: Body,
}

/// What a message and the copy in a forward have in common.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Body {
    pub content: String,
    pub attachments: Vec<Attachment>,
    pub embeds: Value,
    pub components: Value,
    pub poll: Value,
    pub sticker_items: Value,
}

#[derive(Deserialize)]
pub(crate) struct Snapshot {
    pub message: Body,
}

#[derive(Deserialize)]
pub(crate) struct Attachment {
    pub id: AttachmentId,
    pub filename: String,
    pub size: u64,
    pub url: String,
    pub content_type: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct User {
    pub id: UserId,
    #[serde(rename = "username")]
    pub name: String,
    pub global_name: Option<String>,
    #[serde(default)]
    pub bot: bool,
}

impl Message {
    /// False for what Discord itself writes into a channel, such as "a thread was started".
    pub fn is_written(&self) -> bool {
        WRITTEN.contains(&self.kind)
    }

    pub fn is_reply(&self) -> bool {
        self.kind == REPLY
    }

    pub fn is_voice(&self) -> bool {
        self.flags.is_some_and(|flags| flags & VOICE != 0)
    }

    pub fn replied_to(&self) -> Option<Self> {
        Self::deserialize(&self.referenced_message).ok()
    }

    /// Its own, and then those of what it forwards.
    pub fn files(&self) -> impl Iterator<Item = &Attachment> {
        let forwarded = self.message_snapshots.iter().flat_map(|snapshot| &snapshot.message.attachments);
        self.body.attachments.iter().chain(forwarded)
    }
}
