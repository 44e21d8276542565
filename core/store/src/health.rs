//! Whether the store can take work. An outage is logged here, once, and not by each of its victims.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::{Error, Result};

const COMPLAIN_EVERY: Duration = Duration::from_secs(60);

#[derive(Clone, Default, PartialEq)]
pub(crate) enum State {
    #[default]
    Well,
    Unreachable(String),
    /// For good.
    Outdated {
        found: i64,
    },
}

#[derive(Default)]
pub(crate) struct Health {
    pub state: watch::Sender<State>,
    outages: AtomicU64,
    full: AtomicBool,
    complained: Mutex<Option<Instant>>,
}

impl Health {
    pub fn reachable(&self) -> Result<()> {
        unreachable(&self.state.borrow()).map_or(Ok(()), Err)
    }

    /// Cuts `call` short when the database goes out of reach, as a silent one would never answer it.
    pub async fn while_reachable<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            result = call => result,
            error = self.until(unreachable) => Err(error),
        }
    }

    /// A connection from before the latest outage may lead nowhere.
    pub fn outages(&self) -> u64 {
        self.outages.load(Ordering::SeqCst)
    }

    pub fn lost(&self, cause: String) {
        if self.change(|state| *state == State::Well, State::Unreachable(cause.clone())) {
            self.outages.fetch_add(1, Ordering::SeqCst);
            tracing::error!(%cause, "the database cannot be reached; new work is refused until it can");
        }
    }

    pub fn found(&self) {
        if self.change(|state| matches!(state, State::Unreachable(_)), State::Well) {
            tracing::info!("the database is back");
        }
    }

    pub fn outdate(&self, found: i64) {
        self.change(|_| true, State::Outdated { found });
    }

    pub fn is_current(&self) -> bool {
        !matches!(*self.state.borrow(), State::Outdated { .. })
    }

    pub fn is_full(&self) -> bool {
        self.full.load(Ordering::SeqCst)
    }

    pub fn has_room(&self) {
        if self.full.swap(false, Ordering::SeqCst) {
            tracing::info!("the disk has room again");
        }
    }

    /// Is shown every failure of a statement.
    pub fn note(&self, error: &Error) {
        match error {
            Error::Full if !self.full.swap(true, Ordering::SeqCst) => tracing::error!("{error}"),
            Error::Unreachable(cause) if self.reachable().is_ok() => {
                let mut complained = self.complained.lock().unwrap_or_else(PoisonError::into_inner);
                if complained.is_none_or(|last| last.elapsed() > COMPLAIN_EVERY) {
                    *complained = Some(Instant::now());
                    tracing::warn!(%cause, "a connection to the database failed");
                }
            }
            _ => {}
        }
    }

    fn change(&self, from: impl Fn(&State) -> bool, to: State) -> bool {
        self.state.send_if_modified(|state| {
            let changes = from(state);
            if changes {
                *state = to;
            }
            changes
        })
    }

    pub async fn until<T>(&self, pick: impl Fn(&State) -> Option<T>) -> T {
        let mut state = self.state.subscribe();
        loop {
            let picked = pick(&state.borrow_and_update());
            match picked {
                Some(picked) => return picked,
                None => state.changed().await.ok(),
            };
        }
    }
}

fn unreachable(state: &State) -> Option<Error> {
    match state {
        State::Unreachable(cause) => Some(Error::Unreachable(cause.clone())),
        _ => None,
    }
}
