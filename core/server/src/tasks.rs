//! `/v1/tasks`: the board.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use baton_engine::Engine;
use baton_engine::api::{
    self, MAX_PAGE, NewTask, PLATFORM, TaskChange, TaskEnding, TaskId, TaskListing, TaskState, TaskView,
    Urgency,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::App;
use crate::refusal::{Refusal, Result};
use crate::request::{self, Id};

/// Which tasks to list. All is optional.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TaskFilter {
    /// A bot or a room.
    pub to: Option<String>,
    pub thread: Option<String>,
    pub owner: Option<String>,
    pub state: Option<TaskState>,
    #[serde(deserialize_with = "request::parsed")]
    pub open: Option<bool>,
    #[serde(deserialize_with = "request::parsed")]
    pub before: Option<i64>,
    #[serde(deserialize_with = "request::parsed")]
    pub limit: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Added {
    goal: String,
    to: Option<String>,
    thread: Option<String>,
    owner: Option<String>,
    priority: Option<Urgency>,
    deadline: Option<String>,
    #[serde(default)]
    after: Vec<TaskId>,
}

/// Unlike [`TaskChange`] it refuses a misspelt field, which would change nothing without a word.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Changed {
    owner: Option<String>,
    priority: Option<Urgency>,
    deadline: Option<String>,
    #[serde(default)]
    after: Vec<TaskId>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Closed {
    state: Option<TaskEnding>,
    #[serde(default)]
    note: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Told {
    text: String,
}

impl TaskFilter {
    /// Newest first. It reads on until the page is full, so only the last page is short.
    pub async fn list(&self, engine: &Engine) -> api::Result<Vec<TaskView>> {
        let mut listing = TaskListing {
            thread: self.to.clone().zip(self.thread.clone()),
            open_only: self.open == Some(true),
            before: self.before.map(TaskId),
            limit: self.limit,
        };
        let (limit, mut found) = (self.limit.unwrap_or(MAX_PAGE) as usize, Vec::new());
        loop {
            let page = engine.tasks(listing.clone()).await?;
            let is_last = page.len() < limit;
            listing.before = page.last().map(|task| task.id);
            found.extend(page.into_iter().filter(|task| self.admits(task)));
            if is_last || found.len() >= limit {
                found.truncate(limit);
                return Ok(found);
            }
        }
    }

    fn admits(&self, task: &TaskView) -> bool {
        self.to.as_ref().is_none_or(|to| task.thread.platform == PLATFORM && task.thread.to == *to)
            && (self.thread.is_none() || task.thread.thread == self.thread)
            && self.owner.as_ref().is_none_or(|owner| task.owner.eq_ignore_ascii_case(owner))
            && self.state.is_none_or(|state| task.state == state)
            && self.open.is_none_or(|open| task.ended.is_none() == open)
    }
}

pub(crate) async fn list(State(app): State<App>, uri: Uri) -> Result<Json<Value>> {
    let tasks = request::query::<TaskFilter>(&uri)?.list(&app.engine).await?;
    Ok(Json(json!({ "next": tasks.last().map(|task| task.id), "tasks": tasks })))
}

pub(crate) async fn add(State(app): State<App>, body: Body) -> Result<(StatusCode, Json<TaskView>)> {
    let Added { goal, to, thread, owner, priority, deadline, after } = request::json(body).await?;
    let new = NewTask { goal, to, thread, change: TaskChange { owner, priority, deadline, after } };
    Ok((StatusCode::CREATED, Json(app.engine.add_task(new).await?)))
}

pub(crate) async fn one(State(app): State<App>, Id(id): Id) -> Result<Json<TaskView>> {
    Ok(Json(app.engine.task(TaskId(id)).await?))
}

pub(crate) async fn change(State(app): State<App>, Id(id): Id, body: Body) -> Result<Json<TaskView>> {
    let Changed { owner, priority, deadline, after } = request::json(body).await?;
    Ok(Json(app.engine.change_task(TaskId(id), &TaskChange { owner, priority, deadline, after }).await?))
}

pub(crate) async fn close(State(app): State<App>, Id(id): Id, body: Body) -> Result<Json<TaskView>> {
    let Closed { state, note } = request::optional_json(body).await?;
    if state == Some(TaskEnding::TimedOut) {
        return Err(Refusal::invalid("state", "must be done, failed or stopped"));
    }
    Ok(Json(app.engine.close_task(TaskId(id), state.unwrap_or(TaskEnding::Done), &note).await?))
}

pub(crate) async fn message(State(app): State<App>, Id(id): Id, body: Body) -> Result<Json<TaskView>> {
    let Told { text } = request::json(body).await?;
    app.engine.message_task(TaskId(id), &text).await?;
    Ok(Json(app.engine.task(TaskId(id)).await?))
}
