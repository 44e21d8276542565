//! Each mail of the last day that may have left. They are what the caps count, and what is looked for after a crash.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use baton_protocol::{Address, Delivery, Host, HostError, StateChange, Time};
use serde::{Deserialize, Serialize};

const PREFIX: &str = "attempt/";
const HOUR: Duration = Duration::from_secs(60 * 60);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// No person exchanges this many mails in one thread within an hour.
const MAX_PER_THREAD: usize = 20;

#[derive(Serialize, Deserialize)]
struct Attempt {
    at: Time,
    to: Address,
}

pub struct Attempts(Mutex<BTreeMap<String, Attempt>>);

impl Attempts {
    pub async fn load(host: &dyn Host) -> Result<Self, HostError> {
        let read = |(key, value): (String, Vec<u8>)| Some((key, serde_json::from_slice(&value).ok()?));
        Ok(Self(Mutex::new(host.scan(PREFIX).await?.into_iter().filter_map(read).collect())))
    }

    /// Gives what must be stored before the mail leaves, or else how long it is until the cap allows it.
    pub fn begin(
        &self,
        delivery: &Delivery,
        now: Time,
        max_per_day: u32,
    ) -> Result<Vec<StateChange>, Duration> {
        let (mut all, key) = (self.lock(), key(delivery));
        let recent =
            all.iter().filter(|(other, it)| **other != key && now.since(it.at) < DAY).map(|(_, it)| it.at);
        if let Some(oldest) = recent.clone().min().filter(|_| recent.count() >= max_per_day as usize) {
            return Err((oldest + DAY).since(now));
        }
        let attempt = Attempt { at: now, to: delivery.address.clone() };
        let mut changes: Vec<_> = all
            .extract_if(.., |_, it| now.since(it.at) > DAY + HOUR)
            .map(|(old, _)| StateChange::delete(old))
            .collect();
        changes.push(StateChange::put(&key, serde_json::to_vec(&attempt).unwrap_or_default()));
        all.insert(key, attempt);
        Ok(changes)
    }

    pub fn last(&self, delivery: &Delivery) -> Option<Time> {
        self.lock().get(&key(delivery)).map(|attempt| attempt.at)
    }

    /// Whether the other side of a thread seems to be a machine that does not say so.
    pub fn is_looping(&self, thread: &Address, now: Time) -> bool {
        self.lock().values().filter(|it| it.to == *thread && now.since(it.at) < HOUR).count()
            >= MAX_PER_THREAD
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Attempt>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn key(delivery: &Delivery) -> String {
    format!("{PREFIX}{}", delivery.key)
}
