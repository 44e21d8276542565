//! Readiness, and leaving without waste.

use std::time::Duration;

use baton_store::{Error, Result};
use tokio::time::timeout;

use super::tend_leases;
use crate::Engine;
use crate::runtime::Runtime;

/// With no replica to take over, what the last answers get to reach those who wait for them.
const LAST_WORDS: Duration = Duration::from_secs(2);

impl Engine {
    /// Fails while this process should be sent no new work. Anyone may be told the reason.
    pub async fn ready(&self) -> Result<(), &'static str> {
        if self.runtime.draining.is_cancelled() {
            return Err("this replica is shutting down");
        }
        self.runtime.store.check().await.map_err(|error| match error {
            Error::Full => "the database's disk is full",
            Error::Newer { .. } => "a newer version has taken the database over",
            Error::LeaseLost => "this replica has not been able to renew its lease",
            _ => "the store cannot be reached",
        })
    }

    /// Ends, with the reason to shut down, once a newer version has taken the database over.
    pub async fn outdated(&self) -> Error {
        self.runtime.store.outdated().await
    }

    /// Takes no more work, hands the connections over, and gives the calls under way up to `time`.
    /// Each run goes back to the queue once its call is recorded. [`Self::shutdown`] comes next.
    pub async fn drain(&self, time: Duration) {
        let runtime = &self.runtime;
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
                timeout(LAST_WORDS, async { tokio::join!(runtime.callers.wait(), all_sent(runtime)) })
                    .await
                    .ok();
            }
            Ok::<_, Error>(())
        };
        // Without the store there is nothing to finish.
        if timeout(time, draining).await.is_err() && !time.is_zero() {
            tracing::info!("the time to drain is up; unfinished runs go on from their last step");
        }
    }
}

async fn all_sent(runtime: &Runtime) -> Result<()> {
    let mut changed = runtime.signals.outbox.subscribe();
    while runtime.store.read().await?.count_open_sends().await? > 0 {
        changed.changed().await.ok();
    }
    Ok(())
}
