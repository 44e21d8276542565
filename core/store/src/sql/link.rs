//! One connection to the database, which is made at first use and again after a failure.

use std::sync::Arc;
use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions as _, PgConnection, SqliteConnection};
use tokio::time::timeout;

use super::{Cell, Row};
use crate::health::Health;
use crate::{Error, Result};

const CONNECT_TIME: Duration = Duration::from_secs(10);
/// For a connection that dies without a word while the database itself answers.
const ANSWER_TIME: Duration = Duration::from_secs(60);
const CLOSE_TIME: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) enum Target {
    Sqlite(Box<SqliteConnectOptions>),
    Postgres(Box<PgConnectOptions>),
}

enum Connection {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
}

enum Statement<'a> {
    Script(&'a str),
    Query(&'static str, Vec<Cell>),
}

pub(crate) struct Link {
    target: Target,
    health: Arc<Health>,
    connection: Option<Connection>,
    /// How many outages there had been when it connected.
    outages: u64,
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
        Self { target, health, connection: None, outages: 0 }
    }

    pub(crate) fn is_postgres(&self) -> bool {
        self.target.postgres().is_some()
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.connection.is_some()
    }

    /// Runs statements that have no parameters, however long they take. The text is ours, never a user's.
    pub(crate) async fn script(&mut self, sql: &str) -> Result<()> {
        self.run(Statement::Script(sql), Duration::MAX).await.map(drop)
    }

    /// A script that is quick.
    pub(crate) async fn command(&mut self, sql: &str) -> Result<Vec<Row>> {
        self.run(Statement::Script(sql), ANSWER_TIME).await
    }

    pub(crate) async fn rows(&mut self, sql: &'static str, args: Vec<Cell>) -> Result<Vec<Row>> {
        self.run(Statement::Query(sql, args), ANSWER_TIME).await
    }

    async fn run(&mut self, statement: Statement<'_>, patience: Duration) -> Result<Vec<Row>> {
        let health = self.health.clone();
        let result = if self.is_postgres() {
            let answer = async {
                health.reachable()?;
                if self.is_connected() && self.outages != health.outages() {
                    return Err(Error::Unreachable("the connection was lost".to_owned()));
                }
                timeout(patience, self.fetch(statement)).await.map_err(|_| Error::silent(patience))?
            };
            // Boxed, or every future that reads the store would carry the driver's state.
            Box::pin(health.while_reachable(answer)).await
        } else {
            Box::pin(self.fetch(statement)).await
        };
        if let Err(error) = &result {
            // Closing also rolls back whatever was under way.
            self.connection = None;
            health.note(error);
        }
        result
    }

    async fn fetch(&mut self, statement: Statement<'_>) -> Result<Vec<Row>> {
        macro_rules! fetch {
            ($connection:expr, $row:path) => {{
                let rows = match statement {
                    Statement::Script(sql) => {
                        sqlx::raw_sql(AssertSqlSafe(sql.to_owned())).fetch_all($connection).await
                    }
                    Statement::Query(sql, args) => {
                        let query = args.into_iter().fold(sqlx::query(sql), |query, cell| match cell {
                            Cell::Int(value) => query.bind(value),
                            Cell::Text(value) => query.bind(value),
                            Cell::Bytes(value) => query.bind(value),
                        });
                        query.fetch_all($connection).await
                    }
                };
                rows.map(|rows| rows.into_iter().map($row).collect())
            }};
        }
        match self.connection().await? {
            Connection::Sqlite(connection) => fetch!(connection, Row::Sqlite).map_err(Error::of_sqlite),
            Connection::Postgres(connection) => fetch!(connection, Row::Postgres).map_err(Error::of_postgres),
        }
    }

    async fn connection(&mut self) -> Result<&mut Connection> {
        let connection = match (self.connection.take(), &self.target) {
            (Some(connection), _) => connection,
            (None, Target::Sqlite(options)) => {
                Connection::Sqlite(options.connect().await.map_err(Error::of_sqlite)?)
            }
            (None, Target::Postgres(options)) => {
                self.outages = self.health.outages();
                let connected = timeout(CONNECT_TIME, options.connect()).await;
                let connected = connected.map_err(|_| Error::silent(CONNECT_TIME))?;
                Connection::Postgres(connected.map_err(|error| Error::Unreachable(error.to_string()))?)
            }
        };
        Ok(self.connection.insert(connection))
    }

    pub(crate) async fn close(&mut self) {
        use sqlx::Connection as _;
        let closed = match self.connection.take() {
            Some(Connection::Sqlite(connection)) => connection.close().await,
            Some(Connection::Postgres(connection)) => {
                timeout(CLOSE_TIME, connection.close()).await.unwrap_or(Ok(()))
            }
            None => Ok(()),
        };
        if let Err(error) = closed {
            tracing::debug!(%error, "a database connection did not close cleanly");
        }
    }
}
