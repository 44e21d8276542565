//! How routines stand, each time that one fired, and what each made of each event.

use baton_config::Schedule;
use baton_protocol::Time;
use serde::{Deserialize, Serialize};

use crate::sql::{args, json_column, record, row_id, word_column};
use crate::{ConnectionId, PayloadId, Reader, Requester, Result, RunId, ThreadId, TriggerId, Tx};

row_id!(FiringId);
row_id!(DecisionId);

/// A routine that a bot made in a chat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Made {
    pub schedule: Schedule,
    pub prompt: String,
    /// No more than the run that made it had.
    pub tools: Vec<String>,
    /// Its runs have this person's role.
    pub creator: Requester,
    /// Where it reports.
    pub thread: ThreadId,
    pub connection: Option<ConnectionId>,
    /// The outside text that its bot had read when it wrote the prompt.
    #[serde(default)]
    pub outside: Option<String>,
}
json_column!(Made, Schedule);

record! {
    pub RoutineState {
        /// `BOT/NAME`.
        id: String,
        made: Option<Made>,
        /// The schedule that `next_at` was worked out from.
        schedule: Option<Schedule>,
        next_at: Option<Time>,
        /// Why it is paused.
        paused: Option<String>,
        /// In a row.
        failures: u32,
        /// Its events have piled up, so they are taken in batches until none is left.
        backlog: bool,
    }
}

word_column! {
    FiringState {
        Running = "running",
        Reported = "reported",
        /// It finished and posted nothing.
        Silent = "silent",
        Failed = "failed",
        Stopped = "stopped",
        /// It did not run, for the reason in its result.
        Skipped = "skipped",
    }
}

record! {
    pub Firing {
        id: FiringId,
        routine: String,
        why: String,
        state: FiringState,
        run: Option<RunId>,
        /// Its final text, or why there is none.
        result: Option<String>,
        created_at: Time,
    }
}

word_column! {
    Decided {
        /// The filter said no.
        Filtered = "filtered",
        /// An expression could not be worked out.
        Error = "error",
        Unchanged = "unchanged",
        /// For its turn, its batch, money, or the end of a pause.
        Waiting = "waiting",
        /// Triage found it not worth a wake.
        Triaged = "triaged",
        Fired = "fired",
    }
}

record! {
    pub Decision {
        id: DecisionId,
        payload: PayloadId,
        outcome: Decided,
        why: String,
        firing: Option<FiringId>,
        created_at: Time,
    }
}

record! {
    pub DecisionCount {
        routine: String,
        outcome: Decided,
        events: u64,
    }
}

impl Reader {
    pub async fn routines(&mut self) -> Result<Vec<RoutineState>> {
        self.all("SELECT * FROM routines ORDER BY id", args![]).await
    }

    /// One that has never been saved is in its starting state.
    pub async fn routine(&mut self, id: &str) -> Result<RoutineState> {
        let saved = self.first("SELECT * FROM routines WHERE id = $1", args![id]).await?;
        Ok(saved.unwrap_or_else(|| RoutineState {
            id: id.to_owned(),
            made: None,
            schedule: None,
            next_at: None,
            paused: None,
            failures: 0,
            backlog: false,
        }))
    }

    pub async fn running_firing(&mut self, routine: &str) -> Result<Option<Firing>> {
        self.first("SELECT * FROM firings WHERE routine = $1 AND state = 'running' LIMIT 1", args![routine])
            .await
    }

    pub async fn is_firing(&mut self, routine: &str) -> Result<bool> {
        Ok(self.running_firing(routine).await?.is_some())
    }

    /// Whether a bot has said anything for this trigger, in any thread.
    pub async fn has_posted_for(&mut self, trigger: TriggerId) -> Result<bool> {
        let sql = "SELECT source AS value FROM messages WHERE trigger_id = $1 AND source = 'bot' LIMIT 1";
        Ok(self.first::<String>(sql, args![trigger]).await?.is_some())
    }

    pub async fn firing(&mut self, id: FiringId) -> Result<Option<Firing>> {
        self.first("SELECT * FROM firings WHERE id = $1", args![id]).await
    }

    /// Newest first.
    pub async fn firings(&mut self, routine: &str, before: FiringId, limit: u32) -> Result<Vec<Firing>> {
        let sql = "SELECT * FROM firings WHERE routine = $1 AND id < $2 ORDER BY id DESC LIMIT $3";
        self.all(sql, args![routine, before, limit]).await
    }

    /// Newest first.
    pub async fn decisions(
        &mut self,
        routine: &str,
        before: DecisionId,
        limit: u32,
    ) -> Result<Vec<Decision>> {
        let sql = "SELECT * FROM decisions WHERE routine = $1 AND id < $2 ORDER BY id DESC LIMIT $3";
        self.all(sql, args![routine, before, limit]).await
    }

    /// Oldest first.
    /// Whether a routine has been shown an event.
    pub async fn has_decided(&mut self, routine: &str, payload: PayloadId) -> Result<bool> {
        let sql = "SELECT id AS value FROM decisions WHERE routine = $1 AND payload = $2 LIMIT 1";
        Ok(self.first::<DecisionId>(sql, args![routine, payload]).await?.is_some())
    }

    pub async fn routines_with_events_waiting(&mut self) -> Result<Vec<String>> {
        self.all("SELECT DISTINCT routine AS value FROM decisions WHERE outcome = 'waiting'", args![]).await
    }

    pub async fn waiting_decisions(&mut self, routine: &str, limit: u32) -> Result<Vec<Decision>> {
        let sql = "SELECT * FROM decisions WHERE routine = $1 AND outcome = 'waiting' ORDER BY id LIMIT $2";
        self.all(sql, args![routine, limit]).await
    }

    pub async fn decisions_of(&mut self, firing: FiringId) -> Result<Vec<Decision>> {
        self.all("SELECT * FROM decisions WHERE firing = $1 ORDER BY id", args![firing]).await
    }

    pub async fn decision_counts(&mut self) -> Result<Vec<DecisionCount>> {
        self.all(
            "SELECT routine, outcome, COUNT(*) AS events FROM decisions GROUP BY routine, outcome",
            args![],
        )
        .await
    }
}

impl Tx {
    pub async fn save_routine(&mut self, routine: &RoutineState) -> Result<()> {
        let RoutineState { id, made, schedule, next_at, paused, failures, backlog } = routine;
        self.execute(
            "INSERT INTO routines (id, made, schedule, next_at, paused, failures, backlog, thread)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (id)
             DO UPDATE SET made = $2, schedule = $3, next_at = $4, paused = $5, failures = $6, backlog = $7,
                           thread = $8",
            args![
                id,
                made,
                schedule,
                next_at,
                paused,
                failures,
                backlog,
                made.as_ref().map(|made| made.thread)
            ],
        )
        .await
    }

    /// Its history stays.
    pub async fn delete_routine(&mut self, id: &str) -> Result<()> {
        self.execute("DELETE FROM routines WHERE id = $1", args![id]).await
    }

    pub async fn add_firing(
        &mut self,
        routine: &str,
        why: &str,
        state: FiringState,
        result: Option<&str>,
    ) -> Result<Firing> {
        let now = self.now();
        let sql = "INSERT INTO firings (routine, why, state, result, created_at) VALUES ($1, $2, $3, $4, $5) RETURNING *";
        self.one(sql, args![routine, why, state, result, now]).await
    }

    pub async fn save_firing(&mut self, firing: &Firing) -> Result<()> {
        let sql = "UPDATE firings SET state = $2, run = $3, result = $4 WHERE id = $1";
        self.execute(sql, args![firing.id, firing.state, firing.run, firing.result]).await
    }

    pub async fn add_decision(
        &mut self,
        routine: &str,
        payload: PayloadId,
        outcome: Decided,
        why: &str,
    ) -> Result<()> {
        let now = self.now();
        let sql =
            "INSERT INTO decisions (routine, payload, outcome, why, created_at) VALUES ($1, $2, $3, $4, $5)";
        self.execute(sql, args![routine, payload, outcome, why, now]).await
    }

    pub async fn save_decision(&mut self, decision: &Decision) -> Result<()> {
        let sql = "UPDATE decisions SET outcome = $2, why = $3, firing = $4 WHERE id = $1";
        self.execute(sql, args![decision.id, decision.outcome, decision.why, decision.firing]).await
    }

    /// Records the latest state of something watched, and says whether it is new.
    pub async fn watch(&mut self, routine: &str, subject: &str, state: &str) -> Result<bool> {
        let sql = "SELECT state AS value FROM watched WHERE routine = $1 AND subject = $2";
        let (before, now): (Option<String>, _) =
            (self.first(sql, args![routine, subject]).await?, self.now());
        self.execute(
            "INSERT INTO watched (routine, subject, state, seen_at) VALUES ($1, $2, $3, $4)
             ON CONFLICT (routine, subject) DO UPDATE SET state = $3, seen_at = $4",
            args![routine, subject, state, now],
        )
        .await?;
        Ok(before.as_deref() != Some(state))
    }
}
