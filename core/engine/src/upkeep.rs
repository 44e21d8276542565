//! The loops that keep the store in line with the time and with the fleet.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use baton_store::{Alarm, Error, Rank, Result, Wait};
use tokio::sync::watch;

use crate::crew::Crew;
use crate::run::chores;
use crate::runtime::{Runtime, Work};
use crate::{budget, gate, outbox, replica, routine, task};

/// Bounds one transaction, so that a pile of timers does not hold up a person's message.
const TIMERS_PER_COMMIT: usize = 50;
const PRUNED_PER_COMMIT: usize = 100;
const PRUNE_EVERY: Duration = Duration::from_secs(6 * 60 * 60);
const FAILED_TIMER_PAUSE: Duration = Duration::from_secs(10);
const AFTER_FAILURE: Duration = Duration::from_secs(1);

pub(crate) async fn fire_timers(runtime: Arc<Runtime>) {
    let mut changed = runtime.signals.timers.subscribe();
    let firing = async {
        loop {
            let turn = async {
                let next = runtime.store.read().await?.next_timer().await?;
                let due = async {
                    match next {
                        Some(due) => runtime.clock.sleep_until(due).await,
                        None => pending().await,
                    }
                };
                tokio::select! {
                    biased;
                    () = due => {}
                    _ = changed.changed() => return Ok(()),
                }
                if !fire_due(&runtime).await? {
                    changed.changed().await.ok();
                }
                Ok::<_, Error>(())
            };
            if let Err(error) = turn.await {
                pause_after("timers", &error).await;
            }
        }
    };
    runtime.draining.run_until_cancelled(firing).await;
}

/// False if the timers are another replica's to fire.
async fn fire_due(runtime: &Arc<Runtime>) -> Result<bool> {
    let mut work = runtime.begin("timers").await?;
    if !replica::leads(&mut work).await? {
        return Ok(false);
    }
    for _ in 0..TIMERS_PER_COMMIT {
        let Some(alarm) = work.take_due_timer().await? else { break };
        if let Err(error) = ring(&mut work, alarm.clone()).await {
            if matches!(error, Error::Unreachable(_)) {
                return Err(error);
            }
            // It would be first in line again, and hold up every other timer for good.
            drop(work);
            let mut work = runtime.begin("timers").await?;
            let later = work.now() + FAILED_TIMER_PAUSE;
            work.set_timer(&alarm, later).await?;
            tracing::error!(?alarm, %error, "a timer failed, and is put back");
            return work.commit().await.map(|()| true);
        }
    }
    work.commit().await.map(|()| true)
}

async fn ring(work: &mut Work, alarm: Alarm) -> Result<()> {
    match alarm {
        Alarm::Run(run) => work.wake_run(run).await,
        Alarm::Retry(send) => outbox::retry(work, send).await,
        Alarm::Expiry(send) => outbox::expire(work, send).await,
        Alarm::Deadline(task) => task::at_deadline(work, task).await,
        Alarm::Approval(approval) => gate::approval::expire(work, approval).await,
        Alarm::Untold(run) => task::untold(work, run).await,
        Alarm::Index => crate::memory::search::index(work).await.map(drop),
        Alarm::Prune => prune(work).await,
        Alarm::Schedule(id) => routine::on_time(work, &id).await,
        Alarm::Events(id) => routine::take_waiting(work, &id).await,
        Alarm::CheckIn => routine::unanswered(work).await,
        Alarm::Compact(conversation) => chores::on_quiet(work, conversation).await,
    }
}

async fn prune(work: &mut Work) -> Result<()> {
    let (Some(retention), now) = (work.crew.fleet.retention, work.now()) else { return Ok(()) };
    let finished = work.prune(now - retention, PRUNED_PER_COMMIT).await?;
    work.set_timer(&Alarm::Prune, now + if finished { PRUNE_EVERY } else { Duration::from_secs(1) }).await
}

/// Brings the store in line with the fleet, at start and after each reload.
pub(crate) async fn follow_fleet(runtime: Arc<Runtime>, mut reloaded: watch::Receiver<Arc<Crew>>) {
    let following = async {
        while reloaded.changed().await.is_ok() {
            while let Err(error) = adopt_fleet(&runtime).await {
                pause_after("the fleet", &error).await;
            }
        }
    };
    runtime.stopping.run_until_cancelled(following).await;
}

pub(crate) async fn adopt_fleet(runtime: &Arc<Runtime>) -> Result<()> {
    // First, so that no other replica is handed a run of a bot that it has not been told is new.
    let mut work = runtime.begin_as(Rank::First, "fleet").await?;
    work.crew.tools.values().for_each(|tool| tool.start());
    if replica::declare(&mut work).await? {
        adopt(&mut work).await?;
    }
    work.commit().await
}

pub(crate) async fn adopt(work: &mut Work) -> Result<()> {
    routine::adopt(work).await?;
    // Messages from before the index existed are taken up here.
    crate::memory::search::index(work).await?;
    // A cap may have been raised.
    budget::wake(work, Wait::Budget).await?;
    // A bot may have been given another computer.
    budget::wake(work, Wait::Computer).await?;
    gate::hold::reconsider(work).await?;
    if work.crew.fleet.retention.is_some() {
        let now = work.now();
        work.set_timer(&Alarm::Prune, now).await?;
    }
    Ok(())
}

/// What every loop does when the store fails it.
pub(crate) async fn pause_after(what: &str, error: &Error) {
    if !error.is_outage() && !matches!(error, Error::LeaseLost) {
        tracing::error!(%error, "{what}: trying again");
    }
    tokio::time::sleep(AFTER_FAILURE).await;
}
