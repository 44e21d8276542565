//! The thin layer that lets one query, with `$1` parameters, run on both databases.

mod column;

use sqlx::postgres::{PgConnectOptions, PgRow};
use sqlx::sqlite::{SqliteConnectOptions, SqliteRow};
use sqlx::{AssertSqlSafe, ConnectOptions as _, PgConnection, Row as _, SqliteConnection};
use tokio::sync::OwnedMutexGuard;

pub(crate) use column::{Cell, FromCell, ToCell, args, json_column, record, row_id, stored_as, word_column};

use crate::{Error, Result};

#[derive(Clone)]
pub(crate) enum Target {
    Sqlite(Box<SqliteConnectOptions>),
    Postgres(Box<PgConnectOptions>),
}

enum Connection {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
}

/// A connection that is made at first use, and made again after a failure.
pub(crate) struct Link {
    target: Target,
    connection: Option<Connection>,
}

impl Link {
    pub(crate) fn new(target: Target) -> Self {
        Self { target, connection: None }
    }

    pub(crate) fn is_postgres(&self) -> bool {
        matches!(self.target, Target::Postgres(_))
    }

    async fn connection(&mut self) -> Result<&mut Connection> {
        let connection = match (self.connection.take(), &self.target) {
            (Some(connection), _) => connection,
            (None, Target::Sqlite(options)) => Connection::Sqlite(options.connect().await?),
            (None, Target::Postgres(options)) => Connection::Postgres(options.connect().await?),
        };
        Ok(self.connection.insert(connection))
    }

    /// Runs statements that have no parameters. The text is ours, never a user's.
    pub(crate) async fn script(&mut self, sql: &str) -> Result<()> {
        let script = sqlx::raw_sql(AssertSqlSafe(sql.to_owned()));
        let result = match self.connection().await? {
            Connection::Sqlite(connection) => script.execute(connection).await.map(drop),
            Connection::Postgres(connection) => script.execute(connection).await.map(drop),
        };
        self.checked(result)
    }

    async fn rows(&mut self, sql: &'static str, args: Vec<Cell>) -> Result<Vec<Row>> {
        macro_rules! fetch {
            ($connection:expr, $row:path) => {{
                let query = args.into_iter().fold(sqlx::query(sql), |query, cell| match cell {
                    Cell::Int(value) => query.bind(value),
                    Cell::Text(value) => query.bind(value),
                    Cell::Bytes(value) => query.bind(value),
                });
                query.fetch_all($connection).await.map(|rows| rows.into_iter().map($row).collect())
            }};
        }
        let result = match self.connection().await? {
            Connection::Sqlite(connection) => fetch!(connection, Row::Sqlite),
            Connection::Postgres(connection) => fetch!(connection, Row::Postgres),
        };
        self.checked(result)
    }

    fn checked<T>(&mut self, result: sqlx::Result<T>) -> Result<T> {
        if result.is_err() {
            // Closing also rolls back whatever was under way.
            self.connection = None;
        }
        Ok(result?)
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.connection.is_some()
    }

    pub(crate) async fn close(&mut self) {
        use sqlx::Connection as _;
        let closed = match self.connection.take() {
            Some(Connection::Sqlite(connection)) => connection.close().await,
            Some(Connection::Postgres(connection)) => connection.close().await,
            None => Ok(()),
        };
        if let Err(error) = closed {
            tracing::debug!(%error, "a database connection did not close cleanly");
        }
    }
}

pub(crate) enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl Row {
    pub(crate) fn get<T: FromCell>(&self, column: &'static str) -> Result<T> {
        macro_rules! cell {
            ($row:expr) => {
                match T::NULL {
                    Cell::Int(_) => Cell::Int($row.try_get(column)?),
                    Cell::Text(_) => Cell::Text($row.try_get(column)?),
                    Cell::Bytes(_) => Cell::Bytes($row.try_get(column)?),
                }
            };
        }
        let cell = match self {
            Self::Sqlite(row) => cell!(row),
            Self::Postgres(row) => cell!(row),
        };
        T::from_cell(cell).map_err(|cause| Error::Unreadable { column, cause })
    }
}

pub(crate) trait FromRow: Sized {
    fn from_row(row: &Row) -> Result<Self>;
}

/// A query for a single value names its column `value`.
impl<T: FromCell> FromRow for T {
    fn from_row(row: &Row) -> Result<Self> {
        row.get("value")
    }
}

/// Reads the store. Hold one only briefly: there are few.
pub struct Reader {
    /// Taken out only by a transaction that is ending.
    pub(crate) link: Option<OwnedMutexGuard<Link>>,
    pub(crate) in_transaction: bool,
}

impl Reader {
    pub(crate) fn link(&mut self) -> Result<&mut Link> {
        match self.link.as_deref_mut() {
            // Reconnecting here would run the rest of a failed transaction outside of it.
            Some(link) if link.is_connected() || !self.in_transaction => Ok(link),
            _ => Err(Error::Closed),
        }
    }

    pub(crate) fn is_postgres(&self) -> bool {
        self.link.as_ref().is_some_and(|link| link.is_postgres())
    }

    async fn rows(&mut self, sql: &'static str, args: Vec<Cell>) -> Result<Vec<Row>> {
        // The server may have dropped an idle connection. The second attempt makes a new one.
        if self.is_postgres()
            && !self.in_transaction
            && let Ok(rows) = self.link()?.rows(sql, args.clone()).await
        {
            return Ok(rows);
        }
        self.link()?.rows(sql, args).await
    }

    pub(crate) async fn all<T: FromRow>(&mut self, sql: &'static str, args: Vec<Cell>) -> Result<Vec<T>> {
        self.rows(sql, args).await?.iter().map(T::from_row).collect()
    }

    pub(crate) async fn first<T: FromRow>(
        &mut self,
        sql: &'static str,
        args: Vec<Cell>,
    ) -> Result<Option<T>> {
        self.rows(sql, args).await?.first().map(T::from_row).transpose()
    }

    pub(crate) async fn one<T: FromRow>(&mut self, sql: &'static str, args: Vec<Cell>) -> Result<T> {
        self.first(sql, args).await?.ok_or(Error::Database(sqlx::Error::RowNotFound))
    }

    pub(crate) async fn execute(&mut self, sql: &'static str, args: Vec<Cell>) -> Result<()> {
        self.rows(sql, args).await.map(drop)
    }
}
