//! What an encoder made of messages and memory. Whatever rewrites or deletes a text deletes its vectors.

use baton_protocol::{Name, Time};

use super::audiences::readable;
use super::search::in_reach;
use crate::sql::{args, record};
use crate::{Memory, MessageId, Reach, Readable, Reader, Result, Tx};

record! {
    pub Unencoded {
        id: MessageId,
        author: String,
        text: String,
        previous: Option<MessageId>,
        previous_text: Option<String>,
    }
}

record! {
    /// Of a message or a memory.
    pub Encoded {
        id: i64,
        vector: Vec<u8>,
    }
}

impl Reader {
    pub async fn last_message(&mut self) -> Result<MessageId> {
        self.one("SELECT COALESCE(MAX(id), 0) AS value FROM messages", args![]).await
    }

    /// The newest between these two that have no vector from `encoder`.
    pub async fn unencoded_messages(
        &mut self,
        encoder: &str,
        (after, through): (MessageId, MessageId),
        limit: u32,
    ) -> Result<Vec<Unencoded>> {
        let sql = "SELECT m.id, m.author, m.text, p.id AS previous, p.text AS previous_text FROM messages m
                   LEFT JOIN messages p ON p.id = (SELECT id FROM messages WHERE thread = m.thread AND id < m.id
                       AND source NOT IN ('notice', 'command') ORDER BY id DESC LIMIT 1)
                   WHERE m.id > $2 AND m.id <= $3 AND m.source NOT IN ('notice', 'command') AND m.text <> ''
                     AND NOT EXISTS (SELECT 1 FROM message_vectors WHERE message = m.id AND encoder = $1)
                   ORDER BY m.id DESC LIMIT $4";
        self.all(sql, args![encoder, after, through, limit]).await
    }

    pub async fn unencoded_memories(&mut self, encoder: &str, limit: u32) -> Result<Vec<Memory>> {
        let sql = "SELECT * FROM memories m
                   WHERE NOT EXISTS (SELECT 1 FROM memory_vectors WHERE memory = m.id AND encoder = $1)
                   ORDER BY id DESC LIMIT $2";
        self.all(sql, args![encoder, limit]).await
    }

    /// The newest within reach.
    pub async fn message_vectors(
        &mut self,
        encoder: &str,
        bot: Option<&Name>,
        reach: Reach<'_>,
        limit: u32,
    ) -> Result<Vec<Encoded>> {
        let sql = concat!(
            "SELECT m.id, v.vector FROM message_vectors v JOIN messages m ON m.id = v.message
             JOIN threads t ON t.id = m.thread WHERE v.encoder = $1 AND ",
            in_reach!(),
            " ORDER BY v.message DESC LIMIT $2"
        );
        self.all(sql, [args![encoder, limit], reach.cells(bot)].concat()).await
    }

    pub async fn memory_vectors(
        &mut self,
        encoder: &str,
        bot: Option<&Name>,
        (readable, now): (Readable<'_>, Time),
        limit: u32,
    ) -> Result<Vec<Encoded>> {
        let sql = concat!(
            "SELECT m.id, v.vector FROM memory_vectors v JOIN memories m ON m.id = v.memory
             WHERE v.encoder = $1 AND m.bot = COALESCE($3, m.bot) AND (m.expires_at IS NULL OR m.expires_at > $5) AND ",
            readable!("m.audience" by "$4"),
            " ORDER BY v.memory DESC LIMIT $2"
        );
        self.all(sql, args![encoder, limit, bot, readable, now]).await
    }
}

/// Neither is saved if its text has changed while it was encoded.
impl Tx {
    pub async fn save_message_vector(&mut self, of: &Unencoded, encoder: &str, vector: &[u8]) -> Result<()> {
        let sql = "INSERT INTO message_vectors (message, previous, encoder, vector)
                   SELECT id, $2, $3, $4 FROM messages WHERE id = $1 AND text = $5
                     AND COALESCE((SELECT text FROM messages WHERE id = $2), '') = COALESCE($6, '')
                   ON CONFLICT (message) DO UPDATE SET previous = $2, encoder = $3, vector = $4";
        self.execute(sql, args![of.id, of.previous, encoder, vector, of.text, of.previous_text]).await
    }

    pub async fn save_memory_vector(&mut self, of: &Memory, encoder: &str, vector: &[u8]) -> Result<()> {
        let sql = "INSERT INTO memory_vectors (memory, encoder, vector)
                   SELECT id, $2, $3 FROM memories WHERE id = $1 AND text = $4
                   ON CONFLICT (memory) DO UPDATE SET encoder = $2, vector = $3";
        self.execute(sql, args![of.id, encoder, vector, of.text]).await
    }
}
