//! How a run that works on a task, or tells of one, comes to its end.

use baton_kernel::runtime::{Ending, Step, StepExit};
use baton_store::{Cause, Result, RunId, Task, TaskEnding, TaskId, Timer, Verdict, Wait};

use super::ending::{self, Telling};
use super::verify;

/// The bot was woken to tell a task's ending, and could not or did not.
pub(super) async fn tell_untold(step: &mut Step<'_>, reason: &str) -> Result<()> {
    step.tx.clear_timer(&Timer::Untold(step.run.id)).await?;
    let why = (!reason.is_empty()).then(|| format!("{} could not take it up: {reason}", step.run.bot));
    tell_ended(step, why.as_deref()).await
}

/// Posts the endings that the run was woken for, once.
pub(super) async fn tell_ended(step: &mut Step<'_>, why: Option<&str>) -> Result<()> {
    let ended = ended(step).await?;
    step.tx.mark(&told_mark(step.run.id), super::FURTHEST_DEADLINE).await?;
    for task in &ended {
        ending::tell_by_code(step.tx, task, why).await?;
    }
    Ok(())
}

fn told_mark(run: RunId) -> String {
    format!("told-endings/{run}")
}

/// Code cannot tell what a text is about, so of several endings only those count as told that it names.
pub(super) fn note_named(step: &mut Step<'_>, last_word: &str) {
    let progress = &mut step.run.progress;
    if !progress.also_ended.is_empty() {
        let texts = progress.sent.iter().map(String::as_str).chain([last_word]);
        let numbers = texts.flat_map(|text| text.split(|c: char| !c.is_ascii_digit()));
        progress.named_endings = numbers.filter_map(|number| number.parse().ok()).map(TaskId).collect();
    }
}

pub(super) async fn tell_unnamed(step: &mut Step<'_>) -> Result<()> {
    let mut unnamed = ended(step).await?;
    unnamed.retain(|task| !step.run.progress.named_endings.contains(&task.id));
    ending::list(step.tx, &unnamed).await
}

/// The tasks that the run was woken to tell of, unless code has done that.
async fn ended(step: &mut Step<'_>) -> Result<Vec<Task>> {
    if step.tx.is_marked(&told_mark(step.run.id)).await? {
        return Ok(Vec::new());
    }
    let mut ended = Vec::from_iter(step.state.get::<Task>().cloned());
    for task in &step.run.progress.also_ended {
        ended.extend(step.tx.task(*task).await?);
    }
    Ok(ended)
}

pub(super) async fn end_task(step: &mut Step<'_>, task: TaskId, ending: &Ending, reason: &str) -> Result<()> {
    // Read again, since this step may have changed it.
    let Some(mut task) = step.tx.task(task).await?.filter(|task| task.ending.is_none()) else {
        return Ok(());
    };
    if let Some(verdict) = step.state.remove::<Verdict>() {
        return verify::judge(step.tx, task, verdict).await;
    }
    match ending {
        Ending::Withdrawn(_) => Ok(()),
        Ending::Stopped(_) => ending::end(step.tx, task, TaskEnding::Stopped, reason, Telling::Done).await,
        _ if matches!(step.run.cause, Cause::Verify { .. }) => {
            let why = if reason.is_empty() { "it gave no verdict" } else { reason };
            let unverified = Verdict::Unverified(format!("{} did not check it, as {why}", step.run.bot));
            verify::judge(step.tx, task, unverified).await
        }
        Ending::Result(result) => {
            task.brief.returned = super::files::to_return(step, &task).await?;
            verify::finish(step.tx, task, result).await
        }
        _ => {
            let result = format!("It could not finish: {reason}.");
            ending::end(step.tx, task, TaskEnding::Failed, &result, Telling::Waiter).await
        }
    }
}

/// A task's run that has had its last word still owes an account of the tasks that it gave out. It
/// goes on when there is news, and ends once there can be none.
pub(super) async fn rest(step: &mut Step<'_>) -> Result<(), StepExit> {
    if !step.run.progress.resting {
        return Ok(());
    }
    if !step.tx.unread_inputs(step.run.id).await?.is_empty() {
        let mut given_out = step.tx.tasks_of(step.trigger.id).await?;
        given_out.retain(|task| task.creator == Some(step.run.id));
        let latest = Vec::from_iter(given_out.iter().filter_map(|task| task.ended_at).max());
        if let Some(due) = super::gathering::until(step.tx, &latest, &given_out).await? {
            return Err(StepExit::Wait(Wait::Tasks, due));
        }
        step.run.progress.resting = false;
        step.run.progress.task_steps += 1;
        return Ok(());
    }
    let own = super::own_task(step).map(|task| task.id).unwrap_or_default();
    if let Some(next) = step.tx.open_children(own).await?.iter().map(|child| child.deadline).max() {
        return Err(StepExit::Wait(Wait::Tasks, next));
    }
    match step.run.progress.concluded.take().filter(|result| !result.is_empty()) {
        Some(result) => Err(StepExit::End(Ending::Result(result))),
        None => Err(StepExit::failed("the model's reply was empty")),
    }
}
