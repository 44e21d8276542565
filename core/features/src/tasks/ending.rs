//! Each task ends here, once, in the same transaction as the telling of it.

use baton_store::Board;
use std::collections::BTreeMap;
use std::time::Duration;

use baton_kernel::outbox::ReplyTo;
use baton_kernel::run;
use baton_kernel::runtime::{Ending, EngineTx, Step};
use baton_ports::content::{Content, Origin};
use baton_ports::text;
use baton_protocol::{Name, Time};
use baton_store::{
    Cause, Result, RunId, Task, TaskEnding, TaskId, TaskKind, ThreadId, Timer, TriggerId, Verdict, Wait,
};

use super::RESULT_BYTES;
use super::owner::{start, withdraw};

/// How long an ending may wait for its bot to get a turn, before code tells it.
const TELL_WITHIN: Duration = Duration::from_secs(2 * 60);
const DUE: &str = "The time has come.";
const GOAL_CHARS: usize = 120;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Telling {
    /// Whoever waits on the task is told.
    Waiter,
    /// The caller tells the thread itself, or nobody waits any more.
    Done,
}

/// Does nothing to a task that has already ended.
pub(crate) async fn end(
    tx: &mut EngineTx,
    mut task: Task,
    ending: TaskEnding,
    result: &str,
    telling: Telling,
) -> Result<()> {
    // Another task's ending may have started this one since the caller read it.
    task.run = tx.task(task.id).await?.and_then(|stored| stored.run);
    task.ending = Some(ending);
    task.result = Some(tx.snapshot.scrub(result));
    if let (Some(verifier), None) = (&task.brief.verifier, &task.verdict) {
        task.verdict = Some(Verdict::Unverified(format!("{verifier} did not check it")));
    }
    if !tx.save_task(&task).await? {
        return Ok(());
    }
    withdraw(tx, &task, &format!("its task {}", past_tense(ending))).await?;
    stop_children(tx, task.id, "the task that it was part of ended").await?;
    for dependent in tx.dependents(task.id).await? {
        if let Some(mut next) =
            tx.task(dependent).await?.filter(|next| next.ending.is_none() && next.run.is_none())
        {
            start(tx, &mut next).await?;
        }
    }
    report(tx, &task, telling).await
}

pub(super) async fn stop_children(tx: &mut EngineTx, parent: TaskId, why: &str) -> Result<()> {
    for child in tx.open_children(parent).await?.into_iter().rev() {
        Box::pin(end(tx, child, TaskEnding::Stopped, why, Telling::Done)).await?;
    }
    Ok(())
}

async fn report(tx: &mut EngineTx, task: &Task, telling: Telling) -> Result<()> {
    if task.kind == TaskKind::Computer {
        return wake_caller(tx, task).await;
    }
    if let Some(parent) = task.parent
        && !task.brief.used.is_empty()
        && let Some(mut parent) = tx.task(parent).await?
    {
        parent.brief.used.extend(task.brief.used.iter().cloned());
        tx.save_task(&parent).await?;
    }
    // Within a chain, the run that gave the task out is still there, waiting.
    if task.parent.is_some() || task.kind == TaskKind::Panelist {
        let Some(waiting) = tx.open_run(task.creator).await? else {
            return Ok(());
        };
        if task.kind != TaskKind::Panelist {
            tx.add_input(&waiting, None, Some(describe("", task))).await?;
        } else if tx.has_open_tasks_from(task.trigger_id, waiting.id).await? {
            // A leader has nothing to do until its whole panel is back.
            return Ok(());
        }
        if waiting.waiting_for == Some(Wait::Tasks) {
            tx.wake_run(waiting.id).await?;
        }
        return Ok(());
    }
    if telling == Telling::Done {
        return Ok(());
    }
    let waiter = task.waiter.as_ref().and_then(|bot| tx.snapshot.fleet.bots.get(bot));
    let is_small = waiter.is_some_and(|bot| tx.snapshot.is_small(bot));
    // A checked report would gain nothing from being retold, nor would a stop.
    let as_it_is = task.ending == Some(TaskEnding::Stopped) || is_report(task);
    let (Some(bot), false) = (waiter.map(|bot| bot.name.clone()), as_it_is) else {
        return tell_by_code(tx, task, None).await;
    };
    let (trigger, thread) = (tx.trigger(task.trigger_id).await?, tx.thread(task.thread).await?);
    // A small model would say that the thing has been done.
    if is_small
        && task.kind == TaskKind::FollowUp
        && task.brief.matched.is_none()
        && task.ending == Some(TaskEnding::Done)
    {
        let reminder = format!("Reminder: {}", task.goal);
        return ReplyTo::trigger(tx, &trigger, thread).await?.report(tx, &reminder).await;
    }
    if task.kind == TaskKind::FollowUp {
        return wake(tx, &bot, std::slice::from_ref(task)).await;
    }
    tx.set_untold(task, true).await?;
    wake_for_untold(tx, task.trigger_id).await
}

/// Wakes each bot once for all the endings that wait for it, unless more are about to come.
pub(super) async fn wake_for_untold(tx: &mut EngineTx, trigger: TriggerId) -> Result<()> {
    let (mut by_creator, mut next) = (BTreeMap::<_, Vec<Task>>::new(), None::<Time>);
    for task in tx.tasks_of(trigger).await? {
        by_creator.entry((task.creator, task.waiter.clone())).or_default().push(task);
    }
    for ((_, waiter), mut tasks) in by_creator {
        let untold: Vec<Task> = tasks.extract_if(.., |task| task.brief.is_untold).collect();
        let times: Vec<Time> = untold.iter().filter_map(|task| task.ended_at).collect();
        if let Some(due) = super::gathering::until(tx, &times, &tasks).await? {
            next = Some(next.map_or(due, |next| next.min(due)));
        } else if let Some(bot) = waiter {
            for task in &untold {
                tx.set_untold(task, false).await?;
            }
            wake(tx, &bot, &untold).await?;
        }
    }
    match next {
        Some(due) => tx.set_timer(&Timer::Endings(trigger), due).await,
        None => tx.clear_timer(&Timer::Endings(trigger)).await,
    }
}

/// Posts the endings that still wait for others, so that none wakes a bot after a stop.
pub(crate) async fn tell_gathered(tx: &mut EngineTx, thread: ThreadId) -> Result<()> {
    let tasks = tx.all_tasks(Board::of(thread)).await?;
    for task in tasks.iter().rev().filter(|task| task.brief.is_untold) {
        tx.set_untold(task, false).await?;
        tell_by_code(tx, task, None).await?;
    }
    Ok(())
}

async fn wake(tx: &mut EngineTx, bot: &Name, ended: &[Task]) -> Result<()> {
    let Some((first, others)) = ended.split_first() else { return Ok(()) };
    let (trigger, thread) = (tx.trigger(first.trigger_id).await?, tx.thread(first.thread).await?);
    let mut woken = run::enqueue(tx, &trigger, &thread, bot, Cause::TaskEnded { task: first.id }).await?;
    if !others.is_empty() {
        woken.progress.also_ended = others.iter().map(|task| task.id).collect();
        tx.save_run(&woken).await?;
    }
    let mut note = describe(&format!("It is {}. ", tx.now_for(&trigger.requester).in_full()), first);
    // Each apart, so that a prompt that is too long loses the end of each result, and no ending.
    for task in others {
        tx.add_input(&woken, None, Some(std::mem::replace(&mut note, describe("", task)))).await?;
    }
    let how = if others.is_empty() { "how it stands" } else { "how each of these stands, with its number" };
    tx.add_input(&woken, None, Some(note.and(format!("Tell {} {how}.", trigger.requester.name)))).await?;
    let due = tx.now() + TELL_WITHIN;
    tx.set_timer(&Timer::Untold(woken.id), due).await
}

fn is_report(task: &Task) -> bool {
    task.kind == TaskKind::Research && task.ending == Some(TaskEnding::Done)
}

/// Posts the ending at the original address. `why` is what kept the waiting bot from doing so.
pub(super) async fn tell_by_code(tx: &mut EngineTx, task: &Task, why: Option<&str>) -> Result<()> {
    let (trigger, thread) = (tx.trigger(task.trigger_id).await?, tx.thread(task.thread).await?);
    let result = task.result.as_deref().unwrap_or_default();
    let mut lines = vec![format!("{}.{}", headline(task), verdict(task))];
    match task.kind {
        // A webhook's body is for a model to make sense of.
        TaskKind::FollowUp if task.brief.matched.is_some() => lines.push("The webhook has come.".to_owned()),
        _ if is_report(task) => lines.push(result.to_owned()),
        _ => lines.push(text::clip(result, RESULT_BYTES).into_owned()),
    }
    lines.extend(why.map(|why| format!("({why}.)")));
    let mut files = Vec::new();
    for (file, _) in &task.brief.returned {
        files.extend(tx.file(*file).await?);
    }
    ReplyTo::trigger(tx, &trigger, thread).await?.report_with(tx, lines.join("\n").trim(), files).await
}

/// An ended task, for a model. The result is data: its owner may have read anything.
pub(super) fn describe(lead_in: &str, task: &Task) -> Content {
    let heading = match task.kind {
        TaskKind::FollowUp => format!("{lead_in}{}. Your note was: {}", headline(task), task.goal),
        _ => format!("{lead_in}{}.{}", headline(task), verdict(task)),
    };
    // It holds the goal.
    let heading = Content::written_by("the fleet", task.brief.outside.as_deref(), heading);
    let result = text::clip(task.result.as_deref().unwrap_or_default(), RESULT_BYTES);
    let has_come_due = task.kind == TaskKind::FollowUp && task.result.as_deref() == Some(DUE);
    let origin = Origin::Other(format!("task {}", task.id));
    let mut described = heading.and(Content::quoted(origin.clone(), result, !has_come_due));
    if !task.brief.returned.is_empty() {
        let names: Vec<&str> = task.brief.returned.iter().map(|(_, name)| name.as_str()).collect();
        described.push("These files came back. To pass one on, name it in the `files` of a message:");
        described.push(Content::data(origin, names.join("\n")));
    }
    described
}

/// Posts a line for each of these endings, which a bot has passed over.
pub(super) async fn list(tx: &mut EngineTx, ended: &[Task]) -> Result<()> {
    let Some(first) = ended.first() else { return Ok(()) };
    let line = |task: &Task| {
        let result = text::line(task.result.as_deref().unwrap_or_default(), GOAL_CHARS);
        format!("{}.{} {result}", headline(task), verdict(task))
    };
    let (trigger, thread) = (tx.trigger(first.trigger_id).await?, tx.thread(first.thread).await?);
    let lines: Vec<String> = ended.iter().map(line).collect();
    ReplyTo::trigger(tx, &trigger, thread).await?.report(tx, &lines.join("\n")).await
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

pub(super) async fn at_deadline(tx: &mut EngineTx, task: TaskId) -> Result<()> {
    let Some(task) = tx.task(task).await? else { return Ok(()) };
    let deadline = super::now_for(tx, &task).await?.with(task.deadline);
    let (ending, result) = match (&task.result, &task.webhook) {
        // The work itself was finished in time. Only its check was not.
        (Some(result), _) => (TaskEnding::Done, result.clone()),
        (None, None) if task.kind == TaskKind::FollowUp => (TaskEnding::Done, DUE.to_owned()),
        (None, None) => {
            let output = tx.job(task.id).await?.map(|job| job.state.report.output).unwrap_or_default();
            let result = format!(
                "It was not finished by {deadline}.\n{}",
                baton_ports::job::tail(&output, RESULT_BYTES - 200)
            );
            (TaskEnding::TimedOut, result.trim_end().to_owned())
        }
        (None, Some(_)) => {
            let errors = task.brief.filter_error.as_ref().map(|error| {
                format!(
                    " Its filter could not be worked out for {} of them: {error}",
                    task.brief.filter_errors
                )
            });
            (TaskEnding::TimedOut, format!("No webhook matched by {deadline}.{}", errors.unwrap_or_default()))
        }
    };
    end(tx, task, ending, &result, Telling::Waiter).await
}

/// The bot that was woken for an ending has yet to say a word.
pub(super) async fn untold(tx: &mut EngineTx, woken: RunId) -> Result<()> {
    let Some(run) = tx.open_run(Some(woken)).await?.filter(|run| !run.progress.said) else { return Ok(()) };
    let mut step = Step::of(tx, run).await?;
    if !step.run.progress.begun {
        return step.end(Ending::Skipped("it was busy".to_owned())).await;
    }
    // It may be acting on the news, so it goes on.
    let why = format!("{} is still at work on it", step.run.bot);
    super::run::tell_ended(&mut step, Some(&why)).await
}

/// The wait's task has ended, which its run hears of as the call's result.
async fn wake_caller(tx: &mut EngineTx, task: &Task) -> Result<()> {
    match tx.run(task.creator.unwrap_or_default()).await? {
        Some(run) if run.waiting_for == Some(Wait::Computer) => tx.wake_run(run.id).await,
        _ => Ok(()),
    }
}
