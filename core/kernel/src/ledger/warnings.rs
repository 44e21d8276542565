//! Telling the admin while there is still money: once near each cap, and when spending speeds up.

use std::collections::BTreeMap;

use baton_protocol::Money;
use baton_store::{Balance, Charge, Priority, Result};

use super::accounts::{Account, DAY, HOUR, Period, Scope};
use crate::outbox;
use crate::runtime::EngineTx;

const NEARLY: f64 = 0.8;
/// A jump is an hour that costs this many times the usual one, and this share of `per_day` or more.
const JUMP_FACTOR: f64 = 5.0;
const JUMP_SHARE: f64 = 0.2;

pub(super) async fn after(tx: &mut EngineTx, charge: &Charge) -> Result<()> {
    if charge.amount == Money::ZERO {
        return Ok(());
    }
    let fleet = tx.snapshot.fleet.clone();
    let is_watched = |account: &Account| {
        account.period == Some(Period::Hour) || account.limit(&fleet, Priority::Member).is_some()
    };
    let periodic = charge.accounts.iter().filter_map(|key| Some((key.clone(), Account::periodic(key)?)));
    let watched: BTreeMap<String, Account> = periodic.filter(|(_, account)| is_watched(account)).collect();
    let keys: Vec<String> = watched.keys().cloned().collect();
    for Balance { account: key, spent, .. } in tx.balances(&keys).await? {
        let Some(account) = watched.get(&key) else { continue };
        let warning = match account.limit(&fleet, Priority::Member) {
            Some(limit)
                if spent.dollars() >= limit.dollars() * NEARLY
                    && tx.mark(&format!("warned/{key}"), 32 * DAY).await? =>
            {
                Some(format!("{spent} of {limit} is spent ({}).", account.name(Priority::Member)))
            }
            None if account.period == Some(Period::Hour)
                && spent.dollars() >= fleet.budget.per_day.dollars() * JUMP_SHARE =>
            {
                jump(tx, spent).await?
            }
            _ => None,
        };
        if let Some(warning) = warning {
            tracing::warn!("{warning}");
            let admin = outbox::to_admin(tx, &charge.bot).await?;
            admin.notice(tx, &format!("Budget warning: {warning} !spend shows where it went.")).await?;
        }
    }
    Ok(())
}

async fn jump(tx: &mut EngineTx, this_hour: Money) -> Result<Option<String>> {
    let now = tx.local_now();
    let yesterday = now.with(Period::Day.start(now).time - HOUR);
    let days = [yesterday, now].map(|day| Account::new(Period::Day, Scope::Fleet, day).key());
    let before = tx.balances(&days).await?.iter().map(|day| day.spent).sum::<Money>() - this_hour;
    let hours = Period::Hour.start(now).time.since(Period::Day.start(yesterday).time).as_secs_f64()
        / HOUR.as_secs_f64();
    let usual = Money::from_dollars(before.dollars() / hours);
    let jumped =
        this_hour.dollars() > usual.dollars() * JUMP_FACTOR && tx.mark("warned/jump", 6 * HOUR).await?;
    Ok(jumped
        .then(|| format!("spending has jumped to {this_hour} in this hour, from about {usual} an hour.")))
}
