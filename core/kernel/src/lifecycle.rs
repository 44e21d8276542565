//! Starting, reloading, draining and stopping.

use std::sync::Arc;
use std::time::Duration;

use baton_config::Fleet;
use baton_store::{Error, Result};
use tokio::time::timeout;

use crate::replica::{self, tend_leases};
use crate::runtime::{FleetSnapshot, News, Runtime, news};
use crate::{connections, run, timers};

/// With no replica to take over, what the last answers get to reach those who wait for them.
const LAST_WORDS: Duration = Duration::from_secs(2);
/// How long a shutdown waits for the database to take its leases back.
const LEAVE_TIME: Duration = Duration::from_secs(3);

async fn all_sent(runtime: &Runtime) -> Result<()> {
    let mut changed = runtime.signals.outbox.subscribe();
    while runtime.store.read().await?.count_open_sends().await? > 0 {
        changed.changed().await.ok();
    }
    Ok(())
}

pub async fn drain(runtime: &Arc<Runtime>, time: Duration) {
    runtime.draining.cancel();
    let draining = async {
        let relieved = async {
            tend_leases(runtime).await?;
            runtime.store.read().await?.count_replicas().await
        };
        let relieved = relieved.await? > 0;
        if relieved {
            runtime.hanging_up.cancel();
        }
        runtime.workers.close();
        runtime.workers.wait().await;
        runtime.callers.close();
        if relieved {
            runtime.callers.wait().await;
        } else {
            timeout(LAST_WORDS, async { tokio::join!(runtime.callers.wait(), all_sent(runtime)) }).await.ok();
        }
        Ok::<_, Error>(())
    };
    // Without the store there is nothing to finish.
    if timeout(time, draining).await.is_err() && !time.is_zero() {
        tracing::info!("the time to drain is up; unfinished runs go on from their last step");
    }
}

pub async fn start(runtime: &Arc<Runtime>) -> Result<()> {
    // First, so that nothing falls between what is read now and what is heard later.
    if let Some(listener) = runtime.store.listen().await? {
        tokio::spawn(news::keep_in_touch(runtime.clone(), listener));
    }
    replica::tend_leases(runtime).await?;
    let reloaded = runtime.snapshot.subscribe();
    timers::adopt_fleet(runtime).await?;
    runtime.loops.spawn(timers::follow_fleet(runtime.clone(), reloaded));
    runtime.snapshot().features.iter().for_each(|feature| feature.start(runtime));
    runtime.loops.spawn(run::dispatch(runtime.clone()));
    runtime.loops.spawn(timers::fire_timers(runtime.clone()));
    runtime.loops.spawn(connections::supervise(runtime.clone()));
    if runtime.store.is_shared() {
        runtime.loops.spawn(replica::keep_leases(runtime.clone()));
    }
    Ok(())
}

pub fn reload(runtime: &Arc<Runtime>, fleet: Result<Fleet, String>) {
    let before = std::mem::replace(&mut runtime.local().reload_problem, fleet.as_ref().err().cloned());
    match fleet {
        Ok(fleet) => put_in_force(runtime, fleet),
        Err(problem) if before.as_ref() == Some(&problem) => {}
        Err(problem) => {
            tracing::error!("the edited fleet was not loaded; the last good one runs on\n{problem}")
        }
    }
}

pub fn put_in_force(runtime: &Arc<Runtime>, fleet: Fleet) {
    let before = runtime.snapshot();
    if fleet != *before.fleet {
        let next = FleetSnapshot::new(
            fleet,
            before.features,
            &*runtime.wiring,
            &runtime.host,
            runtime.masks.clone(),
        );
        runtime.snapshot.send_replace(Arc::new(next));
        runtime.signals.runs.send_replace(());
        tracing::info!("the edited fleet is in force");
    }
}

pub async fn shutdown(runtime: &Arc<Runtime>) {
    runtime.stopping.cancel();
    runtime.loops.close();
    runtime.loops.wait().await;
    futures::future::join_all(runtime.snapshot().tools.values().map(|tool| tool.stop())).await;
    if let Some(computers) = &runtime.snapshot().computers {
        computers.close().await;
    }
    let farewell = News::Replicas.line();
    if !matches!(tokio::time::timeout(LEAVE_TIME, runtime.store.leave(&farewell)).await, Ok(Ok(()))) {
        tracing::debug!("the leases are left to expire");
    }
    runtime.closed.cancel();
    runtime.store.close().await;
}
