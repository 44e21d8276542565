//! The transaction that the kernel and the features write in.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use baton_config::LocalTime;
use baton_store::{Error, Extent, Requester, Result, Tx};
use futures::future::BoxFuture;

use super::Runtime;
use super::feature::FleetEvent;
use super::news::News;
use super::snapshot::FleetSnapshot;

/// A transaction, under the one version of the fleet that was in force when it began.
pub struct EngineTx {
    pub(super) tx: Tx,
    pub snapshot: Arc<FleetSnapshot>,
    pub runtime: Arc<Runtime>,
    /// Done just before the commit, when it is known what the transaction as a whole has changed.
    pub(crate) last_act: Option<LastAct>,
}

type LastAct = for<'a> fn(&'a mut EngineTx) -> BoxFuture<'a, Result<()>>;

/// Makes the `attempt` within an extent, and again with the whole store if that turns out to be needed.
pub async fn within<T, Attempt: Future<Output = Result<T>>>(
    mut extent: Extent,
    attempt: impl Fn(Extent) -> Attempt,
) -> Result<T> {
    loop {
        match attempt(extent.clone()).await {
            Err(Error::NeedsWhole) if extent != Extent::Whole => extent = Extent::Whole,
            done => return done,
        }
    }
}

impl EngineTx {
    /// On that person's clocks.
    pub fn now_for(&self, person: &Requester) -> LocalTime {
        crate::people::zone(&self.snapshot.fleet, person).at(self.now())
    }

    /// On the fleet's clocks.
    pub fn local_now(&self) -> LocalTime {
        self.snapshot.fleet.timezone.at(self.now())
    }

    /// Tells every feature, within this transaction.
    pub async fn publish(&mut self, event: FleetEvent<'_>) -> Result<()> {
        for feature in self.snapshot.features {
            feature.on_event(self, event).await?;
        }
        Ok(())
    }

    pub async fn commit(mut self) -> Result<()> {
        if let Some(act) = self.last_act.take() {
            act(&mut self).await?;
        }
        if self.runtime.store.is_shared() {
            for news in News::of(self.tx.changes().iter().cloned()) {
                self.tx.queue_news(&news.line());
            }
        }
        self.tx.commit().await
    }
}

impl Deref for EngineTx {
    type Target = Tx;

    fn deref(&self) -> &Tx {
        &self.tx
    }
}

impl DerefMut for EngineTx {
    fn deref_mut(&mut self) -> &mut Tx {
        &mut self.tx
    }
}
