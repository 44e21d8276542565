//! The budgets that pay for no further call, until they renew or are raised.

use baton_config::{Fleet, LocalTime};
use baton_protocol::{Money, Time};
use baton_store::{Priority, Reader, Result};

use super::accounts::{Account, Period, Scope};
use crate::runtime::EngineTx;

const REFUSED: &str = "refused/";

pub struct Exhausted {
    pub scope: Scope,
    /// As a sentence names it.
    pub name: String,
    pub spent: Money,
    pub limit: Money,
    pub renews: Time,
}

/// A call is refused before the last cent is gone, so the balance alone would not tell. The mark names
/// the limit, and so counts for nothing once that is raised.
pub(super) async fn note(tx: &mut EngineTx, account: &Account, limit: Money) -> Result<()> {
    let (Some(period), now) = (account.period, tx.local_now()) else { return Ok(()) };
    tx.mark(&mark(account, limit), period.end(now).time.since(now.time)).await.map(drop)
}

fn mark(account: &Account, limit: Money) -> String {
    format!("{REFUSED}{}/{}", account.key(), limit.nanos())
}

pub async fn exhausted(reader: &mut Reader, fleet: &Fleet, now: LocalTime) -> Result<Vec<Exhausted>> {
    let marks = reader.marks_from(REFUSED, now.time).await?;
    let bots = fleet.bots.keys().map(|bot| Scope::Bot(bot.to_string()));
    let rooms = fleet.rooms.keys().map(|room| Scope::Room(room.to_string()));
    let scopes = [Scope::Fleet]
        .into_iter()
        .chain(bots)
        .chain(rooms)
        .chain(fleet.people.keys().cloned().map(Scope::Person));
    let mut accounts: Vec<Account> = scopes
        .flat_map(|scope| [Period::Day, Period::Month].map(|period| Account::new(period, scope.clone(), now)))
        .collect();
    accounts.retain(|account| account.limit(fleet, Priority::Member).is_some());
    for refused in
        marks.iter().filter_map(|mark| Account::periodic(mark.strip_prefix(REFUSED)?.rsplit_once('/')?.0))
    {
        accounts.extend((!accounts.contains(&refused)).then_some(refused));
    }
    let balances = reader.balances(&Vec::from_iter(accounts.iter().map(Account::key))).await?;
    let exhausted = accounts.into_iter().filter_map(|account| {
        let spent =
            balances.iter().find(|it| it.account == account.key()).map(|it| it.spent).unwrap_or_default();
        let (priority, limit) =
            [Priority::Member, Priority::Background].into_iter().find_map(|priority| {
                let limit = account.limit(fleet, priority)?;
                // A fleet may have no background work, whose share then troubles nobody.
                let is_gone = priority == Priority::Member && spent >= limit && spent > Money::ZERO;
                (is_gone || marks.contains(&mark(&account, limit))).then_some((priority, limit))
            })?;
        let renews = account.period?.end(now).time;
        Some(Exhausted { name: account.name(priority), scope: account.scope, spent, limit, renews })
    });
    Ok(exhausted.collect())
}
