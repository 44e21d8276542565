//! What no longer fits a prompt, or never did: old turns to search, and long outputs to read on in.

use baton_protocol::Name;

use crate::sql::{args, containing, row_id};
use crate::{ConversationId, Entry, Message, Reader, Result, Run, Thread, ThreadId, TriggerId, Tx};

row_id!(OutputId);
row_id!(PictureId);

impl Reader {
    /// A bot's entries at one address that hold `word`, newest first.
    pub async fn entries_with(
        &mut self,
        thread: ThreadId,
        bot: &Name,
        word: &str,
        limit: u32,
    ) -> Result<Vec<Entry>> {
        self.all(
            "SELECT * FROM entries WHERE conversation IN (SELECT id FROM conversations WHERE thread = $1 AND bot = $2)
               AND LOWER(body) LIKE LOWER($3) ESCAPE '!' ORDER BY id DESC LIMIT $4",
            args![thread, bot, containing(word), limit],
        )
        .await
    }

    /// The latest words of people and bots since the thread's last `!new`, newest first.
    pub async fn latest_messages(&mut self, thread: &Thread, limit: u32) -> Result<Vec<Message>> {
        let sql = "SELECT * FROM messages WHERE thread = $1 AND id > $2 AND source IN ('person', 'bot') AND erased = 0
                   ORDER BY id DESC LIMIT $3";
        self.all(sql, args![thread.id, thread.floor, limit]).await
    }

    /// What bots posted in one chain, anywhere.
    pub async fn said_for(&mut self, trigger: TriggerId) -> Result<Vec<String>> {
        let sql = "SELECT text AS value FROM messages WHERE trigger_id = $1 AND source = 'bot' ORDER BY id";
        self.all(sql, args![trigger]).await
    }

    /// Each yes or no that a person gave to one chain's approvals.
    pub async fn decisions_for(&mut self, trigger: TriggerId) -> Result<Vec<bool>> {
        let sql = "SELECT CAST(CASE a.state WHEN 'approved' THEN 1 ELSE 0 END AS BIGINT) AS value
                   FROM approvals a JOIN runs r ON r.id = a.run
                   WHERE r.trigger_id = $1 AND a.state IN ('approved', 'denied') ORDER BY a.id";
        self.all(sql, args![trigger]).await
    }

    pub async fn last_entry(&mut self, conversation: ConversationId) -> Result<Option<Entry>> {
        self.first(
            "SELECT * FROM entries WHERE conversation = $1 ORDER BY id DESC LIMIT 1",
            args![conversation],
        )
        .await
    }

    pub async fn output(&mut self, conversation: ConversationId, id: OutputId) -> Result<Option<String>> {
        self.first(
            "SELECT text AS value FROM outputs WHERE conversation = $1 AND id = $2",
            args![conversation, id],
        )
        .await
    }

    pub async fn picture(&mut self, id: PictureId) -> Result<Option<Vec<u8>>> {
        self.first("SELECT bytes AS value FROM pictures WHERE id = $1", args![id]).await
    }
}

impl Tx {
    /// Keeps an image that a tool gave.
    pub async fn add_picture(&mut self, run: &Run, bytes: &[u8]) -> Result<PictureId> {
        let sql = "INSERT INTO pictures (run, bytes) VALUES ($1, $2) RETURNING id AS value";
        self.one(sql, args![run.id, bytes]).await
    }

    pub async fn add_output(&mut self, run: &Run, text: &str) -> Result<OutputId> {
        let sql = "INSERT INTO outputs (run, conversation, text) VALUES ($1, $2, $3) RETURNING id AS value";
        self.one(sql, args![run.id, run.conversation, text]).await
    }

    /// Empties the payload that was made of an event, if one was.
    pub async fn erase_payload_of(&mut self, event_key: &str) -> Result<()> {
        let sql = "UPDATE payloads SET body = '{}' WHERE event = (SELECT id FROM events WHERE key = $1)";
        self.execute(sql, args![event_key]).await
    }
}
