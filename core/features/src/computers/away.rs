//! A call to a computer that is away stays open, and a task on the board stands for the wait. When
//! the computer is back, the call is planned afresh and so passes the gate again.

use std::time::Duration;

use baton_config::Computer;
use baton_kernel::runtime::{Step, StepExit};
use baton_ports::text;
use baton_store::{Away, Owner, Priority, Result, TaskEnding, TaskKind, ToolCall, Wait};

use super::is_present;
use crate::tasks::{self, Telling};

/// Joining wakes the run. This is only a backstop.
const LOOK_AGAIN: Duration = Duration::from_secs(5 * 60);

/// The call never left, so it is as if it had not been started.
pub(super) async fn begin_waiting(step: &mut Step<'_>, call: &ToolCall, computer: &Computer) -> Result<()> {
    step.run.progress.started.retain(|id| *id != call.id);
    let Some(remote) = computer.remote.as_ref().filter(|_| step.run.progress.away.is_none()) else {
        return Ok(());
    };
    let (bot, name) = (step.run.bot.clone(), &computer.name);
    let goal = format!("Use {} on the computer {name}, once it is back", call.name);
    let mut task = tasks::draft_task(step, TaskKind::Computer, &goal, Owner::Bot(bot.clone()));
    let due = step.tx.now() + remote.wait;
    task.deadline = tasks::own_task(step).map_or(due, |own| own.deadline.min(due));
    let task = step.tx.add_task(&task).await?;
    step.run.progress.away = Some(Away { computer: name.clone(), task: task.id });
    // Only someone who is waiting is told, and not where that would use up the one reply.
    if step.run.priority <= Priority::Guest && !step.capabilities.one_reply {
        let wait = text::span(remote.wait);
        step.notice(&format!(
            "The computer {name} is away. {bot} waits up to {wait} for it (task {}).",
            task.id
        ))
        .await?;
    }
    Ok(())
}

/// Lets the run go on once its computer is back, or once there is no more waiting for it.
pub(super) async fn await_return(step: &mut Step<'_>) -> Result<(), StepExit> {
    let Some(Away { computer, task }) = step.run.progress.away.clone() else { return Ok(()) };
    let (now, runtime) = (step.tx.now(), step.tx.runtime.clone());
    let task = step.tx.task(task).await?;
    let Some(deadline) = task.as_ref().filter(|task| task.ending.is_none()).map(|task| task.deadline) else {
        let closed =
            task.filter(|task| task.ending != Some(TaskEnding::TimedOut)).and_then(|task| task.result);
        return Ok(give_up(step, &computer, closed).await?);
    };
    let is_its_own = |its: &Computer| its.name == computer && its.remote.is_some();
    if step.is_redirected().await? {
        stop_waiting(step, "A new message came first.").await?;
    } else if !step.snapshot.fleet.computer_of(step.run.bot.as_str()).is_some_and(is_its_own) {
        stop_waiting(step, "The bot has another computer now.").await?;
    } else if deadline <= now {
        give_up(step, &computer, None).await?;
    } else if is_present(&runtime, step.tx, &computer).await? {
        end_wait(step, TaskEnding::Done, "The computer is back.").await?;
    } else {
        return Err(StepExit::Wait(Wait::Computer, deadline.min(now + LOOK_AGAIN)));
    }
    Ok(())
}

/// Fails the later calls too, or each would wait just as long again.
async fn give_up(step: &mut Step<'_>, computer: &str, closed: Option<String>) -> Result<()> {
    end_wait(step, TaskEnding::TimedOut, "The computer did not come back in time.").await?;
    let why =
        closed.map_or("did not come back in time.".to_owned(), |how| format!("the wait was ended. {how}"));
    let refusal = format!("Not run: the computer {computer} is away, and {why} Say what is left undone.");
    for call in step.run.progress.calls.clone() {
        step.refuse(&call, refusal.clone()).await?;
    }
    Ok(())
}

pub(super) async fn stop_waiting(step: &mut Step<'_>, why: &str) -> Result<()> {
    end_wait(step, TaskEnding::Stopped, why).await
}

async fn end_wait(step: &mut Step<'_>, ending: TaskEnding, result: &str) -> Result<()> {
    let Some(away) = step.run.progress.away.take() else { return Ok(()) };
    match step.tx.task(away.task).await? {
        Some(task) => tasks::end(step.tx, task, ending, result, Telling::Done).await,
        None => Ok(()),
    }
}
