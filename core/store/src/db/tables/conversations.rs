//! A conversation's append-only history, and the record of each request made from it.

use super::progress::is_default;
use baton_ports::content::Content;
pub use baton_ports::model::ToolCall;
pub use baton_ports::tool::Page;
use baton_protocol::{Name, Time};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeSet;

use crate::sql::{FromRow, Row, args, json_column, record, row_id, word_column};
use crate::{ChargeId, FileId, MessageId, PictureId, Reader, Result, Run, RunId, Thread, ThreadId, Tx};

row_id!(ConversationId);
row_id!(EntryId);

record! {
    pub Conversation {
        id: ConversationId,
        thread: ThreadId,
        bot: Name,
        /// The last of the thread's messages that it has been shown.
        seen: MessageId,
        /// Something in it was erased since its last request.
        erased: bool,
        prefix: Prefix,
        /// The source of the first outside text that it read, and the entry that held it.
        outside: Option<String>,
        outside_entry: EntryId,
    }
}

/// Which view of the history the last request had, so that the next can extend it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prefix {
    /// The digest of its instructions and tools. Empty before the first request.
    pub head: String,
    pub model: String,
    /// The entries before this one no longer fit.
    pub first: EntryId,
    pub last: EntryId,
    /// The digest of its turns, once its reply has come.
    pub digest: String,
    /// A provider's opaque items are sent back for later entries only.
    pub opaque_after: EntryId,
    /// Images are shown for later entries only.
    pub images_after: EntryId,
    /// Of the entry whose id comes next, this many are left out too.
    #[serde(skip_serializing_if = "is_default")]
    pub images_skipped: usize,
    /// The built-in tools that something in the conversation has called for, beyond those of its grant.
    #[serde(skip_serializing_if = "is_default")]
    pub added_tools: BTreeSet<String>,
    /// Stands in for the entries before `first`.
    pub summary: Option<String>,
    /// The core facts as they were when this view began, since the notes that gave them may be left out.
    pub memory: Option<Content>,
    /// The summary, or the choice of entries, is newer than the last request.
    pub compacted: bool,
    /// Counts erasures, so that a summary which was being written during one is not kept.
    pub erasures: u32,
    /// The runs that a model declined, whose entries are left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub declined: Vec<RunId>,
    /// The last number that a passage of a page was given.
    pub passages: u32,
    pub listed: Listed,
    pub clip: Option<Clip>,
    /// The model's calls up to this entry are shown as one line each, and their results are left out.
    #[serde(skip_serializing_if = "is_default")]
    pub steps_through: EntryId,
    pub measured: Option<Measured>,
}
json_column!(Prefix);

/// What the bot's tools have listed in a conversation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Listed {
    /// Part of the instructions.
    pub first: String,
    /// Appended since, as the entry `told_in`.
    pub latest: String,
    pub told_in: EntryId,
}

/// Entries up to `through` are shown cut to `bytes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clip {
    pub through: EntryId,
    pub bytes: usize,
}

/// The provider counted `tokens` in a request that ended with `through`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Measured {
    pub through: EntryId,
    pub tokens: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Body {
    User {
        #[serde(alias = "text")]
        content: Content,
        images: Vec<FileId>,
    },
    Assistant {
        text: String,
        calls: Vec<ToolCall>,
        opaque: Option<Value>,
    },
    ToolResult {
        call_id: String,
        #[serde(alias = "text")]
        content: Content,
        is_error: bool,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<PictureId>,
    },
}
json_column!(Body, Content);

impl Body {
    /// A turn on the user's side, without images.
    pub fn user(content: impl Into<Content>) -> Self {
        Self::User { content: content.into(), images: Vec::new() }
    }

    /// What the model was told, unless it wrote this itself.
    pub fn content(&self) -> Option<&Content> {
        match self {
            Self::User { content, .. } | Self::ToolResult { content, .. } => Some(content),
            Self::Assistant { .. } => None,
        }
    }
}

record! {
    pub Entry {
        id: EntryId,
        run: RunId,
        /// The message that it repeats, and is erased with.
        message: Option<MessageId>,
        body: Body,
        created_at: Time,
    }
}

word_column! {
    /// Why a request did not extend the one before it.
    NewPrefix {
        First = "first",
        Instructions = "instructions or tools",
        Model = "model",
        Erasure = "erasure",
        Compaction = "compaction",
        /// A bug.
        Unexplained = "unexplained",
    }
}

record! {
    pub Head {
        digest: String,
        instructions: String,
        tools: Value,
    }
}

record! {
    pub RequestRecord {
        run: RunId,
        charge: ChargeId,
        head: String,
        first_entry: EntryId,
        last_entry: EntryId,
        new_prefix: Option<NewPrefix>,
        created_at: Time,
    }
}

impl FromRow for Page {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            requested: row.get("requested")?,
            url: row.get("url")?,
            title: row.get("title")?,
            text: row.get("text")?,
        })
    }
}

impl Reader {
    pub async fn conversation(&mut self, id: ConversationId) -> Result<Conversation> {
        self.one("SELECT * FROM conversations WHERE id = $1", args![id]).await
    }

    /// As [`Conversation::outside`].
    pub async fn outside_of(&mut self, id: ConversationId) -> Result<Option<String>> {
        self.one("SELECT outside AS value FROM conversations WHERE id = $1", args![id]).await
    }

    pub async fn conversation_at(
        &mut self,
        thread: ThreadId,
        bot: &Name,
        scope: &str,
    ) -> Result<Option<ConversationId>> {
        let sql = "SELECT id AS value FROM conversations WHERE thread = $1 AND bot = $2 AND scope = $3";
        self.first(sql, args![thread, bot, scope]).await
    }

    pub async fn has_conversations(&mut self, thread: ThreadId) -> Result<bool> {
        let sql = "SELECT id AS value FROM conversations WHERE thread = $1 LIMIT 1";
        Ok(self.first::<ConversationId>(sql, args![thread]).await?.is_some())
    }

    pub async fn entries(&mut self, conversation: ConversationId, first: EntryId) -> Result<Vec<Entry>> {
        let sql = "SELECT * FROM entries WHERE conversation = $1 AND id >= $2 ORDER BY id";
        self.all(sql, args![conversation, first]).await
    }

    pub async fn entries_of(&mut self, run: &Run) -> Result<Vec<Entry>> {
        let sql = "SELECT * FROM entries WHERE conversation = $1 AND run = $2 ORDER BY id";
        self.all(sql, args![run.conversation, run.id]).await
    }

    pub async fn has_shown(&mut self, conversation: ConversationId, message: MessageId) -> Result<bool> {
        let sql = "SELECT id AS value FROM entries WHERE message = $2 AND conversation = $1 LIMIT 1";
        Ok(self.first::<EntryId>(sql, args![conversation, message]).await?.is_some())
    }

    pub async fn requests_of(&mut self, run: RunId) -> Result<Vec<RequestRecord>> {
        self.all("SELECT * FROM requests WHERE run = $1 ORDER BY id", args![run]).await
    }

    pub async fn count_unexplained_prefixes(&mut self, since: Time) -> Result<u64> {
        let sql =
            "SELECT COUNT(*) AS value FROM requests WHERE new_prefix = 'unexplained' AND created_at >= $1";
        self.one(sql, args![since]).await
    }

    pub async fn head(&mut self, digest: &str) -> Result<Head> {
        self.one("SELECT * FROM heads WHERE digest = $1", args![digest]).await
    }

    pub async fn pages_of(&mut self, run: RunId) -> Result<Vec<Page>> {
        self.all("SELECT * FROM pages WHERE run = $1 ORDER BY id", args![run]).await
    }
}

impl Tx {
    /// `scope` tells apart the conversations that one bot has at one address.
    pub async fn open_conversation(
        &mut self,
        thread: &Thread,
        bot: &Name,
        scope: &str,
    ) -> Result<ConversationId> {
        if let Some(id) = self.conversation_at(thread.id, bot, scope).await? {
            return Ok(id);
        }
        self.need_thread(thread.id)?;
        self.one(
            "INSERT INTO conversations (thread, bot, scope, seen, prefix) VALUES ($1, $2, $3, $4, $5)
             RETURNING id AS value",
            args![thread.id, bot, scope, thread.floor, Prefix::default()],
        )
        .await
    }

    pub async fn save_conversation(&mut self, conversation: &Conversation) -> Result<()> {
        self.need_thread(conversation.thread)?;
        let Conversation { id, seen, erased, prefix, .. } = conversation;
        let sql = "UPDATE conversations SET seen = $2, erased = $3, prefix = $4, head = $5 WHERE id = $1";
        self.execute(sql, args![id, seen, erased, prefix, prefix.head]).await
    }

    /// Every part of a prompt passes through here, so none can come from outside unnoticed.
    pub async fn add_entry(&mut self, run: &Run, message: Option<MessageId>, body: &Body) -> Result<EntryId> {
        self.add_entry_from(run, message, body, None).await
    }

    /// The same, where the caller knows better what outside text is behind the entry.
    pub async fn add_entry_from(
        &mut self,
        run: &Run,
        message: Option<MessageId>,
        body: &Body,
        source: Option<String>,
    ) -> Result<EntryId> {
        self.need_thread(run.thread)?;
        let now = self.now();
        let sql =
            "INSERT INTO entries (conversation, run, message, body, created_at) VALUES ($1, $2, $3, $4, $5)
                   RETURNING id AS value";
        let entry = self.one(sql, args![run.conversation, run.id, message, body, now]).await?;
        if let Some(source) = source.or_else(|| body.content()?.outside()) {
            let sql =
                "UPDATE conversations SET outside = $2, outside_entry = $3 WHERE id = $1 AND outside IS NULL";
            self.execute(sql, args![run.conversation, baton_ports::text::line(&source, 200), entry]).await?;
        }
        Ok(entry)
    }

    pub async fn add_head(&mut self, digest: &str, instructions: &str, tools: &Value) -> Result<()> {
        self.execute(
            "INSERT INTO heads (digest, instructions, tools) VALUES ($1, $2, $3) ON CONFLICT (digest) DO NOTHING",
            args![digest, instructions, tools],
        )
        .await
    }

    pub async fn add_request(&mut self, request: &RequestRecord) -> Result<()> {
        let RequestRecord { run, charge, head, first_entry, last_entry, new_prefix, created_at } = request;
        self.execute(
            "INSERT INTO requests (run, charge, head, first_entry, last_entry, new_prefix, created_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7)",
            args![run, charge, head, first_entry, last_entry, new_prefix, created_at],
        )
        .await
    }

    /// The request that `charge` paid for turned out not to extend the one before it.
    pub async fn mark_unexplained(&mut self, run: RunId, charge: ChargeId) -> Result<()> {
        let sql = "UPDATE requests SET new_prefix = $3 WHERE run = $1 AND charge = $2";
        self.execute(sql, args![run, charge, NewPrefix::Unexplained]).await
    }

    pub async fn add_page(&mut self, run: RunId, page: &Page) -> Result<()> {
        self.execute(
            "INSERT INTO pages (run, requested, url, title, text) VALUES ($1, $2, $3, $4, $5)",
            args![run, page.requested, page.url, page.title, page.text],
        )
        .await
    }
}
