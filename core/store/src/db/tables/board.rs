//! Tasks by their state, which is worked out from each one's run so that the two cannot disagree.

use baton_protocol::Address;

use crate::sql::{Cell, args, containing, record, word_column};
use crate::{Owner, Reader, Result, Task, TaskId, ThreadId};

word_column! {
    TaskState {
        /// Queued, or with a person.
        Open = "open",
        Working = "working",
        Waiting = "waiting",
        Done = "done",
        Failed = "failed",
        TimedOut = "timed_out",
        Stopped = "stopped",
    }
}

impl TaskState {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Open | Self::Working | Self::Waiting)
    }
}

/// Each part that is given narrows it.
#[derive(Clone, Copy, Default)]
pub struct Board<'a> {
    pub thread: Option<ThreadId>,
    /// Any of its threads.
    pub channel: Option<&'a Address>,
    /// They asked for it or own it.
    pub person: Option<&'a str>,
    pub state: Option<TaskState>,
    pub is_open: Option<bool>,
    /// In its goal or its result.
    pub text: Option<&'a str>,
}

record! {
    pub TaskCount {
        state: TaskState,
        count: u64,
    }
}

/// Of the task `k` and its run `r`.
macro_rules! state {
    () => {
        r#"CASE WHEN k.ending IS NOT NULL THEN k.ending
                WHEN k.kind = 'job' THEN 'working'
                WHEN k.kind IN ('computer', 'follow_up') THEN 'waiting'
                WHEN r.id IS NULL AND EXISTS (SELECT 1 FROM prerequisites p JOIN tasks e ON e.id = p.prerequisite
                                              WHERE p.task = k.id AND e.ending IS NULL) THEN 'waiting'
                WHEN r.state = 'waiting' AND r.waiting_for <> 'agent' THEN 'waiting'
                WHEN r.state = 'running' OR r.progress LIKE '%"begun":true%' THEN 'working'
                ELSE 'open' END"#
    };
}

/// `$first` repeats the one condition that has an index, in a form that the databases can use.
macro_rules! board {
    ($columns:expr, $first:literal, $end:literal) => {
        concat!(
            "SELECT ", $columns, " FROM tasks k LEFT JOIN runs r ON r.id = k.run WHERE ", $first,
            " AND k.thread = COALESCE($1, k.thread)
              AND ($2 IS NULL OR EXISTS (SELECT 1 FROM threads WHERE id = k.thread AND platform = $2 AND channel = $3))
              AND ($4 IS NULL OR k.owner = $5 OR (SELECT person FROM triggers WHERE id = k.trigger_id) = $4)
              AND ($7 IS NULL OR $7 = CASE WHEN k.ended_at IS NULL THEN 1 ELSE 0 END)
              AND ($8 IS NULL OR LOWER(k.goal || ' ' || COALESCE(k.result, '')) LIKE LOWER($8) ESCAPE '!')
              AND ($6 IS NULL OR $6 = ", state!(), ") ", $end
        )
    };
}

impl Board<'_> {
    pub fn open() -> Self {
        Self { is_open: Some(true), ..Self::default() }
    }

    pub fn of(thread: ThreadId) -> Self {
        Self { thread: Some(thread), ..Self::default() }
    }

    fn args(&self) -> Vec<Cell> {
        let Self { thread, channel, person, state, is_open, text } = self;
        let (platform, channel) = channel.map(|channel| (&channel.platform, &channel.channel)).unzip();
        let owner = person.map(|person| Owner::Person(person.to_owned()));
        args![thread, platform, channel, person, owner, state, is_open, text.map(containing)]
    }
}

impl Reader {
    /// Newest first.
    pub async fn tasks(&mut self, board: Board<'_>, before: TaskId, limit: u32) -> Result<Vec<Task>> {
        macro_rules! page {
            ($first:literal) => {
                board!("k.*", $first, "AND k.id < $9 ORDER BY k.id DESC LIMIT $10")
            };
        }
        let sql = match (board.thread, board.state.map(TaskState::is_open), board.is_open) {
            (Some(_), ..) => page!("k.thread = $1"),
            (_, Some(false), _) => page!("k.ending = $6"),
            (_, Some(true), _) | (.., Some(true)) => page!("k.ended_at IS NULL"),
            _ => page!("1 = 1"),
        };
        self.all(sql, [board.args(), args![before, limit]].concat()).await
    }

    /// Those that have ended, the latest first.
    pub async fn endings(&mut self, board: Board<'_>, before: TaskId, limit: u32) -> Result<Vec<Task>> {
        let sql = board!(
            "k.*",
            "k.ended_at IS NOT NULL",
            "AND (k.ended_at, k.id) < (COALESCE((SELECT ended_at FROM tasks WHERE id = $9), $9), $9)
             ORDER BY k.ended_at DESC, k.id DESC LIMIT $10"
        );
        self.all(sql, [board.args(), args![before, limit]].concat()).await
    }

    /// The first that was made of an event.
    pub async fn task_from(&mut self, event_key: &str) -> Result<Option<TaskId>> {
        let sql = "SELECT MIN(k.id) AS value FROM events e JOIN triggers t ON t.event = e.id
                   JOIN tasks k ON k.trigger_id = t.id WHERE e.key = $1";
        self.one(sql, args![event_key]).await
    }

    pub async fn all_tasks(&mut self, board: Board<'_>) -> Result<Vec<Task>> {
        self.tasks(board, TaskId(i64::MAX), u32::MAX).await
    }

    /// Of the states that any task has.
    pub async fn count_tasks(&mut self, board: Board<'_>) -> Result<Vec<TaskCount>> {
        let sql = board!(concat!(state!(), " AS state, COUNT(*) AS count"), "1 = 1", "GROUP BY 1");
        self.all(sql, board.args()).await
    }

    pub async fn task_state(&mut self, task: TaskId) -> Result<TaskState> {
        let sql = concat!(
            "SELECT ",
            state!(),
            " AS value FROM tasks k LEFT JOIN runs r ON r.id = k.run WHERE k.id = $1"
        );
        self.one(sql, args![task]).await
    }
}
