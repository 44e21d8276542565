//! Tasks. "I'll get back to you" is a record: a goal, one owner, a deadline, whoever waits on it,
//! and one ending, which is always told.

mod agents;
mod board;
mod board_tool;
pub(crate) mod command;
pub(crate) mod delegate;
mod ending;
mod feature;
pub(crate) mod files;
mod follow_up;
mod follow_up_tool;
mod gathering;
pub(crate) mod lending;
mod messages;
mod owner;
mod run;
mod verdict_tool;
mod verify;
mod views;

use std::collections::BTreeSet;
use std::time::Duration;

use baton_config::LocalTime;
use baton_config::{Fleet, parse_duration};
use baton_kernel::error;
use baton_kernel::runtime::{EngineTx, Step};
use baton_ports::content::Content;
use baton_ports::text;
use baton_protocol::Time;
use baton_store::Venue;
use baton_store::{Brief, Owner, Result, Task, TaskId, TaskKind, Trigger, Urgency};

pub use self::board::{Actor, TaskChange};
pub use self::ending::Telling;
pub(crate) use self::ending::{end, tell_gathered};
pub use self::feature::TasksFeature;
pub use self::files::Wanted;
pub(crate) use self::owner::{attach, start};
pub use self::views::{JobView, TaskView, state_in_words, summary};

/// The most of a task's result that its waiter is shown, in bytes.
pub(crate) const RESULT_BYTES: usize = 6000;
const GOAL_BYTES: usize = 16 * 1024;
const FURTHEST_DEADLINE: Duration = Duration::from_secs(366 * 24 * 60 * 60);

/// A task that is yet to be stored. The caller fills in what else it knows.
fn draft(tx: &EngineTx, trigger: &Trigger, kind: TaskKind, goal: &str, owner: Owner) -> Task {
    Task {
        id: TaskId::default(),
        kind,
        goal: text::clip(tx.snapshot.scrub(goal).trim(), GOAL_BYTES).into_owned(),
        owner,
        earlier_owners: Vec::new(),
        urgency: Urgency::Normal,
        deadline: tx.now() + tx.snapshot.fleet.limits.task_deadline,
        trigger_id: trigger.id,
        thread: trigger.thread,
        creator: None,
        waiter: None,
        parent: None,
        depth: 1,
        run: None,
        webhook: None,
        brief: Brief::default(),
        ending: None,
        result: None,
        verdict: None,
        created_at: tx.now(),
        ended_at: None,
    }
}

/// A task that this run gives out, and that its bot waits on.
pub(crate) fn draft_task(step: &Step<'_>, kind: TaskKind, goal: &str, owner: Owner) -> Task {
    let mut task = draft(step.tx, &step.trigger, kind, goal, owner);
    (task.creator, task.waiter) = (Some(step.run.id), Some(step.run.bot.clone()));
    task.brief.assigned_by = task.waiter.clone();
    if let Some(parent) = own_task(step) {
        (task.parent, task.depth, task.urgency) = (Some(parent.id), parent.depth + 1, parent.urgency);
        task.deadline = task.deadline.min(parent.deadline);
    }
    task
}

/// Whether `count` more tasks fit within the chain's limits. The error says what would work.
pub(crate) async fn may_give_out(step: &mut Step<'_>, task: &Task, count: u32) -> Result<Result<(), String>> {
    let limits = &step.snapshot.fleet.limits;
    if task.depth > limits.depth && !matches!(task.kind, TaskKind::FollowUp | TaskKind::Job) {
        return Ok(Err(format!(
            "The chain is already {} tasks deep, the limit. Do this part yourself.",
            limits.depth
        )));
    }
    if let Some(parent) = own_task(step).filter(|parent| task.deadline > parent.deadline) {
        return Ok(Err(format!(
            "Your own task is due at {}. Give a deadline before that.",
            step.now().with(parent.deadline)
        )));
    }
    let left = limits.tasks.saturating_sub(step.tx.count_tasks_of(step.trigger.id).await?);
    if count > left {
        return Ok(Err(format!(
            "One request may lead to {} tasks, and {left} are left. Do the rest yourself, or say what is undone.",
            limits.tasks
        )));
    }
    Ok(Ok(()))
}

pub(crate) async fn give_out(step: &mut Step<'_>, task: &Task) -> Result<Task> {
    step.run.progress.promised = true;
    step.run.progress.task_steps += u32::from(task.kind != TaskKind::FollowUp);
    let mut task = task.clone();
    task.brief.outside = step.label().await?.outside;
    step.tx.add_task(&task).await
}

/// A task's goal, for a model.
pub(crate) fn goal(task: &Task) -> Content {
    let writer = task.waiter.as_ref().map_or("a bot", |bot| bot.as_str());
    Content::written_by(writer, task.brief.outside.as_deref(), &task.goal)
}

/// On the clocks of the person who asked for the work.
async fn now_for(tx: &mut EngineTx, task: &Task) -> Result<LocalTime> {
    let requester = tx.trigger(task.trigger_id).await?.requester;
    Ok(tx.now_for(&requester))
}

/// Who may read what a task holds.
async fn venue_of(tx: &mut EngineTx, task: &Task) -> Result<Venue> {
    let (fleet, thread) = (tx.snapshot.fleet.clone(), tx.thread(task.thread).await?);
    let requester = tx.trigger(task.trigger_id).await?.requester;
    baton_kernel::venue::at(tx, &fleet, &thread.address, &requester).await
}

/// Reads a duration from now, or a time. One without an offset is on the same clocks as `local`.
pub(crate) fn deadline(written: &str, local: LocalTime) -> Result<Time, String> {
    let (written, now) = (written.trim(), local.time);
    let due = local
        .zone
        .read(written)
        .or_else(|| Some(now + parse_duration(written.trim_start_matches("in ")).ok()?));
    let examples = format!("Give a duration such as 10m or 2h, or a time after {local}.");
    match due {
        None => Err(format!("{:?} is not a deadline. {examples}", text::line(written, 60))),
        Some(due) if due <= now => Err(format!("That deadline has passed. {examples}")),
        Some(due) if due > now + FURTHEST_DEADLINE => {
            Err("A deadline may be at most a year away.".to_owned())
        }
        Some(due) => Ok(due),
    }
}

/// Whether `owner` takes work from `giver`. A person's say-so, `None`, is always taken.
pub(crate) fn accepts(fleet: &Fleet, owner: &str, giver: Option<&baton_protocol::Name>) -> bool {
    fleet.bots.get(owner).is_some_and(|bot| match (&bot.accepts_from, giver) {
        (Some(accepted), Some(giver)) => accepted.contains(giver),
        _ => true,
    })
}

/// A prerequisite's result is shown to the task, so a bot may not take one from another thread.
async fn check_same_thread(
    tx: &mut EngineTx,
    task: &Task,
    prerequisites: &[TaskId],
) -> Result<Result<(), String>> {
    for &id in prerequisites {
        if tx.task(id).await?.is_some_and(|earlier| earlier.thread != task.thread) {
            return Ok(Err(format!("Task {id} belongs to another thread. Leave it out.")));
        }
    }
    Ok(Ok(()))
}

/// Checks that `waiting` may wait for each of `prerequisites`. For a new task, `waiting` is its
/// parent, which will wait for it.
async fn check_circle(
    tx: &mut EngineTx,
    waiting: Option<TaskId>,
    prerequisites: &[TaskId],
) -> Result<Result<(), String>> {
    for &first in prerequisites {
        if tx.task(first).await?.is_none() {
            return Ok(Err(format!("There is no task {first}.")));
        }
        let (mut seen, mut next) = (BTreeSet::new(), vec![first]);
        while let Some(task) = next.pop() {
            if Some(task) == waiting {
                return Ok(Err(format!(
                    "Task {first} itself waits on this work, so they would wait in a circle. Leave it out."
                )));
            }
            if seen.insert(task) {
                let awaited = [tx.open_children(task).await?, tx.prerequisites(task).await?].concat();
                next.extend(awaited.iter().filter(|task| task.ending.is_none()).map(|task| task.id));
            }
        }
    }
    Ok(Ok(()))
}

/// The task that the run works on.
pub(crate) fn own_task<'a>(step: &'a Step<'_>) -> Option<&'a Task> {
    if step.assignment.is_relay { None } else { step.state.get() }
}

/// Also for a task that the caller may not see, so that the two cannot be told apart.
pub fn not_found(id: TaskId) -> error::Error {
    error::Error::NotFound { field: "id", problem: format!("There is no task {id}") }
}
