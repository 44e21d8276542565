//! This process's own reckoning of its lease, for acts that no transaction can fence.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Mutex, PoisonError};
use std::task::Poll;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use crate::{Error, Result, Store};

/// A stretch of time in which the lease has never lapsed, so that nobody can have taken over.
pub struct Term {
    store: Store,
    number: u64,
}

pub(crate) struct Tenure {
    /// The number of the latest term, and when its latest renewal began.
    latest: Mutex<(u64, Instant)>,
    /// How long a renewal is relied on.
    reach: Duration,
}

impl Store {
    /// Fails while the lease has lapsed.
    pub fn term(&self) -> Result<Term> {
        let term = Term { store: self.clone(), number: self.0.tenure.get().0 };
        term.end().map(|_| term)
    }
}

impl Term {
    /// Drives `call` only while the term lasts. A process that was paused does not go on with it.
    pub async fn run<T>(&self, call: impl Future<Output = T>) -> Result<T> {
        let mut call = pin!(call);
        loop {
            let guarded = poll_fn(|context| match self.end() {
                Ok(_) => call.as_mut().poll(context).map(Ok),
                Err(lapsed) => Poll::Ready(Err(lapsed)),
            });
            if let Ok(result) = timeout_at(self.end()?, guarded).await {
                return result;
            }
        }
    }

    /// When it ends, unless it is renewed.
    fn end(&self) -> Result<Instant> {
        let (number, renewed) = self.store.0.tenure.get();
        // On SQLite the folder's lock is a lease that never lapses.
        let end = if self.store.is_shared() { renewed } else { Instant::now() } + self.store.0.tenure.reach;
        let lasts = !self.store.is_shared() || number == self.number && Instant::now() < end;
        if lasts { Ok(end) } else { Err(Error::LeaseLost) }
    }
}

impl Tenure {
    pub fn new(lease: Duration) -> Self {
        // The last tenth allows for clocks that run at different rates, and for a request that is about to leave.
        Self { latest: Mutex::new((0, Instant::now())), reach: lease * 9 / 10 }
    }

    /// Records a renewal that began at `began` and has now been committed.
    pub fn renew(&self, began: Instant) {
        let mut tenure = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let lapsed = tenure.1.elapsed() >= self.reach;
        *tenure = (tenure.0 + u64::from(lapsed), began);
    }

    pub fn since_renewal(&self) -> Duration {
        self.get().1.elapsed()
    }

    fn get(&self) -> (u64, Instant) {
        *self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
