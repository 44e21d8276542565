//! Commits on SQLite. Transactions that follow closely on each other share one sync of the disk: each
//! but the first is a savepoint, and none is answered, announced or read from outside until all are synced.

use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::{OwnedMutexGuard, oneshot};
use tokio::time::Instant;

use crate::queue::Rank;
use crate::sql::{Link, Sqlite, blocking};
use crate::{Change, Crash, Error, Result, Store};

/// What is to be made known once a transaction has committed.
pub(crate) struct Member {
    pub changes: Vec<Change>,
    pub renewing_since: Option<Instant>,
}

/// What decides whether a transaction ends its group.
pub(crate) struct Closes {
    pub rank: Rank,
    pub empties_log: bool,
    pub crash: Option<Crash>,
}

type Waiting = (Member, oneshot::Sender<Result<()>>);

/// The transactions that wait for their sync. Only whoever has the turn to write touches it.
#[derive(Default)]
pub(crate) struct Group(Mutex<Vec<Waiting>>);

impl Group {
    fn members(&self) -> MutexGuard<'_, Vec<Waiting>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_open(&self) -> bool {
        !self.members().is_empty()
    }

    fn take(&self) -> Vec<Waiting> {
        std::mem::take(&mut self.members())
    }
}

pub(crate) fn begin(store: &Store, link: &mut Link, syncs: bool) -> Result<()> {
    if store.0.group.is_open() {
        link.on_sqlite(|sqlite| sqlite.execute("SAVEPOINT member"))
    } else {
        link.on_sqlite(|sqlite| sqlite.begin(syncs))
    }
}

/// Does all but wait before its first await, so a caller who is cancelled changes nothing.
pub(crate) async fn commit(
    store: &Store,
    mut link: OwnedMutexGuard<Link>,
    member: Member,
    closes: Closes,
) -> Result<()> {
    let Closes { rank, empties_log, crash } = closes;
    let opens = !store.0.group.is_open();
    let is_alone = empties_log
        || crash.is_some()
        // Nobody who needs a sync may join a transaction that will have none.
        || (opens && rank == Rank::Claim)
        // A later transaction must not find such a record newer than the caches that its news refreshes.
        || member.changes.iter().any(|change| matches!(change, Change::Topic(_)));
    let (answer, answered) = oneshot::channel();
    store.0.group.members().push((member, answer));

    if !opens && let Err(error) = link.on_sqlite(|sqlite| sqlite.execute("RELEASE member")) {
        abandon(store, &mut link, &error);
    } else if let Some(crash) = crash {
        if crash == Crash::After {
            link.on_sqlite(Sqlite::commit).ok();
        }
        store.0.closed.store(true, Ordering::SeqCst);
        abandon(store, &mut link, &Error::Closed);
    } else if is_alone || !store.0.queue.has_more(rank) {
        finish(store, &mut link, empties_log);
    } else if opens {
        // It ends the group behind those who wait now, should none of them do so.
        let store = store.clone();
        tokio::spawn(async move { finish(&store, &mut *store.0.queue.wait(rank).await, false) });
    }
    drop(link);
    answered.await.unwrap_or(Err(Error::Closed))
}

/// Undoes the transaction under way, and commits the group: its caller may act on what it read there.
pub(crate) fn roll_back(store: &Store, link: &mut Link) {
    let undo = |sqlite: &mut Sqlite| {
        sqlite.execute("ROLLBACK TO member").and_then(|()| sqlite.execute("RELEASE member"))
    };
    let undone = if store.0.group.is_open() { link.on_sqlite(undo) } else { Err(Error::Closed) };
    match undone {
        Ok(()) => finish(store, link, false),
        // There was no group, or SQLite has undone it too.
        Err(error) => abandon(store, link, if store.0.health.is_full() { &Error::Full } else { &error }),
    }
}

/// Commits the group, if one is open.
pub(crate) fn finish(store: &Store, link: &mut Link, empties_log: bool) {
    if !store.0.group.is_open() {
        return;
    }
    if let Err(error) = link.on_sqlite(Sqlite::commit) {
        return abandon(store, link, &error);
    }
    if empties_log {
        empty_log(link);
    }
    for (member, answer) in store.0.group.take() {
        store.announce(member);
        answer.send(Ok(())).ok();
    }
}

fn abandon(store: &Store, link: &mut Link, error: &Error) {
    let undo =
        |sqlite: &mut Sqlite| if sqlite.in_transaction() { sqlite.execute("ROLLBACK") } else { Ok(()) };
    if link.is_connected() && link.on_sqlite(undo).is_err() {
        link.disconnect();
    }
    for (_, answer) in store.0.group.take() {
        answer.send(Err(error.copy())).ok();
    }
}

fn empty_log(link: &mut Link) {
    // It waits some seconds for readers, and only a backup or another program reads for longer.
    let rows = blocking(|| link.on_sqlite(|sqlite| sqlite.rows("PRAGMA wal_checkpoint(TRUNCATE)", &[])));
    let busy = rows.and_then(|rows| rows.first().map_or(Ok(true), |row| row.get("busy")));
    if !matches!(busy, Ok(false)) {
        tracing::warn!(?busy, "erased text stays in the write-ahead log until the next erasure or start");
    }
}
