//! The loops that time drives: timers, and leases.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use baton_store::{Alarm, Error, LEASE, Result, Wait};
use tokio::sync::watch;

use crate::crew::Crew;
use crate::run::{Step, chores};
use crate::runtime::{Runtime, Work};
use crate::{budget, gate, outbox, routine, task};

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
                    () = due => fire_due(&runtime).await,
                    _ = changed.changed() => Ok(()),
                }
            };
            if let Err(error) = turn.await {
                pause_after("timers", &error).await;
            }
        }
    };
    runtime.stopping.run_until_cancelled(firing).await;
}

async fn fire_due(runtime: &Arc<Runtime>) -> Result<()> {
    let mut work = runtime.begin("timers").await?;
    for _ in 0..TIMERS_PER_COMMIT {
        let Some(alarm) = work.take_due_timer().await? else { break };
        if let Err(error) = ring(&mut work, alarm.clone()).await {
            // It would be first in line again, and hold up every other timer for good.
            drop(work);
            let mut work = runtime.begin("timers").await?;
            let later = work.now() + FAILED_TIMER_PAUSE;
            work.set_timer(&alarm, later).await?;
            tracing::error!(?alarm, %error, "a timer failed, and is put back");
            return work.commit().await;
        }
    }
    work.commit().await
}

async fn ring(work: &mut Work, alarm: Alarm) -> Result<()> {
    match alarm {
        Alarm::Run(run) => work.wake_run(run).await,
        Alarm::Retry(send) => outbox::retry(work, send).await,
        Alarm::Expiry(send) => outbox::expire(work, send).await,
        Alarm::Deadline(task) => task::at_deadline(work, task).await,
        Alarm::Approval(approval) => gate::approval::expire(work, approval).await,
        Alarm::Untold(run) => task::untold(work, run).await,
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
    let mut work = runtime.begin("fleet").await?;
    work.crew.tools.values().for_each(|tool| tool.start());
    routine::adopt(&mut work).await?;
    // A cap may have been raised.
    budget::wake(&mut work, Wait::Budget).await?;
    gate::hold::reconsider(&mut work).await?;
    if work.crew.fleet.retention.is_some() {
        let now = work.now();
        work.set_timer(&Alarm::Prune, now).await?;
    }
    work.commit().await
}

/// Only a shared database has leases that expire, and work that other processes add.
pub(crate) async fn keep_leases(runtime: Arc<Runtime>) {
    let keeping = async {
        loop {
            tokio::time::sleep(LEASE / 5).await;
            if let Err(error) = tend_leases(&runtime).await {
                pause_after("leases", &error).await;
            }
            let signals = &runtime.signals;
            for signal in [&signals.runs, &signals.outbox, &signals.fetches, &signals.timers] {
                signal.send_replace(());
            }
        }
    };
    runtime.stopping.run_until_cancelled(keeping).await;
}

/// Renews this process's leases, and queues again the runs of any that has died.
pub(crate) async fn tend_leases(runtime: &Arc<Runtime>) -> Result<()> {
    let mut work = runtime.begin("leases").await?;
    work.renew_leases().await?;
    work.drop_orphaned_connections().await?;
    for run in work.orphaned_runs().await? {
        tracing::info!(run = %run.id, bot = %run.bot, "taking up an interrupted run");
        Step::of(&mut work, run).await?.interrupted(Duration::ZERO).await?;
    }
    work.commit().await
}

/// What every loop does when the store fails it.
pub(crate) async fn pause_after(what: &str, error: &Error) {
    if !matches!(error, Error::Closed) {
        tracing::error!(%error, "{what}: trying again");
    }
    tokio::time::sleep(AFTER_FAILURE).await;
}
