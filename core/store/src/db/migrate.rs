//! Numbered migrations. A released one is never edited: add the next number instead.
//!
//! Older replicas stop when they meet a new one, unless it adds its number to `harmless_migrations`.
//! It may do that only if they can read all that the new version writes. `holders` only ever gains
//! columns, so that any version can hand over.

use crate::sql::args;
use crate::{Error, Reader, Result, Tx};

const MIGRATIONS: &[&str] = &[
    include_str!("../../migrations/0001_spine.sql"),
    include_str!("../../migrations/0002_tasks.sql"),
    include_str!("../../migrations/0003_routines.sql"),
    include_str!("../../migrations/0004_gate.sql"),
    include_str!("../../migrations/0005_tokens.sql"),
    include_str!("../../migrations/0006_computers.sql"),
    include_str!("../../migrations/0007_secrets.sql"),
    include_str!("../../migrations/0008_skills.sql"),
    include_str!("../../migrations/0009_memory.sql"),
    include_str!("../../migrations/0010_bots.sql"),
    include_str!("../../migrations/0011_replicas.sql"),
    include_str!("../../migrations/0012_content.sql"),
    include_str!("../../migrations/0013_labels.sql"),
    include_str!("../../migrations/0014_readings.sql"),
    include_str!("../../migrations/0015_jobs.sql"),
    include_str!("../../migrations/0016_news.sql"),
    include_str!("../../migrations/0017_meaning.sql"),
    include_str!("../../migrations/0018_board.sql"),
    include_str!("../../migrations/0019_cut_off.sql"),
];

pub(crate) const KNOWN: i64 = MIGRATIONS.len() as i64;

impl Reader {
    /// The latest migration that a version must know to use the tables.
    pub(crate) async fn needed_format(&mut self) -> Result<i64> {
        let sql = "SELECT MAX(number) AS value FROM migrations WHERE number NOT IN (SELECT number FROM harmless_migrations)";
        self.one(sql, args![]).await
    }
}

pub(crate) const PREPARE: &str = "CREATE TABLE IF NOT EXISTS migrations (number BIGINT PRIMARY KEY)";

/// Runs in one transaction, which also keeps apart replicas that start together. Unless it
/// `displaces` them, it leaves the tables of older replicas that are at work as they are.
pub(crate) async fn run(tx: &mut Tx, displaces: bool) -> Result<()> {
    if tx.is_postgres() {
        tx.bare_link().await?.script("SET LOCAL client_min_messages = warning").await?;
    }
    tx.bare_link().await?.script(PREPARE).await?;
    let found: i64 = tx.one("SELECT COALESCE(MAX(number), 0) AS value FROM migrations", args![]).await?;
    if found > KNOWN && tx.needed_format().await? > KNOWN {
        return Err(Error::newer(found));
    }
    if (1..KNOWN).contains(&found) && !displaces && tx.is_postgres() && tx.has_live_holders().await? {
        return Err(Error::Older { found, known: KNOWN });
    }
    for (number, sql) in scripts(tx.is_postgres()).filter(|(number, _)| *number > found) {
        tx.bare_link().await?.script(&sql).await?;
        tx.execute("INSERT INTO migrations (number) VALUES ($1)", args![number]).await?;
    }
    Ok(())
}

/// Each migration with its number, in one database's own words.
pub(crate) fn scripts(is_postgres: bool) -> impl Iterator<Item = (i64, String)> {
    // A line that starts with `own` is a comment to the other database.
    let (own, row_id, bytes) = if is_postgres {
        ("--postgres ", "BIGSERIAL PRIMARY KEY", "BYTEA")
    } else {
        ("--sqlite ", "INTEGER PRIMARY KEY AUTOINCREMENT", "BLOB")
    };
    (1..).zip(
        MIGRATIONS
            .iter()
            .map(move |sql| sql.replace(own, "").replace("ROW_ID", row_id).replace("BYTES", bytes)),
    )
}

impl Error {
    pub(crate) fn newer(found: i64) -> Self {
        Self::Newer { found, known: KNOWN }
    }
}
