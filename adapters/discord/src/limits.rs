//! Keeps requests within Discord's rate limits, since too many 429s get the whole fleet's IP
//! address blocked.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use reqwest::Method;
use tokio::time::Instant;

/// Discord allows 50. The rest is for requests that arrive closer together than they left.
const PER_SECOND: usize = 45;
const SECOND: Duration = Duration::from_secs(1);
/// How long a request may keep its bucket to itself, and how often the others look whether it is back.
const SCOUT_TIMEOUT: Duration = Duration::from_secs(3);
const SCOUT_POLL: Duration = Duration::from_millis(50);

/// Requests that share an allowance.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Bucket(String);

impl Bucket {
    /// Of the values in a route only the first counts, which names the channel or the server.
    pub fn of(method: &Method, route: &str) -> Self {
        let counts = |index, part: &str| index < 2 || part.bytes().all(|byte| byte.is_ascii_lowercase());
        let parts =
            route.split('/').enumerate().map(|(index, part)| if counts(index, part) { part } else { "*" });
        Self(format!("{method} {}", parts.collect::<Vec<_>>().join("/")))
    }
}

#[derive(Default)]
pub(crate) struct Limits {
    recent: VecDeque<Instant>,
    /// `None` is the account as a whole.
    allowances: HashMap<Option<Bucket>, Allowance>,
}

struct Allowance {
    remaining: u64,
    until: Instant,
    /// Only an answer tells a bucket's size, so its first request goes alone.
    scouting: bool,
}

impl Limits {
    /// Counts a request that leaves now, or says how long it must wait before asking again.
    pub fn take(&mut self, bucket: &Bucket, now: Instant) -> Result<(), Duration> {
        self.allowances.retain(|_, allowance| allowance.until > now);
        self.recent.retain(|at| *at + SECOND > now);

        let bucket = Some(bucket.clone());
        let allowances = [&None, &bucket].into_iter().filter_map(|key| self.allowances.get(key));
        let used_up = allowances.filter(|allowance| allowance.remaining == 0);
        let used_up =
            used_up.map(|allowance| if allowance.scouting { now + SCOUT_POLL } else { allowance.until });
        let crowded = self.recent.front().filter(|_| self.recent.len() >= PER_SECOND).map(|at| *at + SECOND);
        if let Some(until) = used_up.chain(crowded).max() {
            return Err(until - now);
        }
        let scout = Allowance { remaining: 1, until: now + SCOUT_TIMEOUT, scouting: true };
        self.allowances.entry(bucket).or_insert(scout).remaining -= 1;
        self.recent.push_back(now);
        Ok(())
    }

    /// Takes in what Discord says is left. Answers overtake each other, so the lower count holds.
    pub fn learn(&mut self, bucket: Option<Bucket>, remaining: u64, until: Instant) {
        if self.allowances.get(&bucket).is_some_and(|allowance| allowance.scouting) {
            self.allowances.remove(&bucket);
        }
        let told = Allowance { remaining, until, scouting: false };
        let allowance = self.allowances.entry(bucket).or_insert(told);
        allowance.remaining = allowance.remaining.min(remaining);
        allowance.until = allowance.until.max(until);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bucket(channel: u64) -> Bucket {
        Bucket::of(&Method::POST, &format!("channels/{channel}/messages"))
    }

    #[test]
    fn a_channels_messages_share_a_bucket_for_each_route() {
        let of = |route| Bucket::of(&Method::PUT, route);
        assert_eq!(
            of("channels/1/messages/2/reactions/%E2%9C%85/@me"),
            of("channels/1/messages/3/reactions/%F0/@me")
        );
        assert_ne!(of("channels/1/messages/2"), of("channels/1/messages"));
        assert_ne!(of("channels/1/messages/2"), of("channels/2/messages/2"));
    }

    #[test]
    fn a_used_up_channel_waits_alone() {
        let (mut limits, now) = (Limits::default(), Instant::now());
        limits.learn(Some(bucket(1)), 1, now + SECOND * 3);
        assert_eq!(limits.take(&bucket(1), now), Ok(()));
        assert_eq!(limits.take(&bucket(1), now), Err(SECOND * 3));
        assert_eq!(limits.take(&bucket(2), now), Ok(()));
        assert_eq!(limits.take(&bucket(1), now + SECOND * 3), Ok(()));
    }

    #[test]
    fn a_crowd_waits_for_the_first_answer_in_each_window() {
        let (mut limits, now) = (Limits::default(), Instant::now());
        for now in [now, now + SECOND] {
            assert_eq!(limits.take(&bucket(1), now), Ok(()));
            assert_eq!(limits.take(&bucket(1), now), Err(SCOUT_POLL));
            limits.learn(Some(bucket(1)), 4, now + SECOND);
            assert_eq!((0..10).filter(|_| limits.take(&bucket(1), now).is_ok()).count(), 4);
        }
    }

    #[test]
    fn the_account_stays_under_fifty_requests_a_second() {
        let (mut limits, now) = (Limits::default(), Instant::now());
        assert_eq!((1..100).filter(|channel| limits.take(&bucket(*channel), now).is_ok()).count(), 45);
        assert_eq!(limits.take(&bucket(99), now + SECOND), Ok(()));
    }
}
