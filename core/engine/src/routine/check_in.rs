//! A fleet that everyone has left must not spend for ever.

use std::time::Duration;

use baton_protocol::Name;
use baton_store::{Alarm, Result};

use super::{Known, control};
use crate::runtime::Work;
use crate::{outbox, text};

/// Set for as long as a member's last sign of life counts.
const PRESENT: &str = "check-in/present";
/// Set once, so that a new fleet starts as if someone had just been there.
const STARTED: &str = "check-in/started";
/// Set until the question is answered or its wait is acted on, so that no run can ask it anew.
const ASKED: &str = "check-in/asked";

/// A member has written to a bot, or given a command.
pub(crate) async fn person_seen(work: &mut Work) -> Result<()> {
    let Some(check_in) = work.crew.fleet.check_in else { return Ok(()) };
    work.unmark(ASKED).await?;
    work.renew_mark(PRESENT, check_in.after).await
}

/// Called when a routine is about to spend, so that an idle fleet is never asked.
pub(super) async fn ask_if_alone(work: &mut Work, bot: &Name) -> Result<()> {
    let Some(check_in) = work.crew.fleet.check_in else { return Ok(()) };
    if work.is_marked(PRESENT).await? {
        return Ok(());
    }
    if work.mark(ASKED, Duration::MAX).await? {
        let due = work.now() + check_in.wait;
        work.set_timer(&Alarm::CheckIn, due).await?;
        let question = format!(
            "Nobody has been here for {}. Should the routines go on? Any message to a bot, or any command, says yes. \
             Otherwise they pause at {due}.",
            text::span(check_in.after)
        );
        outbox::to_admin(work, bot).await?.notice(work, &question).await?;
    }
    Ok(())
}

/// The fleet's first start counts as a visit.
pub(super) async fn start(work: &mut Work) -> Result<()> {
    match work.crew.fleet.check_in.is_some() && work.mark(STARTED, Duration::MAX).await? {
        true => person_seen(work).await,
        false => Ok(()),
    }
}

pub(crate) async fn unanswered(work: &mut Work) -> Result<()> {
    let fleet = work.crew.fleet.clone();
    let open = work.is_marked(ASKED).await?;
    work.unmark(ASKED).await?;
    if !open || fleet.check_in.is_none() {
        return Ok(());
    }
    let mut paused = Known::all(work, &fleet).await?;
    paused.retain(|known| known.costs_money() && known.state.paused.is_none());
    for known in &mut paused {
        control::pause(work, known, "nobody answered whether to go on").await?;
    }
    let Some(first) = paused.first() else { return Ok(()) };
    let notice = format!(
        "Nobody answered, so the routines that use a model are paused ({}). Their events are kept. \
         `!routines resume all` starts them again.",
        paused.len()
    );
    outbox::to_admin(work, &first.id.bot).await?.notice(work, &notice).await
}
