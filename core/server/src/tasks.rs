//! `/v1/tasks`: the board.

use baton_service::Engine;
use baton_service::api::{
    self, MAX_PAGE, NewTask, PLATFORM, TaskChange, TaskEnding, TaskId, TaskListing, TaskState, TaskView,
    Urgency,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::route::{Body, Caller, Created, Json, Path, Query, Refusal, Result, Route, Scope};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/tasks", Scope::BoardRead, "List tasks, newest first", list),
        Route::post("/v1/tasks", Scope::BoardWrite, "Add a task", add),
        Route::get("/v1/tasks/{id}", Scope::BoardRead, "Show a task", one),
        Route::patch("/v1/tasks/{id}", Scope::BoardWrite, "Change a task", change),
        Route::post("/v1/tasks/{id}/close", Scope::BoardWrite, "End a task, and tell whoever waits", close),
        Route::post("/v1/tasks/{id}/message", Scope::BoardWrite, "Tell whoever works on a task", message),
    ]
}

/// Which tasks to list. All is optional.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TaskFilter {
    /// A bot or a room.
    pub to: Option<String>,
    pub thread: Option<String>,
    pub owner: Option<String>,
    pub state: Option<TaskState>,
    /// Only those that have not ended, or only those that have.
    pub open: Option<bool>,
    /// A page's `next`.
    pub before: Option<i64>,
    #[schemars(range(min = 1, max = 1000))]
    pub limit: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct TaskPage {
    tasks: Vec<TaskView>,
    /// The `before` that reads on from here.
    next: Option<TaskId>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Added {
    goal: String,
    /// The bot or room in whose thread its ending is told.
    to: Option<String>,
    thread: Option<String>,
    /// A bot, or someone in `people`. By default, whoever asks.
    owner: Option<String>,
    priority: Option<Urgency>,
    /// A duration such as `2h`, or an RFC 3339 time.
    deadline: Option<String>,
    /// The tasks that must end before this one starts.
    #[serde(default)]
    after: Vec<TaskId>,
}

// Unlike `TaskChange` it refuses a misspelt field, which would change nothing without a word.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Changed {
    /// A bot, or someone in `people`.
    owner: Option<String>,
    priority: Option<Urgency>,
    /// A duration such as `2h`, or an RFC 3339 time.
    deadline: Option<String>,
    /// The tasks that must end before this one starts.
    #[serde(default)]
    after: Vec<TaskId>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Closed {
    /// `done`, which is the default, `failed` or `stopped`.
    state: Option<TaskEnding>,
    /// What whoever waits on it is told.
    #[serde(default)]
    note: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Told {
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

pub(crate) async fn list(caller: Caller, Query(filter): Query<TaskFilter>) -> Result<Json<TaskPage>> {
    let tasks = filter.list(&caller.engine).await?;
    Ok(Json(TaskPage { next: tasks.last().map(|task| task.id), tasks }))
}

pub(crate) async fn add(caller: Caller, Body(added): Body<Added>) -> Result<Created<TaskView>> {
    let Added { goal, to, thread, owner, priority, deadline, after } = added;
    let new = NewTask { goal, to, thread, change: TaskChange { owner, priority, deadline, after } };
    Ok(Created(caller.engine.add_task(new).await?))
}

pub(crate) async fn one(caller: Caller, Path(id): Path<TaskId>) -> Result<Json<TaskView>> {
    Ok(Json(caller.engine.task(id).await?))
}

pub(crate) async fn change(
    caller: Caller,
    Path(id): Path<TaskId>,
    Body(changed): Body<Changed>,
) -> Result<Json<TaskView>> {
    let Changed { owner, priority, deadline, after } = changed;
    Ok(Json(caller.engine.change_task(id, &TaskChange { owner, priority, deadline, after }).await?))
}

pub(crate) async fn close(
    caller: Caller,
    Path(id): Path<TaskId>,
    Body(closed): Body<Closed>,
) -> Result<Json<TaskView>> {
    let ending = closed.state.unwrap_or(TaskEnding::Done);
    if ending == TaskEnding::TimedOut {
        return Err(Refusal::invalid("state", "must be done, failed or stopped"));
    }
    Ok(Json(caller.engine.close_task(id, ending, &closed.note).await?))
}

pub(crate) async fn message(
    caller: Caller,
    Path(id): Path<TaskId>,
    Body(told): Body<Told>,
) -> Result<Json<TaskView>> {
    Ok(Json(caller.engine.message_task(id, &told.text).await?))
}
