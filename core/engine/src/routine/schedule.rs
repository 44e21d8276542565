//! Due times are rows. A time is taken, and the next one set, in the transaction that fires.

use std::time::Duration;

use baton_config::{Missed, On};
use baton_store::{Alarm, FiringState, Result};

use super::fire::fire;
use super::{Known, check_in};
use crate::runtime::Work;

/// A time that is taken later than this counts as missed.
const GRACE: Duration = Duration::from_secs(5 * 60);
/// Counting missed times stops here.
const MOST_COUNTED: usize = 1000;

/// Brings timers in line with the fleet. A routine whose schedule is the same keeps its due time,
/// even one that passed while the fleet was down.
pub(crate) async fn adopt(work: &mut Work) -> Result<()> {
    let fleet = work.crew.fleet.clone();
    check_in::start(work).await?;
    for mut known in Known::all(work, &fleet).await? {
        let schedule = match &known.routine.on {
            On::Schedule(schedule) => Some(schedule),
            _ => None,
        };
        if known.state.schedule.as_ref() != schedule {
            plan(work, &mut known).await?;
        }
        if !work.waiting_decisions(known.key(), 1).await?.is_empty() {
            let now = work.now();
            work.set_timer(&Alarm::Events(known.state.id), now).await?;
        }
    }
    Ok(())
}

/// Sets the routine's next time from now, and saves its state.
pub(super) async fn plan(work: &mut Work, known: &mut Known) -> Result<()> {
    let state = &mut known.state;
    state.schedule = match &known.routine.on {
        On::Schedule(schedule) => Some(schedule.clone()),
        _ => None,
    };
    state.next_at = state
        .schedule
        .as_ref()
        .filter(|_| state.paused.is_none())
        .and_then(|schedule| schedule.next_after(work.now()));
    let alarm = Alarm::Schedule(state.id.clone());
    match state.next_at {
        Some(next) => work.set_timer(&alarm, next).await?,
        None => work.clear_timer(&alarm).await?,
    }
    work.save_routine(state).await
}

pub(crate) async fn on_time(work: &mut Work, id: &str) -> Result<()> {
    let (fleet, now) = (work.crew.fleet.clone(), work.now());
    let Some(mut known) = Known::find(work, &fleet, id).await? else {
        // Should it come back, it starts from then.
        let state = work.routine(id).await?;
        return work
            .save_routine(&baton_store::RoutineState { schedule: None, next_at: None, ..state })
            .await;
    };
    if work.pause_of(&known.id.bot).await?.is_some() {
        // Resuming sets the timer again.
        return Ok(());
    }
    let due = known.state.next_at.zip(known.state.schedule.clone());
    plan(work, &mut known).await?;
    let Some((due, schedule)) = due.filter(|(_, schedule)| known.state.schedule.as_ref() == Some(schedule))
    else {
        return Ok(());
    };

    let passed =
        std::iter::successors(Some(due), |time| schedule.next_after(*time).filter(|next| *next <= now));
    let passed: Vec<_> = passed.take(MOST_COUNTED).collect();
    let latest = passed.last().copied().unwrap_or(due);
    let late = now.since(latest) > GRACE;
    let runs = !late || known.routine.missed == Missed::RunLate;
    let missed = passed.len() - usize::from(runs);
    if missed > 0 {
        let or_more = if passed.len() == MOST_COUNTED { " or more" } else { "" };
        let result =
            format!("missed {missed}{or_more} of its times while the fleet was down or its bot paused");
        work.add_firing(id, &format!("due at {due}"), FiringState::Skipped, Some(&result)).await?;
    }
    if !runs {
        return Ok(());
    }
    let why = format!("due at {latest}{}", if late { ", run late" } else { "" });
    if work.is_firing(id).await? {
        return work
            .add_firing(id, &why, FiringState::Skipped, Some("its last run had not ended"))
            .await
            .map(drop);
    }
    fire(work, &known, &why, Vec::new()).await
}
