//! One connection to PostgreSQL. The driver is tokio-postgres, which can send many statements in one round trip.

mod server;
mod tls;

use std::collections::HashMap;
use std::error::Error as _;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use bytes::BytesMut;
use futures::TryStreamExt as _;
use futures::future::{poll_fn, try_join_all};
use rusqlite::types::Value;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_postgres::error::{DbError, SqlState};
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{AsyncMessage, Client, RowStream, SimpleQueryMessage, Statement};
use tokio_util::task::AbortOnDropHandle;

pub(crate) use self::server::Server;
use super::{Cell, Query, Row};
use crate::{Error, Result};

const CONNECT_TIME: Duration = Duration::from_secs(10);
const CLOSE_TIME: Duration = Duration::from_secs(1);

/// Dropping it rolls back whatever is under way.
pub(crate) struct Postgres {
    client: Client,
    prepared: HashMap<&'static str, Statement>,
    /// The payloads of the channels that it listens to. It ends with the connection.
    pub(crate) notifications: mpsc::UnboundedReceiver<String>,
    wire: AbortOnDropHandle<()>,
}

impl Postgres {
    pub(crate) async fn connect(server: &Server) -> Result<Self> {
        let connected = timeout(CONNECT_TIME, server.config.connect(server.tls.clone())).await;
        let connected = connected.map_err(|_| Error::silent(CONNECT_TIME))?;
        let (client, mut connection) = connected.map_err(|error| Error::Unreachable(cause(&error)))?;
        let (heard, notifications) = mpsc::unbounded_channel();
        let wire = tokio::spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
                if let AsyncMessage::Notification(notification) = message {
                    heard.send(notification.payload().to_owned()).ok();
                }
            }
        });
        Ok(Self { client, prepared: HashMap::new(), notifications, wire: AbortOnDropHandle::new(wire) })
    }

    /// Statements without parameters.
    pub(crate) async fn script(&self, sql: &str) -> Result<()> {
        Ok(self.client.batch_execute(sql).await?)
    }

    /// Sends them all before it awaits the first answer. One that is new here costs a round trip more.
    pub(crate) async fn run(&mut self, queries: &[&Query]) -> Result<Vec<Vec<Row>>> {
        let client = &self.client;
        let new = queries.iter().filter(|query| !self.prepared.contains_key(query.sql));
        let new: HashMap<&str, Vec<Type>> =
            new.map(|query| (query.sql, query.args.iter().map(kind).collect())).collect();
        let preparing = new.into_iter().map(|(sql, kinds)| async move {
            // To SQLite, the rest of such a line is a comment.
            client
                .prepare_typed(&sql.replace("--postgres ", ""), &kinds)
                .await
                .map(|prepared| (sql, prepared))
        });
        self.prepared.extend(try_join_all(Vec::from_iter(preparing)).await?);

        let mut answers = Vec::new();
        for query in queries {
            let statement = self.prepared.get(query.sql).ok_or(Error::Closed)?;
            answers.push(async move {
                let mut rows = Vec::new();
                let keep = |row| {
                    rows.push(row);
                    Ok::<_, Error>(())
                };
                read(client.query_raw(statement, query.args.as_slice()).await?, keep).await.map(|()| rows)
            });
        }
        try_join_all(answers).await
    }

    /// For a statement that is used once, or for more rows than fit in memory.
    pub(crate) async fn each_row<E: From<Error>>(
        &self,
        sql: &str,
        args: &[Cell],
        take: impl FnMut(Row) -> Result<(), E>,
    ) -> Result<(), E> {
        let args: Vec<(&Cell, Type)> = args.iter().map(|cell| (cell, kind(cell))).collect();
        read(self.client.query_typed_raw(sql, args).await.map_err(Error::from)?, take).await
    }

    pub(crate) async fn close(self) {
        drop(self.client);
        timeout(CLOSE_TIME, self.wire).await.ok();
    }

    /// The server process that answers the last statement of `sql`, which must be for its id.
    async fn process(&self, sql: &str) -> Result<Option<String>> {
        Ok(self.client.simple_query(sql).await?.iter().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => row.get(0).map(str::to_owned),
            _ => None,
        }))
    }
}

impl Server {
    /// Fails behind a pooler that lends its connections for a transaction at a time. That shows when one
    /// client is given the other's server process, or does not get its own back.
    pub(crate) async fn check_sessions(&self) -> Result<()> {
        let (first, second) = futures::try_join!(Postgres::connect(self), Postgres::connect(self))?;
        let ask = "SELECT pg_backend_pid()";
        let asking = async {
            let own = first.process(ask).await?;
            let other = second.process(&format!("BEGIN; {ask}")).await?;
            let lasts = own != other && own == first.process(ask).await?;
            second.script("ROLLBACK").await.map(|()| lasts)
        };
        let lasts = timeout(CONNECT_TIME, asking).await.map_err(|_| Error::silent(CONNECT_TIME))??;
        futures::join!(first.close(), second.close());
        if lasts { Ok(()) } else { Err(Error::Pooled) }
    }
}

async fn read<E: From<Error>>(rows: RowStream, mut take: impl FnMut(Row) -> Result<(), E>) -> Result<(), E> {
    let (mut rows, mut names) = (pin!(rows), None::<Arc<[Box<str>]>>);
    while let Some(row) = rows.try_next().await.map_err(Error::from)? {
        let columns = row.columns();
        let names = names.get_or_insert_with(|| columns.iter().map(|column| column.name().into()).collect());
        let values = columns.iter().enumerate().map(|(index, column)| {
            Ok(match *column.type_() {
                Type::VOID => Value::Null,
                Type::INT8 => row.try_get::<_, Option<i64>>(index)?.into(),
                Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(index)?.into(),
                _ => row.try_get::<_, Option<String>>(index)?.into(),
            })
        });
        take(Row { names: names.clone(), values: values.collect::<Result<_>>()? })?;
    }
    Ok(())
}

fn kind(cell: &Cell) -> Type {
    match cell {
        Cell::Int(_) => Type::INT8,
        Cell::Text(_) => Type::TEXT,
        Cell::Bytes(_) => Type::BYTEA,
    }
}

impl ToSql for Cell {
    fn to_sql(
        &self,
        kind: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Send + Sync>> {
        match self {
            Self::Int(value) => value.to_sql_checked(kind, out),
            Self::Text(value) => value.to_sql_checked(kind, out),
            Self::Bytes(value) => value.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

/// Only its kind, since the driver logs parameters at the debug level.
impl fmt::Debug for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(kind(self).name())
    }
}

/// Without the server's details, which may quote a row.
fn cause(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let is_broken = error.is_closed() || error.source().is_some_and(|source| source.is::<io::Error>());
        match error.code().map(SqlState::code) {
            Some("53100") => Self::Full,
            Some("55P03") => Self::LockHeld,
            // A deadlock, or a cap that others have reached meanwhile.
            Some("40P01") => Self::NeedsWhole,
            Some("23502") if error.as_db_error().and_then(DbError::table) == Some("balances") => {
                Self::NeedsWhole
            }
            // The server ended the session, is stopping or starting, or has become a standby.
            Some("25P03" | "57P01" | "57P02" | "57P03" | "25006" | "08P01") => {
                Self::Unreachable(cause(&error))
            }
            _ if is_broken => Self::Unreachable(cause(&error)),
            _ => Self::Database(cause(&error).into()),
        }
    }
}
