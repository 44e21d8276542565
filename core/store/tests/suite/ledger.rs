//! Money, reserved and then settled once.

use baton_protocol::Money;
use baton_store::{Balance, ChargeId, ChargeState, NewCharge, RunId, Tags, Tokens};

use crate::*;

on_both![
    a_reservation_is_replaced_once_by_its_cost_or_its_estimate,
    absurd_figures_neither_overflow_nor_refund,
    spending_is_summed_by_its_tags,
    spending_is_summed_by_the_quarter_hour,
];

const fn cents(count: i64) -> Money {
    Money::from_nanos(count * 10_000_000)
}

/// Reserves 50 cents, with an estimate of 20, against `fleet` and the bot.
async fn reserve(tx: &mut Tx, bot: &str) -> ChargeId {
    let (run, connection) = (Some(RunId(1)), Some(connection(bot)));
    let tags =
        &Tags { bot: bot.into(), room: None, routine: None, person: None, trigger: None, run, connection };
    let accounts = vec!["fleet".to_owned(), bot.to_owned()];
    let new =
        NewCharge { item: "model:m", most: cents(50), estimate: cents(20), accounts, ceilings: &[], tags };
    tx.reserve(new).await.expect("a reservation")
}

async fn a_reservation_is_replaced_once_by_its_cost_or_its_estimate(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    let (known, unknown) = (reserve(&mut tx, "ada").await, reserve(&mut tx, "ada").await);
    let open = reserve(&mut tx, "eve").await;
    assert_eq!(
        tx.balance("fleet").await.unwrap(),
        Balance { account: "fleet".into(), spent: cents(0), reserved: cents(150) }
    );

    tx.settle(known, Some(cents(7)), Tokens { input: 3, cached: 2, output: 1 }).await.unwrap();
    tx.settle(unknown, None, Tokens::default()).await.unwrap();
    assert_eq!(tx.settle(known, Some(cents(99)), Tokens::default()).await.unwrap(), None);

    assert_eq!(
        tx.balance("fleet").await.unwrap(),
        Balance { account: "fleet".into(), spent: cents(27), reserved: cents(50) }
    );
    assert_eq!(
        tx.balance("ada").await.unwrap(),
        Balance { account: "ada".into(), spent: cents(27), reserved: cents(0) }
    );
    assert_eq!(tx.balance("nobody").await.unwrap(), Balance::default());
    let charges = tx.charges_of(RunId(1)).await.unwrap();
    let states: Vec<_> = charges.iter().map(|charge| (charge.state, charge.output_tokens)).collect();
    assert_eq!(states, [(ChargeState::Settled, 1), (ChargeState::Estimated, 0), (ChargeState::Reserved, 0)]);
    assert_eq!(tx.reserved_fees(&connection("ada")).await.unwrap(), []);
    assert_eq!(tx.reserved_fees(&connection("eve")).await.unwrap()[0].id, open);
}

async fn absurd_figures_neither_overflow_nor_refund(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    for nanos in [i64::MAX, i64::MAX, i64::MIN] {
        let (charge, tokens) =
            (reserve(&mut tx, "ada").await, Tokens { input: u64::MAX, ..Tokens::default() });
        tx.settle(charge, Some(Money::from_nanos(nanos)), tokens).await.unwrap();
    }

    let spent = tx.balance("fleet").await.unwrap().spent;
    assert_eq!((spent.dollars(), tx.spending_since(START).await.unwrap()[0].amount), (2e6, spent));
}

async fn spending_is_summed_by_its_tags(database: &Database) {
    let store = open(database).await;
    let mut tx = begin(&store).await;
    for (bot, time) in [("ada", START - SECOND), ("ada", START), ("ada", START), ("eve", START)] {
        tx = later(&store, tx, time).await;
        let charge = reserve(&mut tx, bot).await;
        tx.settle(charge, Some(cents(5)), Tokens { input: 10, cached: 4, output: 1 }).await.unwrap();
    }
    reserve(&mut tx, "ada").await;

    let spending = tx.spending_since(START).await.unwrap();
    let mut sums: Vec<_> =
        spending.iter().map(|sum| (sum.bot.as_str(), sum.calls, sum.amount, sum.cached_tokens)).collect();
    sums.sort();
    assert_eq!(sums, [("ada", 2, cents(10), 8), ("eve", 1, cents(5), 4)]);
}

async fn spending_is_summed_by_the_quarter_hour(database: &Database) {
    let (store, day) = (open(database).await, 24 * 60 * 60 * SECOND);
    let midnight: Time = "2027-01-02T00:00:00Z".parse().unwrap();
    for time in [midnight - 2 * day, midnight - SECOND, midnight, midnight + 899 * SECOND] {
        let mut tx = begin_at(&store, time).await;
        let (settled, _still_reserved) = (reserve(&mut tx, "ada").await, reserve(&mut tx, "ada").await);
        tx.settle(settled, Some(cents(5)), Tokens::default()).await.unwrap();
        tx.commit().await.unwrap();
    }
    let days = begin(&store).await.spending_over_time(midnight - day, None).await.unwrap();
    let days: Vec<_> = days.iter().map(|part| (part.start, part.amount)).collect();
    assert_eq!(days, [(midnight - 900 * SECOND, cents(5)), (midnight, cents(10))]);
}
