//! Keeps away from a service for as long as its `Retry-After` asks.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use reqwest::Response;
use tokio::time::{Instant, sleep_until};

/// Outlasts a limit that is counted by the minute, and leaves a tool's call time to finish.
pub(crate) const LONG: Duration = Duration::from_secs(65);
pub(crate) const SHORT: Duration = Duration::from_secs(2);
/// However long a service asks for, it is tried again after this.
const LONGEST: Duration = Duration::from_secs(60 * 60);
const ATTEMPTS: usize = 3;

/// Shared by all who use one service, so that nobody asks while it is refusing.
pub(crate) struct Pause {
    until: Mutex<Instant>,
    patience: Duration,
}

impl Pause {
    pub(crate) fn new(patience: Duration) -> Self {
        Self { until: Mutex::new(Instant::now()), patience }
    }

    /// Makes `attempt` until it no longer fails with a wait, which `asked` reads from its error.
    /// The outer error is the wait that is left, once it is too long to sit out.
    pub(crate) async fn around<T, E, F: Future<Output = Result<T, E>>>(
        &self,
        attempt: impl Fn() -> F,
        asked: impl Fn(&E) -> Option<Duration>,
    ) -> Result<Result<T, E>, Duration> {
        let deadline = Instant::now() + self.patience;
        for _ in 0..ATTEMPTS {
            let until = *self.until();
            if until > deadline {
                break;
            }
            if until > Instant::now() {
                sleep_until(until).await;
            }
            let outcome = attempt().await;
            let Some(wait) = outcome.as_ref().err().and_then(&asked) else { return Ok(outcome) };
            let mut until = self.until();
            *until = (Instant::now() + wait.min(LONGEST)).max(*until);
        }
        Err(self.until().saturating_duration_since(Instant::now()))
    }

    fn until(&self) -> MutexGuard<'_, Instant> {
        self.until.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The wait that a refusal asks for.
pub(crate) fn retry_after(response: &Response) -> Option<Duration> {
    baton_http::retry_after(response.headers()).filter(|_| matches!(response.status().as_u16(), 429 | 503))
}
