//! One connection to the database, which is made at first use, and to PostgreSQL again after a failure.

use std::sync::Arc;
use std::time::Duration;

use sqlx::postgres::{PgArguments, PgConnectOptions};
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, ConnectOptions as _, Connection as _, PgConnection, Postgres};
use tokio::time::timeout;

use super::{Cell, Row, Sqlite, SqliteFile};
use crate::health::Health;
use crate::{Error, Result};

pub(crate) const CONNECT_TIME: Duration = Duration::from_secs(10);
/// For a connection that dies without a word while the database itself answers.
const ANSWER_TIME: Duration = Duration::from_secs(60);
const CLOSE_TIME: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) enum Target {
    Sqlite(SqliteFile),
    Postgres(Box<PgConnectOptions>),
}

enum Statement<'a> {
    Script(&'a str),
    Query(&'static str, Vec<Cell>),
}

pub(crate) struct Link {
    end: End,
    health: Arc<Health>,
    /// How many outages there had been when it connected.
    outages: u64,
}

/// Where it leads, and the connection once one has been made.
enum End {
    Sqlite(SqliteFile, Option<Box<Sqlite>>),
    Postgres(Box<PgConnectOptions>, Option<PgConnection>),
}

impl Target {
    pub(crate) fn postgres(&self) -> Option<&PgConnectOptions> {
        match self {
            Self::Postgres(options) => Some(options),
            Self::Sqlite(_) => None,
        }
    }
}

impl Link {
    pub(crate) fn new(target: Target, health: Arc<Health>) -> Self {
        let end = match target {
            Target::Sqlite(file) => End::Sqlite(file, None),
            Target::Postgres(options) => End::Postgres(options, None),
        };
        Self { end, health, outages: 0 }
    }

    pub(crate) fn is_postgres(&self) -> bool {
        matches!(self.end, End::Postgres(..))
    }

    pub(crate) fn is_connected(&self) -> bool {
        matches!(self.end, End::Sqlite(_, Some(_)) | End::Postgres(_, Some(_)))
    }

    /// Runs statements that have no parameters, however long they take. The text is ours, never a user's.
    pub(crate) async fn script(&mut self, sql: &str) -> Result<()> {
        if self.is_postgres() {
            self.on_postgres(Statement::Script(sql), Duration::MAX).await.map(drop)
        } else {
            self.on_sqlite(|sqlite| sqlite.script(sql))
        }
    }

    /// Quick, and with no parameters. Only PostgreSQL takes several statements here.
    pub(crate) async fn command(&mut self, sql: &str) -> Result<Vec<Row>> {
        if self.is_postgres() {
            self.on_postgres(Statement::Script(sql), ANSWER_TIME).await
        } else {
            self.on_sqlite(|sqlite| sqlite.rows(sql, &[]))
        }
    }

    pub(crate) async fn rows(&mut self, sql: &'static str, args: Vec<Cell>) -> Result<Vec<Row>> {
        if self.is_postgres() {
            self.on_postgres(Statement::Query(sql, args), ANSWER_TIME).await
        } else {
            self.on_sqlite(|sqlite| sqlite.rows(sql, &args))
        }
    }

    pub(crate) fn on_sqlite<T>(&mut self, work: impl FnOnce(&mut Sqlite) -> Result<T>) -> Result<T> {
        let End::Sqlite(file, connection) = &mut self.end else { return Err(Error::Closed) };
        let result = match connection {
            Some(sqlite) => work(sqlite),
            None => Sqlite::open(file).and_then(|new| work(connection.insert(Box::new(new)))),
        };
        result.inspect_err(|error| self.health.note(error))
    }

    /// Also rolls back whatever is under way.
    pub(crate) fn disconnect(&mut self) {
        match &mut self.end {
            End::Sqlite(_, connection) => *connection = None,
            End::Postgres(_, connection) => *connection = None,
        }
    }

    async fn on_postgres(&mut self, statement: Statement<'_>, patience: Duration) -> Result<Vec<Row>> {
        let health = self.health.clone();
        let answer = async {
            health.reachable()?;
            if self.is_connected() && self.outages != health.outages() {
                return Err(Error::Unreachable("the connection was lost".to_owned()));
            }
            timeout(patience, self.fetch(statement)).await.map_err(|_| Error::silent(patience))?
        };
        // Boxed, or every future that reads the store would carry the driver's state.
        let result = Box::pin(health.while_reachable(answer)).await;
        if let Err(error) = &result {
            self.disconnect();
            health.note(error);
        }
        result
    }

    async fn fetch(&mut self, statement: Statement<'_>) -> Result<Vec<Row>> {
        let End::Postgres(options, connection) = &mut self.end else { return Err(Error::Closed) };
        let connection = match connection {
            Some(connection) => connection,
            None => {
                self.outages = self.health.outages();
                let connected = timeout(CONNECT_TIME, options.connect()).await;
                let connected = connected.map_err(|_| Error::silent(CONNECT_TIME))?;
                connection.insert(connected.map_err(|error| Error::Unreachable(error.to_string()))?)
            }
        };
        let rows = match statement {
            Statement::Script(sql) => {
                sqlx::raw_sql(AssertSqlSafe(sql.to_owned())).fetch_all(connection).await
            }
            Statement::Query(sql, args) => bound(sqlx::query(sql), args).fetch_all(connection).await,
        };
        Ok(rows.map_err(Error::of_postgres)?.into_iter().map(Row::Postgres).collect())
    }

    pub(crate) async fn close(&mut self) {
        if let End::Postgres(_, connection) = &mut self.end
            && let Some(connection) = connection.take()
            && let Ok(Err(error)) = timeout(CLOSE_TIME, connection.close()).await
        {
            tracing::debug!(%error, "a database connection did not close cleanly");
        }
        self.disconnect();
    }
}

pub(crate) fn bound(
    query: Query<'_, Postgres, PgArguments>,
    args: Vec<Cell>,
) -> Query<'_, Postgres, PgArguments> {
    args.into_iter().fold(query, |query, cell| match cell {
        Cell::Int(value) => query.bind(value),
        Cell::Text(value) => query.bind(value),
        Cell::Bytes(value) => query.bind(value),
    })
}
