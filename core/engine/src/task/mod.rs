//! Tasks. "I'll get back to you" is a record: a goal, one owner, a deadline, whoever waits on it,
//! and one ending, which is always told.

pub(crate) mod board;
mod ending;
pub(crate) mod follow_up;
mod verify;
mod work;

use std::collections::BTreeSet;
use std::time::Duration;

use baton_config::{Fleet, parse_duration};
use baton_protocol::Time;
use baton_store::{Brief, Owner, Result, Task, TaskId, TaskKind, Trigger, Urgency};

use crate::run::Step;
use crate::runtime::Work;
use crate::text;
pub(crate) use ending::{Telling, at_deadline, describe, end, tell_by_code, untold};
pub(crate) use verify::{finish, judge, unfit};
pub(crate) use work::{attach, priority, start, withdraw};

/// The most of a task's result that its waiter is shown, in bytes.
pub(crate) const RESULT_BYTES: usize = 6000;
const GOAL_BYTES: usize = 16 * 1024;
const FURTHEST_DEADLINE: Duration = Duration::from_secs(366 * 24 * 60 * 60);

/// A task that is yet to be stored. The caller fills in what else it knows.
pub(crate) fn draft(work: &Work, trigger: &Trigger, kind: TaskKind, goal: &str, owner: Owner) -> Task {
    Task {
        id: TaskId::default(),
        kind,
        goal: text::clip(work.crew.scrub(goal).trim(), GOAL_BYTES).into_owned(),
        owner,
        earlier_owners: Vec::new(),
        urgency: Urgency::Normal,
        deadline: work.now() + work.crew.fleet.limits.task_deadline,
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
        created_at: work.now(),
        ended_at: None,
    }
}

impl Step<'_> {
    /// A task that this run gives out, and that its bot waits on.
    pub fn draft_task(&self, kind: TaskKind, goal: &str, owner: Owner) -> Task {
        let mut task = draft(self.tx, &self.trigger, kind, goal, owner);
        (task.creator, task.waiter) = (Some(self.run.id), Some(self.run.bot.clone()));
        task.brief.assigned_by = task.waiter.clone();
        if let Some(parent) = self.own_task() {
            (task.parent, task.depth, task.urgency) = (Some(parent.id), parent.depth + 1, parent.urgency);
            task.deadline = task.deadline.min(parent.deadline);
        }
        task
    }

    /// Whether `count` more tasks fit within the chain's limits. The error says what would work.
    pub async fn may_give_out(&mut self, task: &Task, count: u32) -> Result<Result<(), String>> {
        let limits = &self.crew.fleet.limits;
        if task.depth > limits.depth && task.kind != TaskKind::FollowUp {
            return Ok(Err(format!(
                "The chain is already {} tasks deep, the limit. Do this part yourself.",
                limits.depth
            )));
        }
        if let Some(parent) = self.own_task().filter(|parent| task.deadline > parent.deadline) {
            return Ok(Err(format!(
                "Your own task is due at {}. Give a deadline before that.",
                parent.deadline
            )));
        }
        let left = limits.tasks.saturating_sub(self.tx.count_tasks_of(self.trigger.id).await?);
        if count > left {
            return Ok(Err(format!(
                "One request may lead to {} tasks, and {left} are left. Do the rest yourself, or say what is undone.",
                limits.tasks
            )));
        }
        Ok(Ok(()))
    }

    pub async fn give_out(&mut self, task: &Task) -> Result<Task> {
        self.run.progress.promised = true;
        self.tx.add_task(task).await
    }
}

/// Reads a duration from now, or a time.
pub(crate) fn deadline(written: &str, now: Time) -> Result<Time, String> {
    let written = written.trim();
    let due = written
        .parse::<Time>()
        .ok()
        .or_else(|| Some(now + parse_duration(written.trim_start_matches("in ")).ok()?));
    let examples = format!("Give a duration such as 10m or 2h, or a time after {now}.");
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
pub(crate) async fn check_same_thread(
    work: &mut Work,
    task: &Task,
    prerequisites: &[TaskId],
) -> Result<Result<(), String>> {
    for &id in prerequisites {
        if work.task(id).await?.is_some_and(|earlier| earlier.thread != task.thread) {
            return Ok(Err(format!("Task {id} belongs to another thread. Leave it out.")));
        }
    }
    Ok(Ok(()))
}

/// Checks that `waiting` may wait for each of `prerequisites`. For a new task, `waiting` is its
/// parent, which will wait for it.
pub(crate) async fn check_circle(
    work: &mut Work,
    waiting: Option<TaskId>,
    prerequisites: &[TaskId],
) -> Result<Result<(), String>> {
    for &first in prerequisites {
        if work.task(first).await?.is_none() {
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
                let awaited = [work.open_children(task).await?, work.prerequisites(task).await?].concat();
                next.extend(awaited.iter().filter(|task| task.ending.is_none()).map(|task| task.id));
            }
        }
    }
    Ok(Ok(()))
}
