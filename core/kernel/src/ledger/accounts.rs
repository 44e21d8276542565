//! The balances that a charge counts against, and the caps that the fleet puts on them.

use std::time::Duration;

use baton_config::LocalTime;
use baton_config::{Caps, Fleet, RoutineId};
use baton_protocol::Money;
use baton_store::{Priority, Tags};

pub(super) const HOUR: Duration = Duration::from_secs(60 * 60);
pub(super) const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// In the fleet's zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    /// Has no cap. It shows when the rate of spending jumps.
    Hour,
    Day,
    Month,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    Fleet,
    Guests,
    Bot(String),
    Room(String),
    Routine(String),
    Person(String),
    Trigger(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    /// A trigger's budget has none.
    pub period: Option<Period>,
    /// Names one period: `2027-01`, `2027-01-31`, `2027-01-31T09`.
    stamp: String,
    pub scope: Scope,
}

impl Period {
    const ALL: [Self; 3] = [Self::Hour, Self::Day, Self::Month];

    /// How much of an RFC 3339 time names the period.
    fn stamp_length(self) -> usize {
        match self {
            Self::Hour => 13,
            Self::Day => 10,
            Self::Month => 7,
        }
    }

    fn stamp(self, time: LocalTime) -> String {
        time.to_string().chars().take(self.stamp_length()).collect()
    }

    pub fn start(self, now: LocalTime) -> LocalTime {
        let rest = "0000-01-01T00:00:00".get(self.stamp_length()..).unwrap_or_default();
        now.with(now.zone.read(&format!("{}{rest}", self.stamp(now))).unwrap_or(now.time))
    }

    pub fn end(self, now: LocalTime) -> LocalTime {
        // More than the longest of each, since clocks are put back.
        let into_next = match self {
            Self::Hour => HOUR,
            Self::Day => DAY + 3 * HOUR,
            Self::Month => 32 * DAY,
        };
        self.start(now.with(self.start(now).time + into_next))
    }
}

impl Account {
    pub fn new(period: Period, scope: Scope, now: LocalTime) -> Self {
        Self { period: Some(period), stamp: period.stamp(now), scope }
    }

    /// All are kept whether or not they are capped, since a cap may be set at any time.
    pub fn charged_for(tags: &Tags, priority: Priority, now: LocalTime) -> Vec<Self> {
        let scopes = [
            Some(Scope::Fleet),
            Some(Scope::Bot(tags.bot.to_string())),
            tags.room.as_ref().map(|room| Scope::Room(room.to_string())),
            tags.routine.clone().map(Scope::Routine),
            // A routine must not use up what its creator has for talking to bots.
            tags.person.clone().filter(|_| tags.routine.is_none()).map(Scope::Person),
        ];
        let periodic =
            |scope: Scope| [Period::Day, Period::Month].map(|period| Self::new(period, scope.clone(), now));
        let mut accounts: Vec<Self> = scopes.into_iter().flatten().flat_map(periodic).collect();
        accounts.push(Self::new(Period::Hour, Scope::Fleet, now));
        accounts.extend((priority == Priority::Guest).then(|| Self::new(Period::Day, Scope::Guests, now)));
        let whole =
            |trigger: String| Self { period: None, stamp: String::new(), scope: Scope::Trigger(trigger) };
        accounts.extend(tags.trigger.map(|trigger| whole(trigger.to_string())));
        accounts
    }

    /// As it is stored.
    pub fn key(&self) -> String {
        let stamp = &self.stamp;
        match &self.scope {
            Scope::Fleet => format!("{stamp}/fleet"),
            Scope::Guests => format!("{stamp}/guests"),
            Scope::Bot(name) => format!("{stamp}/bot/{name}"),
            Scope::Room(name) => format!("{stamp}/room/{name}"),
            Scope::Routine(name) => format!("{stamp}/routine/{name}"),
            Scope::Person(name) => format!("{stamp}/person/{name}"),
            Scope::Trigger(id) => format!("trigger/{id}"),
        }
    }

    /// `None` for a trigger's.
    pub fn periodic(key: &str) -> Option<Self> {
        let (stamp, scope) = key.split_once('/')?;
        let scope = match scope.split_once('/').unwrap_or((scope, "")) {
            ("fleet", _) => Scope::Fleet,
            ("guests", _) => Scope::Guests,
            ("bot", name) => Scope::Bot(name.to_owned()),
            ("room", name) => Scope::Room(name.to_owned()),
            ("routine", name) => Scope::Routine(name.to_owned()),
            ("person", name) => Scope::Person(name.to_owned()),
            _ => return None,
        };
        let period = Period::ALL.into_iter().find(|period| period.stamp_length() == stamp.len());
        Some(Self { period, stamp: stamp.to_owned(), scope })
    }

    pub fn limit(&self, fleet: &Fleet, priority: Priority) -> Option<Money> {
        let budget = &fleet.budget;
        let caps = match &self.scope {
            Scope::Trigger(_) => return Some(budget.per_trigger),
            Scope::Fleet => Caps { per_day: Some(budget.per_day), per_month: budget.per_month },
            Scope::Guests => Caps { per_day: Some(budget.guests_per_day), per_month: None },
            Scope::Bot(name) => fleet.bots.get(name.as_str())?.budget,
            Scope::Room(name) => fleet.rooms.get(name.as_str())?.budget,
            Scope::Person(name) => fleet.people.get(name).map_or(budget.per_person, |person| person.budget),
            Scope::Routine(id) => {
                let id: RoutineId = id.parse().ok()?;
                fleet.bots.get(&id.bot)?.routines.iter().find(|routine| routine.name == id.name)?.budget
            }
        };
        let limit = match self.period? {
            Period::Hour => None,
            Period::Day => caps.per_day,
            Period::Month => caps.per_month,
        }?;
        let kept = if self.is_shared_with(priority) { budget.keep_for_people } else { 0.0 };
        Some(Money::from_dollars(limit.dollars() * (1.0 - kept)))
    }

    /// Whether part of it is kept from `priority` for members. That goes for each budget that both
    /// draw on, or a bot's routines could silence it for the day.
    fn is_shared_with(&self, priority: Priority) -> bool {
        priority != Priority::Member && matches!(self.scope, Scope::Fleet | Scope::Bot(_) | Scope::Room(_))
    }

    /// As a sentence names it.
    pub fn name(&self, priority: Priority) -> String {
        let budget = if self.period == Some(Period::Month) { "monthly budget" } else { "daily budget" };
        let name = match &self.scope {
            Scope::Trigger(_) => "the budget for one request".to_owned(),
            Scope::Guests => format!("the guests' {budget}"),
            Scope::Fleet => format!("the fleet's {budget}"),
            Scope::Bot(name) | Scope::Room(name) | Scope::Routine(name) | Scope::Person(name) => {
                format!("{name}'s {budget}")
            }
        };
        if self.is_shared_with(priority) { format!("background work's share of {name}") } else { name }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(time: &str) -> LocalTime {
        baton_config::Zone::default().at(time.parse().unwrap())
    }

    #[test]
    fn a_day_is_that_of_the_zone_even_when_its_clocks_change() {
        let zone = "Europe/Berlin".parse().unwrap();
        let long_day = LocalTime { zone, ..at("2027-10-30T22:30:00Z") };
        assert_eq!(Account::new(Period::Day, Scope::Fleet, long_day).key(), "2027-10-31/fleet");
        assert_eq!(Period::Day.start(long_day).to_string(), "2027-10-31T00:00:00+02:00");
        assert_eq!(Period::Day.end(long_day).to_string(), "2027-11-01T00:00:00+01:00");
        assert_eq!(Period::Month.end(long_day).to_string(), "2027-11-01T00:00:00+01:00");
    }

    #[test]
    fn periods_end_where_the_calendar_says() {
        let output = ["2028-02-29T23:59:59Z", "2027-01-01T00:00:00Z", "2026-12-31T12:30:00Z"]
            .map(|time| Period::ALL.map(|period| period.end(at(time)).to_string()));
        assert_eq!(output[0], ["2028-03-01T00:00:00Z"; 3]);
        assert_eq!(output[1], ["2027-01-01T01:00:00Z", "2027-01-02T00:00:00Z", "2027-02-01T00:00:00Z"]);
        assert_eq!(output[2], ["2026-12-31T13:00:00Z", "2027-01-01T00:00:00Z", "2027-01-01T00:00:00Z"]);
    }

    #[test]
    fn a_stored_key_names_its_account_again() {
        let account =
            Account::new(Period::Month, Scope::Routine("lead/standup".into()), at("2027-01-31T09:00:00Z"));
        assert_eq!(account.key(), "2027-01/routine/lead/standup");
        assert_eq!(Account::periodic(&account.key()), Some(account));
        assert_eq!(Account::periodic("trigger/7"), None);
    }
}
