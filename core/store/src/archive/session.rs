//! One connection, for statements that are put together from the catalogue.

use futures::stream::{BoxStream, StreamExt as _, TryStreamExt as _};
use sqlx::{AssertSqlSafe, ConnectOptions as _, Connection as _, PgConnection, SqliteConnection};

use crate::sql::{Cell, FromRow, Row, Target};
use crate::{Error, Result};

const CONNECT_TIME: std::time::Duration = std::time::Duration::from_secs(10);

pub(super) enum Session {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
}

impl Session {
    pub async fn open(target: Target) -> Result<Self> {
        let connecting = async {
            Ok(match target {
                Target::Sqlite(options) => Self::Sqlite(options.connect().await?),
                Target::Postgres(options) => Self::Postgres(options.connect().await?),
            })
        };
        let late = || Err(Error::Database(std::io::Error::from(std::io::ErrorKind::TimedOut).into()));
        tokio::time::timeout(CONNECT_TIME, connecting).await.unwrap_or_else(|_| late())
    }

    pub fn is_postgres(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    pub async fn script(&mut self, sql: &str) -> Result<()> {
        let script = sqlx::raw_sql(AssertSqlSafe(sql.to_owned()));
        Ok(match self {
            Self::Sqlite(connection) => script.execute(connection).await.map(drop),
            Self::Postgres(connection) => script.execute(connection).await.map(drop),
        }?)
    }

    /// Only names from the catalogue may be part of `sql`.
    pub fn rows(&mut self, sql: &str, args: Vec<Cell>) -> BoxStream<'_, Result<Row>> {
        macro_rules! fetch {
            ($connection:expr, $row:path) => {{
                let query = sqlx::query(AssertSqlSafe(sql.to_owned()));
                let query = args.into_iter().fold(query, |query, cell| match cell {
                    Cell::Int(value) => query.bind(value),
                    Cell::Text(value) => query.bind(value),
                    Cell::Bytes(value) => query.bind(value),
                });
                query.fetch($connection).map_ok($row).map_err(Error::Database).boxed()
            }};
        }
        match self {
            Self::Sqlite(connection) => fetch!(connection, Row::Sqlite),
            Self::Postgres(connection) => fetch!(connection, Row::Postgres),
        }
    }

    pub async fn all<T: FromRow>(&mut self, sql: &str, args: Vec<Cell>) -> Result<Vec<T>> {
        self.rows(sql, args).try_collect::<Vec<_>>().await?.iter().map(T::from_row).collect()
    }

    /// The one number that `sql` gives as `value`, or 0.
    pub async fn number(&mut self, sql: &str, args: Vec<Cell>) -> Result<i64> {
        Ok(self.all::<Option<i64>>(sql, args).await?.pop().flatten().unwrap_or_default())
    }

    /// Rolls back whatever is under way.
    pub async fn close(self) {
        let closed = match self {
            Self::Sqlite(connection) => connection.close().await,
            Self::Postgres(connection) => connection.close().await,
        };
        if let Err(error) = closed {
            tracing::debug!(%error, "a database connection did not close cleanly");
        }
    }
}
