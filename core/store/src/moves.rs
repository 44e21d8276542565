//! The money that a transaction has moved, and has yet to book.

use std::collections::BTreeMap;

use baton_protocol::Money;

#[derive(Default)]
pub(crate) struct Moves(pub BTreeMap<String, Move>);

#[derive(Default)]
pub(crate) struct Move {
    pub spent: Money,
    pub reserved: Money,
    /// The most that the account may hold without this move.
    pub ceiling: Option<Money>,
}

impl Moves {
    pub fn add(&mut self, accounts: &[String], spent: Money, reserved: Money) {
        for account in accounts.iter().filter(|_| (spent, reserved) != (Money::ZERO, Money::ZERO)) {
            let moved = self.0.entry(account.clone()).or_default();
            (moved.spent, moved.reserved) = (moved.spent + spent, moved.reserved + reserved);
        }
    }

    /// `ceiling` counts the moves so far.
    pub fn keep_below(&mut self, account: &str, ceiling: Money) {
        let moved = self.0.entry(account.to_owned()).or_default();
        let ceiling = ceiling - moved.spent - moved.reserved;
        moved.ceiling = Some(moved.ceiling.map_or(ceiling, |known| known.min(ceiling)));
    }
}
