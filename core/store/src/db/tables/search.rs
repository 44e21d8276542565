//! Looking words up in the full-text index, within what the asker may see. All results are newest first.

use super::index::file_start;
use baton_protocol::{Address, Name, Time};

use super::audiences::readable;
use crate::sql::{Cell, FromRow, args, record};
use crate::{FileStart, Memory, MessageId, Query, Readable, Reader, Result, RunId, ThreadId, Tx};

#[derive(Clone, Copy)]
pub struct Search<'a> {
    /// A text must have all the words of one of these.
    pub any_of: &'a [Query],
    /// Whose memory and conversations. `None` for every bot's.
    pub bot: Option<&'a Name>,
    pub limit: u32,
}

/// The conversations that a search covers: the sum of these.
#[derive(Clone, Copy, Default)]
pub struct Reach<'a> {
    pub thread: Option<ThreadId>,
    /// The other threads of this channel.
    pub channel: Option<&'a Address>,
    /// Their DMs, and the threads in which they have asked a bot something.
    pub person: Option<&'a str>,
    pub others: OtherChannels,
    /// What this run was given to answer is left out.
    pub asker: Option<RunId>,
}

#[derive(Clone, Copy, Default)]
pub enum OtherChannels {
    #[default]
    None = 0,
    All = 1,
    /// The admins' chats in the API, and the channels that are the whole team's.
    Team = 2,
}

record! {
    /// A message that has a word.
    pub Posting {
        id: MessageId,
        author: String,
        sent_at: Time,
    }
}

record! {
    /// A message near the one that is its `anchor`, or that one itself.
    pub Nearby {
        anchor: MessageId,
        id: MessageId,
        author: String,
        sent_at: Time,
        /// Its first 2,000 characters.
        start: String,
        characters: u64,
    }
}

/// One query over an index's table, for SQLite and for PostgreSQL. `$1` is the words and `$2` the limit.
macro_rules! matching {
    ($columns:expr, $index:literal, $joins:literal, $condition:expr) => {
        [
            matching!(@ $columns, $index, $joins, concat!($index, " MATCH $1"), $condition),
            matching!(@ $columns, $index, $joins, "words @@ CAST(CAST($1 AS TEXT) AS TSQUERY)", $condition),
        ]
    };
    (@ $columns:expr, $index:literal, $joins:literal, $matches:expr, $condition:expr) => {
        concat!(
            "SELECT ", $columns, " FROM ", $index, " ", $joins, " WHERE ", $matches, " AND ", $condition,
            " ORDER BY ", $index, ".rowid DESC LIMIT $2"
        )
    };
}

/// Whether the message `m` of the thread `t` is within reach. Only a DM's address has an account. The triggers come
/// last, since looking at them reads more pages than all the rest.
macro_rules! in_reach {
    () => {
        r#"($3 = '' OR (m.source = 'bot' AND m.author = $3)
                    OR EXISTS (SELECT 1 FROM conversations c WHERE c.thread = t.id AND c.bot = $3))
           AND (t.id = $4 OR m.audience = $7
                OR (t.address LIKE '%"account":null}' AND t.platform <> 'task'
                    AND ($8 = 1 OR (t.platform = $5 AND t.channel = $6)
                         OR ($8 = 2 AND (t.platform = 'api' OR t.platform || ':' || t.channel IN
                               (SELECT name FROM channels WHERE readership IN ('team', 'marked'))))))
                OR EXISTS (SELECT 1 FROM triggers g WHERE g.thread = t.id AND g.person = $7 AND g.routine IS NULL))"#
    };
}
pub(super) use in_reach;

/// The message `m` is none that the asking run was given to answer.
macro_rules! not_asked {
    () => {
        " AND m.id NOT IN (SELECT COALESCE(message, 0) FROM inputs WHERE run = $9)"
    };
}

/// The three messages either side of each anchor, and the anchors. `$anchors` makes rows of the JSON list `$1`.
/// The spans come first, or PostgreSQL may work each out again for every message of its thread.
macro_rules! around {
    ($anchors:literal) => {
        concat!(
            "WITH spans AS MATERIALIZED (
                 SELECT a.id, a.thread,
                        COALESCE((SELECT id FROM messages WHERE thread = a.thread AND id < a.id
                                  ORDER BY id DESC LIMIT 1 OFFSET 2), 0) AS oldest,
                        COALESCE((SELECT id FROM messages WHERE thread = a.thread AND id > a.id
                                  ORDER BY id LIMIT 1 OFFSET 2), $2) AS newest
                 FROM ",
            $anchors,
            " JOIN messages a ON a.id = CAST(value AS BIGINT))
             SELECT a.id AS anchor, m.id, m.author, m.sent_at, substr(m.text, 1, 2000) AS start,
                    CAST(length(m.text) AS BIGINT) AS characters
             FROM spans a CROSS JOIN threads t CROSS JOIN messages m
             WHERE t.id = a.thread AND m.thread = a.thread AND m.id BETWEEN a.oldest AND a.newest
               AND m.source NOT IN ('notice', 'command') AND m.text <> '' AND ",
            in_reach!(),
            not_asked!(),
            " ORDER BY a.id, m.id"
        )
    };
}

impl Reader {
    pub async fn find_memories(
        &mut self,
        search: Search<'_>,
        readable: Readable<'_>,
        now: Time,
    ) -> Result<Vec<Memory>> {
        let sql = matching!(
            "m.*",
            "recall_memories",
            "JOIN memories m ON m.id = recall_memories.rowid",
            concat!(
                "($3 = '' OR m.bot = $3) AND (m.expires_at IS NULL OR m.expires_at > $5) AND ",
                readable!("m.audience" by "$4")
            )
        );
        self.find(sql, search, args![search.bot.map_or("", Name::as_str), readable, now]).await
    }

    pub async fn find_messages(&mut self, search: Search<'_>, reach: Reach<'_>) -> Result<Vec<Posting>> {
        let sql = matching!(
            "m.id, m.author, m.sent_at",
            "recall_messages",
            "JOIN messages m ON m.id = recall_messages.rowid JOIN threads t ON t.id = m.thread",
            concat!(in_reach!(), not_asked!())
        );
        self.find(sql, search, [reach.cells(search.bot), args![reach.asker]].concat()).await
    }

    /// By anchor, and for each in the order of its thread.
    pub async fn messages_around(
        &mut self,
        anchors: &[MessageId],
        bot: Option<&Name>,
        reach: Reach<'_>,
    ) -> Result<Vec<Nearby>> {
        let sql = if self.is_postgres() {
            around!("json_array_elements_text(CAST(CAST($1 AS TEXT) AS JSON))")
        } else {
            around!("json_each($1)")
        };
        let anchors = serde_json::json!(anchors).to_string();
        self.all(sql, [args![anchors, i64::MAX], reach.cells(bot), args![reach.asker]].concat()).await
    }

    pub async fn find_files(&mut self, search: Search<'_>, reach: Reach<'_>) -> Result<Vec<FileStart>> {
        let sql = matching!(
            file_start!(),
            "recall_files",
            "JOIN files f ON f.id = recall_files.rowid JOIN messages m ON m.id = f.message
             JOIN threads t ON t.id = m.thread LEFT JOIN readings r ON r.file = f.id",
            in_reach!()
        );
        self.find(sql, search, reach.cells(search.bot)).await
    }

    async fn find<T: FromRow>(
        &mut self,
        [sqlite, postgres]: [&'static str; 2],
        search: Search<'_>,
        more: Vec<Cell>,
    ) -> Result<Vec<T>> {
        let (sql, quote, and, or) =
            if self.is_postgres() { (postgres, '\'', " & ", " | ") } else { (sqlite, '"', " AND ", " OR ") };
        let each: Vec<String> =
            search.any_of.iter().map(|all| format!("({})", all.joined(quote, and))).collect();
        self.all(sql, [args![each.join(or), search.limit], more].concat()).await
    }
}

impl Reach<'_> {
    /// `$3` to `$8` of [`in_reach`].
    pub(super) fn cells(self, bot: Option<&Name>) -> Vec<Cell> {
        let (platform, channel) = self.channel.map(|address| (&address.platform, &address.channel)).unzip();
        args![bot.map_or("", Name::as_str), self.thread, platform, channel, self.person, self.others as i64]
    }
}

impl Tx {
    /// Notes that a message, or one of its files, is quoted in `thread` under its [`label`](MessageId::label).
    pub async fn note_quoted(&mut self, message: MessageId, thread: ThreadId) -> Result<()> {
        let sql = "INSERT INTO message_shown (message, thread) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.execute(sql, args![message, thread]).await
    }
}
