//! What bots remember, with every version of it.

use std::collections::{BTreeMap, BTreeSet};

use baton_protocol::{Name, Time};
use serde::{Deserialize, Serialize};

use super::audiences::readable;
use crate::sql::{args, json_column, record, row_id, word_column};
use crate::{Audience, Readable};
use crate::{ConversationId, Reader, Result, RunId, ThreadId, Topic, Tx};

row_id!(MemoryId);
row_id!(RevisionId);

word_column! {
    Layer {
        /// Always in the prompt.
        Core = "core",
        Log = "log",
        /// Expires.
        Scratch = "scratch",
    }
}

word_column! {
    RevisionKind {
        Added = "added",
        Corrected = "corrected",
        Moved = "moved",
        Pinned = "pinned",
        Unpinned = "unpinned",
        Shared = "shared",
        Confirmed = "confirmed",
        /// Moved to the log by code, to make room.
        Retired = "retired",
        Reverted = "reverted",
    }
}

record! {
    pub Memory {
        id: MemoryId,
        bot: Name,
        layer: Layer,
        /// One line.
        text: String,
        audience: Audience,
        /// The page, tool or webhook that it came from, until a person confirms it.
        origin: Option<String>,
        pinned: bool,
        /// From 1. It is 0 until it is first saved.
        version: u32,
        expires_at: Option<Time>,
        created_at: Time,
        /// When its text was last set, which is what its age counts from.
        stated_at: Time,
    }
}

record! {
    pub Revision {
        id: RevisionId,
        memory: MemoryId,
        bot: Name,
        version: u32,
        kind: RevisionKind,
        layer: Layer,
        text: String,
        audience: Audience,
        origin: Option<String>,
        pinned: bool,
        /// A bot or a person.
        author: String,
        /// On whose behalf.
        person: String,
        run: Option<RunId>,
        created_at: Time,
    }
}

/// Who makes a revision.
#[derive(Clone, Copy)]
pub struct Reviser<'a> {
    pub author: &'a str,
    pub person: &'a str,
    pub run: Option<RunId>,
}

impl Memory {
    /// It came from outside, and no person has stood behind it.
    pub fn is_unconfirmed(&self) -> bool {
        self.origin.is_some() && !self.pinned
    }

    pub fn is_in_every_prompt(&self) -> bool {
        self.layer == Layer::Core && !self.is_unconfirmed()
    }
}

pub struct MemoryFilter<'a> {
    pub bot: Option<&'a Name>,
    pub layer: Option<Layer>,
    pub readable: Readable<'a>,
    /// Leaves out what has expired by this time.
    pub alive_at: Time,
    pub before: MemoryId,
    pub limit: u32,
}

/// What a conversation, or the people in a thread, have been shown of memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shown {
    /// The latest version of each entry, against which an edit is checked.
    pub versions: BTreeMap<MemoryId, u32>,
    /// Those among them that were core facts then.
    pub core: BTreeSet<MemoryId>,
}
json_column!(Shown);

impl Shown {
    pub fn add(&mut self, memory: &Memory) {
        self.versions.insert(memory.id, memory.version);
        if memory.is_in_every_prompt() {
            self.core.insert(memory.id);
        } else {
            self.core.remove(&memory.id);
        }
    }
}

impl Reader {
    pub async fn memory(&mut self, id: MemoryId) -> Result<Option<Memory>> {
        self.first("SELECT * FROM memories WHERE id = $1", args![id]).await
    }

    /// Oldest first.
    pub async fn core_facts(&mut self, bot: &Name, readable: Readable<'_>) -> Result<Vec<Memory>> {
        let sql = concat!(
            "SELECT * FROM memories WHERE bot = $1 AND layer = 'core' AND ",
            readable!("audience" by "$2"),
            " ORDER BY id"
        );
        self.all(sql, args![bot, readable]).await
    }

    /// Newest first.
    pub async fn memories(&mut self, filter: &MemoryFilter<'_>) -> Result<Vec<Memory>> {
        let MemoryFilter { bot, layer, readable, alive_at, before, limit } = filter;
        let sql = concat!(
            "SELECT * FROM memories WHERE id < $1 AND bot = COALESCE($2, bot) AND layer = COALESCE($3, layer) AND ",
            readable!("audience" by "$4"),
            " AND (expires_at IS NULL OR expires_at > $5) ORDER BY id DESC LIMIT $6"
        );
        self.all(sql, args![before, bot, layer, readable, alive_at, limit]).await
    }

    /// Every channel that some entry is private to.
    pub async fn remembered_channels(&mut self) -> Result<Vec<Audience>> {
        self.all("SELECT DISTINCT audience AS value FROM memories WHERE audience LIKE '#%'", args![]).await
    }

    pub async fn count_memories(&mut self, bot: &Name) -> Result<u64> {
        self.one("SELECT COUNT(*) AS value FROM memories WHERE bot = $1", args![bot]).await
    }

    /// Oldest first.
    pub async fn revisions_of(&mut self, memory: MemoryId) -> Result<Vec<Revision>> {
        let sql = "SELECT r.*, m.bot FROM revisions r JOIN memories m ON m.id = r.memory
                   WHERE r.memory = $1 ORDER BY r.version";
        self.all(sql, args![memory]).await
    }

    pub async fn revision(&mut self, memory: MemoryId, version: u32) -> Result<Option<Revision>> {
        let sql = "SELECT r.*, m.bot FROM revisions r JOIN memories m ON m.id = r.memory
                   WHERE r.memory = $1 AND r.version = $2";
        self.first(sql, args![memory, version]).await
    }

    /// Of all entries, newest first.
    pub async fn revisions(
        &mut self,
        bot: Option<&Name>,
        readable: Readable<'_>,
        before: RevisionId,
        limit: u32,
    ) -> Result<Vec<Revision>> {
        let sql = concat!(
            "SELECT r.*, m.bot FROM revisions r JOIN memories m ON m.id = r.memory
             WHERE r.id < $1 AND m.bot = COALESCE($2, m.bot) AND ",
            readable!("r.audience" by "$3"),
            " AND ",
            readable!("m.audience" by "$3"),
            " ORDER BY r.id DESC LIMIT $4"
        );
        self.all(sql, args![before, bot, readable, limit]).await
    }

    /// With no conversation, what the thread's people have been shown.
    pub async fn shown(&mut self, thread: ThreadId, conversation: Option<ConversationId>) -> Result<Shown> {
        let sql = "SELECT shown AS value FROM memory_shown WHERE thread = $1 AND conversation = $2";
        Ok(self.first(sql, args![thread, conversation.unwrap_or_default()]).await?.unwrap_or_default())
    }
}

impl Tx {
    /// Stores `memory` as its next version, and gives it an id if it is new.
    pub async fn save_memory(
        &mut self,
        memory: &mut Memory,
        kind: RevisionKind,
        by: Reviser<'_>,
    ) -> Result<()> {
        memory.version += 1;
        let Memory {
            id,
            bot,
            layer,
            text,
            audience,
            origin,
            pinned,
            version,
            expires_at,
            created_at,
            stated_at,
        } = memory;
        let mut values = args![*layer, *text, *audience, *origin, *pinned, *version, *expires_at, *stated_at];
        if *version == 1 {
            values.extend(args![*bot, *created_at]);
            let sql = "INSERT INTO memories
                         (layer, text, audience, origin, pinned, version, expires_at, stated_at, bot, created_at)
                       VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING id AS value";
            *id = self.one(sql, values).await?;
        } else {
            values.extend(args![*id]);
            let sql = "UPDATE memories SET layer = $1, text = $2, audience = $3, origin = $4, pinned = $5,
                                           version = $6, expires_at = $7, stated_at = $8 WHERE id = $9";
            self.execute(sql, values).await?;
        }
        let now = self.now();
        self.execute(
            "INSERT INTO revisions
               (memory, version, layer, text, audience, origin, pinned, kind, author, person, run, created_at)
             SELECT id, version, layer, text, audience, origin, pinned, $2, $3, $4, $5, $6 FROM memories WHERE id = $1",
            args![memory.id, kind, by.author, by.person, by.run, now],
        )
        .await?;
        self.touch(Topic::Memory);
        self.index_memory(memory).await
    }

    pub async fn save_shown(
        &mut self,
        thread: ThreadId,
        conversation: Option<ConversationId>,
        shown: &Shown,
    ) -> Result<()> {
        self.execute(
            "INSERT INTO memory_shown (thread, conversation, shown) VALUES ($1, $2, $3)
             ON CONFLICT (thread, conversation) DO UPDATE SET shown = excluded.shown",
            args![thread, conversation.unwrap_or_default(), shown],
        )
        .await
    }
}
