//! The order in which this process's writers take their turns.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::sql::Link;

/// Those of one rank wait in a line, whose head alone waits with the rank above.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rank {
    /// What cannot wait, such as the renewal that keeps a busy replica from being taken for dead.
    /// It shares no sync, so all that it reads has been committed.
    First,
    Ordinary,
    /// Ordinary, but SQLite need not sync it. A claim that a power cut undoes leaves its run queued,
    /// and the run's next commit, which comes before any call, syncs both.
    Claim,
    /// Lets the ordinary writers who have come meanwhile go first.
    Background,
}

pub(crate) struct Queue {
    link: Arc<Mutex<Link>>,
    ordinary: Line,
    background: Line,
}

#[derive(Default)]
struct Line {
    head: Mutex<()>,
    length: AtomicUsize,
}

/// Counts for as long as it lives, since a writer may be cancelled while it waits.
struct Place<'a>(&'a Line);

impl Queue {
    pub fn new(link: Link) -> Self {
        Self { link: Arc::new(Mutex::new(link)), ordinary: Line::default(), background: Line::default() }
    }

    pub async fn wait(&self, rank: Rank) -> OwnedMutexGuard<Link> {
        let _place = self.line(rank).map(Place::take);
        match rank {
            Rank::First => self.link.clone().lock_owned().await,
            Rank::Ordinary | Rank::Claim => self.wait_in_line().await,
            Rank::Background => {
                let _head = self.background.head.lock().await;
                let link = self.wait_in_line().await;
                if !self.has_more(Rank::Ordinary) {
                    return link;
                }
                // Only once, so that it cannot starve.
                drop(link);
                self.wait_in_line().await
            }
        }
    }

    async fn wait_in_line(&self) -> OwnedMutexGuard<Link> {
        let _head = self.ordinary.head.lock().await;
        self.link.clone().lock_owned().await
    }

    /// Whether other writers of that rank are waiting.
    pub fn has_more(&self, rank: Rank) -> bool {
        self.line(rank).is_some_and(|line| line.length.load(Ordering::SeqCst) > 0)
    }

    fn line(&self, rank: Rank) -> Option<&Line> {
        match rank {
            Rank::First => None,
            Rank::Ordinary | Rank::Claim => Some(&self.ordinary),
            Rank::Background => Some(&self.background),
        }
    }
}

impl<'a> Place<'a> {
    fn take(line: &'a Line) -> Self {
        line.length.fetch_add(1, Ordering::SeqCst);
        Self(line)
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.length.fetch_sub(1, Ordering::SeqCst);
    }
}
