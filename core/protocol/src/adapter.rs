//! What an adapter offers.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{
    Address, Attachment, Author, Delivery, File, Host, HostError, Money, Outgoing, Part, Post, PostId, UserId,
};

/// One bot account's settings, not yet connected.
#[async_trait]
pub trait Connector: Send + Sync {
    /// Signs in and learns whose account this is. Baton calls it while it holds the connection's
    /// lease, and again, after a pause that it chooses, whenever the connection has failed.
    async fn connect(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Adapter>, AdapterError>;

    /// Tests credentials, scopes and permissions, naming whatever is missing. The connection may
    /// be live elsewhere, so `host` is read-only here and nothing may be posted or rotated. A login that
    /// had to be made can be handed to [`Host::keep_login`].
    async fn diagnose(&self, host: Arc<dyn Host>) -> Vec<Finding>;
}

/// A signed-in account. Its methods are called side by side, also while [`Self::listen`] runs, and
/// any of their futures may be dropped. Each makes one attempt: Baton owns the retries.
#[async_trait]
pub trait Adapter: Send + Sync {
    fn account(&self) -> Account;

    fn capabilities(&self) -> Capabilities;

    /// Catches up on what was missed, calls [`Host::ready`], then commits events as they come.
    /// On the very first start it commits only its cursor: history is never answered. It leaves
    /// out this account's own posts. `Ok` asks to be called again at once.
    async fn listen(&self) -> Result<(), AdapterError>;

    /// Splits a message into posts. The same message must always give the same parts.
    fn render(&self, message: &Outgoing) -> Vec<Part>;

    async fn send(&self, delivery: &Delivery) -> SendOutcome;

    /// Looks for a delivery whose outcome is unknown. `None` means that it is safe to send again.
    async fn find_sent(&self, delivery: &Delivery) -> Result<Option<PostId>, AdapterError>;

    /// Up to `limit` of the posts that give `post` its context, oldest first, without `post`
    /// itself. Where there are more, the thread's opening post and the latest ones.
    async fn read_thread(
        &self,
        address: &Address,
        post: &PostId,
        limit: usize,
    ) -> Result<Vec<Post>, AdapterError>;

    /// Fails with [`AdapterError::Refused`] as soon as the file proves longer than `max_bytes`.
    async fn download(&self, attachment: &Attachment, max_bytes: u64) -> Result<File, AdapterError>;

    /// Who can read a channel now. Baton asks before each run for a member, if [`Capabilities::tells_readers`]
    /// is set. Where an adapter cannot tell, nothing that only the fleet's members may know is said.
    async fn readers(&self, _address: &Address) -> Result<Readers, AdapterError> {
        Err(AdapterError::unsupported("tell who reads a channel"))
    }

    /// Replaces one of this account's posts.
    async fn edit(&self, _address: &Address, _post: &PostId, _part: &Part) -> Result<(), AdapterError> {
        Err(AdapterError::unsupported("edit posts"))
    }

    /// Removes one of this account's posts. One that is already gone counts as removed.
    async fn delete(&self, _address: &Address, _post: &PostId) -> Result<(), AdapterError> {
        Err(AdapterError::unsupported("delete posts"))
    }

    /// Adds a reaction, given as a Unicode emoji. One that is already there counts as added.
    async fn react(&self, _address: &Address, _post: &PostId, _emoji: &str) -> Result<(), AdapterError> {
        Err(AdapterError::unsupported("react"))
    }

    /// Shows that the bot is at work, or that it no longer is.
    async fn show_working(&self, _address: &Address, _working: bool) -> Result<(), AdapterError> {
        Ok(())
    }

    /// The address of this account's DM with `user`, opened if need be.
    async fn open_direct(&self, _user: &UserId) -> Result<Address, AdapterError> {
        Err(AdapterError::unsupported("start a DM"))
    }

    /// Answers a request to `/hooks/PLATFORM/BOT`, which anyone may have sent. `None` gives a 404.
    async fn handle_http(&self, _request: http::Request<Bytes>) -> Option<http::Response<Bytes>> {
        None
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Account {
    pub user: UserId,
    /// The one workspace that the account belongs to. Empty if it can be in any.
    pub workspace: String,
}

impl Account {
    pub fn new(user: impl Into<UserId>, workspace: impl Into<String>) -> Self {
        Self { user: user.into(), workspace: workspace.into() }
    }
}

/// Who can read a channel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Readers {
    /// Everyone who is in it or invited to it.
    pub people: Vec<Author>,
    pub others: OtherReaders,
}

impl Readers {
    pub fn new(people: Vec<Author>, others: OtherReaders) -> Self {
        Self { people, others }
    }
}

/// Who can read a channel without being asked in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OtherReaders {
    Nobody,
    /// Every full member of the team's workspace.
    Team,
    Anyone,
}

/// What a platform allows. Start from the default, which allows little, and set what differs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Capabilities {
    /// How often [`Adapter::show_working`] must be repeated to stay visible.
    pub working_every: Option<Duration>,
    /// The shortest pause between edits that stream an answer. `None`: answers arrive whole.
    pub edit_every: Option<Duration>,
    /// In a thread, an answer is sent as a [`Draft`](crate::Draft) from its first step on, and edited until it is whole.
    pub streams: bool,
    pub reactions: bool,
    /// [`Adapter::readers`] works.
    pub tells_readers: bool,
    /// Anyone can read whatever is not a DM.
    pub is_public: bool,
    /// Posts are mail: anyone can be written to, and so nobody is sent a word unasked, not even a refusal.
    pub is_mail: bool,
    /// Each post gets at most one reply, and never a notice, a handoff line or a later message.
    pub one_reply: bool,
    /// The most characters that a reply may have, counting a link as `link_length`.
    pub max_reply: Option<usize>,
    /// What a link counts for, where the platform shortens links. `None`: its own length.
    pub link_length: Option<usize>,
    /// Replies name their source by its title, without linking to it.
    pub no_links: bool,
    /// A run starts only once one of this many posting slots is free for its reply.
    pub posting_limit: Option<Rate>,
    /// A post that has waited this long is recorded as skipped.
    pub max_age: Option<Duration>,
    /// The most that one reply can cost. No model is called unless this much is left over.
    pub reply_fee: Money,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rate {
    pub count: u32,
    pub per: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SendOutcome {
    Sent(PostId),
    /// It certainly did not arrive, and may later.
    Retry {
        after: Option<Duration>,
        reason: String,
    },
    /// It never will arrive.
    Refused(String),
    /// It may have arrived: a time-out, a dropped connection, a 5xx.
    Unknown(String),
}

/// Shaped by what Baton does next. The text is shown to operators, so it holds no credentials.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AdapterError {
    /// Tried again after a growing pause.
    #[error("{0}")]
    Transient(String),
    #[error("rate limited for {} s", .0.as_secs_f32().ceil())]
    RateLimited(Duration),
    /// This one request cannot succeed.
    #[error("{0}")]
    Refused(String),
    /// Nothing works until the operator acts: a revoked token, a missing scope. Says how to mend it.
    #[error("{0}")]
    NeedsOperator(String),
    #[error(transparent)]
    Host(#[from] HostError),
}

impl AdapterError {
    fn unsupported(what: &str) -> Self {
        Self::Refused(format!("this platform cannot {what}"))
    }
}

/// One line of `baton doctor`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    pub severity: Severity,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Ok,
    Warning,
    Problem,
}

impl Finding {
    pub fn ok(text: impl Into<String>) -> Self {
        Self { severity: Severity::Ok, text: text.into() }
    }

    pub fn warning(text: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, text: text.into() }
    }

    pub fn problem(text: impl Into<String>) -> Self {
        Self { severity: Severity::Problem, text: text.into() }
    }
}
