//! Each task ends here, once, in the same transaction as the telling of it.

use std::time::Duration;

use baton_store::{Alarm, Cause, Result, RunId, Task, TaskEnding, TaskId, TaskKind, Verdict, Wait};

use super::{RESULT_BYTES, start, withdraw};
use crate::outbox::ReplyTo;
use crate::run::{self, Ending, Step};
use crate::runtime::Work;
use crate::text;

/// How long an ending may wait for its bot to get a turn, before code tells it.
const TELL_WITHIN: Duration = Duration::from_secs(2 * 60);
const GOAL_CHARS: usize = 120;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Telling {
    /// Whoever waits on the task is told.
    Waiter,
    /// The caller tells the thread itself, or nobody waits any more.
    Done,
}

/// Does nothing to a task that has already ended.
pub(crate) async fn end(
    work: &mut Work,
    mut task: Task,
    ending: TaskEnding,
    result: &str,
    telling: Telling,
) -> Result<()> {
    // Another task's ending may have started this one since the caller read it.
    task.run = work.task(task.id).await?.and_then(|stored| stored.run);
    task.ending = Some(ending);
    task.result = Some(work.crew.scrub(result));
    if let (Some(verifier), None) = (&task.brief.verifier, &task.verdict) {
        task.verdict = Some(Verdict::Unverified(format!("{verifier} did not check it")));
    }
    if !work.save_task(&task).await? {
        return Ok(());
    }
    withdraw(work, &task, &format!("its task {}", past_tense(ending))).await?;
    stop_children(work, task.id, "the task that it was part of ended").await?;
    for dependent in work.dependents(task.id).await? {
        if let Some(mut next) =
            work.task(dependent).await?.filter(|next| next.ending.is_none() && next.run.is_none())
        {
            start(work, &mut next).await?;
        }
    }
    tell(work, &task, telling).await
}

pub(super) async fn stop_children(work: &mut Work, parent: TaskId, why: &str) -> Result<()> {
    for child in work.open_children(parent).await?.into_iter().rev() {
        Box::pin(end(work, child, TaskEnding::Stopped, why, Telling::Done)).await?;
    }
    Ok(())
}

async fn tell(work: &mut Work, task: &Task, telling: Telling) -> Result<()> {
    if task.kind == TaskKind::Computer {
        return crate::computer::wake_caller(work, task).await;
    }
    if let Some(parent) = task.parent.filter(|_| !task.brief.used.is_empty())
        && let Some(mut parent) = work.task(parent).await?
    {
        parent.brief.used.extend(task.brief.used.iter().cloned());
        work.save_task(&parent).await?;
    }
    // Within a chain, the run that gave the task out is still there, waiting.
    if task.parent.is_some() || task.kind == TaskKind::Panelist {
        let Some(waiting) = work.open_run(task.creator).await? else {
            return Ok(());
        };
        if task.kind != TaskKind::Panelist {
            work.add_input(waiting.id, None, Some(&describe(task))).await?;
        } else if work.has_open_tasks_from(task.trigger_id, waiting.id).await? {
            // A leader has nothing to do until its whole panel is back.
            return Ok(());
        }
        if waiting.waiting_for == Some(Wait::Tasks) {
            work.wake_run(waiting.id).await?;
        }
        return Ok(());
    }
    if telling == Telling::Done {
        return Ok(());
    }
    let waiter = task.waiter.as_ref().filter(|bot| work.crew.fleet.bots.contains_key(*bot));
    // A checked report would gain nothing from being retold, nor would a stop.
    let as_it_is = task.ending == Some(TaskEnding::Stopped) || is_report(task);
    let Some(bot) = waiter.filter(|_| !as_it_is) else { return tell_by_code(work, task, None).await };
    let (trigger, thread) = (work.trigger(task.trigger_id).await?, work.thread(task.thread).await?);
    let woken = run::enqueue(work, &trigger, &thread, bot, Cause::TaskEnded { task: task.id }).await?;
    let note =
        format!("It is {}. {}\nTell {} how it stands.", work.now(), describe(task), trigger.requester.name);
    work.add_input(woken.id, None, Some(&note)).await?;
    let due = work.now() + TELL_WITHIN;
    work.set_timer(&Alarm::Untold(woken.id), due).await
}

fn is_report(task: &Task) -> bool {
    task.kind == TaskKind::Research && task.ending == Some(TaskEnding::Done)
}

/// Posts the ending at the original address. `why` is what kept the waiting bot from doing so.
pub(crate) async fn tell_by_code(work: &mut Work, task: &Task, why: Option<&str>) -> Result<()> {
    let (trigger, thread) = (work.trigger(task.trigger_id).await?, work.thread(task.thread).await?);
    let result = task.result.as_deref().unwrap_or_default();
    let mut lines = vec![format!("{}.{}", headline(task), verdict(task))];
    match task.kind {
        // A webhook's body is for a model to make sense of.
        TaskKind::FollowUp if task.brief.matched.is_some() => lines.push("The webhook has come.".to_owned()),
        _ if is_report(task) => lines.push(result.to_owned()),
        _ => lines.push(text::clip(result, RESULT_BYTES).into_owned()),
    }
    lines.extend(why.map(|why| format!("({why}.)")));
    ReplyTo::trigger(work, &trigger, thread).await?.report(work, lines.join("\n").trim()).await
}

/// An ended task, for a model. The result is data: its owner may have read anything.
pub(crate) fn describe(task: &Task) -> String {
    let result = text::clip(task.result.as_deref().unwrap_or_default(), RESULT_BYTES);
    let result = text::fence(&format!("task {}", task.id), &result);
    match task.kind {
        TaskKind::FollowUp => format!("{}. Your note was: {}\n{result}", headline(task), task.goal),
        _ => format!("{}.{}\n{result}", headline(task), verdict(task)),
    }
}

fn headline(task: &Task) -> String {
    let state = task.ending.map_or("is open", past_tense);
    let state = if task.kind == TaskKind::FollowUp && task.ending == Some(TaskEnding::Done) {
        "is due"
    } else {
        state
    };
    format!("Task {} ({}: {}) {state}", task.id, task.owner, text::line(&task.goal, GOAL_CHARS))
}

fn verdict(task: &Task) -> String {
    let verifier = task.brief.verifier.as_ref().map_or("its verifier", |bot| bot.as_str());
    match &task.verdict {
        Some(Verdict::Passed(_)) => format!(" Checked and passed by {verifier}."),
        Some(Verdict::Rejected(reason)) => format!(" Rejected by {verifier}: {:?}", text::line(reason, 300)),
        Some(Verdict::Unverified(reason)) if task.ending == Some(TaskEnding::Done) => {
            format!(" Unverified: {reason}.")
        }
        _ => String::new(),
    }
}

fn past_tense(ending: TaskEnding) -> &'static str {
    match ending {
        TaskEnding::Done => "is done",
        TaskEnding::Failed => "failed",
        TaskEnding::TimedOut => "timed out",
        TaskEnding::Stopped => "was stopped",
    }
}

pub(crate) async fn at_deadline(work: &mut Work, task: TaskId) -> Result<()> {
    let Some(task) = work.task(task).await? else { return Ok(()) };
    let (ending, result) = match (&task.result, &task.webhook) {
        // The work itself was finished in time. Only its check was not.
        (Some(result), _) => (TaskEnding::Done, result.clone()),
        (None, None) if task.kind == TaskKind::FollowUp => {
            (TaskEnding::Done, "The time has come.".to_owned())
        }
        (None, None) => (TaskEnding::TimedOut, format!("It was not finished by {}.", task.deadline)),
        (None, Some(_)) => {
            let errors = task.brief.filter_error.as_ref().map(|error| {
                format!(
                    " Its filter could not be worked out for {} of them: {error}",
                    task.brief.filter_errors
                )
            });
            (
                TaskEnding::TimedOut,
                format!("No webhook matched by {}.{}", task.deadline, errors.unwrap_or_default()),
            )
        }
    };
    end(work, task, ending, &result, Telling::Waiter).await
}

/// The bot that was woken for an ending is still busy with something else.
pub(crate) async fn untold(work: &mut Work, woken: RunId) -> Result<()> {
    match work.open_run(Some(woken)).await?.filter(|run| !run.progress.begun) {
        Some(run) => Step::of(work, run).await?.end(Ending::Skipped("it was busy".to_owned())).await,
        None => Ok(()),
    }
}
