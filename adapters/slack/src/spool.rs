//! Events that are stored and acknowledged, but not yet translated.
//!
//! Slack wants its acknowledgement within three seconds. Translating may take longer, since it asks
//! Slack who the author is, and a guess would make a member a guest. So the two are separate commits.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use baton_protocol::{Host, HostError, StateChange};
use tokio::sync::Notify;

use crate::payload::{Signal, Skip};

const PREFIX: &str = "spool/";

pub struct Spool {
    host: Arc<dyn Host>,
    filled: Notify,
}

impl Spool {
    pub fn new(host: Arc<dyn Host>) -> Self {
        Self { host, filled: Notify::new() }
    }

    /// Stores the signals and counts the rest. Once this returns, all of them may be acknowledged.
    pub async fn accept(&self, readings: Vec<Result<Signal, Skip>>) -> Result<(), HostError> {
        let mut changes = Vec::new();
        for reading in readings {
            match reading.and_then(|signal| serde_json::to_vec(&signal).map_err(|_| Skip::Malformed)) {
                Ok(signal) => changes.push(StateChange::put(self.next_key(), signal)),
                Err(Skip::Quietly) => {}
                Err(Skip::Unknown(kind)) => self.host.skipped(&kind),
                Err(Skip::Malformed) => self.skip_malformed(),
            }
        }
        if !changes.is_empty() {
            self.host.commit(Vec::new(), changes).await?;
            self.filled.notify_one();
        }
        Ok(())
    }

    /// Waits for entries, and gives them oldest first. Deleting an entry's key takes it out.
    pub async fn entries(&self) -> Result<Vec<(String, Option<Signal>)>, HostError> {
        loop {
            let entries = self.host.scan(PREFIX).await?;
            if !entries.is_empty() {
                let read = entries.into_iter().map(|(key, value)| (key, serde_json::from_slice(&value).ok()));
                return Ok(read.collect());
            }
            self.filled.notified().await;
        }
    }

    pub fn skip_malformed(&self) {
        tracing::warn!("skipped a malformed Slack event");
        self.host.skipped("malformed");
    }

    fn next_key(&self) -> String {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        format!("{PREFIX}{:015}-{:010}", self.host.now().millis(), COUNT.fetch_add(1, Ordering::Relaxed))
    }
}
