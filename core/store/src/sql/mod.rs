//! The thin layer that lets one query, with `$1` parameters, run on both databases.

mod column;
mod link;

use sqlx::Row as _;
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use tokio::sync::OwnedMutexGuard;

pub(crate) use column::{Cell, FromCell, ToCell, args, json_column, record, row_id, stored_as, word_column};
pub(crate) use link::{Link, Target};

use crate::{Error, Result};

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
            && self.link()?.is_connected()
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
