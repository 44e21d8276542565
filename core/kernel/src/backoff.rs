//! Pauses before something is tried again.

use std::time::Duration;

use baton_store::Error;

const AFTER_FAILURE: Duration = Duration::from_secs(1);

/// What every loop does when the store fails it.
pub async fn pause_after(what: &str, error: &Error) {
    if !error.is_outage() && !matches!(error, Error::LeaseLost) {
        tracing::error!(%error, "{what}: trying again");
    }
    tokio::time::sleep(AFTER_FAILURE).await;
}

/// Up to a quarter shorter, so that those who failed together do not return together.
pub(crate) fn jitter(pause: Duration) -> Duration {
    pause.mul_f64(rand::random_range(0.75..=1.0))
}
