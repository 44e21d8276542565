//! Gives queued runs a worker each, people before background work.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use baton_store::{Error, Extent, Opening, Priority, Rank, Result, Run, reads};
use futures::FutureExt as _;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tracing::Instrument as _;

use super::drive;
use crate::backoff::pause_after;
use crate::runtime::{self, Runtime, Step};
use crate::spans;

const AFTER_CRASH: Duration = Duration::from_secs(1);

pub(crate) async fn dispatch(runtime: Arc<Runtime>) {
    let mut queued = runtime.signals.runs.subscribe();
    let mut workers = JoinSet::new();
    let (mut background, mut in_doubt) = (0, false);
    let dispatching = async {
        while !runtime.draining.is_cancelled() {
            let limit = runtime.snapshot().fleet.limits.parallel_runs;
            // A quarter of the workers is kept from background work, so that a person never waits for it.
            let free_for_background = (limit - limit / 4).saturating_sub(background);
            let free = limit.saturating_sub(workers.len());
            // From before the claim, so that a drain cannot slip in between it and its workers.
            let claiming = runtime.workers.token();
            let claimed = if in_doubt {
                unattended(&runtime).await.map(|runs| (runs, true))
            } else {
                claim(&runtime, free, free_for_background).await
            };
            let was_in_doubt = std::mem::replace(&mut in_doubt, claimed.is_err());
            let more_wait = match claimed {
                Ok((runs, more_wait)) => {
                    for run in runs {
                        background += usize::from(run.priority.is_background());
                        let cancel = runtime.stopping.child_token();
                        runtime.local().workers.insert(run.id, (run.fence, cancel.clone()));
                        workers.spawn(runtime.workers.track_future(attend(runtime.clone(), run, cancel)));
                    }
                    more_wait
                }
                Err(error) => {
                    pause_after("runs", &error).await;
                    continue;
                }
            };
            drop(claiming);
            if was_in_doubt {
                continue;
            }
            loop {
                tokio::select! {
                    _ = queued.changed() => break,
                    Some(finished) = workers.join_next() => {
                        background -= usize::from(finished.is_ok_and(Priority::is_background));
                        if more_wait {
                            break;
                        }
                    }
                }
            }
        }
        while workers.join_next().await.is_some() {}
    };
    runtime.stopping.run_until_cancelled(dispatching).await;
    workers.shutdown().await;
}

/// Also says whether runs may be left that wait for a worker.
async fn claim(runtime: &Arc<Runtime>, free: usize, free_for_background: usize) -> Result<(Vec<Run>, bool)> {
    let lowest = if free_for_background == 0 { Priority::Guest } else { Priority::Background };
    // Where the claim may well come to nothing, a look saves taking SQLite's turn to write.
    let looks_first = free_for_background == 0 && !runtime.store.is_shared();
    if free == 0 || (looks_first && runtime.store.read().await?.queued_runs(lowest, 1).await?.is_empty()) {
        return Ok((Vec::new(), true));
    }
    let reads = reads![newest_roster(), queued_runs(lowest, free)];
    let mut tx = runtime
        .begin_with(Opening { label: "claim", rank: Rank::Claim, extent: Extent::NoThread, reads })
        .await?;
    if !runtime::leads(&mut tx).await? {
        return Ok((Vec::new(), false));
    }
    let (people, background): (Vec<Run>, Vec<Run>) =
        tx.queued_runs(lowest, free).await?.into_iter().partition(|run| !run.priority.is_background());
    let more_wait = people.len() + background.len() == free || background.len() >= free_for_background;
    let mut claimed = Vec::new();
    for run in people.into_iter().chain(background.into_iter().take(free_for_background)) {
        claimed.push(tx.claim_run(run).await?);
    }
    tx.commit().await.map(|()| (claimed, more_wait))
}

/// A claim whose commit was cut off may have taken effect, and then nobody else takes its runs.
async fn unattended(runtime: &Arc<Runtime>) -> Result<Vec<Run>> {
    // In a transaction, which comes after that commit.
    let mut runs = runtime.begin("claim").await?.own_runs().await?;
    let local = runtime.local();
    runs.retain(|run| local.workers.get(&run.id).is_none_or(|(fence, _)| *fence != run.fence));
    Ok(runs)
}

async fn attend(runtime: Arc<Runtime>, run: Run, cancel: CancellationToken) -> Priority {
    let working = async {
        // Boxed, since each wrapper would hold a copy of its tens of kilobytes.
        let driving = Box::pin(drive(&runtime, &run)).instrument(spans::run(&run));
        match AssertUnwindSafe(driving).catch_unwind().await {
            Ok(Ok(()) | Err(Error::LeaseLost)) => return,
            Ok(Err(error)) => pause_after("a run", &error).await,
            Err(_) => tracing::error!("a run panicked"),
        }
        // Our lease on it lives on, so nobody else would take it up.
        while let Err(error) = Box::pin(release(&runtime, &run)).await {
            if matches!(error, Error::LeaseLost) {
                return;
            }
            pause_after("a run", &error).await;
        }
    };
    cancel
        .run_until_cancelled(working.instrument(tracing::info_span!("run", id = %run.id, bot = %run.bot)))
        .await;
    let mut local = runtime.local();
    if local.workers.get(&run.id).is_some_and(|(fence, _)| *fence == run.fence) {
        local.workers.remove(&run.id);
    }
    run.priority
}

async fn release(runtime: &Arc<Runtime>, claimed: &Run) -> Result<()> {
    let mut tx = runtime.begin("release").await?;
    let run = tx.held_run(claimed.id, claimed.fence).await?;
    Step::of(&mut tx, run).await?.interrupted(AFTER_CRASH).await?;
    tx.commit().await
}
