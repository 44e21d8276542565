//! A transaction, and the one function through which every commit passes.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering;

use baton_protocol::Time;
use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;

use crate::db::group::{self, Member};
use crate::db::migrate;
use crate::queue::Rank;
use crate::sql::{Link, Reader};
use crate::{Change, Error, Result, Store, turn};

/// Where a test makes the process die, relative to a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crash {
    Before,
    After,
}

/// A transaction. Dropping it rolls it back. Do no slow work while holding one.
pub struct Tx {
    reader: Reader,
    pub(crate) store: Store,
    label: &'static str,
    rank: Rank,
    pub(crate) now: Time,
    pub(crate) changes: Vec<Change>,
    /// Lines of news for the other processes.
    pub(crate) told: String,
    pub(crate) renewing_since: Option<Instant>,
    empties_log: bool,
}

impl Tx {
    pub(crate) async fn start(
        store: &Store,
        label: &'static str,
        rank: Rank,
        checks_format: bool,
    ) -> Result<Self> {
        let link = store.0.queue.wait(rank).await;
        store.admit()?;
        let mut tx = Self {
            reader: Reader::on(link),
            store: store.clone(),
            label,
            rank,
            now: Time::default(),
            changes: Vec::new(),
            told: String::new(),
            renewing_since: None,
            empties_log: false,
        };
        if tx.is_postgres() {
            // Read under the lock, so that nothing is ever written to tables that have changed.
            let format = if checks_format { migrate::NEEDED } else { "SELECT CAST(0 AS BIGINT) AS value" };
            let needed = turn::take(tx.link()?, format).await?;
            if needed > migrate::KNOWN {
                store.0.health.outdate(needed);
                return Err(Error::newer(needed));
            }
        } else {
            if rank == Rank::First {
                group::finish(store, tx.link()?, false);
            }
            group::begin(store, tx.link()?, rank != Rank::Claim)?;
        }
        tx.in_transaction = true;
        Ok(tx)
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
            self.bind_key().await?;
            self.send_news().await?;
            if let Err(error) = self.link()?.command("COMMIT").await {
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
            Some(link) if link.is_postgres() => roll_back_on_postgres(link),
            Some(mut link) => group::roll_back(&self.store, &mut link),
            None => {}
        }
    }
}

fn roll_back_on_postgres(mut link: OwnedMutexGuard<Link>) {
    let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
    runtime.spawn(async move {
        if link.is_connected() {
            // A failure closes the connection, which rolls back as well.
            link.command("ROLLBACK").await.ok();
        }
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
