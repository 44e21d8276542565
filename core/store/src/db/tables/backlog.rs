//! The work that is open. Each query reads only an index of open rows, however large the store is.

use baton_protocol::Time;

use crate::sql::{args, record};
use crate::{Priority, Reader, Result, RunState, Wait};

record! {
    /// The open runs that stand alike.
    pub RunBacklog {
        state: RunState,
        waiting_for: Option<Wait>,
        priority: Priority,
        runs: u64,
        /// When the oldest of them that no worker has yet taken was made.
        oldest: Option<Time>,
    }
}

record! {
    pub Backlog {
        tasks: u64,
        overdue_tasks: u64,
        sends: u64,
        oldest_send: Option<Time>,
        next_timer: Option<Time>,
    }
}

impl Reader {
    pub async fn run_backlog(&mut self) -> Result<Vec<RunBacklog>> {
        let sql = "SELECT state, waiting_for, priority, COUNT(*) AS runs,
                          MIN(CASE WHEN fence = 0 THEN created_at END) AS oldest
                   FROM runs WHERE ended_at IS NULL GROUP BY state, waiting_for, priority";
        self.all(sql, args![]).await
    }

    pub async fn backlog(&mut self, now: Time) -> Result<Backlog> {
        self.one(
            "SELECT (SELECT COUNT(*) FROM tasks WHERE ended_at IS NULL) AS tasks,
                    (SELECT COUNT(*) FROM tasks WHERE ended_at IS NULL AND deadline < $1) AS overdue_tasks,
                    (SELECT COUNT(*) FROM outbox WHERE ended_at IS NULL) AS sends,
                    (SELECT MIN(created_at) FROM outbox WHERE ended_at IS NULL) AS oldest_send,
                    (SELECT MIN(due) FROM timers) AS next_timer",
            args![now],
        )
        .await
    }
}
