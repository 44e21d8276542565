//! Taking the turn to write on PostgreSQL. One advisory lock gives it the single writer that SQLite has.

use crate::sql::{Link, args};
use crate::{Error, Result};

/// The lock's number spells "baton". A stricter isolation would take its snapshot before the lock.
/// The first time-out frees the lock from a process that is paused between two statements.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
                     SET LOCAL idle_in_transaction_session_timeout = '5s';
                     SET LOCAL lock_timeout = '6s';
                     SELECT pg_advisory_xact_lock(422826110830);
                     SET LOCAL lock_timeout = 0";

/// No time-out of the server's covers a process that is paused within a statement, with its request
/// half sent or its answer half read.
const UNSEAT: &str = "SELECT pg_terminate_backend(pid) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
                      WHERE l.locktype = 'advisory' AND l.granted AND a.datname = current_database()
                        AND (CAST(l.classid AS BIGINT) << 32) + CAST(l.objid AS BIGINT) = 422826110830
                        AND a.wait_event_type = 'Client' AND a.state_change < now() - INTERVAL '5 seconds'";

const LOCK_NOT_AVAILABLE: &str = "55P03";

/// Opens a transaction that holds the lock, and gives the `value` of the query `then`.
pub(crate) async fn take(link: &mut Link, then: &str) -> Result<i64> {
    let sql = format!("{BEGIN}; {then}");
    // The server may have dropped an idle connection, which only using it shows.
    let mut may_be_stale = link.is_connected();
    loop {
        match link.command(&sql).await {
            Ok(rows) => return rows.last().ok_or(sqlx::Error::RowNotFound)?.get("value"),
            Err(error) if error.code().as_deref() == Some(LOCK_NOT_AVAILABLE) => {
                if !link.rows(UNSEAT, args![]).await?.is_empty() {
                    tracing::warn!("ended the transaction of a replica that had stalled in it");
                }
            }
            Err(Error::Unreachable(_)) if std::mem::take(&mut may_be_stale) => {}
            Err(error) => return Err(error),
        }
    }
}
