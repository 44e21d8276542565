//! What becomes of a deleted bot's work and powers. It all commits with the deletion.

use baton_kernel::runtime::{Ending, EngineTx, Step};
use baton_protocol::Name;
use baton_store::{Cause, Decided, Result, RoutineState, TaskEnding, Timer};

use crate::tasks::{self, Telling};

pub(super) async fn wind_up(tx: &mut EngineTx, bot: &Name, by: &str) -> Result<()> {
    let why = format!("{by} deleted {bot}");
    // Oldest first, so that a task's parts end with it, untold.
    for open in tx.open_tasks_of_bot(bot).await? {
        tasks::end(tx, open, TaskEnding::Stopped, &format!("{why}."), Telling::Waiter).await?;
    }
    for listed in tx.open_runs_of_bot(bot).await? {
        // Ending one run may have ended another.
        let Some(run) = tx.run(listed.id).await?.filter(|run| run.ended_at.is_none()) else { continue };
        let is_routine = matches!(run.cause, Cause::Routine { .. });
        // A failure is what the thread is told of, and what leaves a task to end unverified.
        let ending = if is_routine || run.cause.is_maintenance() { Ending::Stopped } else { Ending::Failed };
        Step::of(tx, run).await?.end(ending(why.clone())).await?;
    }
    stop_routines(tx, bot).await?;
    tx.unpause_bot(bot).await?;
    for token in tx.revoke_tokens_of_bot(bot).await? {
        tx.audit("token.revoked", by, &token.name, &why).await?;
    }
    for secret in tx.revoke_secrets_of(bot).await? {
        tx.audit("secret.revoked", by, &secret, &why).await?;
    }
    tx.revoke_skills(bot).await?;
    Ok(())
}

/// They are kept, paused, for an undo.
async fn stop_routines(tx: &mut EngineTx, bot: &Name) -> Result<()> {
    for state in routines_of(tx, bot).await? {
        tx.clear_timer(&Timer::Schedule(state.id.clone())).await?;
        tx.clear_timer(&Timer::Events(state.id.clone())).await?;
        for mut event in tx.waiting_decisions(&state.id, u32::MAX).await? {
            (event.outcome, event.why) = (Decided::Filtered, "its bot was deleted".to_owned());
            tx.save_decision(&event).await?;
        }
        let paused = Some("its bot was deleted".to_owned());
        tx.save_routine(&RoutineState { paused, next_at: None, ..state }).await?;
    }
    Ok(())
}

/// Those in its definition and those that were made in a chat, whether or not it is in the fleet.
pub(super) async fn routines_of(tx: &mut EngineTx, bot: &Name) -> Result<Vec<RoutineState>> {
    let (fleet, mut routines) = (tx.snapshot.fleet.clone(), tx.routines().await?);
    routines.retain(|routine| routine.id.split('/').next() == Some(bot.as_str()));
    for routine in fleet.bots.get(bot).into_iter().flat_map(|bot| &bot.routines) {
        let id = format!("{bot}/{}", routine.name);
        if !routines.iter().any(|known| known.id == id) {
            routines.push(tx.routine(&id).await?);
        }
    }
    Ok(routines)
}
