//! Keeps each platform connection up, under its own lease and in its own task, so that one's
//! failure touches no other.

mod fetch;
mod host;
pub(crate) mod remote;
mod session;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use baton_config::{Connection, Fleet};
use baton_protocol::AdapterError;
use baton_store::{ConnectionId, ConnectionLease, Rank, Result};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tracing::Instrument as _;

use crate::runtime::{Runtime, Work};
pub(crate) use host::ConnectionHost;

/// After this many failures in a row, other accounts speak for the connection's bot.
pub(crate) const DOWN_AFTER: u32 = 4;
/// A backstop for any one call to a platform. Adapters have shorter limits of their own.
pub(crate) const CALL_TIME: Duration = Duration::from_secs(180);

/// A connection, while this process holds its lease.
#[derive(Clone)]
pub(crate) struct Held {
    pub runtime: Arc<Runtime>,
    pub lease: ConnectionLease,
}

impl Held {
    /// A transaction that opens only while the lease holds.
    pub async fn begin(&self, label: &'static str) -> Result<Work> {
        let mut work = self.runtime.begin(label).await?;
        work.held_connection(&self.lease).await?;
        Ok(work)
    }

    /// The same, to record what a platform has done: it waits out an outage.
    pub async fn begin_patiently(&self, label: &'static str) -> Result<Work> {
        let mut work = self.runtime.begin_patiently(Rank::Ordinary, label).await?;
        work.held_connection(&self.lease).await?;
        Ok(work)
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

pub(crate) async fn timely<T>(
    call: impl Future<Output = Result<T, AdapterError>>,
) -> Result<T, AdapterError> {
    let late = || Err(AdapterError::Transient("the platform did not answer in time".to_owned()));
    tokio::time::timeout(CALL_TIME, call).await.unwrap_or_else(|_| late())
}

pub(crate) fn configured(fleet: &Fleet) -> BTreeMap<ConnectionId, &Connection> {
    let of_bots =
        fleet.bots.values().flat_map(|bot| bot.connections.iter().map(move |settings| (bot, settings)));
    of_bots
        .map(|(bot, settings)| {
            (ConnectionId { platform: settings.platform(), bot: bot.name.clone() }, settings)
        })
        .collect()
}

struct Open {
    settings: Connection,
    stop: CancellationToken,
    task: JoinHandle<()>,
}

/// Opens and closes connections as the fleet changes. Those whose settings are the same stay up.
pub(crate) async fn supervise(runtime: Arc<Runtime>) {
    let mut reloaded = runtime.crew.subscribe();
    let mut open: BTreeMap<ConnectionId, Open> = BTreeMap::new();
    loop {
        let fleet = runtime.crew().fleet.clone();
        let wanted = if runtime.hanging_up.is_cancelled() { BTreeMap::new() } else { configured(&fleet) };
        let stale: Vec<_> = open.extract_if(.., |id, open| wanted.get(id) != Some(&&open.settings)).collect();
        stale.iter().for_each(|(_, open)| open.stop.cancel());
        for (_, open) in stale {
            open.task.await.ok();
        }
        if runtime.hanging_up.is_cancelled() && open.is_empty() {
            return;
        }
        for (id, settings) in wanted {
            open.entry(id.clone()).or_insert_with(|| {
                let (stop, span) = (CancellationToken::new(), tracing::info_span!("connection", %id));
                let keeping = session::keep_up(runtime.clone(), id, settings.clone(), stop.clone());
                Open { settings: settings.clone(), stop, task: tokio::spawn(keeping.instrument(span)) }
            });
        }
        runtime.hanging_up.run_until_cancelled(reloaded.changed()).await;
    }
}
