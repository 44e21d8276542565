//! Money: reserved before a call and settled after, so that parallel runs cannot overshoot.

mod accounts;
mod exhausted;
mod warnings;

use std::collections::{BTreeMap, BTreeSet};

use baton_config::Bot;
use baton_config::LocalTime;
use baton_ports::model::Usage;
use baton_protocol::{Money, Time};
use baton_store::{
    Ceiling, ChargeId, NewCharge, Priority, Reader, Result, Run, RunId, Tags, Tokens, Wait, Wanted, reads,
};

use self::accounts::Account;
use crate::runtime::EngineTx;

pub use self::accounts::{Period, Scope};
pub use self::exhausted::{Exhausted, exhausted};

pub struct Purchase<'a> {
    pub item: &'a str,
    pub most: Money,
    pub estimate: Money,
    pub tags: &'a Tags,
    pub priority: Priority,
    pub keep: Keep,
}

/// What must be left over after a purchase.
#[derive(Clone, Copy, Default)]
pub struct Keep {
    /// A platform's fee for the reply, which no trigger is charged for.
    pub for_posting: Money,
    /// What a research panel's leader needs to write its report.
    pub for_report: Money,
}

pub enum Shortfall {
    /// There would be enough but for calls under way, which usually cost less than they reserved.
    Reserved(Wanted),
    Spent {
        /// Says which budget, and how much of it is gone.
        reason: String,
        /// When waiting would help, and the budget that is waited for.
        renews: Option<(Time, String)>,
    },
}

pub async fn reserve(tx: &mut EngineTx, purchase: Purchase<'_>) -> Result<Result<ChargeId, Shortfall>> {
    let Purchase { item, most, estimate, tags, priority, keep } = purchase;
    let (fleet, now) = (tx.snapshot.fleet.clone(), tx.local_now());
    let accounts = Account::charged_for(tags, priority, now);
    let keys: Vec<String> = accounts.iter().map(Account::key).collect();
    let mut capped = Vec::new();
    for (account, key) in accounts.iter().zip(&keys) {
        let needed =
            most + keep.for_report + if account.period.is_some() { keep.for_posting } else { Money::ZERO };
        let limit = if needed > Money::ZERO { account.limit(&fleet, priority) } else { None };
        capped.extend(limit.map(|limit| (account, key, needed, limit)));
    }
    let balances = tx.balances(&Vec::from_iter(capped.iter().map(|(_, key, ..)| (*key).clone()))).await?;

    let ceiling = |&(_, key, needed, limit): &(_, &String, Money, Money)| Ceiling {
        account: key.clone(),
        amount: limit - needed,
    };
    let ceilings: Vec<Ceiling> = capped.iter().map(ceiling).collect();

    let mut shortfall = None;
    for (account, key, needed, limit) in capped {
        let balance = balances.iter().find(|balance| balance.account == *key).cloned().unwrap_or_default();
        if balance.spent + needed > limit {
            exhausted::note(tx, account, limit).await?;
            let renews = account.period.filter(|_| needed <= limit).map(|period| period.end(now));
            let reason = format!(
                "the budget is used up. {} of {limit} is spent ({}), and the next call may cost {needed}.{}",
                balance.spent,
                account.name(priority),
                renews.map(|time| format!(" It renews at {time}.")).unwrap_or_default()
            );
            shortfall =
                Some(Shortfall::Spent { reason, renews: renews.map(|time| (time.time, key.clone())) });
            if renews.is_none() {
                break;
            }
        } else if balance.spent + balance.reserved + needed > limit {
            shortfall.get_or_insert_with(|| Shortfall::Reserved(Wanted { most, ceilings: ceilings.clone() }));
        }
    }
    match shortfall {
        // A call that is settling meanwhile would not see that this one waits for it.
        Some(shortfall @ Shortfall::Reserved(_)) => tx.need_whole().map(|()| Err(shortfall)),
        Some(shortfall) => Ok(Err(shortfall)),
        None => tx
            .reserve(NewCharge { item, most, estimate, accounts: keys, ceilings: &ceilings, tags })
            .await
            .map(Ok),
    }
}

/// Books what a call cost, or with `None` its estimate, and frees the rest for those who wait.
pub async fn settle(tx: &mut EngineTx, charge: ChargeId, cost: Option<Money>, tokens: Tokens) -> Result<()> {
    tx.expect(reads![runs_waiting_for(Wait::Reservations)]);
    let Some(charge) = tx.settle(charge, cost, tokens).await? else { return Ok(()) };
    offer_freed_money(tx);
    warnings::after(tx, &charge).await
}

/// Lets the runs that wait for money ask for it again.
pub async fn wake(tx: &mut EngineTx, wait: Wait) -> Result<()> {
    for run in tx.runs_waiting_for(wait).await? {
        tx.wake_run(run.id).await?;
    }
    Ok(())
}

/// That is done last, since this transaction may itself reserve the money again.
pub(crate) fn offer_freed_money(tx: &mut EngineTx) {
    tx.last_act = Some(|tx| Box::pin(wake_those_who_fit(tx)));
}

/// Of the runs that wait for calls to settle, wakes as many as there is now money for, and those that have lost hope.
async fn wake_those_who_fit(tx: &mut EngineTx) -> Result<()> {
    let mut waiting = tx.runs_waiting_for(Wait::Reservations).await?;
    if waiting.is_empty() {
        return Ok(());
    }
    // Two calls that settle at once might each find too little.
    tx.need_whole()?;
    waiting.sort_by_key(|run| run.priority);
    // Waking one of these again does nothing, but they count first.
    waiting.splice(..0, tx.runs_about_to_reserve().await?);
    let wanted = |run: &Run| run.progress.wanted.clone().unwrap_or_default();
    let accounts =
        BTreeSet::from_iter(waiting.iter().flat_map(|run| wanted(run).ceilings).map(|it| it.account));
    let balances = tx.balances(&Vec::from_iter(accounts)).await?;
    let mut balances = BTreeMap::from_iter(balances.into_iter().map(|it| (it.account.clone(), it)));
    for run in waiting {
        let Wanted { most, ceilings } = wanted(&run);
        let known =
            ceilings.iter().filter_map(|ceiling| Some((balances.get(&ceiling.account)?, ceiling.amount)));
        let fits = known.clone().all(|(balance, ceiling)| balance.spent + balance.reserved <= ceiling);
        if fits || known.clone().any(|(balance, ceiling)| balance.spent > ceiling) {
            tx.wake_run(run.id).await?;
        }
        for Ceiling { account, .. } in ceilings.into_iter().filter(|_| fits) {
            balances.entry(account).or_default().reserved += most;
        }
    }
    Ok(())
}

/// A call that was cut off may have been billed all the same, so it is charged at its estimate.
pub(crate) async fn abandon(tx: &mut EngineTx, run: RunId) -> Result<()> {
    for charge in tx.reserved_by(run).await? {
        settle(tx, charge, None, Tokens::default()).await?;
    }
    Ok(())
}

/// By the whole fleet.
pub async fn spent(reader: &mut Reader, period: Period, now: LocalTime) -> Result<Money> {
    Ok(reader.balance(&Account::new(period, Scope::Fleet, now).key()).await?.spent)
}

/// What counts against a person's own caps, which leaves out their routines.
pub async fn spent_by(reader: &mut Reader, person: &str, period: Period, now: LocalTime) -> Result<Money> {
    Ok(reader.balance(&Account::new(period, Scope::Person(person.to_owned()), now).key()).await?.spent)
}

/// The bot's own model, or the cheaper one once only the people's share is left.
pub(crate) async fn model_for(tx: &mut EngineTx, bot: &Bot, priority: Priority) -> Result<String> {
    let fleet = tx.snapshot.fleet.clone();
    if let Some(cheaper) = fleet.budget.cheaper_model.as_ref()
        && priority == Priority::Member
    {
        for period in [Period::Day, Period::Month] {
            let account = Account::new(period, Scope::Fleet, tx.local_now());
            if let Some(share) = account.limit(&fleet, Priority::Background)
                && tx.balance(&account.key()).await?.spent >= share
            {
                return Ok(cheaper.clone());
            }
        }
    }
    Ok(bot.model.clone())
}

pub fn tokens(usage: &Usage) -> baton_store::Tokens {
    baton_store::Tokens { input: usage.all_input(), cached: usage.cached, output: usage.output }
}
