//! Lines of news between the processes that share a PostgreSQL database, over `NOTIFY`.
//!
//! All of a process's lines leave through its one writing connection, so they arrive in order. They
//! may be missed, and so only ever say where to look: the tables are what is true.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::sql::{Link, args};
use crate::{Error, Result, Store, Tx};

const CHANNEL: &str = "baton";
/// PostgreSQL takes less than 8,000 bytes, and each piece has a heading.
const PIECE_BYTES: usize = 7900;
/// Beyond this, lines that belong to no commit are dropped.
const MOST_UNTOLD_BYTES: usize = 32 << 20;
/// Gathers the pieces of a streamed answer into fewer notifications.
const GATHER: Duration = Duration::from_millis(20);
const PING_EVERY: Duration = Duration::from_secs(1);
/// A database that takes longer over a ping counts as lost.
const PING_TIME: Duration = Duration::from_secs(5);
const RECONNECT_EVERY: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Heard {
    Line(String),
    /// The connection was made anew, so anything may have been missed.
    Gap,
}

/// The lines that wait for the writing connection.
#[derive(Default)]
pub(crate) struct UnsentNews {
    lines: Mutex<String>,
    added: Notify,
}

/// Hears the other processes. While it is being awaited it also watches over the database: when
/// that falls silent, every call to the store fails at once until it answers again.
pub struct Listener {
    store: Store,
    options: PgConnectOptions,
    connection: Option<PgListener>,
    next_ping: Instant,
    /// The pieces of one notice so far. Those of one transaction arrive together.
    pieces: String,
    lines: VecDeque<String>,
}

impl Store {
    /// `None` on SQLite, where there is nobody to hear.
    pub async fn listen(&self) -> Result<Option<Listener>> {
        let Some(options) = self.0.target.postgres().cloned() else { return Ok(None) };
        let (store, connection) = (self.clone(), Some(connect(&options).await?));
        let (next_ping, pieces, lines) = (Instant::now(), String::new(), VecDeque::new());
        Ok(Some(Listener { store, options, connection, next_ping, pieces, lines }))
    }

    /// Passes a line on soon, and before the news of any later commit. See [`Self::keep_telling`].
    pub fn queue_news(&self, line: &str) {
        let mut lines = self.0.unsent_news.lock();
        if self.is_shared() && lines.len() + line.len() < MOST_UNTOLD_BYTES {
            lines.extend([line, "\n"]);
            self.0.unsent_news.added.notify_one();
        }
    }

    /// Sends the lines that no commit has taken along. It never ends.
    pub async fn keep_telling(&self) {
        loop {
            self.0.unsent_news.added.notified().await;
            let mut link = self.0.queue.wait(crate::Rank::First).await;
            let lines = self.0.unsent_news.take();
            if self.admit().is_ok() {
                // The lines are lost with the database, whose absence is logged elsewhere.
                notify(&mut link, &self.0.holder, &lines).await.ok();
            }
            drop(link);
            sleep(GATHER).await;
        }
    }
}

impl Tx {
    /// Passes a line on to the other processes if this transaction commits.
    pub fn queue_news(&mut self, line: &str) {
        self.told.extend([line, "\n"]);
    }

    pub(crate) async fn send_news(&mut self) -> Result<()> {
        if self.told.is_empty() || !self.is_postgres() {
            return Ok(());
        }
        let (holder, lines) = (self.holder(), self.store.0.unsent_news.take() + &self.told);
        notify(self.link()?, &holder, &lines).await
    }
}

impl UnsentNews {
    fn lock(&self) -> MutexGuard<'_, String> {
        self.lines.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self) -> String {
        std::mem::take(&mut self.lock())
    }
}

async fn notify(link: &mut Link, holder: &str, mut lines: &str) -> Result<()> {
    let mut pieces = Vec::new();
    while !lines.is_empty() {
        let (piece, rest) = lines.split_at(lines.floor_char_boundary(PIECE_BYTES));
        // Numbered, since PostgreSQL delivers only the first of two that are alike.
        pieces.push(format!("{holder} {} {piece}", pieces.len()));
        lines = rest;
    }
    if pieces.is_empty() {
        return Ok(());
    }
    let sql = "SELECT COUNT(pg_notify($1, piece)) FROM json_array_elements_text(CAST($2 AS JSON)) piece";
    link.rows(sql, args![CHANNEL, pieces]).await.map(drop)
}

impl Listener {
    /// Outlasts any outage.
    pub async fn next(&mut self) -> Heard {
        loop {
            if let Some(line) = self.lines.pop_front() {
                return Heard::Line(line);
            }
            let Some(connection) = &mut self.connection else {
                match connect(&self.options).await {
                    Ok(connection) => {
                        self.connection = Some(connection);
                        self.store.0.health.found();
                        return Heard::Gap;
                    }
                    Err(error) => self.store.0.health.lost(error.cause()),
                }
                sleep(RECONNECT_EVERY).await;
                continue;
            };
            match timeout_at(self.next_ping, connection.try_recv()).await {
                Ok(Ok(Some(notification))) => self.piece_together(notification.payload()),
                Ok(Ok(None) | Err(_)) => self.connection = None,
                Err(_) => {
                    match timeout(PING_TIME, sqlx::raw_sql("SELECT 1").execute(connection)).await {
                        Ok(Ok(_)) => {}
                        Ok(Err(_)) => self.connection = None,
                        Err(_) => {
                            self.connection = None;
                            self.store.0.health.lost(Error::silent(PING_TIME).cause());
                        }
                    }
                    self.next_ping = Instant::now() + PING_EVERY;
                }
            }
        }
    }

    fn piece_together(&mut self, payload: &str) {
        let mut words = payload.splitn(3, ' ');
        let (Some(from), Some(number), Some(piece)) = (words.next(), words.next(), words.next()) else {
            return;
        };
        if from == self.store.0.holder {
            return;
        }
        if number == "0" {
            self.pieces.clear();
        }
        self.pieces.push_str(piece);
        if piece.ends_with('\n') {
            self.lines.extend(std::mem::take(&mut self.pieces).lines().map(str::to_owned));
        }
    }
}

async fn connect(options: &PgConnectOptions) -> Result<PgListener> {
    use sqlx::{ConnectOptions as _, Connection as _};
    let connecting = async {
        // A listener needs a pool, which would keep trying and then not say what was wrong.
        options.connect().await?.close().await?;
        let pool = PgPoolOptions::new().max_connections(1).max_lifetime(None).idle_timeout(None);
        let mut listener = PgListener::connect_with(&pool.connect_lazy_with(options.clone())).await?;
        listener.eager_reconnect(false);
        listener.listen(CHANNEL).await.map(|()| listener)
    };
    let connected = timeout(PING_TIME, connecting).await.map_err(|_| Error::silent(PING_TIME))?;
    connected.map_err(|error| Error::Unreachable(error.to_string()))
}
