//! A fleet that everyone has left must not spend for ever.

use std::time::Duration;

use baton_kernel::outbox;
use baton_kernel::runtime::EngineTx;
use baton_ports::text;
use baton_protocol::Name;
use baton_store::{Result, Timer};

use super::{LoadedRoutine, control};

/// Set for as long as a member's last sign of life counts.
const PRESENT: &str = "check-in/present";
/// Set once, so that a new fleet starts as if someone had just been there.
const STARTED: &str = "check-in/started";
/// Set until the question is answered or its wait is acted on, so that no run can ask it anew.
const ASKED: &str = "check-in/asked";

/// A member has written to a bot, or given a command.
pub(super) async fn person_seen(tx: &mut EngineTx) -> Result<()> {
    let Some(check_in) = tx.snapshot.fleet.check_in else { return Ok(()) };
    tx.unmark(ASKED).await?;
    tx.renew_mark(PRESENT, check_in.after).await
}

/// Called when a routine is about to spend, so that an idle fleet is never asked.
pub(super) async fn ask_if_alone(tx: &mut EngineTx, bot: &Name) -> Result<()> {
    let Some(check_in) = tx.snapshot.fleet.check_in else { return Ok(()) };
    if tx.is_marked(PRESENT).await? {
        return Ok(());
    }
    if tx.mark(ASKED, Duration::MAX).await? {
        let due = tx.now() + check_in.wait;
        tx.set_timer(&Timer::CheckIn, due).await?;
        let due = tx.local_now().with(due);
        let question = format!(
            "Nobody has been here for {}. Should the routines go on? Any message to a bot, or any command, says yes. \
             Otherwise they pause at {due}.",
            text::span(check_in.after)
        );
        outbox::to_admin(tx, bot).await?.notice(tx, &question).await?;
    }
    Ok(())
}

/// The fleet's first start counts as a visit.
pub(super) async fn start(tx: &mut EngineTx) -> Result<()> {
    if tx.snapshot.fleet.check_in.is_some() && tx.mark(STARTED, Duration::MAX).await? {
        person_seen(tx).await
    } else {
        Ok(())
    }
}

pub(super) async fn unanswered(tx: &mut EngineTx) -> Result<()> {
    let fleet = tx.snapshot.fleet.clone();
    let open = tx.is_marked(ASKED).await?;
    tx.unmark(ASKED).await?;
    if !open || fleet.check_in.is_none() {
        return Ok(());
    }
    let mut paused = LoadedRoutine::all(tx, &fleet).await?;
    paused.retain(|known| known.costs_money() && known.state.paused.is_none());
    for known in &mut paused {
        control::pause(tx, known, "nobody answered whether to go on").await?;
    }
    let Some(first) = paused.first() else { return Ok(()) };
    let notice = format!(
        "Nobody answered, so the routines that use a model are paused ({}). Their events are kept. \
         `!routines resume all` starts them again.",
        paused.len()
    );
    outbox::to_admin(tx, &first.id.bot).await?.notice(tx, &notice).await
}
