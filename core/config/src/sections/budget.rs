//! `budget` and `limits`.

use std::time::Duration;

use baton_protocol::{Money, Rate};

use crate::yaml::{Count, Field, Share, section};
use crate::{Budget, Limits};

section! {
    pub(crate) struct BudgetSection {
        /// For the whole fleet. Default: 5.
        per_day: Money,
        /// For all the runs that one message or event sets off. Default: 0.50.
        per_trigger: Money,
        /// The share of `per_day` that background work and guests may not touch. Default: 0.2.
        keep_for_people: Share,
        /// For all guests together. Default: 1.
        guests_per_day: Money,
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
    }
}

pub(crate) fn budget(field: &Field<BudgetSection>) -> Budget {
    let section = field.or(BudgetSection::default());
    Budget {
        per_day: section.per_day.or(Money::from_dollars(5.0)),
        per_trigger: section.per_trigger.or(Money::from_dollars(0.5)),
        keep_for_people: section.keep_for_people.or(Share(0.2)).0,
        guests_per_day: section.guests_per_day.or(Money::from_dollars(1.0)),
    }
}

pub(crate) fn limits(field: &Field<LimitsSection>) -> Limits {
    let section = field.or(LimitsSection::default());
    Limits {
        parallel_runs: section.parallel_runs.or(Count(32)).0 as usize,
        steps: section.steps.or(Count(20)).0,
        guest_rate: section.guest_rate.or(Rate { count: 10, per: Duration::from_secs(3600) }),
    }
}
