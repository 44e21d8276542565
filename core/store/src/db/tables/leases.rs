//! A process holds runs and connections for as long as it renews its one row in `holders`. Each
//! thing held has a fence, a number that grows whenever it changes hands and that every write checks.

use std::time::Duration;

use baton_protocol::Time;
use tokio::time::Instant;

use crate::sql::args;
use crate::{Change, Reader, Result, Run, Store, Tx};

impl Reader {
    /// The processes that take work, this one included.
    pub async fn count_replicas(&mut self) -> Result<u64> {
        self.one("SELECT COUNT(*) AS value FROM holders WHERE roster IS NOT NULL", args![]).await
    }

    /// Of the rosters that replicas serve, the one that came last.
    pub async fn newest_roster(&mut self) -> Result<Option<String>> {
        let sql = "SELECT roster AS value FROM holders WHERE roster IS NOT NULL
                   ORDER BY roster_since DESC, roster LIMIT 1";
        self.first(sql, args![]).await
    }

    /// How long until the first lease runs out, unless it is renewed.
    pub async fn next_expiry(&mut self) -> Result<Duration> {
        if !self.is_postgres() {
            return Ok(Duration::MAX);
        }
        let first: Option<Time> = self.one("SELECT MIN(expires_at) AS value FROM holders", args![]).await?;
        let now = self.database_time().await?;
        Ok(first.map_or(Duration::MAX, |first| first.since(now)))
    }

    pub(crate) async fn has_live_holders(&mut self) -> Result<bool> {
        let now = self.database_time().await?;
        let sql = "SELECT id AS value FROM holders WHERE expires_at >= $1 LIMIT 1";
        Ok(self.first::<String>(sql, args![now]).await?.is_some())
    }

    /// PostgreSQL's, since replicas may disagree about the time.
    async fn database_time(&mut self) -> Result<Time> {
        self.one("SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT) AS value", args![])
            .await
    }
}

impl Store {
    /// Names this process in leases.
    pub fn holder(&self) -> &str {
        &self.0.holder
    }

    pub fn lease(&self) -> Duration {
        self.0.lease
    }

    /// Lets others take over at once, even if one of them has changed the tables, and tells them `line`.
    pub async fn leave(&self, line: &str) -> Result<()> {
        let mut tx = self.begin_in_any_format("leave").await?;
        tx.give_up_leases().await?;
        if self.0.health.is_current() {
            tx.drop_orphaned_connections().await?;
        }
        tx.queue_news(line);
        tx.commit().await
    }
}

impl Tx {
    /// Also ends the leases that have run out.
    pub async fn renew_leases(&mut self) -> Result<()> {
        self.renewing_since = Some(Instant::now());
        let holder = self.holder();
        let expires_at = if self.is_postgres() {
            let now = self.database_time().await?;
            let lease = self.store.lease();
            if self.store.0.tenure.since_renewal() > lease / 2 {
                // Whatever held this process up may have held up the others too, so they get time to renew.
                let grace = lease * 3 / 10;
                self.need_whole()?;
                self.execute("UPDATE holders SET expires_at = $1 WHERE expires_at < $1", args![now + grace])
                    .await?;
            }
            let sql = "SELECT id AS value FROM holders WHERE expires_at < $1 AND id <> $2";
            for replica in self.all::<String>(sql, args![now, holder]).await? {
                self.execute("DELETE FROM holders WHERE id = $1", args![replica]).await?;
                tracing::warn!(%replica, "a replica's lease has run out, and its work is taken over");
                self.changes.push(Change::Replicas);
            }
            now + lease
        } else {
            // On SQLite the folder's lock says who is alive.
            Time::from_millis(i64::MAX)
        };
        self.execute(
            "INSERT INTO holders (id, expires_at) VALUES ($1, $2)
             ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at",
            args![holder, expires_at],
        )
        .await
    }

    /// Says which roster this process serves, or with `None` that it takes no work. A roster that
    /// others serve already keeps their `since`, so that a restart does not make an old one new.
    pub async fn serve_roster(&mut self, roster: Option<&str>, since: Time) -> Result<()> {
        let holder = self.holder();
        // A terminal chat may have been started in any folder, so its roster counts as the oldest.
        let since = if self.store.0.serves { since } else { Time::default() };
        let sql = "UPDATE holders SET roster = $2,
                     roster_since = COALESCE((SELECT MIN(roster_since) FROM holders WHERE roster = $2), $3)
                   WHERE id = $1 AND COALESCE(roster, '') <> COALESCE($2, '') RETURNING id AS value";
        if self.first::<String>(sql, args![holder, roster, since]).await?.is_some() {
            self.need_whole()?;
            self.changes.push(Change::Replicas);
        }
        Ok(())
    }

    /// Lets others take over at once.
    pub async fn give_up_leases(&mut self) -> Result<()> {
        let holder = self.holder();
        self.execute("DELETE FROM holders WHERE id = $1", args![holder]).await
    }

    /// Frees the connections of a process that is gone, and fences it off in case it was only paused.
    pub async fn drop_orphaned_connections(&mut self) -> Result<()> {
        let sql = "SELECT id AS value FROM connections WHERE holder IS NOT NULL AND holder NOT IN (SELECT id FROM holders)";
        for id in self.all::<String>(sql, args![]).await? {
            let sql = "UPDATE connections SET holder = NULL, live = 0, fence = fence + 1 WHERE id = $1";
            self.execute(sql, args![id]).await?;
        }
        Ok(())
    }

    /// The runs whose holder died at work.
    pub async fn orphaned_runs(&mut self) -> Result<Vec<Run>> {
        self.all(
            "SELECT * FROM runs WHERE state = 'running' AND holder NOT IN (SELECT id FROM holders)",
            args![],
        )
        .await
    }

    /// The runs that this process holds.
    pub async fn own_runs(&mut self) -> Result<Vec<Run>> {
        let holder = self.holder();
        self.all("SELECT * FROM runs WHERE state = 'running' AND holder = $1", args![holder]).await
    }

    pub(crate) fn holder(&self) -> String {
        self.store.0.holder.clone()
    }
}
