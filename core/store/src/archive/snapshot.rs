//! The store as it was at one moment. It takes no lock, so a running fleet goes on writing.

use super::session::Session;
use super::{Class, Column, Datum, FORMAT, Kind, Table};
use crate::db::{self};
use crate::sql::{Cell, Row, SqliteFile, Target, args};
use crate::{BotRevision, Error, Options, Result};

/// The idle time between two tables is that of the disk that the archive goes to.
const BEGIN_POSTGRES: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; \
                              SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0";

pub struct Snapshot {
    session: Session,
    /// The number of its latest migration. It is read as it is, and never upgraded.
    pub format: i64,
}

impl Snapshot {
    /// `None` where there is no store yet. None is made.
    pub async fn open(options: &Options) -> Result<Option<Self>> {
        let target =
            match options.database.as_ref().map_or_else(|| Ok(db::sqlite(&options.data)), db::postgres)? {
                Target::Sqlite(file) if !file.path.exists() => return Ok(None),
                Target::Sqlite(file) => Target::Sqlite(SqliteFile { read_only: true, ..file }),
                postgres => postgres,
            };
        let mut session = Session::open(target).await?;
        session.script(if session.is_postgres() { BEGIN_POSTGRES } else { "BEGIN" }).await?;
        let format = session.format().await?;
        Ok((format > 0).then_some(Self { session, format }))
    }

    /// Each after those that it refers to. Refuses a newer store, whose tables it would not all know.
    pub async fn tables(&mut self) -> Result<Vec<Table>> {
        if self.format > FORMAT {
            return Err(Error::newer(self.format));
        }
        self.session.tables().await
    }

    /// In the order of the primary key, which is the same on both databases.
    pub async fn each_row<E: From<Error>>(
        &mut self,
        table: &Table,
        with_secrets: bool,
        mut take: impl FnMut(Vec<Datum>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut order: Vec<_> = table.columns.iter().filter(|column| column.key > 0).collect();
        order.sort_by_key(|column| column.key);
        if order.is_empty() {
            order.extend(&table.columns);
        }
        let order = order.iter().map(|column| match column.kind {
            Kind::Text if self.session.is_postgres() => format!("{} COLLATE \"C\"", column.quoted()),
            _ => column.quoted(),
        });
        let order = order.collect::<Vec<_>>().join(", ");
        let only =
            if table.class == Some(Class::PartlySecret) && !with_secrets { "WHERE sealed = 0" } else { "" };
        let sql = format!("SELECT {} FROM {} {only} ORDER BY {order}", table.column_list(), table.name);
        let data = |row: &Row| table.columns.iter().map(|column| datum(row, column)).collect::<Result<_>>();
        self.session.each_row(&sql, args![], |row| take(data(&row)?)).await
    }

    /// The highest id that the table has ever given, or 0. Its row may be gone, yet still be named.
    pub async fn last_id(&mut self, table: &Table) -> Result<i64> {
        if !self.session.is_postgres() {
            return self
                .session
                .number("SELECT seq AS value FROM sqlite_sequence WHERE name = $1", args![table.name])
                .await;
        }
        let Some(sequence) = self.session.sequence(table).await? else { return Ok(0) };
        let sql = format!(
            "SELECT CASE WHEN is_called THEN last_value ELSE last_value - 1 END AS value FROM {sequence}"
        );
        self.session.number(&sql, args![]).await
    }

    /// The same as [`Reader::latest_bot_revisions`](crate::Reader::latest_bot_revisions).
    pub async fn latest_bot_revisions(&mut self) -> Result<Vec<BotRevision>> {
        self.if_there("bot_revisions", crate::db::tables::LATEST_BOT_REVISIONS).await
    }

    /// The connections that have a sealed login or keys.
    pub async fn sealed_connections(&mut self) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT connection AS value FROM connection_state WHERE sealed = 1";
        self.if_there("connection_state", sql).await
    }

    async fn if_there<T: crate::sql::FromRow>(&mut self, table: &str, sql: &str) -> Result<Vec<T>> {
        if self.session.table_names().await?.iter().any(|name| name == table) {
            self.session.all(sql, args![]).await
        } else {
            Ok(Vec::new())
        }
    }

    pub async fn close(self) {
        self.session.close().await;
    }
}

fn datum(row: &Row, column: &Column) -> Result<Datum> {
    let datum = match row.cell(&column.name, &column.kind.null())? {
        Cell::Int(number) => number.map(Datum::Int),
        Cell::Text(text) => text.map(Datum::Text),
        Cell::Bytes(bytes) => bytes.map(Datum::Bytes),
    };
    Ok(datum.unwrap_or(Datum::Null))
}
