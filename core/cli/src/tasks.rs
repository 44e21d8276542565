//! `baton tasks`: the board.

use std::process::ExitCode;

use anyhow::Result;
use baton_service::api::{
    NewTask, TaskChange, TaskEnding, TaskFilter, TaskId, TaskState, TaskView, Urgency, state_in_words,
    summary,
};
use clap::builder::FalseyValueParser;
use clap::{Args, Subcommand};
use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::access::Access;
use crate::flags::Flags;
use crate::output::{Output, Paging, anywhere, line, money, table};

const GOAL_CHARS: usize = 60;

#[derive(Args)]
#[command(mut_args = anywhere)]
pub struct Tasks {
    #[command(subcommand)]
    action: Option<Action>,
    /// Only those that have not ended
    #[arg(long, env = "BATON_OPEN", value_parser = FalseyValueParser::new())]
    open: bool,
    /// Only those that are open, working, waiting, done, failed, timed_out or stopped
    #[arg(long, env = "BATON_STATE", value_parser = word::<TaskState>)]
    state: Option<TaskState>,
    /// Only this owner's
    #[arg(long, env = "BATON_OWNER", value_name = "NAME")]
    owner: Option<String>,
    #[command(flatten)]
    paging: Paging,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Subcommand)]
enum Action {
    /// Show all that is known of a task
    Show { id: i64 },
    /// Put a task on the board
    Add(Add),
    /// Give a task to a bot or a person
    Assign { id: i64, owner: String },
    /// Set a task's priority: high, normal or low
    Priority {
        id: i64,
        #[arg(value_parser = word::<Urgency>)]
        priority: Urgency,
    },
    /// Move a task's deadline, to a duration from now or an RFC 3339 time
    Due { id: i64, deadline: String },
    /// Send a message to whoever works on a task: a bot, a command or a coding agent
    Tell {
        id: i64,
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Close a task as done
    Done { id: i64, note: Vec<String> },
    /// Stop a task, and those that it gave out
    Stop { id: i64, note: Vec<String> },
}

#[derive(Args)]
struct Add {
    #[arg(required = true)]
    goal: Vec<String>,
    /// A bot, which starts on it, or a person [default: you]
    #[arg(long, env = "BATON_OWNER", value_name = "NAME")]
    owner: Option<String>,
    /// high, normal or low
    #[arg(long, env = "BATON_PRIORITY", value_parser = word::<Urgency>)]
    priority: Option<Urgency>,
    /// A duration from now, or an RFC 3339 time
    #[arg(long, env = "BATON_DUE", value_name = "WHEN")]
    due: Option<String>,
    /// Tasks that must end before it starts
    #[arg(long, env = "BATON_AFTER", value_name = "ID", value_delimiter = ',')]
    after: Vec<i64>,
    /// The bot or room where its ending is told [default: its owner]
    #[arg(long, env = "BATON_TO", value_name = "NAME")]
    to: Option<String>,
    /// The thread there [default: main]
    #[arg(long, env = "BATON_THREAD")]
    thread: Option<String>,
}

impl Tasks {
    pub async fn run(mut self) -> Result<ExitCode> {
        let Some(action) = self.action.take() else { return self.list().await };
        let shows = matches!(action, Action::Show { .. });
        let task = Access::with(&self.flags, async |access| {
            let task = action.carry_out(access).await?;
            if !shows {
                access.note_if_idle();
            }
            Ok(task)
        });
        self.output.show(&task.await?, |task| if shows { task.details() } else { task.to_string() })
    }

    async fn list(self) -> Result<ExitCode> {
        let Self { open, state, owner, paging, output, flags, .. } = self;
        let (open, before, limit) = (open.then_some(true), paging.before, Some(paging.limit));
        let filter = TaskFilter { owner, state, open, before, limit, ..TaskFilter::default() };
        let (tasks, hint) = Access::with(&flags, async |access| {
            let mut tasks = page(access, &filter).await?;
            let hint = paging.hint(tasks.iter().map(|task| task.id.0));
            // However old it is, a promise that is still open belongs on the first page.
            let mut has_more = !output.json && !hint.is_empty() && open.is_none() && before.is_none();
            while has_more {
                let before = tasks.last().map(|task| task.id.0);
                let older =
                    page(access, &TaskFilter { open: Some(true), before, limit: None, ..filter.clone() })
                        .await?;
                has_more = !older.is_empty();
                tasks.extend(older);
            }
            Ok((tasks, hint))
        })
        .await?;
        output.show(&tasks, |tasks| board(tasks) + hint.as_str())
    }
}

impl Action {
    async fn carry_out(self, access: &Access) -> Result<TaskView> {
        let none = TaskChange::default();
        match self {
            Self::Show { id } => {
                access.get(&format!("/v1/tasks/{id}"), async |engine| engine.task(TaskId(id)).await).await
            }
            Self::Add(new) => add(access, new).await,
            Self::Assign { id, owner } => change(access, id, TaskChange { owner: Some(owner), ..none }).await,
            Self::Priority { id, priority } => {
                change(access, id, TaskChange { priority: Some(priority), ..none }).await
            }
            Self::Due { id, deadline } => {
                change(access, id, TaskChange { deadline: Some(deadline), ..none }).await
            }
            Self::Tell { id, text } => {
                let (path, text) = (format!("/v1/tasks/{id}/message"), text.join(" "));
                access
                    .send(Method::POST, &path, json!({ "text": text }), async |engine| {
                        engine.message_task(TaskId(id), &text).await
                    })
                    .await
            }
            Self::Done { id, note } => close(access, id, TaskEnding::Done, &note.join(" ")).await,
            Self::Stop { id, note } => close(access, id, TaskEnding::Stopped, &note.join(" ")).await,
        }
    }
}

async fn page(access: &Access, filter: &TaskFilter) -> Result<Vec<TaskView>> {
    let query = [
        ("owner", filter.owner.clone()),
        ("state", json!(filter.state).as_str().map(str::to_owned)),
        ("open", filter.open.map(|open| open.to_string())),
        ("before", filter.before.map(|id| id.to_string())),
        ("limit", filter.limit.map(|limit| limit.to_string())),
    ];
    access.list(Method::GET, "/v1/tasks", &query, "tasks", async |engine| engine.tasks(filter).await).await
}

async fn add(access: &Access, new: Add) -> Result<TaskView> {
    let Add { goal, owner, priority, due, after, to, thread } = new;
    let change =
        TaskChange { owner, priority, deadline: due, after: after.into_iter().map(TaskId).collect() };
    let (goal, mut body) = (goal.join(" "), json!(change));
    body["goal"] = json!(goal);
    body["to"] = json!(to);
    body["thread"] = json!(thread);
    let new = NewTask { id: None, goal, to, thread, change };
    access.send(Method::POST, "/v1/tasks", body, async |engine| engine.add_task(new).await).await
}

async fn change(access: &Access, id: i64, change: TaskChange) -> Result<TaskView> {
    let (path, body) = (format!("/v1/tasks/{id}"), json!(change));
    access
        .send(Method::PATCH, &path, body, async |engine| engine.change_task(TaskId(id), &change).await)
        .await
}

async fn close(access: &Access, id: i64, ending: TaskEnding, note: &str) -> Result<TaskView> {
    let (path, body) = (format!("/v1/tasks/{id}/close"), json!({ "state": ending, "note": note }));
    access
        .send(Method::POST, &path, body, async |engine| engine.close_task(TaskId(id), ending, note).await)
        .await
}

/// Those that are open come first. Under each are its chain and its link.
fn board(tasks: &[TaskView]) -> String {
    let Some(summary) = summary(tasks.iter().map(|task| (task.state, 1))) else {
        return "No tasks.".to_owned();
    };
    let mut tasks: Vec<&TaskView> = tasks.iter().collect();
    tasks.sort_by_key(|task| task.ended.is_some());
    let rows = tasks.iter().map(|task| {
        [
            task.id.to_string(),
            state_in_words(task.state).to_owned(),
            task.owner.clone(),
            task.priority.word().to_owned(),
            task.deadline.clone(),
            money(task.cost),
            line(&task.goal, GOAL_CHARS),
        ]
    });
    let mut rows = table(["ID", "STATE", "OWNER", "PRIORITY", "DEADLINE", "COST", "GOAL"], rows).into_iter();
    let mut lines = Vec::from_iter(rows.next());
    for (row, task) in rows.zip(tasks) {
        let more = [Some(task.chain.join(" → ")), task.waiting.clone(), task.link.clone()];
        let more = more.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        lines.extend([row, format!("    {}", line(&more, usize::MAX))]);
    }
    format!("{}\n\n{summary}", lines.join("\n"))
}

/// One of an enum's words, as the API spells it.
fn word<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_value(text.into()).map_err(|error| error.to_string())
}
