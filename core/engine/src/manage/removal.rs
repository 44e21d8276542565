//! What becomes of a deleted bot's work and powers. It all commits with the deletion.

use baton_protocol::Name;
use baton_store::{Alarm, Cause, Decided, Result, RoutineState, TaskEnding};

use crate::run::{self, Ending, Step};
use crate::runtime::Work;
use crate::task::{self, Telling};

pub(crate) async fn wind_up(work: &mut Work, bot: &Name, by: &str) -> Result<()> {
    let why = format!("{by} deleted {bot}");
    // Oldest first, so that a task's parts end with it, untold.
    for open in work.open_tasks_of_bot(bot).await? {
        task::end(work, open, TaskEnding::Stopped, &format!("{why}."), Telling::Waiter).await?;
    }
    for listed in work.open_runs_of_bot(bot).await? {
        // Ending one run may have ended another.
        let Some(run) = work.run(listed.id).await?.filter(|run| run.ended_at.is_none()) else { continue };
        let is_routine = matches!(run.cause, Cause::Routine { .. });
        // A failure is what the thread is told of, and what leaves a task to end unverified.
        let ending = if is_routine || run::is_chore(&run.cause) { Ending::Stopped } else { Ending::Failed };
        Step::of(work, run).await?.end(ending(why.clone())).await?;
    }
    stop_routines(work, bot).await?;
    work.unpause_bot(bot).await?;
    for token in work.revoke_tokens_of_bot(bot).await? {
        work.audit("token.revoked", by, &token.name, &why).await?;
    }
    for secret in work.revoke_secrets_of(bot).await? {
        work.audit("secret.revoked", by, &secret, &why).await?;
    }
    work.revoke_skills(bot).await?;
    Ok(())
}

/// They are kept, paused, for an undo.
async fn stop_routines(work: &mut Work, bot: &Name) -> Result<()> {
    for state in routines_of(work, bot).await? {
        work.clear_timer(&Alarm::Schedule(state.id.clone())).await?;
        work.clear_timer(&Alarm::Events(state.id.clone())).await?;
        for mut event in work.waiting_decisions(&state.id, u32::MAX).await? {
            (event.outcome, event.why) = (Decided::Filtered, "its bot was deleted".to_owned());
            work.save_decision(&event).await?;
        }
        let paused = Some("its bot was deleted".to_owned());
        work.save_routine(&RoutineState { paused, next_at: None, ..state }).await?;
    }
    Ok(())
}

/// Those in its definition and those that were made in a chat, whether or not it is in the fleet.
pub(super) async fn routines_of(work: &mut Work, bot: &Name) -> Result<Vec<RoutineState>> {
    let (fleet, mut routines) = (work.crew.fleet.clone(), work.routines().await?);
    routines.retain(|routine| routine.id.split('/').next() == Some(bot.as_str()));
    for routine in fleet.bots.get(bot).into_iter().flat_map(|bot| &bot.routines) {
        let id = format!("{bot}/{}", routine.name);
        if !routines.iter().any(|known| known.id == id) {
            routines.push(work.routine(&id).await?);
        }
    }
    Ok(routines)
}
