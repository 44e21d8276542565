//! The loops that keep the store in line with the time and with the fleet.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use baton_store::{Error, Rank, Result, Timer, Wait};
use tokio::sync::watch;

use crate::backoff::pause_after;
use crate::runtime::{self, EngineTx, FleetEvent, FleetSnapshot, Runtime};
use crate::{ledger, outbox};

/// Bounds one transaction, so that a pile of timers does not hold up a person's message.
const TIMERS_PER_COMMIT: usize = 50;
const PRUNED_PER_COMMIT: usize = 100;
const PRUNE_EVERY: Duration = Duration::from_secs(6 * 60 * 60);
const FAILED_TIMER_PAUSE: Duration = Duration::from_secs(10);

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
    let mut tx = runtime.begin("timers").await?;
    if !runtime::leads(&mut tx).await? {
        return Ok(false);
    }
    for _ in 0..TIMERS_PER_COMMIT {
        let Some(timer) = tx.take_due_timer().await? else { break };
        let fired = fire(&mut tx, timer.clone()).await;
        if let Err(error) = fired.and(tx.flush().await) {
            if matches!(error, Error::Unreachable(_)) {
                return Err(error);
            }
            // It would be first in line again, and hold up every other timer for good.
            drop(tx);
            let mut tx = runtime.begin("timers").await?;
            let later = tx.now() + FAILED_TIMER_PAUSE;
            tx.set_timer(&timer, later).await?;
            tracing::error!(?timer, %error, "a timer failed, and is put back");
            return tx.commit().await.map(|()| true);
        }
    }
    tx.commit().await.map(|()| true)
}

async fn fire(tx: &mut EngineTx, timer: Timer) -> Result<()> {
    match timer {
        Timer::Run(run) => tx.wake_run(run).await,
        Timer::Retry(send) => outbox::retry(tx, send).await,
        Timer::Expiry(send) => outbox::expire(tx, send).await,
        Timer::Unread(message) => outbox::forward_unread(tx, message).await,
        Timer::Prune => prune(tx).await,
        other => {
            for feature in tx.snapshot.features {
                feature.on_timer(tx, &other).await?;
            }
            Ok(())
        }
    }
}

async fn prune(tx: &mut EngineTx) -> Result<()> {
    let (Some(retention), now) = (tx.snapshot.fleet.retention, tx.now()) else { return Ok(()) };
    let finished = tx.prune(now - retention, PRUNED_PER_COMMIT).await?;
    tx.set_timer(&Timer::Prune, now + if finished { PRUNE_EVERY } else { Duration::from_secs(1) }).await
}

/// Brings the store in line with the fleet, at start and after each reload.
pub(crate) async fn follow_fleet(runtime: Arc<Runtime>, mut reloaded: watch::Receiver<Arc<FleetSnapshot>>) {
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
    let mut tx = runtime.begin_as(Rank::First, "fleet").await?;
    tx.snapshot.tools.values().for_each(|tool| tool.start());
    if runtime::declare(&mut tx).await? {
        adopt(&mut tx).await?;
    }
    tx.commit().await
}

pub(crate) async fn adopt(tx: &mut EngineTx) -> Result<()> {
    tx.publish(FleetEvent::Adopted).await?;
    // A cap may have been raised.
    ledger::wake(tx, Wait::Budget).await?;
    ledger::wake(tx, Wait::Reservations).await?;

    if tx.snapshot.fleet.retention.is_some() {
        let now = tx.now();
        tx.set_timer(&Timer::Prune, now).await?;
    }
    Ok(())
}
