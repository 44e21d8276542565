//! A process holds runs and connections for as long as it renews its one row in `holders`. Each
//! thing held has a fence, a number that grows whenever it changes hands and that every write checks.

use std::time::Duration;

use baton_protocol::Time;

use crate::sql::args;
use crate::{Result, Run, Tx};

/// How long a silent process keeps what it holds.
pub const LEASE: Duration = Duration::from_secs(10);

impl Tx {
    pub async fn renew_leases(&mut self) -> Result<()> {
        let expires_at = if self.is_postgres() {
            // The database's clock, since replicas may disagree about the time.
            let sql = "SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT) AS value";
            let now: Time = self.one(sql, args![]).await?;
            self.execute("DELETE FROM holders WHERE expires_at < $1", args![now]).await?;
            now + LEASE
        } else {
            // On SQLite the folder's lock says who is alive.
            Time::from_millis(i64::MAX)
        };
        let holder = self.holder();
        self.execute(
            "INSERT INTO holders (id, expires_at) VALUES ($1, $2)
             ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at",
            args![holder, expires_at],
        )
        .await
    }

    /// Lets others take over at once.
    pub async fn give_up_leases(&mut self) -> Result<()> {
        let holder = self.holder();
        self.execute("DELETE FROM holders WHERE id = $1", args![holder]).await
    }

    /// Stops showing as connected what a dead process held.
    pub async fn drop_orphaned_connections(&mut self) -> Result<()> {
        let sql = "UPDATE connections SET live = 0 WHERE live = 1 AND holder NOT IN (SELECT id FROM holders)";
        self.execute(sql, args![]).await
    }

    /// The runs whose holder died at work.
    pub async fn orphaned_runs(&mut self) -> Result<Vec<Run>> {
        self.all(
            "SELECT * FROM runs WHERE state = 'running' AND holder NOT IN (SELECT id FROM holders)",
            args![],
        )
        .await
    }

    pub(crate) fn holder(&self) -> String {
        self.store.0.holder.clone()
    }
}
