//! What each account has spent and reserved. Every call moves the fleet's own accounts, so a transaction
//! gathers its moves and books them as it commits. The rows are then locked for no round trip.

use baton_protocol::Money;
use serde::{Deserialize, Serialize};

use crate::sql::{Cell, ToCell as _, args, record};
use crate::{Extent, Reader, Result, Tx};

/// The two databases share no array type, so a query takes this many accounts, some of them null.
const ACCOUNTS_AT_ONCE: usize = 12;

record! {
    #[derive(Default)]
    pub Balance {
        account: String,
        spent: Money,
        reserved: Money,
    }
}

/// The most that an account may have spent and reserved, for a purchase to fit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ceiling {
    pub account: String,
    pub amount: Money,
}

impl Reader {
    pub async fn balance(&mut self, account: &str) -> Result<Balance> {
        Ok(self.balances(&[account.to_owned()]).await?.pop().unwrap_or_default())
    }

    /// Those of `accounts` that have ever been charged.
    pub async fn balances(&mut self, accounts: &[String]) -> Result<Vec<Balance>> {
        let mut balances: Vec<Balance> = Vec::new();
        for some in accounts.chunks(ACCOUNTS_AT_ONCE) {
            let sql =
                "SELECT * FROM balances WHERE account IN ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)";
            let padded = (0..ACCOUNTS_AT_ONCE).map(|index| some.get(index).to_cell());
            balances.extend(self.all(sql, padded.collect()).await?);
        }
        for (account, moved) in self.moves.0.iter().filter(|(account, _)| accounts.contains(account)) {
            let stored =
                balances.extract_if(.., |balance| balance.account == *account).next().unwrap_or_default();
            let (spent, reserved) = (stored.spent + moved.spent, stored.reserved + moved.reserved);
            balances.push(Balance { account: account.clone(), spent, reserved });
        }
        Ok(balances)
    }
}

impl Tx {
    /// In the order of the accounts' names, so that no two transactions wait for each other.
    pub(crate) async fn book_moves(&mut self) -> Result<()> {
        let moves = Vec::from_iter(std::mem::take(&mut self.moves.0));
        for some in moves.chunks(ACCOUNTS_AT_ONCE) {
            let row = |index: usize| -> Vec<Cell> {
                let (account, moved) = some.get(index).map(|(account, moved)| (account, moved)).unzip();
                args![account, moved.map(|it| it.spent), moved.map(|it| it.reserved)]
            };
            self.execute(
                "INSERT INTO balances (account, spent, reserved)
                 SELECT * FROM (VALUES ($1, $2, $3), ($4, $5, $6), ($7, $8, $9), ($10, $11, $12), ($13, $14, $15),
                                       ($16, $17, $18), ($19, $20, $21), ($22, $23, $24), ($25, $26, $27),
                                       ($28, $29, $30), ($31, $32, $33), ($34, $35, $36)) AS moves
                 WHERE column1 IS NOT NULL ON CONFLICT (account)
                 DO UPDATE SET spent = balances.spent + excluded.spent,
                               reserved = balances.reserved + excluded.reserved",
                (0..ACCOUNTS_AT_ONCE).flat_map(row).collect(),
            )
            .await?;
        }
        if self.extent == Extent::Whole {
            return Ok(());
        }
        for (account, moved) in moves {
            let Some(ceiling) = moved.ceiling else { continue };
            // The column takes no null. So the server itself refuses the commit, which is already on its way.
            let sql = "UPDATE balances SET reserved = NULL WHERE account = $1 AND spent + reserved > $2";
            self.execute(sql, args![account, ceiling + moved.spent + moved.reserved]).await?;
        }
        Ok(())
    }
}
