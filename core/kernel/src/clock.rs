use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use baton_protocol::Time;
use tokio::sync::Notify;

/// A laptop may sleep or its clock be set, so a long wait looks at the time again this often.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

/// The engine's only source of time.
#[derive(Clone, Debug)]
pub struct Clock {
    manual: Option<Arc<Manual>>,
}

#[derive(Debug)]
struct Manual {
    time: Mutex<Time>,
    /// Wakes sleepers in the order in which they came, where a `watch` would shuffle them.
    moved: Notify,
}

impl Manual {
    fn time(&self) -> MutexGuard<'_, Time> {
        self.time.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Clock {
    pub fn system() -> Self {
        Self { manual: None }
    }

    /// Stands still, except for [`Clock::advance`].
    pub fn manual(start: Time) -> Self {
        Self { manual: Some(Arc::new(Manual { time: Mutex::new(start), moved: Notify::new() })) }
    }

    /// Has no effect on the system's clock.
    pub fn advance(&self, by: Duration) {
        if let Some(manual) = &self.manual {
            let mut time = manual.time();
            *time = *time + by;
            manual.moved.notify_waiters();
        }
    }

    pub fn now(&self) -> Time {
        match &self.manual {
            Some(manual) => *manual.time(),
            None => Time::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
        }
    }

    pub async fn sleep_until(&self, due: Time) {
        if let Some(manual) = &self.manual {
            loop {
                let moved = manual.moved.notified();
                if self.now() >= due {
                    return;
                }
                moved.await;
            }
        }
        while self.now() < due {
            tokio::time::sleep(due.since(self.now()).min(LOOK_AGAIN)).await;
        }
    }
}
