//! A transaction, and the one function through which every commit passes.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering;

use baton_protocol::Time;
use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;

use crate::db::group::{self, Member};
use crate::db::migrate;
use crate::db::pool::Seat;
use crate::db::turn;
use crate::queue::Rank;
use crate::sql::{Link, Query, Reader, Reads, args};
use crate::{Change, Error, Extent, Result, Store, ThreadId, reads};

/// Where a test makes the process die, relative to a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crash {
    Before,
    After,
}

/// How a transaction begins.
#[derive(Clone)]
pub struct Opening<'a> {
    /// Names its commit to a crash plan.
    pub label: &'static str,
    pub rank: Rank,
    pub extent: Extent,
    pub reads: Reads<'a>,
}

impl Opening<'_> {
    pub fn whole(label: &'static str) -> Self {
        Self::within(Extent::Whole, label)
    }

    pub fn within(extent: Extent, label: &'static str) -> Self {
        Self { label, rank: Rank::Ordinary, extent, reads: reads![] }
    }
}

/// A transaction. Dropping it rolls it back. Do no slow work while holding one.
pub struct Tx {
    reader: Reader,
    seat: Option<Seat>,
    pub(crate) store: Store,
    label: &'static str,
    rank: Rank,
    pub(crate) extent: Extent,
    pub(crate) now: Time,
    pub(crate) changes: Vec<Change>,
    /// Lines of news for the other processes.
    pub(crate) told: String,
    pub(crate) renewing_since: Option<Instant>,
    empties_log: bool,
}

impl Tx {
    pub(crate) async fn start(store: &Store, opening: Opening<'_>, checks_format: bool) -> Result<Self> {
        let Opening { label, rank, extent, reads } = opening;
        let extent = if store.is_shared() { extent } else { Extent::Whole };
        let (link, seat) = match extent {
            Extent::Thread(_) | Extent::ThreadAt(_) => {
                store.0.pool.wait(&extent, rank).await.map(|(link, seat)| (link, Some(seat)))?
            }
            Extent::Whole if store.is_shared() => {
                (store.0.queue.wait(rank).await, Some(store.0.pool.clear().await))
            }
            Extent::Whole | Extent::NoThread => (store.0.queue.wait(rank).await, None),
        };
        store.admit()?;
        let mut tx = Self {
            reader: Reader::on(link),
            seat,
            store: store.clone(),
            label,
            rank,
            extent,
            now: Time::default(),
            changes: Vec::new(),
            told: String::new(),
            renewing_since: None,
            empties_log: false,
        };
        if tx.is_postgres() {
            Box::pin(tx.begin_on_postgres(reads, checks_format)).await?;
        } else {
            if rank == Rank::First {
                group::finish(store, tx.link()?, false);
            }
            group::begin(store, tx.link()?, rank != Rank::Claim)?;
            tx.in_transaction = true;
        }
        Ok(tx)
    }

    async fn begin_on_postgres(&mut self, reads: Reads<'_>, checks_format: bool) -> Result<()> {
        let extent = self.extent.clone();
        let reads = |reader: &mut Reader| {
            if checks_format {
                Reader::rehearse(reader.needed_format());
            }
            if let Extent::ThreadAt(address) = &extent {
                Reader::rehearse(reader.thread_at(address));
            }
            reads(reader);
        };
        turn::take(&mut self.reader, &extent, &reads).await?;
        self.in_transaction = true;
        self.may_write = (extent != Extent::Whole).then_some(turn::is_local);
        // Read under the lock, so that nothing is ever written to tables that have changed.
        let needed = if checks_format { self.needed_format().await? } else { 0 };
        if needed > migrate::KNOWN {
            self.store.0.health.outdate(needed);
            return Err(Error::newer(needed));
        }
        if let Extent::ThreadAt(address) = &extent
            && let Some(thread) = self.thread_at(address).await?
        {
            self.extent = Extent::Thread(thread.id);
        }
        Ok(())
    }

    /// For one who must meet no concurrent change anywhere.
    pub fn need_whole(&mut self) -> Result<()> {
        if self.extent == Extent::Whole { Ok(()) } else { self.outgrow() }
    }

    pub(crate) fn need_thread(&mut self, thread: ThreadId) -> Result<()> {
        if self.extent == Extent::Thread(thread) { Ok(()) } else { self.need_whole() }
    }

    /// Waits for any other transaction that has locked this name, and keeps it until the commit.
    pub async fn lock(&mut self, name: &str) -> Result<()> {
        if self.extent == Extent::Whole { Ok(()) } else { self.execute(turn::LOCK_NAME, args![name]).await }
    }

    pub fn now(&self) -> Time {
        self.now
    }

    /// Has the commit empty SQLite's write-ahead log, whose older pages hold what was just erased.
    pub(crate) fn empty_log(&mut self) {
        self.empties_log = true;
    }

    pub async fn commit(mut self) -> Result<()> {
        let crash = self.store.0.crash_plan.get().and_then(|plan| plan(self.label));
        self.link()?;
        self.batch.end();
        self.book_moves().await?;
        if self.is_postgres() {
            // A task of its own, so that a caller who is cancelled cannot part a commit from its news.
            return tokio::spawn(self.commit_on_postgres(crash)).await.unwrap_or(Err(Error::Closed));
        }
        let link = self.reader.link.take().ok_or(Error::Closed)?;
        let member =
            Member { changes: std::mem::take(&mut self.changes), renewing_since: self.renewing_since };
        let closes = group::Closes { rank: self.rank, empties_log: self.empties_log, crash };
        group::commit(&self.store, link, member, closes).await
    }

    async fn commit_on_postgres(mut self, crash: Option<Crash>) -> Result<()> {
        let store = self.store.clone();
        if crash != Some(Crash::Before) {
            if self.extent == Extent::Whole {
                self.bind_key().await?;
            }
            self.send_news().await;
            // After a statement that fails, the server takes this for a rollback.
            self.batch.add(Query::new("COMMIT", args![]));
            if let Err(error) = self.flush().await {
                // It may have taken effect all the same, and reading afresh does no harm.
                self.changes.retain(|change| matches!(change, Change::Topic(_)));
                store.announce(Member { changes: std::mem::take(&mut self.changes), renewing_since: None });
                return Err(error);
            }
        }
        if crash.is_some() {
            store.0.closed.store(true, Ordering::SeqCst);
            return Err(Error::Closed);
        }
        store.announce(Member {
            changes: std::mem::take(&mut self.changes),
            renewing_since: self.renewing_since,
        });
        drop(self.reader.link.take());
        Ok(())
    }
}

impl Drop for Tx {
    fn drop(&mut self) {
        match self.reader.link.take() {
            Some(link) if link.is_postgres() => roll_back_on_postgres(link, self.seat.take()),
            Some(mut link) => group::roll_back(&self.store, &mut link),
            None => {}
        }
    }
}

fn roll_back_on_postgres(mut link: OwnedMutexGuard<Link>, seat: Option<Seat>) {
    let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
    runtime.spawn(async move {
        if link.is_connected() {
            // A failure closes the connection, which rolls back as well.
            link.command("ROLLBACK").await.ok();
        }
        drop((link, seat));
    });
}

impl Deref for Tx {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut Reader {
        &mut self.reader
    }
}
