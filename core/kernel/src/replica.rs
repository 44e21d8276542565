//! This process as one of several on a database: its lease, its news, and its leaving.

use std::sync::Arc;
use std::time::Duration;

use baton_store::{Extent, Opening, Rank, Result};

use crate::activity::Activity;
use crate::backoff::pause_after;
use crate::runtime::{Runtime, Step, declare, roster, within};
use crate::timers;

/// Keeps the look at a lease that is about to run out from coming a moment early.
const JUST_AFTER: Duration = Duration::from_millis(20);

/// Only a shared database has leases that expire.
pub(crate) async fn keep_leases(runtime: Arc<Runtime>) {
    let mut changed = runtime.signals.replicas.subscribe();
    let renew_every = runtime.store.lease() / 5;
    let mut pause = renew_every;
    let keeping = async {
        loop {
            let quiet = tokio::time::timeout(pause, changed.changed()).await.is_err();
            pause = loop {
                match tend_leases(&runtime).await {
                    Ok(next_expiry) => break next_expiry.saturating_add(JUST_AFTER).min(renew_every),
                    Err(error) => pause_after("leases", &error).await,
                }
            };
            // No work depends on news alone.
            if quiet {
                runtime.signals.wake_workers();
            }
        }
    };
    runtime.stopping.run_until_cancelled(keeping).await;
}

/// Renews this process's leases, and frees the connections and runs of any that has died. Says
/// when the next could.
pub(crate) async fn tend_leases(runtime: &Arc<Runtime>) -> Result<Duration> {
    within(Extent::NoThread, |extent| tend(runtime, extent)).await
}

async fn tend(runtime: &Arc<Runtime>, extent: Extent) -> Result<Duration> {
    let mut tx =
        runtime.begin_with(Opening { rank: Rank::First, ..Opening::within(extent, "leases") }).await?;
    tx.renew_leases().await?;
    tx.drop_orphaned_connections().await?;
    for run in tx.orphaned_runs().await? {
        tx.need_whole()?;
        tracing::info!(run = %run.id, bot = %run.bot, "taking up an interrupted run");
        let mut step = Step::of(&mut tx, run).await?;
        if runtime.store.is_shared() {
            // Listeners here have outlived its worker, and may have been shown half an answer.
            runtime.announce(Activity::Retract { by: step.call_context().speaker });
        }
        step.interrupted(Duration::ZERO).await?;
    }
    let leads = declare(&mut tx).await?;
    // The replica that led meanwhile has set the timers for its own routines.
    if leads && runtime.local().roster.behind {
        tx.need_whole()?;
        timers::adopt(&mut tx).await?;
    }
    let next_expiry = tx.next_expiry().await?;
    tx.commit().await?;
    roster::note(runtime, leads);
    Ok(next_expiry)
}
