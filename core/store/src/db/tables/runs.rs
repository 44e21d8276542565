//! Runs, and the queue that they form. The runs of one lane take turns.

use std::collections::BTreeSet;

use baton_ports::content::Content;
pub use baton_ports::tool::RunId;
use baton_protocol::{Name, Time};
use serde::{Deserialize, Serialize};

use crate::sql::{args, json_column, record, stored_as, word_column};
use crate::{
    Change, ConnectionId, ConversationId, Error, FiringId, MessageId, Progress, Reader, Result, TaskId,
    ThreadId, Timer, TriggerId, Tx,
};

stored_as!(RunId as i64, |id| id.0, |id| Ok(Self(id)));

word_column! {
    RunState {
        /// Another run in its lane goes first.
        Behind = "behind",
        Queued = "queued",
        Running = "running",
        /// Holds no worker, and has a timer.
        Waiting = "waiting",
        Done = "done",
        Failed = "failed",
        Stopped = "stopped",
        Skipped = "skipped",
    }
}

word_column! {
    Wait {
        /// For a thread's earlier posts or its files.
        Platform = "platform",
        /// Between quick attempts at the model.
        Retry = "retry",
        Provider = "provider",
        /// For other calls to settle, which have the remaining money reserved.
        Reservations = "reservations",
        PostingSlot = "posting slot",
        /// For a person to enter a secret.
        Secret = "secret",
        /// For a remote computer to come back.
        Computer = "computer",
        /// For another place's call on its computer to end.
        Workspace = "workspace",
        /// For the tasks that it has given out.
        Tasks = "tasks",
        /// For a coding agent to ask for something, or to finish.
        Agent = "agent",
        /// Background work has used its share.
        Budget = "budget",
        Approval = "approval",
        /// For another job, or a person, to leave its bot's screen.
        Screen = "screen",
        /// For the person to whom it has handed its screen.
        HandOver = "hand-over",
        /// For a hold to be released.
        Hold = "hold",
        /// Its bot is paused.
        Paused = "paused",
    }
}

impl Wait {
    /// Whether a caller who waits for the answer should sit it out.
    pub fn is_brief(self) -> bool {
        matches!(self, Self::Platform | Self::Retry | Self::Reservations | Self::Workspace)
    }

    pub fn is_for_person(self) -> bool {
        matches!(
            self,
            Self::Approval
                | Self::Computer
                | Self::HandOver
                | Self::Hold
                | Self::Paused
                | Self::Screen
                | Self::Secret
        )
    }
}

/// Why a run woke.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Cause {
    /// A person addressed this bot. In a room, that gives it the baton.
    Addressed,
    /// A person wrote to whoever holds the baton when this run's turn comes.
    ToOwner,
    /// A person named this bot too, and it answers once without the baton.
    AlsoNamed,
    Handoff {
        from: Name,
    },
    /// It does a task's work.
    Task {
        task: TaskId,
    },
    /// It checks a task's result.
    Verify {
        task: TaskId,
    },
    /// A task that its bot waited on has ended.
    TaskEnded {
        task: TaskId,
    },
    Routine {
        firing: FiringId,
    },
    /// It sums up a long conversation.
    Compact,
    /// It refills the provider's cache, as a person is typing.
    Warm,
}

impl Cause {
    /// Its kind, as metrics and traces name it.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Addressed | Self::ToOwner | Self::AlsoNamed => "message",
            Self::Handoff { .. } => "handoff",
            Self::Task { .. } | Self::Verify { .. } | Self::TaskEnded { .. } => "task",
            Self::Routine { .. } => "routine",
            Self::Compact | Self::Warm => "chore",
        }
    }

    /// Such a run says nothing, and nobody waits for it.
    pub fn is_maintenance(&self) -> bool {
        matches!(self, Self::Compact | Self::Warm)
    }
}

/// What a run may use.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Grant {
    pub tools: BTreeSet<String>,
    /// Its `board` tool reaches every task, and not only those that it gave out.
    pub whole_board: bool,
    /// Its `delegate` tool reaches coding agents.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub agents: bool,
}
json_column!(Cause, Grant);

/// The lowest goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Member = 0,
    Guest = 1,
    UrgentTask = 2,
    Task = 3,
    LowTask = 4,
    Background = 5,
}

impl Priority {
    /// Anything but a turn that a person is waiting on.
    pub fn is_background(self) -> bool {
        self > Self::Guest
    }
}

stored_as!(Priority as i64, |priority| *priority as i64, |rank| Ok(match rank {
    0 => Self::Member,
    1 => Self::Guest,
    2 => Self::UrgentTask,
    3 => Self::Task,
    4 => Self::LowTask,
    _ => Self::Background,
}));

record! {
    pub Run {
        id: RunId,
        trigger_id: TriggerId,
        thread: ThreadId,
        conversation: ConversationId,
        bot: Name,
        parent: Option<RunId>,
        cause: Cause,
        /// The most that it may ever use. The fleet's current settings can only narrow it.
        granted: Grant,
        lane: String,
        priority: Priority,
        /// The connection that it speaks through.
        connection: Option<ConnectionId>,
        state: RunState,
        waiting_for: Option<Wait>,
        fence: i64,
        /// Times that its worker died since its last step.
        interruptions: u32,
        progress: Progress,
        /// Why it ended as it did.
        reason: Option<String>,
        created_at: Time,
        ended_at: Option<Time>,
    }
}

impl Run {
    /// Completes "NAME is".
    pub fn doing(&self) -> &'static str {
        if self.state == RunState::Running {
            return "working";
        }
        let Some(wait) = self.waiting_for else { return "queued" };
        match wait {
            Wait::Platform => "reading the thread",
            Wait::Retry | Wait::Provider => "waiting for its model",
            Wait::Reservations => "waiting for other calls to free the budget",
            Wait::Computer => "waiting for its computer",
            Wait::Workspace => "waiting for its turn at the computer",
            Wait::PostingSlot => "waiting for its turn to post",
            Wait::Secret => "waiting for a person to enter a secret",
            Wait::Tasks => "waiting for the tasks that it gave out",
            Wait::Agent => "working",
            Wait::Budget => "waiting for the budget to renew",
            Wait::Approval => "waiting for approval",
            Wait::Screen => "waiting for its screen",
            Wait::HandOver => "waiting for a person in its browser",
            Wait::Hold => "waiting for a hold to be released",
            Wait::Paused => "paused",
        }
    }
}

pub struct NewRun<'a> {
    pub trigger: TriggerId,
    pub thread: ThreadId,
    pub conversation: ConversationId,
    pub bot: &'a Name,
    pub parent: Option<RunId>,
    pub cause: Cause,
    pub granted: Grant,
    pub lane: String,
    pub priority: Priority,
    pub connection: Option<ConnectionId>,
}

record! {
    /// A person's message, a note from code, or a note about a message.
    pub Input {
        id: i64,
        message: Option<MessageId>,
        note: Option<Content>,
    }
}

record! {
    pub OpenRuns {
        running: u64,
        queued: u64,
        waiting: u64,
    }
}

impl Reader {
    pub async fn run(&mut self, id: RunId) -> Result<Option<Run>> {
        self.first("SELECT * FROM runs WHERE id = $1", args![id]).await
    }

    /// The run, if there is one and it has not ended.
    pub async fn open_run(&mut self, id: Option<RunId>) -> Result<Option<Run>> {
        self.first("SELECT * FROM runs WHERE id = $1 AND ended_at IS NULL", args![id]).await
    }

    /// The run as it is now, if whoever claimed it at `fence` still holds it.
    pub async fn held_run(&mut self, id: RunId, fence: i64) -> Result<Run> {
        let run = self.run(id).await?;
        run.filter(|run| run.fence == fence && run.state == RunState::Running).ok_or(Error::LeaseLost)
    }

    pub async fn open_runs_in(&mut self, thread: ThreadId) -> Result<Vec<Run>> {
        self.all("SELECT * FROM runs WHERE thread = $1 AND ended_at IS NULL ORDER BY id", args![thread]).await
    }

    pub async fn runs_of(&mut self, trigger: TriggerId) -> Result<Vec<Run>> {
        self.all("SELECT * FROM runs WHERE trigger_id = $1 ORDER BY id", args![trigger]).await
    }

    /// Newest first, of one bot or of all.
    pub async fn runs(&mut self, bot: Option<&Name>, before: RunId, limit: u32) -> Result<Vec<Run>> {
        let sql = "SELECT * FROM runs WHERE id < $1 AND bot = COALESCE($2, bot) ORDER BY id DESC LIMIT $3";
        self.all(sql, args![before, bot, limit]).await
    }

    /// The bots that worked on a trigger outside of any task, up to and with the run `last`.
    pub async fn turns_before(&mut self, trigger: TriggerId, last: RunId) -> Result<Vec<Name>> {
        let sql =
            "SELECT bot AS value FROM runs WHERE trigger_id = $1 AND id <= $2 AND parent IS NULL ORDER BY id";
        self.all(sql, args![trigger, last]).await
    }

    pub async fn children_of(&mut self, parent: RunId) -> Result<Vec<Run>> {
        self.all("SELECT * FROM runs WHERE parent = $1 ORDER BY id", args![parent]).await
    }

    /// The runs that were given a message as input.
    pub async fn runs_given(&mut self, message: MessageId) -> Result<Vec<Run>> {
        let sql = "SELECT * FROM runs WHERE id IN (SELECT run FROM inputs WHERE message = $1) ORDER BY id";
        self.all(sql, args![message]).await
    }

    pub async fn runs_waiting_for(&mut self, wait: Wait) -> Result<Vec<Run>> {
        self.all("SELECT * FROM runs WHERE state = 'waiting' AND waiting_for = $1 ORDER BY id", args![wait])
            .await
    }

    /// Those that were woken for money, and have yet to reserve it.
    pub async fn runs_about_to_reserve(&mut self) -> Result<Vec<Run>> {
        let sql =
            r#"SELECT * FROM runs WHERE state IN ('queued', 'running') AND progress LIKE '%"wanted":{%'"#;
        self.all(sql, args![]).await
    }

    pub async fn runs_in_workspaces(&mut self) -> Result<Vec<Run>> {
        let sql = r#"SELECT * FROM runs WHERE state IN ('queued', 'running') AND progress LIKE '%"in_workspace":{%'"#;
        self.all(sql, args![]).await
    }

    pub async fn count_open_runs(&mut self, state: RunState) -> Result<u64> {
        self.one("SELECT COUNT(*) AS value FROM runs WHERE ended_at IS NULL AND state = $1", args![state])
            .await
    }

    /// In one query, so that a run that changes state meanwhile is still counted once.
    pub async fn open_runs(&mut self) -> Result<OpenRuns> {
        let sql = "SELECT COUNT(*) FILTER (WHERE state = 'running') AS running,
                          COUNT(*) FILTER (WHERE state IN ('queued', 'behind')) AS queued,
                          COUNT(*) FILTER (WHERE state = 'waiting') AS waiting
                   FROM runs WHERE ended_at IS NULL";
        self.one(sql, args![]).await
    }

    /// Those down to the priority `lowest`, in the order in which they are to be taken. A transaction keeps
    /// them from other replicas, and passes over those that another keeps.
    pub async fn queued_runs(&mut self, lowest: Priority, limit: usize) -> Result<Vec<Run>> {
        let sql =
            "SELECT * FROM runs WHERE state = 'queued' AND priority <= $1 ORDER BY priority, id LIMIT $2
                   --postgres FOR NO KEY UPDATE SKIP LOCKED";
        self.all(sql, args![lowest, limit]).await
    }

    /// The run whose turn it is, if all in the lane stand behind. A chain that is under way goes on before a
    /// later trigger gets its turn.
    async fn next_in(&mut self, lane: &str) -> Result<Option<RunId>> {
        let sql = "SELECT id AS value FROM runs WHERE lane = $1 AND ended_at IS NULL
                     AND NOT EXISTS (SELECT 1 FROM runs WHERE lane = $1 AND ended_at IS NULL AND state <> 'behind')
                   ORDER BY priority, trigger_id, id LIMIT 1";
        self.first(sql, args![lane]).await
    }

    pub async fn inputs(&mut self, run: RunId) -> Result<Vec<Input>> {
        self.all("SELECT * FROM inputs WHERE run = $1 ORDER BY id", args![run]).await
    }

    pub async fn unread_inputs(&mut self, run: RunId) -> Result<Vec<Input>> {
        self.all("SELECT * FROM inputs WHERE run = $1 AND taken = 0 ORDER BY id", args![run]).await
    }

    /// The messages that a conversation's runs were given and ended without reading, oldest first.
    pub async fn missed_inputs(&mut self, conversation: ConversationId) -> Result<Vec<Input>> {
        let sql = "SELECT i.* FROM runs r JOIN inputs i ON i.run = r.id
                   WHERE r.conversation = $1 AND r.ended_at IS NOT NULL AND i.taken = 0 AND i.message IS NOT NULL
                   ORDER BY i.id";
        self.all(sql, args![conversation]).await
    }
}

impl Tx {
    pub async fn add_run(&mut self, new: NewRun<'_>) -> Result<Run> {
        let NewRun { trigger, thread, conversation, bot, parent, cause, granted, lane, priority, connection } =
            new;
        let (now, progress) = (self.now(), Progress::default());
        let run = self
            .one(
                "INSERT INTO runs (trigger_id, thread, conversation, bot, parent, cause, granted, lane, priority,
                                   connection, progress, created_at, state)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12,
                         CASE WHEN EXISTS (SELECT 1 FROM runs WHERE lane = $8 AND ended_at IS NULL)
                              THEN 'behind' ELSE 'queued' END)
                 RETURNING *",
                args![trigger, thread, conversation, bot, parent, cause, granted, lane, priority, connection, progress, now],
            )
            .await?;
        self.announce(run)
    }

    /// Takes the lease of a run that [`Reader::queued_runs`] gave in this transaction.
    pub async fn claim_run(&mut self, queued: Run) -> Result<Run> {
        let (run, holder) =
            (Run { state: RunState::Running, fence: queued.fence + 1, ..queued }, self.holder());
        let sql = "UPDATE runs SET state = 'running', holder = $2, fence = $3 WHERE id = $1";
        self.execute(sql, args![run.id, holder, run.fence]).await?;
        self.changes.push(Change::Run(Box::new(run.clone())));
        Ok(run)
    }

    /// Saves what a step changes: the run's progress, and whose run it is.
    pub async fn save_run(&mut self, run: &Run) -> Result<()> {
        self.need_thread(run.thread)?;
        self.execute(
            "UPDATE runs SET progress = $2, interruptions = $3, bot = $4, conversation = $5, granted = $6,
                             connection = $7, priority = $8 WHERE id = $1",
            args![
                run.id,
                run.progress,
                run.interruptions,
                run.bot,
                run.conversation,
                run.granted,
                run.connection,
                run.priority
            ],
        )
        .await
    }

    /// Frees a run's worker until `deadline`, or until it is woken sooner.
    pub async fn park_run(&mut self, id: RunId, wait: Wait, deadline: Time) -> Result<()> {
        let sql = "UPDATE runs SET state = 'waiting', waiting_for = $2, holder = NULL, fence = fence + 1
                   WHERE id = $1 RETURNING *";
        let run = self.one(sql, args![id, wait]).await?;
        self.announce(run)?;
        self.set_timer(&Timer::Run(id), deadline).await
    }

    /// Queues a run again, if it is waiting.
    pub async fn wake_run(&mut self, id: RunId) -> Result<()> {
        let sql = "UPDATE runs SET state = 'queued', waiting_for = NULL
                   WHERE id = $1 AND state = 'waiting' RETURNING *";
        if let Some(run) = self.first(sql, args![id]).await? {
            self.announce(run)?;
            self.clear_timer(&Timer::Run(id)).await?;
        }
        Ok(())
    }

    /// Ends a run, which fences off its worker, and gives the next in its lane a turn.
    pub async fn end_run(&mut self, run: &Run, state: RunState, reason: Option<&str>) -> Result<()> {
        let now = self.now();
        let sql = "UPDATE runs SET state = $2, reason = $3, ended_at = $4, progress = $5, waiting_for = NULL,
                                   holder = NULL, fence = fence + 1
                   WHERE id = $1 AND ended_at IS NULL RETURNING *";
        self.expect(crate::reads![next_in(&run.lane)]);
        let ended = self.first(sql, args![run.id, state, reason, now, run.progress]).await?;
        self.announce(ended.ok_or(Error::LeaseLost)?)?;
        if run.state == RunState::Waiting {
            self.clear_timer(&Timer::Run(run.id)).await?;
        }
        if let Some(next) = self.next_in(&run.lane).await? {
            let next =
                self.one("UPDATE runs SET state = 'queued' WHERE id = $1 RETURNING *", args![next]).await?;
            self.announce(next)?;
        }
        Ok(())
    }

    pub async fn add_input(
        &mut self,
        run: &Run,
        message: Option<MessageId>,
        note: Option<Content>,
    ) -> Result<()> {
        self.need_thread(run.thread)?;
        self.execute(
            "INSERT INTO inputs (run, message, note) VALUES ($1, $2, $3)",
            args![run.id, message, note],
        )
        .await
    }

    pub async fn mark_inputs_read(&mut self, run: RunId) -> Result<()> {
        self.execute("UPDATE inputs SET taken = 1 WHERE run = $1 AND taken = 0", args![run]).await
    }

    pub async fn mark_input_read(&mut self, input: &Input) -> Result<()> {
        self.execute("UPDATE inputs SET taken = 1 WHERE id = $1", args![input.id]).await
    }

    fn announce(&mut self, run: Run) -> Result<Run> {
        self.need_thread(run.thread)?;
        self.changes.push(Change::Run(Box::new(run.clone())));
        Ok(run)
    }
}
