//! What the scripted parts share with the test that waits on them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;

/// Changes whenever anything has happened that a test may be waiting for.
pub type Pulse = watch::Sender<Vitals>;

#[derive(Default)]
pub struct Vitals {
    /// Calls that wait for a [`Hold`].
    pub held: u64,
    /// Held calls that the engine dropped.
    pub cancelled: u64,
    /// How many versions of the fleet have been put in force, and the last that the store was brought in line with.
    pub fleets: u64,
    pub adopted: u64,
    /// The engine survives a panic in a model or an adapter, so they report here instead.
    pub faults: Vec<String>,
}

impl Vitals {
    pub fn has_adopted_fleet(&self) -> bool {
        self.adopted == self.fleets
    }
}

/// Keeps calls from returning until it is released.
#[derive(Clone, Default)]
pub struct Hold(Arc<Mutex<Holding>>);

#[derive(Default)]
struct Holding {
    released: watch::Sender<bool>,
    waiting: u64,
    pulse: Option<Pulse>,
}

impl Hold {
    pub fn release(&self) {
        let mut holding = lock(&self.0);
        holding.released.send_replace(true);
        // Counted off here, so that the engine does not look idle before the calls have woken.
        let waiting = std::mem::take(&mut holding.waiting);
        if let Some(pulse) = &holding.pulse {
            pulse.send_modify(|vitals| vitals.held -= waiting);
        }
    }

    pub(super) async fn wait(&self, pulse: &Pulse) {
        let mut released = {
            let mut holding = lock(&self.0);
            if *holding.released.borrow() {
                return;
            }
            (holding.waiting, holding.pulse) = (holding.waiting + 1, Some(pulse.clone()));
            holding.released.subscribe()
        };
        pulse.send_modify(|vitals| vitals.held += 1);
        let _counted = OnDrop(|| {
            let mut holding = lock(&self.0);
            if !*holding.released.borrow() {
                holding.waiting -= 1;
                pulse.send_modify(|vitals| {
                    vitals.held -= 1;
                    vitals.cancelled += 1;
                });
            }
        });
        released.wait_for(|released| *released).await.ok();
    }
}

pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
