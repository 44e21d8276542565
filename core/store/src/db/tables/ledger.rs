//! Every cost, reserved before it is incurred and settled after.

use baton_protocol::{Money, Name, Time};

use crate::sql::{args, record, row_id, word_column};
use crate::{Ceiling, Change, ConnectionId, Reader, Result, RunId, TriggerId, Tx};

row_id!(ChargeId);

word_column! {
    ChargeState {
        Reserved = "reserved",
        Settled = "settled",
        /// The real figure never came.
        Estimated = "estimated",
    }
}

record! {
    pub Charge {
        id: ChargeId,
        state: ChargeState,
        /// What was bought: `model:NAME`, `tool:NAME` or `fee:PLATFORM`.
        item: String,
        amount: Money,
        /// What to charge if the real figure never comes.
        estimate: Money,
        /// The balances that it counts against.
        accounts: Vec<String>,
        bot: Name,
        input_tokens: u64,
        cached_tokens: u64,
        output_tokens: u64,
    }
}

/// Whom a charge is for.
#[derive(Clone, Debug)]
pub struct Tags {
    pub bot: Name,
    pub room: Option<Name>,
    pub routine: Option<String>,
    pub person: Option<String>,
    pub trigger: Option<TriggerId>,
    pub run: Option<RunId>,
    pub connection: Option<ConnectionId>,
}

pub struct NewCharge<'a> {
    pub item: &'a str,
    pub most: Money,
    pub estimate: Money,
    pub accounts: Vec<String>,
    /// Those of them that have a cap.
    pub ceilings: &'a [Ceiling],
    pub tags: &'a Tags,
}

record! {
    #[derive(Copy, Default, Eq)]
    pub Tokens {
        /// Cached ones included.
        input: u64,
        cached: u64,
        output: u64,
    }
}

record! {
    /// The charges that share every tag.
    pub Spending {
        bot: Name,
        room: Option<Name>,
        routine: Option<String>,
        person: Option<String>,
        item: String,
        state: ChargeState,
        /// Their trigger has ended without a word to anyone.
        silent: bool,
        calls: u64,
        amount: Money,
        input_tokens: u64,
        cached_tokens: u64,
    }
}

impl Reader {
    pub async fn charges_of(&mut self, run: RunId) -> Result<Vec<Charge>> {
        self.all("SELECT * FROM ledger WHERE run = $1 ORDER BY id", args![run]).await
    }

    pub async fn reserved_by(&mut self, run: RunId) -> Result<Vec<ChargeId>> {
        let sql = "SELECT id AS value FROM ledger WHERE run = $1 AND state = $2 ORDER BY id";
        self.all(sql, args![run, ChargeState::Reserved]).await
    }

    /// Of all the trigger's model calls so far.
    pub async fn tokens_of(&mut self, trigger: TriggerId) -> Result<Tokens> {
        let sql = "SELECT CAST(COALESCE(SUM(input_tokens), 0) AS BIGINT) AS input,
                          CAST(COALESCE(SUM(cached_tokens), 0) AS BIGINT) AS cached,
                          CAST(COALESCE(SUM(output_tokens), 0) AS BIGINT) AS output
                   FROM runs JOIN ledger ON ledger.run = runs.id WHERE runs.trigger_id = $1";
        self.one(sql, args![trigger]).await
    }

    pub async fn reserved_fees(&mut self, connection: &ConnectionId) -> Result<Vec<Charge>> {
        self.all("SELECT * FROM ledger WHERE state = 'reserved' AND connection = $1", args![connection]).await
    }

    pub async fn spending_since(&mut self, since: Time) -> Result<Vec<Spending>> {
        self.all(
            "SELECT bot, room, routine, person, item, state, silent, COUNT(*) AS calls,
                    CAST(SUM(amount) AS BIGINT) AS amount, CAST(SUM(input_tokens) AS BIGINT) AS input_tokens,
                    CAST(SUM(cached_tokens) AS BIGINT) AS cached_tokens
             FROM (SELECT l.*, CAST(CASE WHEN
                       EXISTS (SELECT 1 FROM triggers WHERE id = l.trigger_id AND (routine IS NOT NULL OR message IS NOT NULL))
                       AND NOT EXISTS (SELECT 1 FROM messages WHERE trigger_id = l.trigger_id AND source IN ('bot', 'report'))
                       AND NOT EXISTS (SELECT 1 FROM runs WHERE trigger_id = l.trigger_id AND ended_at IS NULL)
                     THEN 1 ELSE 0 END AS BIGINT) AS silent
                   FROM ledger l WHERE created_at >= $1 AND state <> 'reserved') charges
             GROUP BY bot, room, routine, person, item, state, silent",
            args![since],
        )
        .await
    }
}

impl Tx {
    /// Books a reservation. The caller has found the accounts below their ceilings, and the commit checks that again.
    pub async fn reserve(&mut self, new: NewCharge<'_>) -> Result<ChargeId> {
        let NewCharge { item, most, estimate, accounts, ceilings, tags } = new;
        ceilings.iter().for_each(|ceiling| self.moves.keep_below(&ceiling.account, ceiling.amount));
        self.moves.add(&accounts, Money::ZERO, most);
        let Tags { bot, room, routine, person, trigger, run, connection } = tags;
        let now = self.now();
        self.one(
            "INSERT INTO ledger (state, item, amount, estimate, accounts, bot, room, routine, person, trigger_id,
                                 run, connection, created_at)
             VALUES ('reserved', $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) RETURNING id AS value",
            args![item, most, estimate, accounts, bot, room, routine, person, trigger, run, connection, now],
        )
        .await
    }

    /// Replaces a reservation by its `cost`, or with `None` by its estimate. Does nothing twice.
    pub async fn settle(
        &mut self,
        id: ChargeId,
        cost: Option<Money>,
        tokens: Tokens,
    ) -> Result<Option<Charge>> {
        let sql = "SELECT * FROM ledger WHERE id = $1 AND state = 'reserved'";
        let Some(charge) = self.first::<Charge>(sql, args![id]).await? else { return Ok(None) };
        let state = if cost.is_some() { ChargeState::Settled } else { ChargeState::Estimated };
        // The bounds keep a provider's absurd figure from overflowing the totals.
        let amount = cost.unwrap_or(charge.estimate).clamp(Money::ZERO, Money::from_dollars(1e6));
        let [input, cached, output] =
            [tokens.input, tokens.cached, tokens.output].map(|count| count.min(1 << 32));
        self.moves.add(&charge.accounts, amount, Money::ZERO - charge.amount);
        self.execute(
            "UPDATE ledger SET state = $2, amount = $3, input_tokens = $4, cached_tokens = $5, output_tokens = $6
             WHERE id = $1",
            args![id, state, amount, input, cached, output],
        )
        .await?;
        let settled = Charge {
            state,
            amount,
            input_tokens: input,
            cached_tokens: cached,
            output_tokens: output,
            ..charge
        };
        self.changes.push(Change::Charged(Box::new(settled.clone())));
        Ok(Some(settled))
    }
}
