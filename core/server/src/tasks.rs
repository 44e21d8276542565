//! `/v1/tasks`: the board.

use std::collections::BTreeMap;

use baton_service::api::{NewTask, TaskChange, TaskEnding, TaskFilter, TaskId, TaskView, Urgency};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::route::{Body, Caller, Created, Json, Path, Query, Refusal, Result, Route, Scope};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/tasks", Scope::BoardRead, "List tasks, newest first", list),
        Route::post("/v1/tasks", Scope::BoardWrite, "Add a task", add),
        Route::get("/v1/tasks/counts", Scope::BoardRead, "Count the tasks in each state", counts),
        Route::get("/v1/tasks/{id}", Scope::BoardRead, "Show a task", one),
        Route::patch("/v1/tasks/{id}", Scope::BoardWrite, "Change a task", change),
        Route::post("/v1/tasks/{id}/close", Scope::BoardWrite, "End a task, and tell whoever waits", close),
        Route::post("/v1/tasks/{id}/message", Scope::BoardWrite, "Tell whoever works on a task", message),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Counted {
    /// Text in the goal or the result.
    q: Option<String>,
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
    /// The same id again adds no second task.
    id: Option<String>,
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

async fn counts(caller: Caller, Query(counted): Query<Counted>) -> Result<Json<BTreeMap<&'static str, u64>>> {
    Ok(Json(caller.engine.count_tasks(counted.q).await?))
}

pub(crate) async fn list(caller: Caller, Query(filter): Query<TaskFilter>) -> Result<Json<TaskPage>> {
    let tasks = caller.engine.tasks(&filter).await?;
    Ok(Json(TaskPage { next: tasks.last().map(|task| task.id), tasks }))
}

pub(crate) async fn add(caller: Caller, Body(added): Body<Added>) -> Result<Created<TaskView>> {
    let Added { id, goal, to, thread, owner, priority, deadline, after } = added;
    let new = NewTask { id, goal, to, thread, change: TaskChange { owner, priority, deadline, after } };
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
