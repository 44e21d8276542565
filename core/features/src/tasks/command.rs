//! `!tasks`: the board, from any chat.

use baton_kernel::error::{Error, Result};
use baton_kernel::gate::addresses;
use baton_kernel::runtime::command::first_word;
use baton_kernel::runtime::{Command, CommandContext, EngineTx};
use baton_protocol::AgendaItem;
use baton_store::Board;
use baton_store::Requester;
use baton_store::Voucher;
use baton_store::{NewTrigger, Owner, Task, TaskEnding, TaskId, Thread, Urgency};

use super::board::{Actor, TaskChange};
use super::ending::Telling;
use super::views::{TaskView, summary};

const LISTED: usize = 20;
const HELP: &str = "\
!tasks: this thread's; !tasks all: every open one; !tasks ID: one in full
!tasks add [@OWNER] GOAL
!tasks assign ID OWNER
!tasks priority ID high|normal|low
!tasks due ID 2h
!tasks tell ID MESSAGE
!tasks done|stop ID [NOTE]";
pub(super) const TASKS: Command = Command::new(
    &["tasks", "task"],
    60,
    "!tasks: this thread's tasks (!tasks help for more)",
    |tx, given, rest| Box::pin(run(tx, given, rest)),
);

async fn run(tx: &mut EngineTx, given: &CommandContext<'_>, text: &str) -> Result<String> {
    let actor = Actor::person(given.by);
    let (verb, rest) = first_word(text);
    let verb = verb.to_lowercase();
    if let Some(id) = id(&verb) {
        let task = visible(tx, given, id).await?;
        let view = view(tx, given, task).await?;
        addresses::vouch_in(tx, given.thread.id, view.link.as_deref().unwrap_or_default(), Voucher::Given)
            .await?;
        return Ok(view.details());
    }
    let (first, value) = first_word(rest);
    let change = match verb.as_str() {
        "" => return list(tx, given, Some(given.thread)).await,
        "all" => return list(tx, given, None).await,
        "add" => return add(tx, given, &actor, rest).await,
        "assign" => TaskChange { owner: Some(value.to_owned()), ..TaskChange::default() },
        "priority" => TaskChange { priority: Some(urgency(value)?), ..TaskChange::default() },
        "due" => TaskChange { deadline: Some(value.to_owned()), ..TaskChange::default() },
        "tell" | "done" | "stop" => TaskChange::default(),
        _ => return Ok(HELP.to_owned()),
    };
    let Some(id) = id(first) else { return Ok(HELP.to_owned()) };
    visible(tx, given, id).await?;
    if verb == "tell" {
        let task = actor.message(tx, id, value).await?;
        let anew = if task.id == id { String::new() } else { format!(", which goes on as task {}", task.id) };
        return Ok(format!("Passed on to {}{anew}.", task.owner));
    }
    let task = actor.open_task(tx, id).await?;
    // The answer below already tells this thread, unless a bot is to be woken.
    let told_here = task.thread == given.thread.id && (verb == "stop" || task.waiter.is_none());
    let telling = if told_here { Telling::Done } else { Telling::Waiter };
    match verb.as_str() {
        "done" => actor.close(tx, task, TaskEnding::Done, value, telling).await?,
        "stop" => actor.close(tx, task, TaskEnding::Stopped, value, telling).await?,
        _ => drop(actor.change(tx, task, &change).await?),
    }
    // A member who has given it away may see it no longer, and is still told what they did.
    let task = tx.task(id).await?.ok_or_else(|| super::not_found(id))?;
    Ok(view(tx, given, task).await?.to_string())
}

async fn view(tx: &mut EngineTx, given: &CommandContext<'_>, task: Task) -> baton_store::Result<TaskView> {
    let zone = tx.now_for(given.by).zone;
    TaskView::read(tx, task, zone).await
}

async fn add(tx: &mut EngineTx, given: &CommandContext<'_>, actor: &Actor<'_>, text: &str) -> Result<String> {
    let (owner, goal) = match first_word(text) {
        (first, goal) if first.starts_with('@') => {
            (Some(first.trim_end_matches([':', ',']).to_owned()), goal)
        }
        _ => (None, text),
    };
    let CommandContext { event, thread, by, via, message } = *given;
    let new = NewTrigger {
        event,
        thread: thread.id,
        message: Some(message),
        requester: by,
        connection: via,
        routine: None,
    };
    let trigger = tx.add_trigger(new).await?;
    let task = actor.draft(tx, &trigger, goal);
    let task = actor.add(tx, task, &TaskChange { owner, ..TaskChange::default() }).await?;
    Ok(view(tx, given, task).await?.to_string())
}

async fn list(tx: &mut EngineTx, given: &CommandContext<'_>, thread: Option<&Thread>) -> Result<String> {
    let mut lines = Vec::new();
    for task in tx.all_tasks(thread.map_or_else(Board::open, |thread| Board::of(thread.id))).await? {
        // A panel is one piece of work, whose helpers `!tasks ID` lists.
        let is_helper = task.kind == baton_store::TaskKind::Panelist && task.parent.is_some();
        if lines.len() <= LISTED && !is_helper && may_show(tx, given, &task).await? {
            lines.push(view(tx, given, task).await?.to_string());
        }
    }
    if lines.len() > LISTED {
        lines.truncate(LISTED);
        lines.push("… and more: `baton tasks` lists them all.".to_owned());
    }
    Ok(match (lines.is_empty(), thread) {
        (true, Some(_)) => {
            "This thread has no tasks. `!tasks all` lists the open ones everywhere.".to_owned()
        }
        (true, None) => "No task is open that can be shown here.".to_owned(),
        (false, _) => lines.join("\n"),
    })
}

/// The open tasks that they asked for, or own.
pub(super) async fn agenda(tx: &mut EngineTx, person: &Requester) -> baton_store::Result<Vec<AgendaItem>> {
    let (zone, mut items) = (tx.now_for(person).zone, Vec::new());
    for task in tx.all_tasks(Board { person: Some(&person.person), ..Board::open() }).await? {
        let is_owner = task.owner == Owner::Person(person.person.clone());
        let is_asker = tx.trigger(task.trigger_id).await?.requester.person == person.person;
        let is_readable = is_asker || !tx.thread(task.thread).await?.address.is_direct();
        if items.len() < LISTED && task.parent.is_none() && (is_asker || is_owner) && is_readable {
            let (label, verb) = if is_owner { ("Done", "done") } else { ("Stop", "stop") };
            let action = (label.to_owned(), format!("!tasks {verb} {}", task.id));
            items.push(AgendaItem::new(
                "Tasks",
                TaskView::read(tx, task, zone).await?.to_string(),
                vec![action],
            ));
        }
    }
    Ok(items)
}

/// "Tasks: 2 running, 3 done."
pub(crate) async fn counts(tx: &mut EngineTx, thread: &Thread) -> baton_store::Result<Option<String>> {
    let counts = tx.count_tasks(Board::of(thread.id)).await?.into_iter().map(|it| (it.state, it.count));
    Ok(summary(counts).map(|summary| format!("Tasks: {summary}.")))
}

/// Of other threads' tasks a member is shown their own. The answer is posted where the command was
/// given, so what not all there may read stays out of it, whoever asks.
async fn may_show(tx: &mut EngineTx, given: &CommandContext<'_>, task: &Task) -> Result<bool> {
    if task.thread == given.thread.id || (given.via.is_none() && given.member().is_none()) {
        return Ok(true);
    }
    if let Some(person) = given.member()
        && task.owner != Owner::Person(person.to_owned())
        && tx.trigger(task.trigger_id).await?.requester.person != person
    {
        return Ok(false);
    }
    let (fleet, address) = (tx.snapshot.fleet.clone(), &given.thread.address);
    // One who owns a task, or asked for it, may read it in their DM wherever it began.
    let is_own_dm = address.is_direct() && given.member().is_some();
    if is_own_dm && !tx.thread(task.thread).await?.address.is_direct() {
        return Ok(true);
    }
    let here = baton_kernel::venue::at(tx, &fleet, address, given.by).await?;
    Ok(here.shows(&super::venue_of(tx, task).await?.audience))
}

async fn visible(tx: &mut EngineTx, given: &CommandContext<'_>, id: TaskId) -> Result<Task> {
    match tx.task(id).await? {
        Some(task) if may_show(tx, given, &task).await? => Ok(task),
        _ => Err(super::not_found(id)),
    }
}

fn id(word: &str) -> Option<TaskId> {
    word.trim_start_matches('#').parse().ok().map(TaskId)
}

fn urgency(word: &str) -> Result<Urgency> {
    serde_json::from_value(word.to_lowercase().into())
        .map_err(|_| Error::invalid("priority", "is high, normal or low"))
}
