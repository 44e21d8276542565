//! One connection, for statements that are put together from the catalogue.

use crate::sql::{Cell, FromRow, Postgres, Row, Sqlite, Target};
use crate::{Error, Result};

pub(super) enum Session {
    Sqlite(Box<Sqlite>),
    Postgres(Box<Postgres>),
}

impl Session {
    pub async fn open(target: Target) -> Result<Self> {
        match target {
            Target::Sqlite(file) => Sqlite::open(&file).map(|sqlite| Self::Sqlite(sqlite.into())),
            Target::Postgres(server) => Ok(Self::Postgres(Postgres::connect(&server).await?.into())),
        }
    }

    pub fn is_postgres(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    pub async fn script(&mut self, sql: &str) -> Result<()> {
        match self {
            Self::Sqlite(sqlite) => sqlite.script(sql),
            Self::Postgres(postgres) => postgres.script(sql).await,
        }
    }

    /// Only names from the catalogue may be part of `sql`.
    pub async fn each_row<E: From<Error>>(
        &mut self,
        sql: &str,
        args: Vec<Cell>,
        take: impl FnMut(Row) -> Result<(), E>,
    ) -> Result<(), E> {
        match self {
            Self::Sqlite(sqlite) => sqlite.each_row(sql, &args, take),
            Self::Postgres(postgres) => postgres.each_row(sql, &args, take).await,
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
        if let Self::Postgres(postgres) = self {
            postgres.close().await;
        }
    }
}
