//! What a coding agent can do. Most tools are a route under another name.

use baton_service::api::TaskFilter;
use std::sync::LazyLock;

use baton_service::api::TaskId;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::talk;
use super::tool::{Tool, WithId};
use crate::route::{Body, Caller, Path, Query, Result, Scope};
use crate::{Roster, tasks};

/// A route's page of 1,000 would fill a model's context.
pub(super) const PAGE: u32 = 50;

pub(super) static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| board().into_iter().chain(fleet()).collect());

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Nothing {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    /// Words to look for.
    query: String,
    /// By default, every bot's memory.
    bot: Option<String>,
    limit: Option<u32>,
}

fn board() -> Vec<Tool> {
    let (read, write) = (Scope::BoardRead, Scope::BoardWrite);
    vec![
        Tool::new(
            "list_tasks",
            read,
            "List the board's tasks, newest first.",
            |caller, filter: TaskFilter| async move {
                Ok(tasks::list(caller, Query(TaskFilter { limit: filter.limit.or(Some(PAGE)), ..filter }))
                    .await?
                    .0)
            },
        )
        .read_only(),
        Tool::new(
            "get_task",
            read,
            "Show one task.",
            |caller, WithId(id, Nothing {}): WithId<TaskId, _>| async move {
                Ok(tasks::one(caller, Path(id)).await?.0)
            },
        )
        .read_only(),
        Tool::new(
            "add_task",
            write,
            "Add a task. A bot that owns it starts at once.",
            |caller, added: tasks::Added| async { Ok(tasks::add(caller, Body(added)).await?.0) },
        ),
        Tool::new(
            "update_task",
            write,
            "Change a task's owner, priority, deadline or prerequisites.",
            |caller, WithId(id, changed): WithId<TaskId, tasks::Changed>| async move {
                Ok(tasks::change(caller, Path(id), Body(changed)).await?.0)
            },
        ),
        Tool::new(
            "close_task",
            write,
            "End a task as done, failed or stopped. Whoever waits on it is told, with the note.",
            |caller, WithId(id, closed): WithId<TaskId, tasks::Closed>| async move {
                Ok(tasks::close(caller, Path(id), Body(closed)).await?.0)
            },
        ),
        Tool::new(
            "collect_messages",
            write,
            "Take the messages that wait for a task that you are doing for its owner. Each is given once.",
            |caller: Caller, WithId(id, Nothing {}): WithId<TaskId, _>| async move {
                Ok(json!({ "messages": caller.engine.collect_task_messages(id).await? }))
            },
        ),
        Tool::new(
            "message_task",
            write,
            "Tell whoever works on a task something, which they read before their next step.",
            |caller, WithId(id, told): WithId<TaskId, tasks::Told>| async move {
                Ok(tasks::message(caller, Path(id), Body(told)).await?.0)
            },
        ),
    ]
}

fn fleet() -> Vec<Tool> {
    vec![
        Tool::new("list_bots", Scope::Chat, "List the bots and rooms, and what each is for.", bots)
            .read_only(),
        Tool::new(
            "send_message",
            Scope::Chat,
            "Message a bot or a room, and wait for its answer.",
            talk::send,
        ),
        Tool::new("read_thread", Scope::Chat, "Read a thread's messages, oldest first.", talk::read)
            .read_only(),
        Tool::new("search_memory", Scope::MemoryRead, "Search what the bots remember and were told.", search)
            .read_only(),
        Tool::new("list_holds", Scope::HoldsRead, "List what the team has put on hold, and why.", holds)
            .read_only(),
    ]
}

async fn bots(caller: Caller, _: Nothing) -> Result<Roster> {
    Ok(Roster::of(&caller.engine.fleet()))
}

async fn search(caller: Caller, Search { query, bot, limit }: Search) -> Result<Value> {
    Ok(json!({ "hits": caller.engine.search(bot.as_deref(), &query, limit).await? }))
}

async fn holds(caller: Caller, _: Nothing) -> Result<Value> {
    Ok(json!({ "holds": caller.engine.holds().await? }))
}
