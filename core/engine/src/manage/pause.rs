//! A paused bot still hears everything. Its runs wait at their next step, its events and due times
//! stay where they are, and all go on when it is resumed.

use std::time::Duration;

use baton_protocol::Name;
use baton_store::{Alarm, Priority, Result, Wait};

use super::removal::routines_of;
use crate::run::{self, Ending, Halt, Step};
use crate::runtime::Work;

/// Resuming wakes the run. This is only a backstop.
const LOOK_AGAIN: Duration = Duration::from_secs(24 * 60 * 60);

/// Holds a run back while its bot is paused, and tells a person who is waiting so.
pub(crate) async fn hold_back(step: &mut Step<'_>) -> Result<(), Halt> {
    let Some(pause) = step.tx.pause_of(&step.run.bot).await? else { return Ok(()) };
    if step.is_telling() {
        // Code tells the task's ending instead, which must not wait.
        return Err(Halt::End(Ending::Skipped("it is paused".to_owned())));
    }
    let told = format!("told-paused/{}/{}", step.run.id, pause.since.millis());
    let is_awaited = run::is_turn(&step.run) && step.run.priority <= Priority::Guest;
    // Where a post allows one reply, that is kept for the answer.
    if is_awaited && !step.capabilities.one_reply && step.tx.mark(&told, LOOK_AGAIN * 365).await? {
        step.notice(&format!("{} is paused. It will answer when an admin resumes it.", pause.bot)).await?;
    }
    Err(Halt::Wait(Wait::Paused, step.tx.now() + LOOK_AGAIN))
}

pub(crate) async fn pause(work: &mut Work, bot: &Name, by: &str) -> Result<()> {
    match work.pause_bot(bot, by).await? {
        true => work.audit("bot.paused", by, bot.as_str(), "").await,
        false => Ok(()),
    }
}

pub(crate) async fn resume(work: &mut Work, bot: &Name, by: &str) -> Result<()> {
    if !work.unpause_bot(bot).await? {
        return Ok(());
    }
    for run in work.open_runs_of_bot(bot).await?.iter().filter(|run| run.waiting_for == Some(Wait::Paused)) {
        work.wake_run(run.id).await?;
    }
    let now = work.now();
    for mut state in routines_of(work, bot).await? {
        // A time that has passed is taken as missed, by the routine's own policy.
        if let Some(due) = state.next_at {
            work.set_timer(&Alarm::Schedule(state.id.clone()), due).await?;
        }
        if !work.waiting_decisions(&state.id, 1).await?.is_empty() {
            state.backlog = true;
            work.save_routine(&state).await?;
            work.set_timer(&Alarm::Events(state.id), now).await?;
        }
    }
    work.audit("bot.resumed", by, bot.as_str(), "").await
}
