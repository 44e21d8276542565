//! Gives queued runs a worker each, people before background work.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use baton_store::{Error, Priority, Result, Run};
use futures::FutureExt as _;
use tokio::task::JoinSet;
use tracing::Instrument as _;

use super::{Step, drive};
use crate::runtime::Runtime;
use crate::upkeep::pause_after;

const AFTER_CRASH: Duration = Duration::from_secs(1);

pub(crate) async fn dispatch(runtime: Arc<Runtime>) {
    let mut queued = runtime.signals.runs.subscribe();
    let mut workers = JoinSet::new();
    let mut background = 0;
    let dispatching = async {
        loop {
            let limit = runtime.crew().fleet.limits.parallel_runs;
            // A quarter of the workers is kept from background work, so that a person never waits for it.
            let free_for_background = (limit - limit / 4).saturating_sub(background);
            let free = limit.saturating_sub(workers.len());
            let more_wait = match claim(&runtime, free, free_for_background).await {
                Ok((runs, more_wait)) => {
                    for run in runs {
                        background += usize::from(is_background(run.priority));
                        workers.spawn(work(runtime.clone(), run));
                    }
                    more_wait
                }
                Err(error) => {
                    pause_after("runs", &error).await;
                    continue;
                }
            };
            loop {
                tokio::select! {
                    _ = queued.changed() => break,
                    Some(finished) = workers.join_next() => {
                        background -= usize::from(finished.is_ok_and(is_background));
                        if more_wait {
                            break;
                        }
                    }
                }
            }
        }
    };
    runtime.stopping.run_until_cancelled(dispatching).await;
    workers.shutdown().await;
}

/// Anything but a turn that a person is waiting on.
fn is_background(priority: Priority) -> bool {
    priority > Priority::Guest
}

/// Also says whether runs may be left that wait for a worker.
async fn claim(
    runtime: &Arc<Runtime>,
    free: usize,
    mut free_for_background: usize,
) -> Result<(Vec<Run>, bool)> {
    let candidates = runtime.store.read().await?.queued_runs(free + 1).await?;
    let found = candidates.len();
    let mut wanted = Vec::new();
    for run in candidates.into_iter().take(free) {
        if is_background(run.priority) {
            let Some(left) = free_for_background.checked_sub(1) else { break };
            free_for_background = left;
        }
        wanted.push(run.id);
    }
    let mut claimed = Vec::new();
    if !wanted.is_empty() {
        let mut work = runtime.begin("claim").await?;
        for run in wanted {
            claimed.extend(work.claim_run(run).await?);
        }
        work.commit().await?;
    }
    let more_wait = found > claimed.len();
    Ok((claimed, more_wait))
}

async fn work(runtime: Arc<Runtime>, run: Run) -> Priority {
    let cancel = runtime.stopping.child_token();
    runtime.local().workers.insert(run.id, (run.fence, cancel.clone()));
    let working = async {
        match AssertUnwindSafe(drive(&runtime, &run)).catch_unwind().await {
            Ok(Ok(()) | Err(Error::LeaseLost)) => return,
            Ok(Err(error)) => pause_after("a run", &error).await,
            Err(_) => tracing::error!("a run panicked"),
        }
        // Our lease on it lives on, so nobody else would take it up.
        while let Err(error) = release(&runtime, &run).await {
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
    let mut work = runtime.begin("release").await?;
    let run = work.held_run(claimed.id, claimed.fence).await?;
    Step::of(&mut work, run).await?.interrupted(AFTER_CRASH).await?;
    work.commit().await
}
