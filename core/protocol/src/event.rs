//! What an adapter hears.

use serde::{Deserialize, Serialize};

use crate::{Address, PostId, Time, UserId};

/// Something that happened on a platform. Committing one twice, or through two accounts, is safe:
/// Baton stores it once, under a key that leaves out the account.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    Posted(Post),
    /// The post as it now reads, under its first id, with `sent_at` the time of the edit. Its
    /// address may lack the thread. Baton ignores an edit by anyone but the post's author.
    Edited(Post),
    /// Baton erases its copies. The address may lack the thread, and an empty channel stands for
    /// any, on platforms whose post ids are unique by themselves.
    Deleted {
        address: Address,
        post: PostId,
    },
    Chosen(Choice),
    /// A person asked not to be answered any more on this platform, or took that back.
    Consent {
        user: UserId,
        given: bool,
    },
    /// Something in a source that is only watched, such as a person's mailbox. It goes to routines, as data.
    Observed {
        /// Unique within the connection.
        id: String,
        body: serde_json::Value,
    },
}

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Post {
    pub id: PostId,
    pub address: Address,
    pub author: Author,
    /// Readable text or Markdown, with the platform's escapes undone and mentions as `@label`.
    pub text: String,
    /// Whom the author really addressed, in the order written.
    pub mentions: Vec<Mention>,
    pub attachments: Vec<Attachment>,
    /// All else that a person would see in it. Models are given this as data, and never as the author's words.
    pub extras: Vec<Extra>,
    pub sent_at: Time,
    /// If `text` is already that of an edit, when that was made.
    pub edited_at: Option<Time>,
    /// Whether earlier posts give this one its context, which Baton may then ask for through
    /// [`Adapter::read_thread`](crate::Adapter::read_thread).
    pub continues: bool,
    /// The post that its author chose to answer.
    pub replies_to: Option<PostId>,
}

impl Post {
    pub fn new(
        id: impl Into<PostId>,
        address: Address,
        author: Author,
        text: impl Into<String>,
        sent_at: Time,
    ) -> Self {
        Self {
            id: id.into(),
            address,
            author,
            text: text.into(),
            mentions: Vec::new(),
            attachments: Vec::new(),
            extras: Vec::new(),
            edited_at: None,
            sent_at,
            continues: false,
            replies_to: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Author {
    pub id: UserId,
    /// What others see. Chosen by the author, so it proves nothing.
    pub name: String,
    /// Posts by any bot, ours or not, wake nobody.
    pub is_bot: bool,
    /// The platform vouches that this is a full member of the team's own workspace.
    pub is_member: bool,
    /// From their profile, such as `Asia/Bangkok`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timezone: Option<String>,
}

impl Author {
    pub fn person(id: impl Into<UserId>, name: impl Into<String>) -> Self {
        Self { id: id.into(), name: name.into(), is_bot: false, is_member: false, timezone: None }
    }

    pub fn bot(id: impl Into<UserId>, name: impl Into<String>) -> Self {
        Self { is_bot: true, ..Self::person(id, name) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mention {
    pub user: UserId,
    /// What follows the `@` in the post's text, where the mention shows there at all.
    pub label: String,
}

impl Mention {
    pub fn new(user: impl Into<UserId>, label: impl Into<String>) -> Self {
        Self { user: user.into(), label: label.into() }
    }
}

/// A part of a post that its author did not type: a forward, an embed, a table, a poll, or the post that it
/// replies to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extra {
    /// In a few words, such as "a forwarded message".
    pub what: String,
    pub text: String,
}

impl Extra {
    /// Of those `lines` that say anything. `None` if none does.
    pub fn of(what: impl Into<String>, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Option<Self> {
        let lines = lines.into_iter().filter(|line| !line.as_ref().trim().is_empty());
        let lines: Vec<String> = lines.map(|line| line.as_ref().trim_end().to_owned()).collect();
        (!lines.is_empty()).then(|| Self { what: what.into(), text: lines.join("\n") })
    }

    /// All that `target` shows, for the post that replies to it.
    pub fn replied_to(target: &Post) -> Option<Self> {
        let extras = target.extras.iter().map(|extra| extra.text.clone());
        let files = target.attachments.iter().map(|file| format!("(with the file {})", file.name));
        let what = format!("the message that it replies to, by {}", target.author.name);
        Self::of(what, [target.text.clone()].into_iter().chain(extras).chain(files))
    }

    pub fn poll(question: &str, options: impl IntoIterator<Item = impl AsRef<str>>) -> Option<Self> {
        let options = options.into_iter().map(|option| format!("- {}", option.as_ref()));
        Self::of("a poll", [question.to_owned()].into_iter().chain(options))
    }
}

/// A file on a post, not yet downloaded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attachment {
    pub name: String,
    pub media_type: String,
    /// In bytes, as the platform claims it.
    pub size: Option<u64>,
    /// Whatever [`Adapter::download`](crate::Adapter::download) needs, also after a restart.
    pub handle: String,
    /// The post's author recorded it as a voice note, so what is said in it counts as their words.
    #[serde(default)]
    pub is_voice: bool,
}

impl Attachment {
    pub fn new(name: impl Into<String>, media_type: impl Into<String>, handle: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            media_type: media_type.into(),
            size: None,
            handle: handle.into(),
            is_voice: false,
        }
    }
}

/// A click or a numbered reaction on a post. Baton ignores it unless that post offered choices.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Choice {
    /// May lack the thread.
    pub address: Address,
    pub post: PostId,
    /// Counted from 0.
    pub index: usize,
    pub author: Author,
}

impl Choice {
    pub fn new(address: Address, post: impl Into<PostId>, index: usize, author: Author) -> Self {
        Self { address, post: post.into(), index, author }
    }
}
