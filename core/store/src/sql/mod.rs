//! The thin layer that lets one query, with `$1` parameters, run on both databases.

mod column;
mod link;
mod row;
mod sqlite;

use tokio::sync::OwnedMutexGuard;

pub(crate) use column::{Cell, FromCell, ToCell, args, json_column, record, row_id, stored_as, word_column};
pub(crate) use link::{CONNECT_TIME, Link, Target, bound};
pub(crate) use row::{FromRow, Row};
pub(crate) use sqlite::{Sqlite, SqliteFile, blocking};

use crate::{Error, Result};

/// Reads the store. Hold one only briefly: there are few.
pub struct Reader {
    /// Taken out only by a transaction that is ending.
    pub(crate) link: Option<OwnedMutexGuard<Link>>,
    pub(crate) in_transaction: bool,
    has_failed: bool,
}

impl Reader {
    pub(crate) fn on(link: OwnedMutexGuard<Link>) -> Self {
        Self { link: Some(link), in_transaction: false, has_failed: false }
    }

    pub(crate) fn link(&mut self) -> Result<&mut Link> {
        match self.link.as_deref_mut() {
            // Going on would run the rest of a failed transaction outside of it.
            Some(link) if !self.in_transaction || (link.is_connected() && !self.has_failed) => Ok(link),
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
        let rows = self.link()?.rows(sql, args).await;
        self.has_failed |= rows.is_err();
        rows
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
        self.first(sql, args).await?.ok_or_else(|| sqlx::Error::RowNotFound.into())
    }

    pub(crate) async fn execute(&mut self, sql: &'static str, args: Vec<Cell>) -> Result<()> {
        self.rows(sql, args).await.map(drop)
    }
}
