//! Where the money went.

use std::collections::BTreeMap;
use std::fmt;

use baton_config::Fleet;
use baton_kernel::ledger::{self, Period};
use baton_protocol::{Money, Time};
use baton_store::{ChargeState, Reader, Spending};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How many of each kind the text lists.
const SHOWN: usize = 8;

/// Where the money went, in dollars. Days and months are those of the fleet's zone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spend {
    pub today: f64,
    pub per_day: f64,
    pub month: f64,
    pub per_month: Option<f64>,
    /// What the rest is about: `today` or `month`.
    pub period: String,
    /// The part that is an estimate, since a call's real cost never came.
    pub estimated: f64,
    pub by_bot: BTreeMap<String, f64>,
    pub by_room: BTreeMap<String, f64>,
    pub by_routine: BTreeMap<String, f64>,
    pub by_person: BTreeMap<String, f64>,
    /// By model, tool and platform.
    pub by_item: BTreeMap<String, f64>,
    pub model_calls: u64,
    /// The share, from 0 to 1, spent on triggers that ended without a word to anyone.
    pub silence: f64,
    /// The share of input tokens that were read from a provider's cache.
    pub cache_hit_rate: f64,
    /// Requests that did not extend the one before, for no reason that Baton knows. Each is a bug.
    pub unexplained_prefix_breaks: u64,
}

impl Spend {
    pub async fn read(
        fleet: &Fleet,
        reader: &mut Reader,
        period: Period,
        now: Time,
    ) -> baton_store::Result<Self> {
        let now = fleet.timezone.at(now);
        let since = period.start(now).time;
        let parts = reader.spending_since(since).await?;
        Ok(Self {
            today: ledger::spent(reader, Period::Day, now).await?.dollars(),
            month: ledger::spent(reader, Period::Month, now).await?.dollars(),
            unexplained_prefix_breaks: reader.count_unexplained_prefixes(since).await?,
            ..Self::of(fleet, &parts, period)
        })
    }

    /// Their own charges, against their own caps where they have any.
    pub async fn of_person(
        fleet: &Fleet,
        reader: &mut Reader,
        person: &str,
        period: Period,
        now: Time,
    ) -> baton_store::Result<Self> {
        let now = fleet.timezone.at(now);
        let mut parts = reader.spending_since(period.start(now).time).await?;
        parts.retain(|part| part.person.as_deref() == Some(person));
        let caps = fleet.people.get(person).map_or(fleet.budget.per_person, |person| person.budget);
        Ok(Self {
            today: ledger::spent_by(reader, person, Period::Day, now).await?.dollars(),
            month: ledger::spent_by(reader, person, Period::Month, now).await?.dollars(),
            per_day: caps.per_day.unwrap_or(fleet.budget.per_day).dollars(),
            per_month: caps.per_month.or(fleet.budget.per_month).map(Money::dollars),
            ..Self::of(fleet, &parts, period)
        })
    }

    /// All but the totals, which are not of one period.
    fn of(fleet: &Fleet, parts: &[Spending], period: Period) -> Self {
        let total = |counts: fn(&&Spending) -> bool| {
            parts.iter().filter(counts).map(|part| part.amount).sum::<Money>().dollars()
        };
        let tokens = |count: fn(&Spending) -> u64| parts.iter().map(count).sum::<u64>() as f64;
        let share = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.0 };
        Self {
            today: 0.0,
            per_day: fleet.budget.per_day.dollars(),
            month: 0.0,
            per_month: fleet.budget.per_month.map(Money::dollars),
            period: if period == Period::Month { "month" } else { "today" }.to_owned(),
            estimated: total(|part| part.state == ChargeState::Estimated),
            by_bot: split(parts, |part| Some(part.bot.to_string())),
            by_room: split(parts, |part| part.room.as_ref().map(ToString::to_string)),
            by_routine: split(parts, |part| part.routine.clone()),
            by_person: split(parts, |part| part.person.clone().filter(|_| part.routine.is_none())),
            by_item: split(parts, |part| Some(part.item.clone())),
            model_calls: parts
                .iter()
                .filter(|part| part.item.starts_with("model:"))
                .map(|part| part.calls)
                .sum(),
            silence: share(total(|part| part.silent), total(|_| true)),
            cache_hit_rate: share(tokens(|part| part.cached_tokens), tokens(|part| part.input_tokens)),
            unexplained_prefix_breaks: 0,
        }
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
        let cap = self.per_month.map(|cap| format!(" of {}", money(cap))).unwrap_or_default();
        write!(
            f,
            "Today: {} of {}. This month: {}{cap}.",
            money(self.today),
            money(self.per_day),
            money(self.month)
        )?;
        let period = if self.period == "month" { "this month" } else { "today" };
        write!(f, "\nModel calls {period}: {}.", self.model_calls)?;
        if self.model_calls > 0 {
            write!(
                f,
                " Cache hits: {:.0}%. Spent on silence: {:.0}%.",
                self.cache_hit_rate * 100.0,
                self.silence * 100.0
            )?;
        }
        if self.estimated > 0.0 {
            write!(f, " {} is estimated.", money(self.estimated))?;
        }
        if self.unexplained_prefix_breaks > 0 {
            write!(f, " Unexplained cache breaks, each a bug: {}.", self.unexplained_prefix_breaks)?;
        }
        let Self { by_bot, by_room, by_routine, by_person, by_item, .. } = self;
        for (title, sums) in [
            ("By bot", by_bot),
            ("By room", by_room),
            ("By routine", by_routine),
            ("By person", by_person),
            ("On", by_item),
        ] {
            let mut sums: Vec<_> = sums.iter().filter(|(_, sum)| **sum > 0.0).collect();
            sums.sort_by(|a, b| b.1.total_cmp(a.1));
            let mut shown: Vec<String> =
                sums.iter().take(SHOWN).map(|(name, sum)| format!("{name} {}", money(**sum))).collect();
            shown.extend((sums.len() > SHOWN).then(|| format!("and {} more", sums.len() - SHOWN)));
            if !shown.is_empty() {
                write!(f, "\n{title}: {}", shown.join(", "))?;
            }
        }
        Ok(())
    }
}
