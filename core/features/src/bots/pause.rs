//! A paused bot still hears everything. Its runs wait at their next step, its events and due times
//! stay where they are, and all go on when it is resumed.

use std::time::Duration;

use baton_kernel::baton;
use baton_kernel::runtime::{Ending, EngineTx, Step, StepExit};
use baton_protocol::Name;
use baton_store::{Priority, Result, Timer, Wait};

use super::removal::routines_of;

/// Resuming wakes the run. This is only a backstop.
const LOOK_AGAIN: Duration = Duration::from_secs(24 * 60 * 60);

/// Holds a run back while its bot is paused, and tells a person who is waiting so.
pub(super) async fn hold_back(step: &mut Step<'_>) -> Result<(), StepExit> {
    let Some(pause) = step.tx.pause_of(&step.run.bot).await? else { return Ok(()) };
    if step.assignment.is_relay {
        // Code tells the task's ending instead, which must not wait.
        return Err(StepExit::End(Ending::Skipped("it is paused".to_owned())));
    }
    let told = format!("told-paused/{}/{}", step.run.id, pause.since.millis());
    let is_awaited = baton::is_turn(&step.run) && step.run.priority <= Priority::Guest;
    // Where a post allows one reply, that is kept for the answer.
    if is_awaited && !step.capabilities.one_reply && step.tx.mark(&told, LOOK_AGAIN * 365).await? {
        step.notice(&format!("{} is paused. It will answer when an admin resumes it.", pause.bot)).await?;
    }
    Err(StepExit::Wait(Wait::Paused, step.tx.now() + LOOK_AGAIN))
}

pub async fn pause(tx: &mut EngineTx, bot: &Name, by: &str) -> Result<()> {
    if tx.pause_bot(bot, by).await? { tx.audit("bot.paused", by, bot.as_str(), "").await } else { Ok(()) }
}

pub async fn resume(tx: &mut EngineTx, bot: &Name, by: &str) -> Result<()> {
    if !tx.unpause_bot(bot).await? {
        return Ok(());
    }
    for run in tx.open_runs_of_bot(bot).await?.iter().filter(|run| run.waiting_for == Some(Wait::Paused)) {
        tx.wake_run(run.id).await?;
    }
    let now = tx.now();
    for mut state in routines_of(tx, bot).await? {
        // A time that has passed is taken as missed, by the routine's own policy.
        if let Some(due) = state.next_at {
            tx.set_timer(&Timer::Schedule(state.id.clone()), due).await?;
        }
        if !tx.waiting_decisions(&state.id, 1).await?.is_empty() {
            state.backlog = true;
            tx.save_routine(&state).await?;
            tx.set_timer(&Timer::Events(state.id), now).await?;
        }
    }
    tx.audit("bot.resumed", by, bot.as_str(), "").await
}
