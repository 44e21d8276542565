//! The one table of due times.

use baton_protocol::Time;
use serde::{Deserialize, Serialize};

use crate::sql::{args, json_column};
use crate::{ApprovalId, Change, ConversationId, Reader, Result, RunId, SendId, TaskId, Tx};

/// What a timer is for. There is at most one timer for each.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Timer {
    /// A waiting run goes on.
    Run(RunId),
    /// A send is tried again.
    Retry(SendId),
    /// A send is given up.
    Expiry(SendId),
    Deadline(TaskId),
    /// A call that nobody has approved is refused.
    Approval(ApprovalId),
    /// Code tells a task's ending, if the run that was woken for it has not had its turn.
    Untold(RunId),
    /// Bots are woken for the endings of a request's tasks that have gathered.
    Endings(crate::TriggerId),
    /// News in a chat of the console's goes to the DM of whoever has not read it.
    Unread(crate::MessageId),
    /// What is past the retention time is dropped.
    Prune,
    /// A routine's next time has come.
    Schedule(String),
    /// A routine looks at the events that wait for it.
    Events(String),
    /// Nobody has answered whether routines are to go on.
    CheckIn,
    /// A long conversation has gone quiet.
    Compact(ConversationId),
    /// A batch of messages is added to the full-text index.
    Index,
    /// For a feature that has no variant here. `key` tells its timers apart.
    Named {
        feature: String,
        key: String,
    },
}
json_column!(Timer);

impl Reader {
    pub async fn next_timer(&mut self) -> Result<Option<Time>> {
        self.one("SELECT MIN(due) AS value FROM timers", args![]).await
    }
}

impl Tx {
    pub async fn set_timer(&mut self, alarm: &Timer, due: Time) -> Result<()> {
        self.changes.push(Change::Timer);
        self.execute(
            "INSERT INTO timers (alarm, due) VALUES ($1, $2) ON CONFLICT (alarm) DO UPDATE SET due = excluded.due",
            args![alarm, due],
        )
        .await
    }

    pub async fn clear_timer(&mut self, alarm: &Timer) -> Result<()> {
        self.execute("DELETE FROM timers WHERE alarm = $1", args![alarm]).await
    }

    /// Removes the earliest timer that is due. Its effect must commit in this transaction.
    pub async fn take_due_timer(&mut self) -> Result<Option<Timer>> {
        let now = self.now();
        self.first(
            "DELETE FROM timers WHERE alarm = (SELECT alarm FROM timers WHERE due <= $1 ORDER BY due LIMIT 1)
             RETURNING alarm AS value",
            args![now],
        )
        .await
    }
}
