//! Due times are rows. A time is taken, and the next one set, in the transaction that fires.

use std::time::Duration;

use baton_config::{Missed, On};
use baton_kernel::runtime::EngineTx;
use baton_store::{FiringState, Result, Timer};

use super::fire::fire;
use super::{LoadedRoutine, check_in};

/// A time that is taken later than this counts as missed.
const GRACE: Duration = Duration::from_secs(5 * 60);
/// Counting missed times stops here.
const MOST_COUNTED: usize = 1000;

/// Brings timers in line with the fleet. A routine whose schedule is the same keeps its due time,
/// even one that passed while the fleet was down.
pub(super) async fn adopt(tx: &mut EngineTx) -> Result<()> {
    let fleet = tx.snapshot.fleet.clone();
    check_in::start(tx).await?;
    for mut known in LoadedRoutine::all(tx, &fleet).await? {
        let schedule = match &known.routine.on {
            On::Schedule(schedule) => Some(schedule),
            _ => None,
        };
        if known.state.schedule.as_ref() != schedule {
            plan(tx, &mut known).await?;
        }
    }
    let now = tx.now();
    for id in tx.routines_with_events_waiting().await? {
        tx.set_timer(&Timer::Events(id), now).await?;
    }
    Ok(())
}

/// Sets the routine's next time from now, and saves its state.
pub(super) async fn plan(tx: &mut EngineTx, known: &mut LoadedRoutine) -> Result<()> {
    let state = &mut known.state;
    state.schedule = match &known.routine.on {
        On::Schedule(schedule) => Some(schedule.clone()),
        _ => None,
    };
    state.next_at = state
        .schedule
        .as_ref()
        .filter(|_| state.paused.is_none())
        .and_then(|schedule| schedule.next_after(tx.now()));
    let timer = Timer::Schedule(state.id.clone());
    match state.next_at {
        Some(next) => tx.set_timer(&timer, next).await?,
        None => tx.clear_timer(&timer).await?,
    }
    tx.save_routine(state).await
}

pub(super) async fn on_time(tx: &mut EngineTx, id: &str) -> Result<()> {
    let (fleet, now) = (tx.snapshot.fleet.clone(), tx.now());
    let Some(mut known) = LoadedRoutine::find(tx, &fleet, id).await? else {
        // Should it come back, it starts from then.
        let state = tx.routine(id).await?;
        return tx.save_routine(&baton_store::RoutineState { schedule: None, next_at: None, ..state }).await;
    };
    if tx.pause_of(&known.id.bot).await?.is_some() {
        // Resuming sets the timer again.
        return Ok(());
    }
    let due = known.state.next_at.zip(known.state.schedule.clone());
    plan(tx, &mut known).await?;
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
        let due = fleet.timezone.at(due);
        tx.add_firing(id, &format!("due at {due}"), FiringState::Skipped, Some(&result)).await?;
    }
    if !runs {
        return Ok(());
    }
    let why = format!("due at {latest}{}", if late { ", run late" } else { "" });
    if tx.is_firing(id).await? {
        return tx
            .add_firing(id, &why, FiringState::Skipped, Some("its last run had not ended"))
            .await
            .map(drop);
    }
    fire(tx, &known, &why, Vec::new()).await
}
