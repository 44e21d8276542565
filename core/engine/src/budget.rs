//! Money: reserved before a call and settled after, so that parallel runs cannot overshoot.

use std::time::Duration;

use baton_config::{Fleet, Price};
use baton_protocol::{Money, Time};
use baton_store::{ChargeId, ChargeState, NewCharge, Priority, Result, RunId, Tags, Tokens, Wait};

use crate::model::Usage;
use crate::runtime::Work;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

pub(crate) struct Purchase<'a> {
    pub item: &'a str,
    pub most: Money,
    pub estimate: Money,
    pub tags: &'a Tags,
    pub priority: Priority,
    pub keep: Keep,
}

/// What must be left over after a purchase.
#[derive(Clone, Copy, Default)]
pub(crate) struct Keep {
    /// A platform's fee for the reply, which no trigger is charged for.
    pub for_posting: Money,
    /// What a research panel's leader needs to write its report.
    pub for_report: Money,
}

pub(crate) enum Shortfall {
    /// There would be enough but for calls under way, which usually cost less than they reserved.
    Reserved,
    /// Says which budget, and what to do.
    Spent(String),
}

/// A balance that a purchase counts against.
struct Cap {
    account: String,
    limit: Option<Money>,
    /// The setting that sets the limit.
    setting: String,
    daily: bool,
}

pub(crate) async fn reserve(work: &mut Work, purchase: Purchase<'_>) -> Result<Result<ChargeId, Shortfall>> {
    let Purchase { item, most, estimate, tags, priority, keep } = purchase;
    let caps = caps(&work.crew.fleet, tags, priority, work.now());
    let mut crowded = false;
    for cap in &caps {
        let needed = most + keep.for_report + if cap.daily { keep.for_posting } else { Money::ZERO };
        let Some(limit) = cap.limit.filter(|_| needed > Money::ZERO) else { continue };
        let balance = work.balance(&cap.account).await?;
        if balance.spent + needed > limit {
            let renewal = if cap.daily { " It renews at 00:00 UTC." } else { "" };
            return Ok(Err(Shortfall::Spent(format!(
                "the budget is used up. {} of {limit} is spent ({}), and the next call may cost {needed}.{renewal}",
                balance.spent, cap.setting
            ))));
        }
        crowded |= balance.spent + balance.reserved + needed > limit;
    }
    if crowded {
        return Ok(Err(Shortfall::Reserved));
    }
    let accounts = caps.into_iter().map(|cap| cap.account).collect();
    work.reserve(NewCharge { item, most, estimate, accounts, tags }).await.map(Ok)
}

fn caps(fleet: &Fleet, tags: &Tags, priority: Priority, now: Time) -> Vec<Cap> {
    let (budget, day) = (&fleet.budget, start_of_day(now));
    let daily = |account: &str, limit, setting: &str| Cap {
        account: format!("{day}/{account}"),
        limit,
        setting: setting.to_owned(),
        daily: true,
    };
    let mut caps = vec![match priority {
        Priority::Member => daily("fleet", Some(budget.per_day), "per_day"),
        _ => {
            let share = Money::from_dollars(budget.per_day.dollars() * (1.0 - budget.keep_for_people));
            daily("fleet", Some(share), "per_day, less keep_for_people")
        }
    }];
    let own = fleet.bots.get(&tags.bot).and_then(|bot| bot.budget.per_day);
    caps.push(daily(&format!("bot/{}", tags.bot), own, &format!("{}'s per_day", tags.bot)));
    if priority == Priority::Guest {
        caps.push(daily("guests", Some(budget.guests_per_day), "guests_per_day"));
    }
    caps.extend(tags.trigger.map(|trigger| Cap {
        account: format!("trigger/{trigger}"),
        limit: Some(budget.per_trigger),
        setting: "per_trigger".to_owned(),
        daily: false,
    }));
    caps
}

/// Books what a call cost, or with `None` its estimate, and frees the rest for those who wait.
pub(crate) async fn settle(
    work: &mut Work,
    charge: ChargeId,
    cost: Option<Money>,
    tokens: Tokens,
) -> Result<()> {
    if work.settle(charge, cost, tokens).await?.is_some() {
        for run in work.runs_waiting_for(Wait::Reservations).await? {
            work.wake_run(run.id).await?;
        }
    }
    Ok(())
}

/// A call that was cut off may have been billed all the same, so it is charged at its estimate.
pub(crate) async fn abandon(work: &mut Work, run: RunId) -> Result<()> {
    for charge in work.charges_of(run).await? {
        if charge.state == ChargeState::Reserved {
            settle(work, charge.id, None, Tokens::default()).await?;
        }
    }
    Ok(())
}

/// Budgets run from midnight to midnight, UTC.
pub(crate) fn start_of_day(time: Time) -> Time {
    Time::from_millis(time.millis() - time.millis().rem_euclid(DAY.as_millis() as i64))
}

pub(crate) fn cost(price: &Price, usage: &Usage) -> Money {
    if let Some(cost) = usage.cost {
        return cost;
    }
    let long = price.long_prompt.filter(|long| tokens(usage).input > long.above_tokens);
    let (input_factor, output_factor) =
        long.map_or((1.0, 1.0), |long| (long.input_factor, long.output_factor));
    let at = |price: Money, tokens: u64| price.nanos() as f64 * tokens as f64 / 1e6;
    let input = at(price.input, usage.input)
        + at(price.cached, usage.cached)
        + at(price.cache_write, usage.cache_write);
    Money::from_nanos((input * input_factor + at(price.output, usage.output) * output_factor).ceil() as i64)
}

/// No cache hit, all of the prompt at the dearer rate, and the longest reply.
pub(crate) fn worst_case(price: &Price, input: u64, output: u32) -> Money {
    let reply = Usage { output: output.into(), ..Usage::default() };
    cost(price, &Usage { input, ..reply }).max(cost(price, &Usage { cache_write: input, ..reply }))
}

pub(crate) fn tokens(usage: &Usage) -> Tokens {
    let input = usage.input.saturating_add(usage.cached).saturating_add(usage.cache_write);
    Tokens { input, cached: usage.cached, output: usage.output }
}

#[cfg(test)]
mod tests {
    use baton_config::LongPrompt;

    use super::*;

    fn price() -> Price {
        let [input, cached, cache_write, output] = [2.0, 0.1, 2.5, 10.0].map(Money::from_dollars);
        let long_prompt = Some(LongPrompt { above_tokens: 272_000, input_factor: 2.0, output_factor: 1.5 });
        Price { input, cached, cache_write, output, long_prompt }
    }

    #[test]
    fn each_kind_of_token_has_its_price() {
        let usage = Usage { input: 1000, cached: 10_000, cache_write: 2000, output: 500, cost: None };
        assert_eq!(cost(&price(), &usage), Money::from_dollars(0.013));
    }

    #[test]
    fn a_long_prompt_reprices_the_whole_request() {
        let usage = Usage { input: 100_000, cached: 200_000, output: 1000, ..Usage::default() };
        assert_eq!(cost(&price(), &usage), Money::from_dollars(0.455));
    }

    #[test]
    fn the_worst_case_writes_the_whole_prompt_to_the_cache() {
        assert_eq!(worst_case(&price(), 1000, 100), Money::from_dollars(0.0035));
    }
}
