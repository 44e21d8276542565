//! Lines of news between the processes that share a PostgreSQL database, over `NOTIFY`.
//!
//! A commit's lines arrive with it, and after all that its process has queued before. Lines may be missed,
//! and so only ever say where to look: the tables are what is true.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::sql::{Link, Postgres, Query, Server, args};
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

/// The lines that belong to no commit.
pub(crate) struct UnsentNews {
    /// With how many have ever been queued.
    lines: Mutex<(String, u64)>,
    added: Notify,
    /// With how many of them have left.
    link: tokio::sync::Mutex<(Link, u64)>,
}

/// Hears the other processes. While it is being awaited it also watches over the database: when
/// that falls silent, every call to the store fails at once until it answers again.
pub struct Listener {
    store: Store,
    server: Arc<Server>,
    connection: Option<Postgres>,
    next_ping: Instant,
    /// The pieces of one notice so far. Those of one transaction arrive together.
    pieces: String,
    lines: VecDeque<String>,
}

impl Store {
    /// `None` on SQLite, where there is nobody to hear.
    pub async fn listen(&self) -> Result<Option<Listener>> {
        let Some(server) = self.0.target.postgres().cloned() else { return Ok(None) };
        let (store, connection) = (self.clone(), Some(connect(&server).await?));
        let (next_ping, pieces, lines) = (Instant::now(), String::new(), VecDeque::new());
        Ok(Some(Listener { store, server, connection, next_ping, pieces, lines }))
    }

    /// Passes a line on soon, and before the news of any later commit. See [`Self::keep_telling`].
    pub fn queue_news(&self, line: &str) {
        let (lines, count) = &mut *self.0.unsent_news.lock();
        if self.is_shared() && lines.len() + line.len() < MOST_UNTOLD_BYTES {
            lines.extend([line, "\n"]);
            *count += 1;
            self.0.unsent_news.added.notify_one();
        }
    }

    /// Sends the queued lines. It never ends.
    pub async fn keep_telling(&self) {
        loop {
            self.0.unsent_news.added.notified().await;
            self.tell().await;
            sleep(GATHER).await;
        }
    }

    /// Returns once all that is queued now has left.
    async fn tell(&self) {
        let unsent = &self.0.unsent_news;
        let wanted = unsent.lock().1;
        let (link, sent) = &mut *unsent.link.lock().await;
        if *sent >= wanted {
            return;
        }
        let lines = {
            let (lines, count) = &mut *unsent.lock();
            *sent = *count;
            std::mem::take(lines)
        };
        let (notice, may_be_stale) = (notice(&self.0.holder, &lines), link.is_connected());
        // Failing twice, the lines are lost with the database, whose absence is logged elsewhere.
        if self.admit().is_ok() && link.run(&[&notice]).await.is_err() && may_be_stale {
            link.run(&[&notice]).await.ok();
        }
    }
}

impl Tx {
    /// Passes a line on to the other processes if this transaction commits.
    pub fn queue_news(&mut self, line: &str) {
        self.told.extend([line, "\n"]);
    }

    pub(crate) async fn send_news(&mut self) {
        if !self.told.is_empty() {
            self.store.tell().await;
            let notice = notice(&self.store.0.holder, &self.told);
            self.batch.add(notice);
        }
    }
}

impl UnsentNews {
    pub(crate) fn new(link: Link) -> Self {
        Self { lines: Mutex::default(), added: Notify::new(), link: tokio::sync::Mutex::new((link, 0)) }
    }

    pub(crate) async fn close(&self) {
        self.link.lock().await.0.close().await;
    }

    fn lock(&self) -> MutexGuard<'_, (String, u64)> {
        self.lines.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn notice(holder: &str, mut lines: &str) -> Query {
    let mut pieces = Vec::new();
    while !lines.is_empty() {
        let (piece, rest) = lines.split_at(lines.floor_char_boundary(PIECE_BYTES));
        // Numbered, since PostgreSQL delivers only the first of two that are alike.
        pieces.push(format!("{holder} {} {piece}", pieces.len()));
        lines = rest;
    }
    let sql = "SELECT COUNT(pg_notify($1, piece)) FROM json_array_elements_text(CAST($2 AS JSON)) piece";
    Query::new(sql, args![CHANNEL, pieces])
}

impl Listener {
    /// Outlasts any outage.
    pub async fn next(&mut self) -> Heard {
        loop {
            if let Some(line) = self.lines.pop_front() {
                return Heard::Line(line);
            }
            let Some(connection) = &mut self.connection else {
                match connect(&self.server).await {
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
            match timeout_at(self.next_ping, connection.notifications.recv()).await {
                Ok(Some(payload)) => self.piece_together(&payload),
                Ok(None) => self.connection = None,
                Err(_) => {
                    match timeout(PING_TIME, connection.script("SELECT 1")).await {
                        Ok(Ok(())) => {}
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

async fn connect(server: &Server) -> Result<Postgres> {
    let connecting = async {
        let connection = Postgres::connect(server).await?;
        connection.script(&format!("LISTEN {CHANNEL}")).await.map(|()| connection)
    };
    timeout(PING_TIME, connecting).await.map_err(|_| Error::silent(PING_TIME))?
}
