//! The workers of tasks that no bot works on.

use baton_ports::job::{Assignment, Report, Steering};
use baton_protocol::Time;
use serde::{Deserialize, Serialize};

use crate::sql::{args, json_column, record};
use crate::{Change, Reader, Result, TaskId, Topic, Tx, Venue};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobState {
    /// What its computer knows it by.
    pub key: String,
    pub is_started: bool,
    /// A command that began in the foreground has no input.
    pub is_deaf: bool,
    /// Who may read what it writes.
    pub venue: Option<Venue>,
    pub steering: Steering,
    /// The latest.
    pub report: Report,
    /// For a coding agent.
    pub work: Assignment,
    /// The ids of the calls that stand at the gate for its request.
    pub at_gate: Vec<String>,
}
json_column!(JobState);

record! {
    pub Job {
        task: TaskId,
        /// Empty for a person's own session, which only collects messages.
        computer: String,
        is_kept: bool,
        state: JobState,
    }
}

record! {
    pub KeptJob {
        task: TaskId,
        state: JobState,
        deadline: Time,
        ended_at: Option<Time>,
    }
}

impl Reader {
    pub async fn job(&mut self, task: TaskId) -> Result<Option<Job>> {
        self.first("SELECT * FROM jobs WHERE task = $1", args![task]).await
    }

    pub async fn computers_with_jobs(&mut self) -> Result<Vec<String>> {
        self.all("SELECT DISTINCT computer AS value FROM jobs WHERE is_kept = 1", args![]).await
    }

    pub async fn count_jobs_on(&mut self, computer: &str) -> Result<u32> {
        self.one("SELECT COUNT(*) AS value FROM jobs WHERE is_kept = 1 AND computer = $1", args![computer])
            .await
    }

    pub async fn jobs_on(&mut self, computer: &str) -> Result<Vec<KeptJob>> {
        let sql = "SELECT j.task, j.state, t.deadline, t.ended_at FROM jobs j JOIN tasks t ON t.id = j.task
                   WHERE j.is_kept = 1 AND j.computer = $1 ORDER BY j.task";
        self.all(sql, args![computer]).await
    }
}

impl Tx {
    pub async fn save_job(&mut self, Job { task, computer, is_kept, state }: &Job) -> Result<()> {
        self.changes.extend([Change::Computers, Change::Topic(Topic::Jobs)]);
        let sql = "INSERT INTO jobs (task, computer, is_kept, state) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (task) DO UPDATE SET computer = $2, is_kept = $3, state = $4";
        self.execute(sql, args![task, computer, is_kept, state]).await
    }
}
