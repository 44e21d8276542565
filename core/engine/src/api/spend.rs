use std::collections::BTreeMap;
use std::fmt;

use baton_config::Fleet;
use baton_protocol::{Money, Time};
use baton_store::{ChargeState, Reader, Spending};
use serde::{Deserialize, Serialize};

use super::Result;
use crate::{Engine, budget};

/// Where today's money went, in dollars. A day runs from 00:00 UTC.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub today: f64,
    pub per_day: f64,
    /// The part of `today` that is an estimate, since a call's real cost never came.
    pub estimated: f64,
    pub by_bot: BTreeMap<String, f64>,
    /// By model, tool and platform.
    pub by_item: BTreeMap<String, f64>,
    pub model_calls: u64,
}

impl Engine {
    pub async fn spend(&self) -> Result<Spend> {
        let mut reader = self.runtime.store.read().await?;
        Ok(Spend::read(&self.fleet(), &mut reader, self.runtime.clock.now()).await?)
    }
}

impl Spend {
    pub(crate) async fn read(fleet: &Fleet, reader: &mut Reader, now: Time) -> baton_store::Result<Self> {
        let today = reader.spending_since(budget::start_of_day(now)).await?;
        let total = |counts: fn(&&Spending) -> bool| {
            today.iter().filter(counts).map(|part| part.amount).sum::<Money>()
        };
        Ok(Self {
            today: total(|_| true).dollars(),
            per_day: fleet.budget.per_day.dollars(),
            estimated: total(|part| part.state == ChargeState::Estimated).dollars(),
            by_bot: split(&today, |part| Some(part.bot.to_string())),
            by_item: split(&today, |part| Some(part.item.clone())),
            model_calls: today
                .iter()
                .filter(|part| part.item.starts_with("model:"))
                .map(|part| part.calls)
                .sum(),
        })
    }
}

fn split(parts: &[Spending], key: impl Fn(&Spending) -> Option<String>) -> BTreeMap<String, f64> {
    let mut sums: BTreeMap<String, Money> = BTreeMap::new();
    for part in parts {
        if let Some(key) = key(part) {
            *sums.entry(key).or_default() += part.amount;
        }
    }
    sums.into_iter().map(|(key, sum)| (key, sum.dollars())).collect()
}

impl fmt::Display for Spend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let money = Money::from_dollars;
        write!(
            f,
            "Today: {} of {}, with {} model calls.",
            money(self.today),
            money(self.per_day),
            self.model_calls
        )?;
        if self.estimated > 0.0 {
            write!(f, " {} of it is estimated.", money(self.estimated))?;
        }
        for (title, sums) in [("By bot", &self.by_bot), ("On", &self.by_item)] {
            let mut sums: Vec<_> = sums.iter().filter(|(_, sum)| **sum > 0.0).collect();
            sums.sort_by(|a, b| b.1.total_cmp(a.1));
            let shown: Vec<String> =
                sums.iter().map(|(name, sum)| format!("{name} {}", money(**sum))).collect();
            if !shown.is_empty() {
                write!(f, "\n{title}: {}", shown.join(", "))?;
            }
        }
        Ok(())
    }
}
