//! One connection, for statements that are put together from the catalogue.

use futures::TryStreamExt as _;
use sqlx::{AssertSqlSafe, ConnectOptions as _, Connection as _, PgConnection};

use crate::sql::{CONNECT_TIME, Cell, FromRow, Row, Sqlite, Target, bound};
use crate::{Error, Result};

pub(super) enum Session {
    Sqlite(Box<Sqlite>),
    Postgres(PgConnection),
}

impl Session {
    pub async fn open(target: Target) -> Result<Self> {
        match target {
            Target::Sqlite(file) => Sqlite::open(&file).map(|sqlite| Self::Sqlite(sqlite.into())),
            Target::Postgres(options) => {
                let connected = tokio::time::timeout(CONNECT_TIME, options.connect()).await;
                Ok(Self::Postgres(connected.map_err(|_| Error::silent(CONNECT_TIME))??))
            }
        }
    }

    pub fn is_postgres(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    pub async fn script(&mut self, sql: &str) -> Result<()> {
        match self {
            Self::Sqlite(sqlite) => sqlite.script(sql),
            Self::Postgres(connection) => {
                Ok(sqlx::raw_sql(AssertSqlSafe(sql.to_owned())).execute(connection).await.map(drop)?)
            }
        }
    }

    /// Only names from the catalogue may be part of `sql`.
    pub async fn each_row<E: From<Error>>(
        &mut self,
        sql: &str,
        args: Vec<Cell>,
        mut take: impl FnMut(Row) -> Result<(), E>,
    ) -> Result<(), E> {
        match self {
            Self::Sqlite(sqlite) => sqlite.each_row(sql, &args, take),
            Self::Postgres(connection) => {
                let mut rows = bound(sqlx::query(AssertSqlSafe(sql.to_owned())), args).fetch(connection);
                while let Some(row) = rows.try_next().await.map_err(Error::from)? {
                    take(Row::Postgres(row))?;
                }
                Ok(())
            }
        }
    }

    pub async fn all<T: FromRow>(&mut self, sql: &str, args: Vec<Cell>) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each_row(sql, args, |row| T::from_row(&row).map(|one| all.push(one))).await?;
        Ok(all)
    }

    /// The one number that `sql` gives as `value`, or 0.
    pub async fn number(&mut self, sql: &str, args: Vec<Cell>) -> Result<i64> {
        Ok(self.all::<Option<i64>>(sql, args).await?.pop().flatten().unwrap_or_default())
    }

    /// Rolls back whatever is under way.
    pub async fn close(self) {
        if let Self::Postgres(connection) = self
            && let Err(error) = connection.close().await
        {
            tracing::debug!(%error, "a database connection did not close cleanly");
        }
    }
}
