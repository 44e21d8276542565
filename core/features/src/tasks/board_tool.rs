//! `board`: a bot's hand on tasks. Without the `board` grant it reaches only those that it gave out.

use baton_kernel::runtime::builtin::{leave_out, parse};
use baton_kernel::runtime::{Builtin, Done, Permit, Refusal, Step};
use baton_ports::content::{Content, Origin};
use baton_ports::text;
use baton_ports::tool::Caution;
use baton_store::Board;
use baton_store::{Grant, Owner, Task, TaskEnding, TaskId, TaskKind};
use serde::Deserialize;
use serde_json::{Value, json};

use super::RESULT_BYTES;
use super::board::{Actor, TaskChange};
use super::ending::Telling;
use super::views::TaskView;

/// The newest `LISTED` that the bot may see, among the newest `SEARCHED`.
const LISTED: usize = 50;
const SEARCHED: u32 = 1000;
pub(super) const BOARD: Builtin = Builtin {
    simplify: |schema| leave_out(schema, &["after"]),
    caution: Some(|step, arguments| Box::pin(caution(step, arguments))),
    ..Builtin::new(
        "board",
        spec,
        |it| {
            it.may_promise()
                && ["board", "delegate", "follow_up", "research", "shell"].iter().any(|tool| it.lists(tool))
        },
        |step, permit, _, arguments| Box::pin(run(step, permit, arguments)),
    )
};

#[derive(Deserialize)]
struct Arguments {
    action: String,
    id: Option<TaskId>,
    #[serde(default)]
    text: String,
    #[serde(flatten)]
    change: TaskChange,
}

fn spec(grant: &Grant) -> (&'static str, Value) {
    let mut properties = json!({
        "action": { "enum": ["list", "show", "message", "stop"] },
        "id": { "type": "integer" },
        "text": { "type": "string" },
    });
    if !grant.whole_board {
        return (
            "Your tasks.",
            json!({ "type": "object", "properties": properties, "required": ["action"] }),
        );
    }
    properties["action"] = json!({ "enum": ["list", "show", "add", "change", "message", "done", "stop"] });
    properties["text"]["description"] = "The goal, message or closing note".into();
    properties["owner"] = json!({ "type": "string", "description": "A bot or a person" });
    properties["priority"] = json!({ "enum": ["high", "normal", "low"] });
    properties["deadline"] = json!({ "type": "string" });
    properties["after"] = json!({ "type": "array", "items": { "type": "integer" } });
    (
        "The team's board of tasks.",
        json!({ "type": "object", "properties": properties, "required": ["action"] }),
    )
}

async fn run(step: &mut Step<'_>, permit: &Permit<'_>, arguments: Value) -> Result<Done, Refusal> {
    let Arguments { action, id, text, change } = parse(arguments)?;
    let (person, whole) = (step.trigger.requester.clone(), permit.grant.whole_board);
    let actor = Actor { person: &person, bot: Some(&permit.bot.name), outside: step.label().await?.outside };
    match action.as_str() {
        "list" => return list(step, permit).await,
        "add" if whole => {
            let task =
                super::draft_task(step, TaskKind::Assigned, &text, Owner::Person(person.person.clone()));
            super::may_give_out(step, &task, 1).await??;
            let task = actor.add(step.tx, task, &change).await?;
            step.run.progress.promised = true;
            return Ok(Done::ok(format!(
                "Task {} is with {}, due at {}.",
                task.id,
                task.owner,
                step.now().with(task.deadline)
            )));
        }
        "show" | "message" | "stop" => {}
        "change" | "done" if whole => {}
        _ => return Err(format!("You cannot {action:?}. You can list, show, message and stop.").into()),
    }
    let id = id.ok_or_else(|| "Give the task's `id`; `list` shows them.".to_owned())?;
    let mut found = step.tx.task(id).await?;
    if let Some(task) = &found
        && !is_visible(step, permit, task).await?
    {
        found = None;
    }
    let found = found.ok_or_else(|| format!("You have no task {id}; `list` shows them."))?;
    if action == "show" {
        let zone = step.now().zone;
        let view = TaskView::read(step.tx, found, zone).await?;
        let shown = text::clip(&view.details(), 2 * RESULT_BYTES + 2000).into_owned();
        return Ok(Done::ok(from_the_board(shown)));
    }
    if is_above(step, id).await? {
        return Err("That is the task that you are working for. End your turn with its result."
            .to_owned()
            .into());
    }
    if action == "message" {
        return message(step, permit, &actor, &found, &text).await;
    }
    let task = actor.open_task(step.tx, id).await?;
    match action.as_str() {
        "change" => drop(actor.change(step.tx, task, &change).await?),
        "done" => actor.close(step.tx, task, TaskEnding::Done, &text, Telling::Waiter).await?,
        _ => actor.close(step.tx, task, TaskEnding::Stopped, &text, Telling::Waiter).await?,
    }
    Ok(Done::ok("Done."))
}

async fn message(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    actor: &Actor<'_>,
    to: &Task,
    text: &str,
) -> Result<Done, Refusal> {
    if to.kind == TaskKind::Job && !permit.grant.tools.contains("shell") {
        return Err("Only a bot that has `shell` can write to a command.".to_owned().into());
    }
    let task = actor.message(step.tx, to.id, text).await?;
    if task.id == to.id {
        return Ok(Done::ok("Done."));
    }
    step.run.progress.promised = true;
    Ok(Done::ok(format!("{}'s session goes on as task {}. Do not wait for it.", task.owner, task.id)))
}

async fn list(step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Done, Refusal> {
    let whole = permit.grant.whole_board;
    let mut lines = Vec::new();
    let mut tasks = step.tx.all_tasks(if whole { Board::open() } else { Board::of(step.thread.id) }).await?;
    if whole && permit.grant.agents {
        // Their sessions can go on.
        let latest = step.tx.tasks(Board::default(), TaskId(i64::MAX), SEARCHED).await?;
        tasks.extend(latest.into_iter().filter(|task| task.kind == TaskKind::Agent && task.ending.is_some()));
    }
    for task in tasks {
        if lines.len() < LISTED && is_visible(step, permit, &task).await? {
            let zone = step.now().zone;
            lines.push(TaskView::read(step.tx, task, zone).await?.to_string());
        }
    }
    Ok(if lines.is_empty() { Done::ok("No tasks.") } else { Done::ok(from_the_board(lines.join("\n"))) })
}

fn from_the_board(text: String) -> Content {
    Content::data(Origin::Tool("the board".to_owned()), text)
}

async fn is_visible(step: &mut Step<'_>, permit: &Permit<'_>, task: &Task) -> Result<bool, Refusal> {
    let here = task.thread == step.thread.id;
    let given_out = here
        && task.waiter.as_ref() == Some(&permit.bot.name)
        && task.parent == super::own_task(step).map(|own| own.id);
    if given_out || !permit.grant.whole_board {
        return Ok(given_out);
    }
    // What the bot reads here it may repeat here.
    Ok(here || step.venue().shows(&super::venue_of(step.tx, task).await?.audience))
}

/// A message or a closing note reaches the task's own thread, where others may read.
async fn caution(step: &mut Step<'_>, arguments: &Value) -> baton_store::Result<Option<Caution>> {
    let has_text = arguments["text"].as_str().is_some_and(|text| !text.trim().is_empty());
    let id = arguments["id"].as_i64().filter(|_| has_text).map(TaskId).unwrap_or_default();
    let Some(task) = step.tx.task(id).await? else { return Ok(None) };
    // The command was cleared for what its run had read by then, and for no input.
    if task.kind == TaskKind::Job && arguments["action"] == "message" {
        let (fleet, job) = (step.snapshot.fleet.clone(), step.tx.job(id).await?);
        let computer = job.and_then(|job| fleet.computers.get(&job.computer));
        let is_misled = step.label().await?.outside.is_some();
        if computer.is_none_or(|computer| !computer.sandbox || (computer.network && is_misled)) {
            return Ok(Some(Caution::new(
                "it writes to a command that can reach beyond a sandbox",
                format!("task {id}"),
            )));
        }
    }
    if task.thread == step.thread.id {
        return Ok(None);
    }
    let (here, there) = (step.venue(), super::venue_of(step.tx, &task).await?);
    let is_wider = here.shows(&there.audience) && !there.shows(&here.audience);
    Ok(is_wider.then(|| Caution::new("it writes to a task that others can read", format!("task {id}"))))
}

/// Whether this run works for `id`, directly or further up. Changing it would end the run mid-step.
async fn is_above(step: &mut Step<'_>, id: TaskId) -> Result<bool, Refusal> {
    let mut link = super::own_task(step).map(|task| task.id);
    while let Some(task) = link.filter(|task| *task != id) {
        link = step.tx.task(task).await?.and_then(|task| task.parent);
    }
    Ok(link.is_some())
}
