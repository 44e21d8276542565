//! A platform connection, while this process holds its lease.

use std::sync::Arc;
use std::time::Duration;

use baton_protocol::{AdapterError, Capabilities};
use baton_store::{ConnectionId, ConnectionLease, Extent, Opening, Result, reads};

use super::Runtime;
use super::tx::EngineTx;

/// After this many failures in a row, other accounts speak for the connection's bot.
pub(crate) const DOWN_AFTER: u32 = 4;
/// A backstop for any one call to a platform. Adapters have shorter limits of their own.
pub(crate) const CALL_TIME: Duration = Duration::from_secs(180);

pub async fn capabilities(tx: &mut EngineTx, connection: Option<&ConnectionId>) -> Result<Capabilities> {
    let Some(connection) = connection else { return Ok(Capabilities::default()) };
    Ok(tx.connection(connection).await?.and_then(|known| known.capabilities).unwrap_or_default())
}

/// A connection, while this process holds its lease.
#[derive(Clone)]
pub struct LeasedConnection {
    pub runtime: Arc<Runtime>,
    pub lease: ConnectionLease,
}

impl LeasedConnection {
    /// A transaction that opens only while the lease holds.
    pub async fn begin(&self, label: &'static str) -> Result<EngineTx> {
        self.begin_within(Extent::Whole, label).await
    }

    pub async fn begin_within(&self, extent: Extent, label: &'static str) -> Result<EngineTx> {
        let opening = Opening { reads: reads![connection(&self.lease.id)], ..Opening::within(extent, label) };
        self.check(self.runtime.begin_with(opening).await?).await
    }

    /// The same, to record what a platform has done: it waits out an outage.
    pub async fn begin_patiently(&self, extent: Extent, label: &'static str) -> Result<EngineTx> {
        let opening = Opening { reads: reads![connection(&self.lease.id)], ..Opening::within(extent, label) };
        self.check(self.runtime.begin_patiently(opening).await?).await
    }

    async fn check(&self, mut tx: EngineTx) -> Result<EngineTx> {
        tx.held_connection(&self.lease).await.map(|_| tx)
    }

    /// Changes something on the platform, where no fence can refuse it. So the lease is checked just
    /// before, and the call is dropped if this process is then held up for as long as a lease lasts.
    pub async fn write<T>(
        &self,
        call: impl Future<Output = Result<T, AdapterError>>,
    ) -> Result<Result<T, AdapterError>> {
        let store = &self.runtime.store;
        let term = store.term()?;
        if store.is_shared() {
            store.read().await?.held_connection(&self.lease).await?;
        }
        term.run(timely(call)).await
    }
}

pub async fn timely<T>(call: impl Future<Output = Result<T, AdapterError>>) -> Result<T, AdapterError> {
    let late = || Err(AdapterError::Transient("the platform did not answer in time".to_owned()));
    tokio::time::timeout(CALL_TIME, call).await.unwrap_or_else(|_| late())
}
