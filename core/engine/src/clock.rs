use std::time::{Duration, SystemTime};

use baton_protocol::Time;
use tokio::sync::watch;

/// A laptop may sleep or its clock be set, so a long wait looks at the time again this often.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

/// The engine's only source of time.
#[derive(Clone, Debug)]
pub struct Clock {
    manual: Option<watch::Sender<Time>>,
}

impl Clock {
    pub fn system() -> Self {
        Self { manual: None }
    }

    /// Stands still, except for [`Clock::advance`].
    pub fn manual(start: Time) -> Self {
        Self { manual: Some(watch::Sender::new(start)) }
    }

    /// Has no effect on the system's clock.
    pub fn advance(&self, by: Duration) {
        if let Some(manual) = &self.manual {
            manual.send_modify(|time| *time = *time + by);
        }
    }

    pub fn now(&self) -> Time {
        match &self.manual {
            Some(manual) => *manual.borrow(),
            None => Time::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
        }
    }

    pub async fn sleep_until(&self, due: Time) {
        if let Some(manual) = &self.manual {
            manual.subscribe().wait_for(|time| *time >= due).await.ok();
            return;
        }
        while self.now() < due {
            tokio::time::sleep(due.since(self.now()).min(LOOK_AGAIN)).await;
        }
    }
}
