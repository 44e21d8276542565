//! Events, each stored once, and the triggers that some of them become.

use baton_config::Role;
use baton_protocol::{Author, Platform, Time};
use serde::{Deserialize, Serialize};

use crate::sql::{args, json_column, record, row_id, word_column};
use crate::{ConnectionId, MessageId, Reader, Result, ThreadId, Tx};

row_id!(EventId);
row_id!(TriggerId);

word_column! {
    EventKind {
        Received = "received",
        /// A post that named none of the fleet's bots, as far as their accounts were known.
        Unaddressed = "unaddressed",
        /// The fleet's own post, or its bookkeeping.
        Own = "own",
    }
}

record! {
    pub StoredEvent {
        id: EventId,
        kind: EventKind,
        /// What was decided about it, and why.
        outcome: String,
    }
}

/// On whose behalf a chain of runs works.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requester {
    /// Their key in `people`, else `PLATFORM:ID`.
    pub person: String,
    /// What to call them.
    pub name: String,
    /// As it was when they asked.
    pub role: Role,
    /// How they were recognised, so that their role can be worked out again.
    pub account: Option<(Platform, Author)>,
}
json_column!(Requester);

record! {
    pub Trigger {
        id: TriggerId,
        event: EventId,
        /// The reply address, fixed on arrival.
        thread: ThreadId,
        message: Option<MessageId>,
        requester: Requester,
        /// The connection that it arrived on.
        connection: Option<ConnectionId>,
        routine: Option<String>,
        handoffs: u32,
        created_at: Time,
    }
}

pub struct NewTrigger<'a> {
    pub event: EventId,
    pub thread: ThreadId,
    pub message: Option<MessageId>,
    pub requester: &'a Requester,
    pub connection: Option<&'a ConnectionId>,
    pub routine: Option<&'a str>,
}

impl Reader {
    pub async fn event(&mut self, key: &str) -> Result<Option<StoredEvent>> {
        self.first("SELECT id, kind, outcome FROM events WHERE key = $1", args![key]).await
    }

    pub async fn trigger(&mut self, id: TriggerId) -> Result<Trigger> {
        self.one("SELECT * FROM triggers WHERE id = $1", args![id]).await
    }

    /// Those with a run or a task that has not ended, newest first.
    pub async fn triggers_at_work(&mut self) -> Result<Vec<Trigger>> {
        let sql = "SELECT * FROM triggers WHERE id IN (SELECT trigger_id FROM runs WHERE ended_at IS NULL
                     UNION SELECT trigger_id FROM tasks WHERE ended_at IS NULL) ORDER BY id DESC";
        self.all(sql, args![]).await
    }

    pub async fn triggers_since(&mut self, person: &str, since: Time) -> Result<u32> {
        let sql = "SELECT COUNT(*) AS value FROM triggers WHERE person = $1 AND created_at > $2";
        self.one(sql, args![person, since]).await
    }
}

impl Tx {
    /// Stores an event with what was decided, or decides a stored one anew.
    pub async fn record_event(&mut self, key: &str, kind: EventKind, outcome: &str) -> Result<EventId> {
        // A copy may have come under another thread's address, and been stored since this one looked.
        let (now, may_replace) = (self.now(), self.extent == crate::Extent::Whole);
        let sql = "INSERT INTO events (key, received_at, kind, outcome) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (key) DO UPDATE SET kind = $3, outcome = $4 WHERE $5 = 1 RETURNING id AS value";
        let stored = self.first(sql, args![key, now, kind, outcome, may_replace]).await?;
        stored.map_or_else(|| self.outgrow(), Ok)
    }

    pub async fn add_trigger(&mut self, new: NewTrigger<'_>) -> Result<Trigger> {
        let NewTrigger { event, thread, message, requester, connection, routine } = new;
        self.need_thread(thread)?;
        let now = self.now();
        self.one(
            "INSERT INTO triggers (event, thread, message, person, requester, connection, routine, created_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING *",
            args![event, thread, message, requester.person, requester, connection, routine, now],
        )
        .await
    }

    pub async fn count_handoff(&mut self, trigger: TriggerId) -> Result<()> {
        self.execute("UPDATE triggers SET handoffs = handoffs + 1 WHERE id = $1", args![trigger]).await
    }
}
