//! Fills an empty store, in one transaction. The tables are made as they were in the archive's
//! version, filled, and then migrated like any others.

use std::fs::File;

use super::session::Session;
use super::{Datum, FORMAT, Kind, Table};
use crate::db::{self, migrate};
use crate::sql::{Cell, args};
use crate::{Error, Options, Result};

/// One statement's worth. Both databases take 30,000 parameters.
const BATCH_CELLS: usize = 2000;
const BATCH_BYTES: usize = 4 << 20;

/// Dropping it leaves the store as it was.
pub struct Loader {
    session: Session,
    format: i64,
    _folder_lock: Option<File>,
}

impl Loader {
    /// Refuses a store that is in use or not empty. `format` is the archive's.
    pub async fn begin(options: &Options, format: i64) -> Result<Self> {
        if format > FORMAT {
            return Err(Error::newer(format));
        }
        let (target, _folder_lock) = match &options.database {
            Some(url) => (db::postgres(url)?, None),
            None => (db::sqlite(&options.data), Some(db::lock(&options.data)?)),
        };
        let mut session = Session::open(target).await?;
        let begin = format!(
            "BEGIN; SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0;
             SET LOCAL client_min_messages = warning; {}",
            crate::db::turn::LOCK_WHOLE
        );
        session.script(if session.is_postgres() { &begin } else { "BEGIN IMMEDIATE" }).await?;
        let mut loader = Self { session, format, _folder_lock };
        let mut found = loader.session.format().await?;
        if found > FORMAT {
            return Err(Error::newer(found));
        }
        if found > 0 {
            loader.refuse_content().await?;
        }
        if found > format {
            loader.drop_tables().await?;
            found = 0;
        }
        loader.migrate(found, format).await?;
        Ok(loader)
    }

    /// As they were in the archive's version, each after those that it refers to.
    pub async fn tables(&mut self) -> Result<Vec<Table>> {
        self.session.tables().await
    }

    /// Each row has a datum for each of the table's columns. `last_id` is as the snapshot gave it.
    pub async fn fill<E: From<Error>>(
        &mut self,
        table: &Table,
        rows: impl Iterator<Item = Result<Vec<Datum>, E>>,
        last_id: i64,
    ) -> Result<(), E> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for row in rows {
            let row = row?;
            if row.len() != table.columns.len() {
                return Err(Error::Archive(format!("a row of {} has the wrong columns", table.name)).into());
            }
            for (datum, column) in row.into_iter().zip(&table.columns) {
                let (size, cell) = cell(datum, column.kind).ok_or_else(|| {
                    Error::Archive(format!("{}.{} has a value of the wrong kind", table.name, column.name))
                })?;
                bytes += size;
                batch.push(cell);
            }
            if batch.len() >= BATCH_CELLS || bytes >= BATCH_BYTES {
                self.insert(table, std::mem::take(&mut batch)).await?;
                bytes = 0;
            }
        }
        self.insert(table, batch).await?;
        Ok(self.number_on(table, last_id).await?)
    }

    pub async fn commit(mut self) -> Result<()> {
        self.migrate(self.format, FORMAT).await?;
        // Without statistics, the first queries would scan whole tables.
        self.session.script(if self.session.is_postgres() { "ANALYZE; COMMIT" } else { "COMMIT" }).await?;
        self.session.close().await;
        Ok(())
    }

    async fn refuse_content(&mut self) -> Result<()> {
        let live = "SELECT COUNT(*) AS value FROM holders WHERE expires_at > EXTRACT(EPOCH FROM clock_timestamp()) * 1000";
        if self.session.is_postgres() && self.session.number(live, args![]).await? > 0 {
            return Err(Error::Archive(
                "a fleet is running on this database. Stop it, or name a new one".to_owned(),
            ));
        }
        for Table { name, .. } in self.tables().await?.iter().filter(|table| table.is_archived(true)) {
            let sql = format!("SELECT COUNT(*) AS value FROM (SELECT 1 FROM {name} LIMIT 1) AS first");
            if self.session.number(&sql, args![]).await? > 0 {
                return Err(Error::Archive(format!(
                    "this store is not empty (it has {name}). Name a new folder with --data, or a new database with --database"
                )));
            }
        }
        Ok(())
    }

    /// They are empty, but newer than the archive.
    async fn drop_tables(&mut self) -> Result<()> {
        let (mut tables, mut functions) = (self.tables().await?, Vec::<String>::new());
        tables.retain(|table| table.class.is_some());
        for Table { name, .. } in tables.iter().rev() {
            if self.session.is_postgres() {
                let sql = "SELECT CAST(CAST(tgfoid AS regprocedure) AS TEXT) AS value FROM pg_trigger
                           WHERE tgrelid = to_regclass($1) AND NOT tgisinternal";
                functions.extend(self.session.all::<String>(sql, args![name]).await?);
            }
            self.session.script(&format!("DROP TABLE {name}")).await?;
        }
        for function in functions {
            self.session.script(&format!("DROP FUNCTION IF EXISTS {function}")).await?;
        }
        Ok(())
    }

    async fn migrate(&mut self, from: i64, to: i64) -> Result<()> {
        self.session.script(migrate::PREPARE).await?;
        for (number, sql) in
            migrate::scripts(self.session.is_postgres()).filter(|(number, _)| *number > from && *number <= to)
        {
            self.session
                .script(&format!("{sql}\n; INSERT INTO migrations (number) VALUES ({number})"))
                .await?;
        }
        Ok(())
    }

    async fn insert(&mut self, table: &Table, cells: Vec<Cell>) -> Result<()> {
        if cells.is_empty() {
            return Ok(());
        }
        // A bare `?` spares SQLite a search by name for each parameter.
        let mark = |number| if self.session.is_postgres() { format!("${number}") } else { "?".to_owned() };
        let marks: Vec<String> = (1..=cells.len()).map(mark).collect();
        let rows: Vec<String> =
            marks.chunks(table.columns.len()).map(|row| format!("({})", row.join(", "))).collect();
        let sql = format!("INSERT INTO {} ({}) VALUES {}", table.name, table.column_list(), rows.join(", "));
        self.session.all::<i64>(&sql, cells).await.map(drop)
    }

    /// Makes the next id higher than any that was ever given.
    async fn number_on(&mut self, table: &Table, last_id: i64) -> Result<()> {
        let name = &table.name;
        if self.session.is_postgres() {
            let Some(sequence) = self.session.sequence(table).await? else { return Ok(()) };
            let last_id = last_id
                .max(self.session.number(&format!("SELECT MAX(id) AS value FROM {name}"), args![]).await?);
            // Unlike `setval`, this is rolled back with the rest.
            return self
                .session
                .script(&format!("ALTER SEQUENCE {sequence} RESTART {}", last_id.saturating_add(1)))
                .await;
        }
        let sql = "DELETE FROM sqlite_sequence WHERE name = $1 RETURNING seq AS value";
        let last_id = last_id.max(self.session.number(sql, args![name]).await?);
        let sql = "INSERT INTO sqlite_sequence (name, seq) SELECT $1, $2 WHERE $2 > 0";
        self.session.number(sql, args![name, last_id]).await.map(drop)
    }
}

/// With its size. `None` if the column holds another kind.
fn cell(datum: Datum, kind: Kind) -> Option<(usize, Cell)> {
    Some(match (datum, kind) {
        (Datum::Null, kind) => (0, kind.null()),
        (Datum::Int(number), Kind::Int) => (8, Cell::Int(Some(number))),
        (Datum::Text(text), Kind::Text) if !text.contains('\0') => (text.len(), Cell::Text(Some(text))),
        (Datum::Bytes(bytes), Kind::Bytes) => (bytes.len(), Cell::Bytes(Some(bytes))),
        _ => return None,
    })
}
