//! One connection's life: take the lease, sign in, listen and send, and back off when it fails.

use baton_store::Opening;
use std::collections::HashSet;
use std::hash::Hash;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use baton_config::Connection;
use baton_protocol::{Adapter, AdapterError, HostError, Time};
use baton_store::{ConnectionId, ConnectionLease, Error, Rank, Result, Tokens};
use futures::FutureExt as _;
use futures::future::BoxFuture;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tracing::Instrument as _;

use super::fetch;
use super::host::{ConnectionHost, host_error};
use crate::backoff::{jitter, pause_after};
use crate::runtime::lease::timely;
use crate::runtime::{self, DOWN_AFTER, LeasedConnection, Runtime};
use crate::{ledger, outbox};

const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A connection that was up for this long has recovered, and its back-off starts over.
const STABLE: Duration = Duration::from_secs(10);
/// Sends, and fetches, under way at once on one connection.
const AT_ONCE: usize = 8;
/// How long calls under way get to finish when a connection closes, so that their outcome is known.
const DRAIN: Duration = Duration::from_secs(5);
/// Keeps an adapter that returns at once from spinning.
const BETWEEN_LISTENS: Duration = Duration::from_millis(100);

pub(super) async fn keep_up(
    runtime: Arc<Runtime>,
    id: ConnectionId,
    settings: Connection,
    stop: CancellationToken,
) {
    let mut lease = None;
    while !stop.is_cancelled() {
        if let Err(error) = attempt(&runtime, &id, &settings, &stop, &mut lease).await {
            stop.run_until_cancelled(pause_after("a connection", &error)).await;
        }
    }
    // This process lives on, so nobody else would take it up. At shutdown all leases go together.
    let Some(lease) = lease.filter(|_| runtime.store.is_shared()) else { return };
    let released = async {
        let mut tx = runtime.begin_patiently(Opening::whole("released")).await?;
        tx.release_connection(&lease).await?;
        tx.commit().await
    };
    if let Some(Err(error)) = runtime.stopping.run_until_cancelled(released).await {
        tracing::warn!(%error, "the connection was not handed over");
    }
}

/// `lease` is the latest that was taken.
async fn attempt(
    runtime: &Arc<Runtime>,
    id: &ConnectionId,
    settings: &Connection,
    stop: &CancellationToken,
    lease: &mut Option<ConnectionLease>,
) -> Result<()> {
    let Some(connection) = stop.run_until_cancelled(claim(runtime, id)).await.transpose()? else {
        return Ok(());
    };
    let lease = lease.insert(ConnectionLease { id: id.clone(), fence: connection.fence }).clone();
    if stop.run_until_cancelled(runtime.clock.sleep_until(connection.retry_at)).await.is_none() {
        return Ok(());
    }

    let held = LeasedConnection { runtime: runtime.clone(), lease };
    let host = Arc::new(ConnectionHost::new(held.clone()));
    let served = tokio::select! {
        served = AssertUnwindSafe(serve(&held, &host, settings, stop)).catch_unwind() => served,
        () = until_lost(&held) => Ok(Err(HostError::LeaseLost.into())),
    };
    runtime.local().adapters.remove(id);
    match served.unwrap_or_else(|_| Err(AdapterError::Transient("the adapter panicked".to_owned()))) {
        Ok(()) => Ok(()),
        Err(AdapterError::Host(HostError::LeaseLost)) => {
            tracing::info!("the connection has passed to another replica");
            Ok(())
        }
        Err(error) => {
            let again = record_failure(&held, &error, host.ready_since()).await?;
            stop.run_until_cancelled(runtime.clock.sleep_until(again)).await;
            Ok(())
        }
    }
}

/// Waits until no other replica holds the connection, and takes it.
async fn claim(runtime: &Arc<Runtime>, id: &ConnectionId) -> Result<baton_store::Connection> {
    let mut changed = runtime.signals.replicas.subscribe();
    loop {
        let mut tx = runtime.begin_as(Rank::First, "connect").await?;
        if runtime::leads(&mut tx).await?
            && let Some(connection) = tx.claim_connection(id).await?
        {
            for fee in tx.reserved_fees(id).await? {
                ledger::settle(&mut tx, fee.id, None, Tokens::default()).await?;
            }
            return tx.commit().await.map(|()| connection);
        }
        drop(tx);
        tokio::time::timeout(runtime.store.lease(), changed.changed()).await.ok();
    }
}

/// Ends once the connection is no longer ours.
async fn until_lost(held: &LeasedConnection) {
    let mut changed = held.runtime.signals.replicas.subscribe();
    while held.runtime.store.is_shared() {
        tokio::time::timeout(held.runtime.store.lease() / 5, changed.changed()).await.ok();
        let checked = async { held.runtime.store.read().await?.held_connection(&held.lease).await };
        if matches!(checked.await, Err(Error::LeaseLost)) {
            return;
        }
    }
    std::future::pending().await
}

/// Gives the time of the next attempt.
async fn record_failure(
    held: &LeasedConnection,
    error: &AdapterError,
    ready_since: Option<Time>,
) -> Result<Time> {
    let mut tx = held.runtime.begin("disconnected").await?;
    let (now, mut connection) = (tx.now(), tx.held_connection(&held.lease).await?);
    let needs_operator = matches!(error, AdapterError::NeedsOperator(_) | AdapterError::Refused(_));
    connection.failures = match ready_since {
        _ if needs_operator => DOWN_AFTER.max(connection.failures + 1),
        Some(since) if now.since(since) >= STABLE => 1,
        Some(_) => (connection.failures + 1).min(DOWN_AFTER - 1),
        None => connection.failures + 1,
    };
    let growing = jitter(Duration::from_millis(500 << connection.failures.min(10)).min(LONGEST_PAUSE));
    let again = now
        + match error {
            AdapterError::RateLimited(wait) => growing.max(*wait),
            _ if needs_operator => LONGEST_PAUSE,
            _ => growing,
        };
    // An operator who has mended it and restarts should not have to wait.
    connection.retry_at = if needs_operator { now } else { again };
    let problem = tx.snapshot.scrub(&error.to_string());
    if connection.problem.as_ref() != Some(&problem) {
        tracing::warn!(%problem, "the connection is down; it will be tried again");
    }
    (connection.live, connection.problem) = (false, Some(problem));
    tx.save_connection(&connection).await?;
    if connection.failures >= DOWN_AFTER {
        tx.pass_sends_on(&connection.id).await?;
        if held.runtime.store.is_shared() {
            // The fault may be this replica's: its network, or its secret key.
            tx.release_connection(&held.lease).await?;
        }
    }
    tx.commit().await.map(|()| again)
}

/// `Ok` when it was told to stop.
async fn serve(
    held: &LeasedConnection,
    host: &Arc<ConnectionHost>,
    settings: &Connection,
    stop: &CancellationToken,
) -> Result<(), AdapterError> {
    let runtime = &held.runtime;
    let connector = runtime.wiring.connector(settings).map_err(AdapterError::NeedsOperator)?;
    let Some(adapter) = stop.run_until_cancelled(timely(connector.connect(host.clone()))).await else {
        return Ok(());
    };
    let adapter = adapter?;
    update(held, |connection| {
        (connection.account, connection.capabilities) =
            (Some(adapter.account()), Some(adapter.capabilities()));
    })
    .await?;
    runtime.local().adapters.insert(held.lease.id.clone(), adapter.clone());

    let closing = stop.child_token();
    let listening = async {
        let _closes = closing.clone().drop_guard();
        tokio::select! {
            () = closing.cancelled() => Ok(()),
            failed = listen(&*adapter) => failed,
            failed = watch_over(held, host) => failed,
        }
    };
    let sending = keep_doing(
        runtime.signals.outbox.subscribe(),
        &closing,
        || async { runtime.store.read().await?.ready_sends(&held.lease.id, 2 * AT_ONCE).await },
        |send| {
            let (held, adapter) = (held.clone(), adapter.clone());
            async move { outbox::deliver(&held, &*adapter, send).await }.boxed()
        },
    );
    let fetching = keep_doing(
        runtime.signals.fetches.subscribe(),
        &closing,
        || async { runtime.store.read().await?.unfetched(&held.lease.id, 2 * AT_ONCE).await },
        |message| {
            let (held, adapter) = (held.clone(), adapter.clone());
            async move { fetch::fetch(&held, &*adapter, message).await }.boxed()
        },
    );
    let asking = keep_doing(
        runtime.signals.fetches.subscribe(),
        &closing,
        || async { runtime.store.read().await?.unchecked_channels(&held.lease.id, 2 * AT_ONCE).await },
        |channel| {
            let (held, adapter) = (held.clone(), adapter.clone());
            async move { super::readers::check(&held, &*adapter, channel).await }.boxed()
        },
    );
    tokio::join!(listening, sending, fetching, asking).0
}

async fn listen(adapter: &dyn Adapter) -> Result<(), AdapterError> {
    loop {
        adapter.listen().await?;
        tokio::time::sleep(BETWEEN_LISTENS).await;
    }
}

/// Records that the connection has come up, and later that it has stayed up.
async fn watch_over(held: &LeasedConnection, host: &ConnectionHost) -> Result<(), AdapterError> {
    host.until_ready().await;
    tracing::info!("connected");
    update(held, |connection| (connection.live, connection.problem) = (true, None)).await?;
    held.runtime.clock.sleep_until(held.runtime.clock.now() + STABLE).await;
    update(held, |connection| connection.failures = 0).await?;
    std::future::pending().await
}

async fn update(
    held: &LeasedConnection,
    change: impl FnOnce(&mut baton_store::Connection),
) -> Result<(), HostError> {
    let updated = async {
        let mut tx = held.runtime.begin_patiently(Opening::whole("connected")).await?;
        let mut connection = tx.held_connection(&held.lease).await?;
        change(&mut connection);
        tx.save_connection(&connection).await?;
        tx.commit().await
    };
    updated.await.map_err(host_error)
}

/// Does each job that `find` lists, a few at once and never one twice at once, until `closing`.
async fn keep_doing<Id, Found>(
    mut changed: watch::Receiver<()>,
    closing: &CancellationToken,
    find: impl Fn() -> Found,
    job: impl Fn(Id) -> BoxFuture<'static, Result<()>>,
) where
    Id: Copy + Eq + Hash + Send + 'static,
    Found: Future<Output = Result<Vec<Id>>>,
{
    let (mut jobs, mut busy) = (JoinSet::new(), HashSet::new());
    let doing = async {
        loop {
            let found = match find().await {
                Ok(found) => found,
                Err(error) => {
                    pause_after("a connection's queue", &error).await;
                    continue;
                }
            };
            for id in found {
                if busy.len() < AT_ONCE && busy.insert(id) {
                    jobs.spawn(see_through(id, job(id)).in_current_span());
                }
            }
            tokio::select! {
                _ = changed.changed() => {}
                Some(Ok(id)) = jobs.join_next() => drop(busy.remove(&id)),
            }
        }
    };
    closing.run_until_cancelled(doing).await;
    tokio::time::timeout(DRAIN, async { while jobs.join_next().await.is_some() {} }).await.ok();
    jobs.shutdown().await;
}

/// A job that fails is still listed, and so is tried again after the pause.
async fn see_through<Id>(id: Id, job: BoxFuture<'static, Result<()>>) -> Id {
    match AssertUnwindSafe(job).catch_unwind().await {
        Ok(Ok(())) => {}
        Ok(Err(error)) => pause_after("a connection's job", &error).await,
        Err(_) => tokio::time::sleep(LONGEST_PAUSE).await,
    }
    id
}
