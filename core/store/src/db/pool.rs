//! The connections on which this process writes to several threads at once.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, Weak};

use tokio::sync::{
    Mutex, OwnedMutexGuard, OwnedRwLockReadGuard, OwnedRwLockWriteGuard, OwnedSemaphorePermit, RwLock,
    Semaphore,
};

use crate::sql::Link;
use crate::{Error, Extent, Rank, Result};

/// Those who wait for one thread. Background work has a line of its own, so that a person does not queue behind it.
type Lines = HashMap<(Extent, bool), Weak<Mutex<()>>>;

pub(crate) struct Pool {
    pub links: Vec<Arc<Mutex<Link>>>,
    free: Arc<Semaphore>,
    /// A quarter of the links is kept from background work.
    free_for_background: Arc<Semaphore>,
    lines: std::sync::Mutex<Lines>,
    /// Mirrors the database's lock, so that no transaction begins between a whole one's commit and its news.
    whole: Arc<RwLock<()>>,
}

/// What a transaction holds besides its link. It is let go after the link.
pub(crate) enum Seat {
    Whole {
        _alone: OwnedRwLockWriteGuard<()>,
    },
    Thread {
        _head: OwnedMutexGuard<()>,
        _permits: Vec<OwnedSemaphorePermit>,
        _shared: OwnedRwLockReadGuard<()>,
    },
}

impl Pool {
    pub fn new(links: impl Iterator<Item = Link>) -> Self {
        let links: Vec<_> = links.map(|link| Arc::new(Mutex::new(link))).collect();
        Self {
            free: Arc::new(Semaphore::new(links.len())),
            free_for_background: Arc::new(Semaphore::new(links.len() - links.len() / 4)),
            links,
            lines: Default::default(),
            whole: Arc::default(),
        }
    }

    /// Waits for the transactions under way, and keeps others from beginning.
    pub async fn clear(&self) -> Seat {
        Seat::Whole { _alone: self.whole.clone().write_owned().await }
    }

    /// Only the head of a thread's line takes a link, so a busy thread cannot fill the pool.
    pub async fn wait(&self, thread: &Extent, rank: Rank) -> Result<(OwnedMutexGuard<Link>, Seat)> {
        let is_background = rank == Rank::Background;
        let _head = self.line((thread.clone(), is_background)).lock_owned().await;
        let mut _permits = Vec::new();
        for permits in is_background.then_some(&self.free_for_background).into_iter().chain([&self.free]) {
            _permits.push(permits.clone().acquire_owned().await.map_err(|_| Error::Closed)?);
        }
        let _shared = self.whole.clone().read_owned().await;
        // The first that is idle, so that a quiet fleet makes few connections.
        let link = self.links.iter().find_map(|link| link.clone().try_lock_owned().ok());
        Ok((link.ok_or(Error::Closed)?, Seat::Thread { _head, _permits, _shared }))
    }

    fn line(&self, key: (Extent, bool)) -> Arc<Mutex<()>> {
        let mut lines = self.lines.lock().unwrap_or_else(PoisonError::into_inner);
        lines.retain(|_, line| line.strong_count() > 0);
        let known = lines.entry(key).or_default();
        let line = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&line);
        line
    }
}
