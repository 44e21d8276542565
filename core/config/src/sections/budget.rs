//! `budget` and `limits`.

use std::time::Duration;

use baton_protocol::{Money, Rate};

use super::Models;
use crate::problem::Report;
use crate::yaml::{Count, Field, Share, section};
use crate::{Budget, Caps, Limits};

const PER_DAY: f64 = 5.0;
const PER_TRIGGER: f64 = 0.5;

section! {
    pub(crate) struct BudgetSection {
        /// For the whole fleet. Default: 5.
        per_day: Money,
        /// For the whole fleet. Default: no cap.
        per_month: Money,
        /// For all the runs that one message or event sets off. Default: 0.50.
        per_trigger: Money,
        /// The share of `per_day` that background work and guests may not touch. Default: 0.2.
        keep_for_people: Share,
        /// For all guests together. Default: 1.
        guests_per_day: Money,
        /// For each person who has no `budget` of their own.
        per_person: CapsSection,
        /// A model that serves people once only their share is left.
        cheaper_model: String,
        /// Refill a cold prompt cache when someone starts typing. Default: false.
        warm_cache: bool,
    }
}

section! {
    pub(crate) struct CapsSection {
        /// In US dollars.
        per_day: Money,
        /// In US dollars.
        per_month: Money,
    }
}

section! {
    pub(crate) struct LimitsSection {
        /// Runs at work at once in one process. Default: 32.
        parallel_runs: Count<1, 10_000>,
        /// Model calls in one run. Default: 20.
        steps: Count<1, 1000>,
        /// Messages that one guest may have answered. Default: 10/1h.
        guest_rate: Rate,
        /// Delegations in one chain. Default: 3.
        depth: Count<1, 20>,
        /// Tasks that one trigger may lead to. Default: 250.
        tasks: Count<1, 100_000>,
        /// For a task that names none. Default: 1h.
        task_deadline: Duration,
        /// How long a call waits for approval before it is refused. Default: 12h.
        approval_deadline: Duration,
        /// Deliveries that one webhook accepts. Default: 10000/1m.
        webhook_rate: Rate,
        /// A conversation is compacted past this many tokens. Default: 100000.
        compact_above: Count<100, 100_000_000>,
    }
}

pub(crate) fn budget(field: &Field<BudgetSection>, models: &mut Models<'_>, report: &mut Report) -> Budget {
    let section = field.or(BudgetSection::default());
    Budget {
        per_day: section.per_day.or(Money::from_dollars(PER_DAY)),
        per_month: section.per_month.value,
        per_trigger: section.per_trigger.or(Money::from_dollars(PER_TRIGGER)),
        keep_for_people: section.keep_for_people.or(Share(0.2)).0,
        guests_per_day: section.guests_per_day.or(Money::from_dollars(1.0)),
        per_person: caps(&section.per_person),
        cheaper_model: models.refer(&section.cheaper_model, report),
        warm_cache: section.warm_cache.or(false),
    }
}

/// The most that one trigger can spend.
pub(crate) fn spendable(field: &Field<BudgetSection>) -> Money {
    let section = field.or(BudgetSection::default());
    section
        .per_trigger
        .or(Money::from_dollars(PER_TRIGGER))
        .min(section.per_day.or(Money::from_dollars(PER_DAY)))
}

pub(super) fn caps(field: &Field<CapsSection>) -> Caps {
    let section = field.or(CapsSection::default());
    Caps { per_day: section.per_day.value, per_month: section.per_month.value }
}

pub(crate) fn limits(field: &Field<LimitsSection>) -> Limits {
    let section = field.or(LimitsSection::default());
    Limits {
        parallel_runs: section.parallel_runs.or(Count(32)).0 as usize,
        steps: section.steps.or(Count(20)).0,
        guest_rate: section.guest_rate.or(Rate { count: 10, per: Duration::from_secs(3600) }),
        depth: section.depth.or(Count(3)).0,
        tasks: section.tasks.or(Count(250)).0,
        task_deadline: section.task_deadline.or(Duration::from_secs(3600)),
        approval_deadline: section.approval_deadline.or(Duration::from_secs(12 * 3600)),
        webhook_rate: section.webhook_rate.or(Rate { count: 10_000, per: Duration::from_secs(60) }),
        compact_above: section.compact_above.or(Count(100_000)).0.into(),
    }
}
