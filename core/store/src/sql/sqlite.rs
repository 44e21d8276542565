//! A connection to SQLite. Most statements take microseconds, less than passing them to another
//! thread would, so they run on the caller's.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, Statement};
use tokio::runtime::{Handle, RuntimeFlavor};

use super::{Cell, Row};
use crate::{Error, Result};

/// For another program that has the file locked.
const BUSY_TIME: Duration = Duration::from_secs(5);
/// How many of SQLite's instructions make one lap.
const LAP: i32 = 1000;
const QUICK_LAPS: u32 = 20;
const NO_LIMIT: u32 = u32::MAX;

/// A sync that takes longer than this is worth a change of threads.
const QUICK_SYNC: Duration = Duration::from_millis(2);

/// A commit writes whole pages for a few bytes in each, so a new file gets small ones. `secure_delete`,
/// since an erased message must not linger in a free page.
const SETTINGS: &str = "PRAGMA page_size = 2048; PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 2000;
                        PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON";

#[derive(Clone)]
pub(crate) struct SqliteFile {
    pub path: PathBuf,
    pub read_only: bool,
}

pub(crate) struct Sqlite {
    connection: Connection,
    /// The statement under way is interrupted when none are left.
    laps_left: Arc<AtomicU32>,
    syncs: bool,
    last_sync: Duration,
}

impl Sqlite {
    pub fn open(file: &SqliteFile) -> Result<Self> {
        let access = if file.read_only {
            OpenFlags::SQLITE_OPEN_READ_ONLY
        } else {
            OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE
        };
        let connection = Connection::open_with_flags(&file.path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.busy_timeout(BUSY_TIME)?;
        connection.set_prepared_statement_cache_capacity(256);
        // Otherwise a statement with a bound limit is planned anew at each use.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        if !file.read_only {
            connection.execute_batch(SETTINGS)?;
        }
        let laps_left = Arc::new(AtomicU32::new(NO_LIMIT));
        let left = laps_left.clone();
        connection.progress_handler(LAP, Some(move || left.fetch_sub(1, Ordering::Relaxed) == 0));
        Ok(Self { connection, laps_left, syncs: true, last_sync: Duration::ZERO })
    }

    /// A query that proves long starts again where it holds up no other task.
    pub fn rows(&mut self, sql: &str, args: &[Cell]) -> Result<Vec<Row>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let laps = if statement.readonly() { QUICK_LAPS } else { NO_LIMIT };
        let mut collect = |laps| {
            self.laps_left.store(laps, Ordering::Relaxed);
            let mut rows = Vec::new();
            let done = run(&mut statement, args, |row| {
                rows.push(row);
                Ok::<_, Error>(())
            });
            self.laps_left.store(NO_LIMIT, Ordering::Relaxed);
            done.map(|()| rows)
        };
        let was_in_transaction = self.in_transaction();
        match collect(laps) {
            // Should the interruption have ended the transaction, the rest of it must not run.
            Err(error) if is_interrupt(&error) && self.in_transaction() == was_in_transaction => {
                blocking(|| collect(NO_LIMIT))
            }
            rows => rows,
        }
    }

    /// For more rows than fit in memory.
    pub fn each_row<E: From<Error>>(
        &mut self,
        sql: &str,
        args: &[Cell],
        take: impl FnMut(Row) -> Result<(), E>,
    ) -> Result<(), E> {
        run(&mut *self.connection.prepare_cached(sql).map_err(Error::from)?, args, take)
    }

    pub fn script(&mut self, sql: &str) -> Result<()> {
        blocking(|| Ok(self.connection.execute_batch(sql)?))
    }

    /// Without `syncs`, the commit outlasts a crash of the process at once, but a power cut only
    /// once a later one has been synced.
    pub fn begin(&mut self, syncs: bool) -> Result<()> {
        if self.syncs != syncs {
            self.connection.pragma_update(None, "synchronous", if syncs { "FULL" } else { "NORMAL" })?;
            self.syncs = syncs;
        }
        self.execute("BEGIN IMMEDIATE")
    }

    pub fn commit(&mut self) -> Result<()> {
        if !self.syncs {
            return self.execute("COMMIT");
        }
        let (began, is_slow) = (Instant::now(), self.last_sync > QUICK_SYNC);
        let committed = if is_slow { blocking(|| self.execute("COMMIT")) } else { self.execute("COMMIT") };
        self.last_sync = began.elapsed();
        committed
    }

    pub fn execute(&mut self, sql: &str) -> Result<()> {
        self.each_row(sql, &[], |_| Ok(()))
    }

    /// SQLite ends one by itself after some failures, such as a full disk.
    pub fn in_transaction(&self) -> bool {
        !self.connection.is_autocommit()
    }
}

/// Has the runtime move its other tasks to another thread meanwhile.
pub(crate) fn blocking<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}

fn run<E: From<Error>>(
    statement: &mut Statement<'_>,
    args: &[Cell],
    mut take: impl FnMut(Row) -> Result<(), E>,
) -> Result<(), E> {
    bind(statement, args)?;
    let (mut rows, mut names) = (statement.raw_query(), None::<Arc<[Box<str>]>>);
    while let Some(row) = rows.next().map_err(Error::from)? {
        let names =
            names.get_or_insert_with(|| row.as_ref().column_names().into_iter().map(Box::from).collect());
        let values: rusqlite::Result<Vec<Value>> = (0..names.len()).map(|index| value(row, index)).collect();
        take(Row { names: names.clone(), values: values.map_err(Error::from)? })?;
    }
    Ok(())
}

/// rusqlite's own conversion panics on text that is not UTF-8.
fn value(row: &rusqlite::Row<'_>, index: usize) -> rusqlite::Result<Value> {
    Ok(match row.get_ref(index)? {
        ValueRef::Text(text) => {
            Value::Text(str::from_utf8(text).map_err(rusqlite::Error::Utf8Error)?.to_owned())
        }
        other => other.into(),
    })
}

/// SQLite takes `$2` for a name, and numbers the names as they first appear.
fn bind(statement: &mut Statement<'_>, args: &[Cell]) -> Result<()> {
    for index in 1..=statement.parameter_count() {
        let number = statement.parameter_name(index).and_then(|name| name.strip_prefix('$')?.parse().ok());
        match args.get(number.unwrap_or(index).wrapping_sub(1)) {
            Some(Cell::Int(value)) => statement.raw_bind_parameter(index, value),
            Some(Cell::Text(value)) => statement.raw_bind_parameter(index, value),
            Some(Cell::Bytes(value)) => statement.raw_bind_parameter(index, value),
            None => Err(rusqlite::Error::InvalidParameterCount(args.len(), index)),
        }?;
    }
    Ok(())
}

fn is_interrupt(error: &Error) -> bool {
    let Error::Database(cause) = error else { return false };
    cause.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) == Some(ErrorCode::OperationInterrupted)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sql::ToCell as _;

    fn open(folder: &tempfile::TempDir) -> Sqlite {
        Sqlite::open(&SqliteFile { path: folder.path().join("test.db"), read_only: false }).unwrap()
    }

    fn number(sqlite: &mut Sqlite, sql: &str, args: &[Cell]) -> i64 {
        sqlite.rows(sql, args).unwrap()[0].get("value").unwrap()
    }

    #[test]
    fn parameters_go_by_their_numbers() {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(
            number(
                &mut open(&folder),
                "SELECT $2 * 100 + $1 * 10 + $2 AS value",
                &[1_i64.to_cell(), 2_i64.to_cell()]
            ),
            212
        );
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn a_long_query_gives_each_row_once_and_its_transaction_lives_on() {
        let folder = tempfile::tempdir().unwrap();
        let mut sqlite = open(&folder);
        sqlite.script("CREATE TABLE t (value BIGINT); BEGIN; INSERT INTO t VALUES (7)").unwrap();
        let count = "WITH RECURSIVE n(value) AS (SELECT 1 UNION ALL SELECT value + 1 FROM n LIMIT $1) SELECT * FROM n";
        assert_eq!(sqlite.rows(count, &[20_000_i64.to_cell()]).unwrap().len(), 20_000);
        sqlite.commit().unwrap();
        assert_eq!(number(&mut sqlite, "SELECT value FROM t", &[]), 7);
    }

    #[test]
    fn syncing_is_left_out_only_for_the_transaction_that_asks() {
        let folder = tempfile::tempdir().unwrap();
        let mut sqlite = open(&folder);
        let levels = [true, false, true].map(|syncs| {
            sqlite.begin(syncs).unwrap();
            let level = number(&mut sqlite, "SELECT synchronous AS value FROM pragma_synchronous", &[]);
            sqlite.commit().unwrap();
            level
        });
        assert_eq!(levels, [2, 1, 2]);
    }
}
