//! What an adapter is asked to say.

use crate::UserId;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Address, DeliveryKey, PostId, Time};

/// One message, before it is rendered and split for a platform.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outgoing {
    pub address: Address,
    /// Written by a model: nothing in it may ping anyone.
    pub text: String,
    /// Whether `text` is Markdown. If not, every character of it is meant literally.
    pub markdown: bool,
    /// The bot that is speaking, when it is not the account's own. Its name must be shown.
    pub speaker: Option<String>,
    /// At most 9. Shown as buttons, else as reactions, else as numbered text.
    pub choices: Vec<String>,
    pub files: Vec<File>,
    /// Set while `text` is only the answer so far, where [`Capabilities::streams`](crate::Capabilities::streams) is.
    pub draft: Option<Draft>,
    /// Whom it is for. One of its posts mentions them, in the way that gives them a notification.
    pub notify: Vec<UserId>,
    /// For a platform that heads a new conversation with a subject.
    pub subject: Option<String>,
}

/// How the work on an answer stands. Each draft has all that the one before it had.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Draft {
    /// The last is under way, unless the answer has begun.
    pub steps: Vec<String>,
    /// Who is waiting for it.
    pub recipient: Option<UserId>,
}

impl Outgoing {
    pub fn markdown(address: Address, text: impl Into<String>) -> Self {
        Self {
            address,
            text: text.into(),
            markdown: true,
            speaker: None,
            choices: Vec::new(),
            files: Vec::new(),
            draft: None,
            notify: Vec::new(),
            subject: None,
        }
    }

    pub fn plain(address: Address, text: impl Into<String>) -> Self {
        Self { markdown: false, ..Self::markdown(address, text) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct File {
    pub name: String,
    pub media_type: String,
    pub bytes: Bytes,
}

impl File {
    pub fn new(name: impl Into<String>, media_type: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        Self { name: name.into(), media_type: media_type.into(), bytes: bytes.into() }
    }
}

/// As much of a message as makes one post, within the platform's limits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Part {
    /// In the platform's own markup.
    pub text: String,
    /// A second rendering, for platforms that send two.
    pub rich: Option<String>,
    pub speaker: Option<String>,
    pub choices: Vec<String>,
    pub files: Vec<File>,
    pub draft: Option<Draft>,
    pub notify: Vec<UserId>,
    pub subject: Option<String>,
}

impl Part {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn file(file: File) -> Self {
        Self { files: vec![file], ..Self::default() }
    }
}

/// One part on its way.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Delivery {
    pub key: DeliveryKey,
    pub address: Address,
    pub part: Part,
    /// The post that caused this message, if one did.
    pub in_reply_to: Option<PostId>,
    /// No attempt was made before this time, which bounds the search for a lost one.
    pub first_tried: Time,
    /// The parts of this thread's recent messages that are known to have arrived. Where a lost
    /// post is recognised by its content, these are not it.
    pub already_sent: Vec<PostId>,
}

impl Delivery {
    pub fn new(key: impl Into<DeliveryKey>, address: Address, part: Part, first_tried: Time) -> Self {
        Self { key: key.into(), address, part, in_reply_to: None, first_tried, already_sent: Vec::new() }
    }
}
