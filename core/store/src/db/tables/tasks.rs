//! Promises: each has a goal, one owner, a deadline, and exactly one ending.

use std::collections::BTreeSet;
use std::fmt;

use baton_protocol::{Money, Name, Time};
use serde::{Deserialize, Serialize};

use crate::sql::{args, json_column, record, row_id, word_column};
use crate::{Change, MessageId, PayloadId, Reader, Result, RunId, ThreadId, Timer, TriggerId, Tx};

row_id!(TaskId);

word_column! {
    TaskKind {
        /// Given to a named bot or a person.
        Assigned = "assigned",
        Helper = "helper",
        /// Waits for a time or a webhook.
        FollowUp = "follow_up",
        /// A research panel's leader.
        Research = "research",
        Panelist = "panelist",
        /// A call that waits for a remote computer.
        Computer = "computer",
        /// A command that goes on by itself.
        Job = "job",
        /// Given to a coding agent.
        Agent = "agent",
    }
}

word_column! {
    Urgency {
        High = "high",
        Normal = "normal",
        Low = "low",
    }
}

word_column! {
    TaskEnding {
        Done = "done",
        Failed = "failed",
        TimedOut = "timed_out",
        Stopped = "stopped",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    Bot(Name),
    /// A fresh instance of this bot.
    Helper(Name),
    Person(String),
    /// A coding agent.
    Agent(String),
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bot(bot) => write!(f, "{bot}"),
            Self::Helper(bot) => write!(f, "{bot}'s helper"),
            Self::Person(name) | Self::Agent(name) => write!(f, "{name}"),
        }
    }
}

/// What a task's verifier found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(tag = "verdict", content = "reason", rename_all = "snake_case")]
pub enum Verdict {
    Passed(String),
    Rejected(String),
    Unverified(String),
}

/// The particulars that only some tasks have.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Brief {
    /// The bot whose say-so the owner works on. `None` for a person's.
    pub assigned_by: Option<Name>,
    /// The outside text that the bot had read when it wrote the goal.
    pub outside: Option<String>,
    /// The most that its runs may use. `None`: all that the owner has.
    pub tools: Option<BTreeSet<String>>,
    /// The message that holds its files.
    pub files: Option<MessageId>,
    /// The files that its owner has attached for whoever waits, each with its name.
    pub returned: Vec<(crate::FileId, String)>,
    pub verifier: Option<Name>,
    /// The outside tools that the work has used, which a verifier must hold too.
    pub used: BTreeSet<String>,
    /// For a follow-up: the CEL that a webhook must match, and how that has gone.
    pub when: Option<String>,
    pub matched: Option<PayloadId>,
    pub filter_errors: u32,
    pub filter_error: Option<String>,
    /// For a research panel: its largest size.
    pub panel: usize,
    /// For a panelist: the money to leave for the report, and the first round that it goes on from.
    pub keep: Money,
    /// A coding agent's task also goes on from the first of its session.
    pub continues: Option<TaskId>,
    /// It has ended, and its bot is to be woken for it together with others.
    pub is_untold: bool,
}
json_column!(Owner, Vec<Owner>, Verdict, Brief);

record! {
    pub Task {
        id: TaskId,
        kind: TaskKind,
        goal: String,
        owner: Owner,
        /// Oldest first.
        earlier_owners: Vec<Owner>,
        urgency: Urgency,
        deadline: Time,
        /// Whose budget and trust it shares.
        trigger_id: TriggerId,
        /// Where its ending is told.
        thread: ThreadId,
        creator: Option<RunId>,
        /// The bot that its ending wakes.
        waiter: Option<Name>,
        /// The task that was being worked on when it was made.
        parent: Option<TaskId>,
        depth: u32,
        /// The latest run to work on it.
        run: Option<RunId>,
        /// The payload source that it waits for.
        webhook: Option<String>,
        brief: Brief,
        ending: Option<TaskEnding>,
        result: Option<String>,
        verdict: Option<Verdict>,
        created_at: Time,
        ended_at: Option<Time>,
    }
}

impl Reader {
    pub async fn task(&mut self, id: TaskId) -> Result<Option<Task>> {
        self.first("SELECT * FROM tasks WHERE id = $1", args![id]).await
    }

    pub async fn tasks_of(&mut self, trigger: TriggerId) -> Result<Vec<Task>> {
        self.all("SELECT * FROM tasks WHERE trigger_id = $1 ORDER BY id", args![trigger]).await
    }

    pub async fn count_tasks_of(&mut self, trigger: TriggerId) -> Result<u32> {
        self.one("SELECT COUNT(*) AS value FROM tasks WHERE trigger_id = $1", args![trigger]).await
    }

    pub async fn has_open_tasks_from(&mut self, trigger: TriggerId, creator: RunId) -> Result<bool> {
        let sql =
            "SELECT COUNT(*) AS value FROM tasks WHERE trigger_id = $1 AND creator = $2 AND ended_at IS NULL";
        self.one(sql, args![trigger, creator]).await.map(|open: u32| open > 0)
    }

    pub async fn open_children(&mut self, parent: TaskId) -> Result<Vec<Task>> {
        self.all("SELECT * FROM tasks WHERE parent = $1 AND ended_at IS NULL ORDER BY id", args![parent])
            .await
    }

    pub async fn tasks_awaiting(&mut self, source: &str) -> Result<Vec<Task>> {
        let sql = "SELECT * FROM tasks WHERE webhook = $1 AND ended_at IS NULL ORDER BY id";
        self.all(sql, args![source]).await
    }

    pub async fn prerequisites(&mut self, task: TaskId) -> Result<Vec<Task>> {
        let sql = "SELECT * FROM tasks WHERE id IN (SELECT prerequisite FROM prerequisites WHERE task = $1) ORDER BY id";
        self.all(sql, args![task]).await
    }

    pub async fn dependents(&mut self, task: TaskId) -> Result<Vec<TaskId>> {
        self.all("SELECT task AS value FROM prerequisites WHERE prerequisite = $1 ORDER BY task", args![task])
            .await
    }

    /// Of the task's own runs and all their descendants.
    pub async fn cost_of(&mut self, task: TaskId) -> Result<Money> {
        self.one(
            "WITH RECURSIVE family (id) AS (
               SELECT id FROM tasks WHERE id = $1 UNION SELECT t.id FROM tasks t JOIN family f ON t.parent = f.id)
             SELECT CAST(COALESCE(SUM(l.amount), 0) AS BIGINT) AS value
             FROM family f JOIN task_runs r ON r.task = f.id JOIN ledger l ON l.run = r.run WHERE l.state <> 'reserved'",
            args![task],
        )
        .await
    }
}

impl Tx {
    /// Stores `task` under a new id, with the timer for its deadline.
    pub async fn add_task(&mut self, task: &Task) -> Result<Task> {
        let Task { kind, goal, owner, earlier_owners, urgency, deadline, trigger_id, thread, .. } = task;
        let Task { creator, waiter, parent, depth, webhook, brief, created_at, .. } = task;
        let task: Task = self
            .one(
                "INSERT INTO tasks (kind, goal, owner, earlier_owners, urgency, deadline, trigger_id, thread, creator,
                                    waiter, parent, depth, webhook, brief, created_at)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15) RETURNING *",
                args![
                    kind, goal, owner, earlier_owners, urgency, deadline, trigger_id, thread, creator, waiter, parent,
                    depth, webhook, brief, created_at
                ],
            )
            .await?;
        self.set_timer(&Timer::Deadline(task.id), task.deadline).await?;
        self.changes.push(Change::Task(Box::new(task.clone())));
        Ok(task)
    }

    /// Saves an open task, and ends it if it has an `ending`. False if it had already ended.
    pub async fn save_task(&mut self, task: &Task) -> Result<bool> {
        let Task {
            id,
            kind,
            owner,
            earlier_owners,
            urgency,
            deadline,
            run,
            brief,
            ending,
            result,
            verdict,
            ..
        } = task;
        let ended_at = ending.map(|_| self.now());
        let saved: Option<Task> = self
            .first(
                "UPDATE tasks SET kind = $2, owner = $3, earlier_owners = $4, urgency = $5, deadline = $6, run = $7,
                                  brief = $8, ending = $9, result = $10, verdict = $11, ended_at = $12
                 WHERE id = $1 AND ended_at IS NULL RETURNING *",
                args![id, kind, owner, earlier_owners, urgency, deadline, run, brief, ending, result, verdict, ended_at],
            )
            .await?;
        let Some(saved) = saved else { return Ok(false) };
        match ending {
            Some(_) => self.clear_timer(&Timer::Deadline(*id)).await?,
            None => self.set_timer(&Timer::Deadline(*id), *deadline).await?,
        }
        if let Some(run) = run {
            let sql = "INSERT INTO task_runs (task, run) VALUES ($1, $2) ON CONFLICT (task, run) DO NOTHING";
            self.execute(sql, args![id, run]).await?;
        }
        self.changes.extend(matches!(kind, TaskKind::Job | TaskKind::Agent).then_some(Change::Computers));
        self.changes.push(Change::Task(Box::new(saved)));
        Ok(true)
    }

    /// The one thing about a task that changes after its ending.
    pub async fn set_untold(&mut self, task: &Task, is_untold: bool) -> Result<()> {
        let brief = Brief { is_untold, ..task.brief.clone() };
        self.execute("UPDATE tasks SET brief = $2 WHERE id = $1", args![task.id, brief]).await
    }

    pub async fn pass_open_tasks(&mut self, from: &Owner, to: &Owner) -> Result<()> {
        self.execute("UPDATE tasks SET owner = $2 WHERE owner = $1 AND ended_at IS NULL", args![from, to])
            .await
    }

    pub async fn add_prerequisite(&mut self, task: TaskId, prerequisite: TaskId) -> Result<()> {
        let sql = "INSERT INTO prerequisites (task, prerequisite) VALUES ($1, $2) ON CONFLICT (task, prerequisite) DO NOTHING";
        self.execute(sql, args![task, prerequisite]).await
    }
}
