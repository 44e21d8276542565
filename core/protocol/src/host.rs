//! What an adapter is given.

use crate::Post;
use async_trait::async_trait;

use crate::{Author, Event, Money, Time};

/// Baton, as one connection sees it. Writes are fenced by the connection's lease: once another
/// process holds the connection, they fail with [`HostError::LeaseLost`].
#[async_trait]
pub trait Host: Send + Sync {
    /// Stores `events` and applies `changes`, all or nothing. Acknowledge an event only after
    /// this returns, and move a cursor only through `changes`.
    async fn commit(&self, events: Vec<Event>, changes: Vec<StateChange>) -> Result<(), HostError>;

    /// Reads the connection's private state, which outlives restarts and moves between replicas.
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, HostError>;

    /// All private state whose key starts with `prefix`, in the order of the keys' bytes.
    async fn scan(&self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>, HostError>;

    /// Sets aside the most that a billed call can cost. `None`: there is no money, so do not call.
    async fn reserve_fee(&self, most: Money) -> Result<Option<Fee>, HostError>;

    /// Books what the call did cost. A fee that is never settled is charged in full.
    async fn settle_fee(&self, fee: Fee, cost: Money) -> Result<(), HostError>;

    /// Whether an invitation from this person is to be accepted.
    fn welcomes(&self, inviter: &Author) -> bool;

    /// Says that the connection is live and has caught up. Call it once per
    /// [`Adapter::listen`](crate::Adapter::listen).
    fn ready(&self);

    /// Counts something that was not understood and was passed over, such as an unknown event type.
    fn skipped(&self, kind: &str);

    fn now(&self) -> Time;

    /// Baton's `!` commands, each by its name and with a line of help.
    fn commands(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// Carries out the `!` command that is `post`'s text, and gives the answer in place of posting it.
    async fn command(&self, _post: Post) -> Result<String, HostError> {
        Ok("There are no commands here.".to_owned())
    }

    /// What waits for a person, and what is under way for them. Only they may be shown it.
    async fn agenda(&self, _person: &Author) -> Result<Vec<AgendaItem>, HostError> {
        Ok(Vec::new())
    }

    /// Stores a login that a diagnosis has made, so that the next start needs none. False, and nothing is
    /// stored, if the connection already has any state.
    async fn keep_login(&self, _changes: Vec<StateChange>) -> Result<bool, HostError> {
        Ok(false)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AgendaItem {
    /// Those under one heading follow each other.
    pub heading: String,
    /// To be shown literally.
    pub text: String,
    /// Each with its label, and the text to give [`Host::command`]. Offer none if `text` is not shown whole.
    pub actions: Vec<(String, String)>,
}

impl AgendaItem {
    pub fn new(heading: impl Into<String>, text: impl Into<String>, actions: Vec<(String, String)>) -> Self {
        Self { heading: heading.into(), text: text.into(), actions }
    }
}

#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum StateChange {
    Put {
        key: String,
        value: Vec<u8>,
    },
    /// Stored encrypted. For credentials and keys.
    PutSecret {
        key: String,
        value: Vec<u8>,
    },
    Delete {
        key: String,
    },
}

impl StateChange {
    pub fn put(key: impl Into<String>, value: impl Into<Vec<u8>>) -> Self {
        Self::Put { key: key.into(), value: value.into() }
    }

    pub fn put_secret(key: impl Into<String>, value: impl Into<Vec<u8>>) -> Self {
        Self::PutSecret { key: key.into(), value: value.into() }
    }

    pub fn delete(key: impl Into<String>) -> Self {
        Self::Delete { key: key.into() }
    }
}

/// Money set aside for one billed call.
#[derive(Debug, PartialEq, Eq)]
pub struct Fee(i64);

impl Fee {
    /// For implementations of [`Host`].
    pub fn new(id: i64) -> Self {
        Self(id)
    }

    pub fn id(&self) -> i64 {
        self.0
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HostError {
    #[error("another process now holds this connection")]
    LeaseLost,
    /// Nothing was stored, so nothing may be acknowledged.
    #[error("{0}")]
    Store(String),
}
