//! One connection to the database, which is made at first use, and to PostgreSQL again after a failure.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

use super::{Postgres, Query, Row, Server, Sqlite, SqliteFile};
use crate::health::Health;
use crate::{Error, Result};

/// For a connection that dies without a word while the database itself answers.
const ANSWER_TIME: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) enum Target {
    Sqlite(SqliteFile),
    Postgres(Arc<Server>),
}

enum Statement<'a> {
    Script(&'a str),
    Command(&'a str),
    Queries(&'a [&'a Query]),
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
    Postgres(Arc<Server>, Option<Box<Postgres>>),
}

impl Target {
    pub(crate) fn postgres(&self) -> Option<&Arc<Server>> {
        match self {
            Self::Postgres(server) => Some(server),
            Self::Sqlite(_) => None,
        }
    }
}

impl Link {
    pub(crate) fn new(target: Target, health: Arc<Health>) -> Self {
        let end = match target {
            Target::Sqlite(file) => End::Sqlite(file, None),
            Target::Postgres(server) => End::Postgres(server, None),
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

    /// One quick statement with no parameters.
    pub(crate) async fn command(&mut self, sql: &str) -> Result<Vec<Row>> {
        if self.is_postgres() {
            Ok(self.on_postgres(Statement::Command(sql), ANSWER_TIME).await?.pop().unwrap_or_default())
        } else {
            self.on_sqlite(|sqlite| sqlite.rows(sql, &[]))
        }
    }

    /// The rows of each, in one round trip to PostgreSQL.
    pub(crate) async fn run(&mut self, queries: &[&Query]) -> Result<Vec<Vec<Row>>> {
        self.on_postgres(Statement::Queries(queries), ANSWER_TIME).await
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

    async fn on_postgres(&mut self, statement: Statement<'_>, patience: Duration) -> Result<Vec<Vec<Row>>> {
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

    async fn fetch(&mut self, statement: Statement<'_>) -> Result<Vec<Vec<Row>>> {
        let End::Postgres(server, connection) = &mut self.end else { return Err(Error::Closed) };
        let postgres = match connection {
            Some(postgres) => postgres,
            None => {
                self.outages = self.health.outages();
                connection.insert(Box::new(Postgres::connect(server).await?))
            }
        };
        match statement {
            Statement::Script(sql) => postgres.script(sql).await.map(|()| Vec::new()),
            Statement::Command(sql) => {
                let mut rows = Vec::new();
                let keep = |row| {
                    rows.push(row);
                    Ok::<_, Error>(())
                };
                postgres.each_row(sql, &[], keep).await.map(|()| vec![rows])
            }
            Statement::Queries(queries) => postgres.run(queries).await,
        }
    }

    pub(crate) async fn close(&mut self) {
        if let End::Postgres(_, connection) = &mut self.end
            && let Some(postgres) = connection.take()
        {
            postgres.close().await;
        }
        self.disconnect();
    }
}
