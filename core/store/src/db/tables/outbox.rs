//! What is still to be done on a platform, in order per thread.

use baton_protocol::{Address, Name, PostId, Time, UserId};
use rand::distr::{Alphanumeric, SampleString as _};
use serde::{Deserialize, Serialize};

use crate::sql::{args, json_column, record, row_id, word_column};
use crate::{Change, ConnectionId, MessageId, Reader, Result, ThreadId, Tx};

row_id!(SendId);

/// Leaves room for the part's number within a delivery key's 25 characters.
const KEY_CHARS: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Action {
    Say {
        message: MessageId,
        markdown: bool,
        choices: Vec<String>,
        /// The draft whose post it takes over.
        draft: Option<SendId>,
        /// It goes to this person's DM, which has to be opened first.
        direct_to: Option<UserId>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        notify: Vec<UserId>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        subject: Option<String>,
    },
    /// An answer so far: a new post, or an edit of the `first` draft's.
    Draft {
        text: String,
        first: Option<SendId>,
        /// Where the platform streams.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stream: Option<baton_protocol::Draft>,
    },
    Retract {
        draft: SendId,
    },
    React {
        post: PostId,
        emoji: String,
    },
}
json_column!(Action);

impl Action {
    /// What the queries that order and prune sends go by.
    fn kind(&self) -> &'static str {
        match self {
            Self::Say { .. } => "say",
            Self::Draft { .. } => "draft",
            Self::Retract { .. } | Self::React { .. } => "other",
        }
    }
}

word_column! {
    SendState {
        Ready = "ready",
        /// Has a timer.
        Waiting = "waiting",
        Sent = "sent",
        Failed = "failed",
    }
}

record! {
    pub Sending {
        id: SendId,
        thread: ThreadId,
        action: Action,
        /// Who speaks. `None` for the fleet itself.
        bot: Option<Name>,
        connection: ConnectionId,
        /// Tried if `connection` turns out to have no way into the channel.
        fallback: Option<ConnectionId>,
        in_reply_to: Option<PostId>,
        key: String,
        state: SendState,
        /// How many of its parts have arrived.
        part: usize,
        /// Failed ones, at the current part.
        attempts: u32,
        /// From this time on the current part may have arrived, so it must be looked for first.
        unknown_since: Option<Time>,
        problem: Option<String>,
        created_at: Time,
        ended_at: Option<Time>,
    }
}

pub struct NewSend<'a> {
    pub thread: ThreadId,
    pub action: Action,
    pub bot: Option<&'a Name>,
    pub connection: &'a ConnectionId,
    pub fallback: Option<&'a ConnectionId>,
    pub in_reply_to: Option<&'a PostId>,
}

impl Reader {
    pub async fn send(&mut self, id: SendId) -> Result<Sending> {
        self.one("SELECT * FROM outbox WHERE id = $1", args![id]).await
    }

    /// A connection's sends that are ready and next in their threads. Another account's draft or
    /// reaction holds nothing up, since that account may be down.
    pub async fn ready_sends(&mut self, connection: &ConnectionId, limit: usize) -> Result<Vec<SendId>> {
        self.all(
            "SELECT id AS value FROM outbox o WHERE connection = $1 AND ended_at IS NULL AND state = 'ready'
               AND NOT EXISTS (SELECT 1 FROM outbox e WHERE e.thread = o.thread AND e.ended_at IS NULL AND e.id < o.id
                                 AND (e.connection = $1 OR e.kind = 'say'))
             ORDER BY id LIMIT $2",
            args![connection, limit],
        )
        .await
    }

    pub async fn has_open_sends(&mut self, thread: ThreadId) -> Result<bool> {
        let sql = "SELECT id AS value FROM outbox WHERE thread = $1 AND ended_at IS NULL LIMIT 1";
        Ok(self.first::<SendId>(sql, args![thread]).await?.is_some())
    }

    /// Whether a later send in its thread has gone out before it.
    pub async fn is_overtaken(&mut self, send: &Sending) -> Result<bool> {
        let sql = "SELECT send AS value FROM sent_posts WHERE thread = $1 AND send > $2 LIMIT 1";
        Ok(self.first::<SendId>(sql, args![send.thread, send.id]).await?.is_some())
    }

    pub async fn count_open_sends(&mut self) -> Result<u64> {
        self.one("SELECT COUNT(*) AS value FROM outbox WHERE ended_at IS NULL", args![]).await
    }

    /// Newest first.
    pub async fn failed_sends(&mut self, since: Time, limit: u32) -> Result<Vec<Sending>> {
        let sql =
            "SELECT * FROM outbox WHERE state = 'failed' AND ended_at >= $1 ORDER BY ended_at DESC LIMIT $2";
        self.all(sql, args![since, limit]).await
    }

    pub async fn first_post_of(&mut self, send: SendId) -> Result<Option<PostId>> {
        self.first("SELECT post AS value FROM sent_posts WHERE send = $1 ORDER BY id LIMIT 1", args![send])
            .await
    }

    pub async fn latest_posts_in(&mut self, thread: ThreadId, limit: u32) -> Result<Vec<PostId>> {
        let sql = "SELECT post AS value FROM sent_posts WHERE thread = $1 ORDER BY id DESC LIMIT $2";
        self.all(sql, args![thread, limit]).await
    }

    /// The send that last wrote a post of ours. The address's thread is ignored.
    pub async fn send_of_post(&mut self, address: &Address, post: &PostId) -> Result<Option<Sending>> {
        self.first(
            "SELECT o.* FROM sent_posts p JOIN outbox o ON o.id = p.send JOIN threads t ON t.id = p.thread
             WHERE p.post = $1 AND t.platform = $2 AND t.channel = $3 ORDER BY p.id DESC LIMIT 1",
            args![post, address.platform, address.channel],
        )
        .await
    }
}

impl Tx {
    pub async fn add_send(&mut self, new: NewSend<'_>) -> Result<SendId> {
        let NewSend { thread, action, bot, connection, fallback, in_reply_to } = new;
        self.need_thread(thread)?;
        let (key, now) = (Alphanumeric.sample_string(&mut rand::rng(), KEY_CHARS), self.now());
        self.changes.push(Change::Outbox);
        self.one(
            "INSERT INTO outbox (thread, action, bot, connection, fallback, in_reply_to, key, state, created_at, kind)
             VALUES ($1, $2, $3, $4, $5, $6, $7, 'ready', $8, $9) RETURNING id AS value",
            args![thread, action, bot, connection, fallback, in_reply_to, key, now, action.kind()],
        )
        .await
    }

    /// One that has ended stays as it is.
    pub async fn save_send(&mut self, send: &Sending) -> Result<()> {
        let Sending {
            id,
            thread,
            action,
            connection,
            fallback,
            state,
            part,
            attempts,
            unknown_since,
            problem,
            ..
        } = send;
        self.need_thread(*thread)?;
        let ended_at = matches!(state, SendState::Sent | SendState::Failed).then_some(self.now());
        self.changes.push(Change::Outbox);
        self.execute(
            "UPDATE outbox SET thread = $2, action = $3, connection = $4, fallback = $5, state = $6, part = $7,
                               attempts = $8, unknown_since = $9, problem = $10, ended_at = $11, kind = $12
             WHERE id = $1 AND ended_at IS NULL",
            args![id, thread, action, connection, fallback, state, part, attempts, unknown_since, problem, ended_at,
                  action.kind()],
        )
        .await
    }

    /// Gives a connection's sends to their fallbacks, but for those of which something may have arrived.
    pub async fn pass_sends_on(&mut self, connection: &ConnectionId) -> Result<()> {
        self.need_whole()?;
        self.changes.push(Change::Outbox);
        self.execute(
            "UPDATE outbox SET connection = fallback, fallback = NULL
             WHERE connection = $1 AND ended_at IS NULL AND fallback IS NOT NULL AND part = 0
               AND unknown_since IS NULL",
            args![connection],
        )
        .await
    }

    pub async fn add_sent_post(&mut self, send: &Sending, post: &PostId) -> Result<()> {
        let sql = "INSERT INTO sent_posts (send, thread, post) VALUES ($1, $2, $3)";
        self.execute(sql, args![send.id, send.thread, post]).await
    }
}
