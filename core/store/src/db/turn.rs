//! Taking the turn to write on PostgreSQL.
//!
//! A transaction of the [`Extent::Whole`] holds one advisory lock alone, and so is the single writer that SQLite
//! has. The others share that lock, and each holds its thread's. They may write only what belongs to a thread.
//! At any other write they end with [`Error::NeedsWhole`], so code that knows nothing of threads is still safe.

use baton_protocol::Address;

use crate::keys::thread_key;
use crate::sql::{Query, Reader, Reads, args};
use crate::{Error, Result, ThreadId};

/// What a transaction keeps other writers from. With SQLite it is always the whole.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    Whole,
    Thread(ThreadId),
    /// It may be new.
    ThreadAt(Address),
    /// For a replica's claims and leases.
    NoThread,
}

/// The lock's number spells "baton".
pub(crate) const LOCK_WHOLE: &str = "SELECT pg_advisory_xact_lock(422826110830)";
const SHARE_WHOLE: &str = "SELECT pg_advisory_xact_lock_shared(422826110830)";
/// For what threads have in common, such as a guest's rate.
pub(crate) const LOCK_NAME: &str = "SELECT pg_advisory_xact_lock(3, hashtext($1))";
/// Waits until no thread of a channel is being written.
pub(crate) const LOCK_CHANNEL: &str = "SELECT pg_advisory_xact_lock(2, hashtext($1 || '/' || $2))";

macro_rules! lock_thread {
    ($from:literal) => {
        concat!(
            "SELECT pg_advisory_xact_lock_shared(2, hashtext(platform || '/' || channel)),
                    pg_advisory_xact_lock(1, hashtext(address)) FROM ",
            $from
        )
    };
}

/// A stricter isolation would take its snapshot before the locks.
pub(crate) const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
/// The first frees the locks from a process that is paused between two statements.
const TIME_OUTS: &str = "SELECT set_config('idle_in_transaction_session_timeout', '5s', true),
                                set_config('lock_timeout', '6s', true)";
const NO_LOCK_TIME_OUT: &str = "SET LOCAL lock_timeout = 0";

/// No time-out of the server's covers a process that is paused within a statement, with its request
/// half sent or its answer half read.
const UNSEAT: &str =
    "SELECT CAST(pg_terminate_backend(pid) AS TEXT) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
                      WHERE l.locktype = 'advisory' AND l.granted AND a.datname = current_database()
                        AND (CAST(l.classid AS BIGINT) << 32) + CAST(l.objid AS BIGINT) = 422826110830
                        AND a.wait_event_type = 'Client' AND a.state_change < now() - INTERVAL '5 seconds'";

/// Whether a transaction of less than the whole may make such a write. The method that makes it must also
/// check whose thread the row is in, or lock what else it depends on.
pub(crate) fn is_local(verb: &str, table: &str) -> bool {
    const ADDED: [&str; 13] = [
        "addresses",
        "audit",
        "entries",
        "events",
        "fetches",
        "files",
        "heads",
        "memory_shown",
        "messages",
        "outputs",
        "pages",
        "pictures",
        "sent_posts",
    ];
    const CHANGED: [&str; 10] = [
        "balances",
        "conversations",
        "holders",
        "inputs",
        "ledger",
        "outbox",
        "requests",
        "runs",
        "threads",
        "triggers",
    ];
    const DELETED: [&str; 4] = ["connection_state", "marks", "posting_slots", "timers"];
    DELETED.contains(&table)
        || (verb != "DELETE" && CHANGED.contains(&table))
        || (verb == "INSERT" && ADDED.contains(&table))
}

/// Opens a transaction that holds its locks. The `reads` come with the same round trip.
pub(crate) async fn take(reader: &mut Reader, extent: &Extent, reads: Reads<'_>) -> Result<()> {
    // The server may have dropped an idle connection, which only using it shows.
    let mut may_be_stale = reader.link()?.is_connected();
    loop {
        let whole = if *extent == Extent::Whole { LOCK_WHOLE } else { SHARE_WHOLE };
        let opening = [BEGIN, TIME_OUTS, whole].map(|sql| Query::new(sql, args![]));
        for query in opening.into_iter().chain(lock(extent)).chain([Query::new(NO_LOCK_TIME_OUT, args![])]) {
            reader.batch.add(query);
        }
        reader.expect(reads);
        match reader.flush().await {
            Err(Error::LockHeld) => {
                if !reader.link()?.command(UNSEAT).await?.is_empty() {
                    tracing::warn!("ended the transaction of a replica that had stalled in it");
                }
            }
            Err(Error::Unreachable(_)) if std::mem::take(&mut may_be_stale) => {}
            taken => return taken,
        }
    }
}

fn lock(extent: &Extent) -> Option<Query> {
    match extent {
        Extent::Thread(id) => Some(Query::new(lock_thread!("threads WHERE id = $1"), args![id])),
        Extent::ThreadAt(address) => Some(Query::new(
            lock_thread!("(VALUES ($1, $2, $3)) AS thread (address, platform, channel)"),
            args![thread_key(address), address.platform, address.channel],
        )),
        Extent::Whole | Extent::NoThread => None,
    }
}
