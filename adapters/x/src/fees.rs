//! X's prices, and which reads have been paid for today.

use std::collections::HashSet;

use baton_protocol::{Host, HostError, Money, StateChange};
use tokio::sync::Mutex;

// X's price list of August 2026. An account that owns its app pays less for its own timelines, but
// the API does not say whether it does.
pub(crate) const READ_POST: Money = Money::from_dollars(0.005);
pub(crate) const READ_MEDIA: Money = Money::from_dollars(0.005);
pub(crate) const READ_USER: Money = Money::from_dollars(0.010);
pub(crate) const READ_DM: Money = Money::from_dollars(0.010);
pub(crate) const REPLY: Money = Money::from_dollars(0.010);
pub(crate) const REPLY_WITH_LINK: Money = Money::from_dollars(0.200);
pub(crate) const SEND_DM: Money = Money::from_dollars(0.015);
pub(crate) const DELETE: Money = Money::from_dollars(0.010);

const PREFIX: &str = "paid/";
const MILLIS_PER_DAY: i64 = 24 * 3600 * 1000;

/// What X bills reads by.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Resource {
    Post,
    User,
    Media,
    Dm,
}

impl Resource {
    fn price(self) -> Money {
        match self {
            Self::Post => READ_POST,
            Self::User => READ_USER,
            Self::Media => READ_MEDIA,
            Self::Dm => READ_DM,
        }
    }
}

/// X bills each item once per UTC day. Kept in the store, so that a restart books nothing twice.
#[derive(Default)]
pub(crate) struct Receipts(Mutex<Option<Day>>);

struct Day {
    prefix: String,
    paid: HashSet<String>,
}

impl Receipts {
    /// What reading `items` now has cost.
    pub async fn charge(&self, host: &dyn Host, items: &[(Resource, &str)]) -> Result<Money, HostError> {
        let prefix = format!("{PREFIX}{}/", host.now().millis() / MILLIS_PER_DAY);
        let mut day = self.0.lock().await;
        let day = match &mut *day {
            Some(day) if day.prefix == prefix => day,
            stale => stale.insert(Day::open(host, prefix).await?),
        };
        let (mut cost, mut new) = (Money::ZERO, HashSet::new());
        for (resource, id) in items {
            let key = format!("{}{resource:?}/{id}", day.prefix);
            if !day.paid.contains(&key) && new.insert(key) {
                cost += resource.price();
            }
        }
        if !new.is_empty() {
            host.commit(Vec::new(), new.iter().map(|key| StateChange::put(key, [])).collect()).await?;
            day.paid.extend(new);
        }
        Ok(cost)
    }
}

impl Day {
    async fn open(host: &dyn Host, prefix: String) -> Result<Self, HostError> {
        let keys = host.scan(PREFIX).await?.into_iter().map(|(key, _)| key);
        let (paid, old): (HashSet<_>, HashSet<_>) = keys.partition(|key| key.starts_with(&prefix));
        if !old.is_empty() {
            host.commit(Vec::new(), old.into_iter().map(StateChange::delete).collect()).await?;
        }
        Ok(Self { prefix, paid })
    }
}
