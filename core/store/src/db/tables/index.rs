//! Keeping the full-text index. Memory is indexed as it is saved. Messages and files are indexed in
//! batches, so that storing one costs no more for it; a search first takes up what is left.

use std::collections::BTreeSet;

use crate::sql::{args, record};
use crate::words::words;
use crate::{FileId, Memory, MemoryId, Message, MessageId, Reader, Result, Source, Timer, Tx};

/// The most rows in one batch.
const MESSAGES: i64 = 128;
/// With PostgreSQL a batch holds up all replicas, chiefly for its round trips, so there are fewer and larger ones.
const SHARED_MESSAGES: i64 = 1024;
const FILES: i64 = 4;
const MEMORIES: usize = 500;
/// Of one text. PostgreSQL refuses a vector of more than 1 MB.
const DISTINCT_WORDS: usize = 20_000;

record! {
    Indexed {
        message: MessageId,
        file: FileId,
    }
}

record! {
    /// What has been read of an attachment, or until then its first 256 KiB.
    pub FileStart {
        id: FileId,
        message: MessageId,
        name: String,
        reading: Option<String>,
        bytes: Vec<u8>,
    }
}

/// The columns of a [`FileStart`], from the file `f` and its reading `r`.
macro_rules! file_start {
    () => {
        "f.id, f.message, f.name, r.text AS reading,
         COALESCE(substr(f.bytes, 1, CASE WHEN r.is_read = 1 THEN 0 ELSE 262144 END), f.bytes) AS bytes"
    };
}
pub(super) use file_start;

impl FileStart {
    /// Its name, and its content if that is text.
    pub fn text(&self) -> String {
        if let Some(reading) = &self.reading {
            return format!("{}\n{reading}", self.name);
        }
        let content = match std::str::from_utf8(&self.bytes) {
            Ok(content) => content,
            // The cut fell inside a character.
            Err(error) if error.error_len().is_none() => {
                self.bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid())
            }
            Err(_) => "",
        };
        let is_text = !content.contains('\0') && !content.starts_with("%PDF");
        format!("{}\n{}", self.name, if is_text { content } else { "" })
    }
}

/// The statement that adds a row to one of the index's tables, for SQLite and for PostgreSQL.
macro_rules! insert {
    ($table:literal) => {
        [
            concat!("INSERT INTO ", $table, " (rowid, words) VALUES ($1, $2)"),
            concat!(
                "INSERT INTO ",
                $table,
                " (rowid, words) VALUES ($1, array_to_tsvector(string_to_array($2, ' ')))"
            ),
        ]
    };
}

impl Reader {
    pub async fn is_indexed(&mut self) -> Result<bool> {
        let sql = "SELECT message AS value FROM recall_progress p
                   WHERE NOT EXISTS (SELECT 1 FROM messages WHERE id > p.message)
                     AND NOT EXISTS (SELECT 1 FROM files WHERE id > p.file)";
        Ok(self.first::<MessageId>(sql, args![]).await?.is_some())
    }
}

impl Tx {
    /// Indexes one batch. False while more may remain.
    pub async fn index_batch(&mut self) -> Result<bool> {
        // No row can then turn up later below an id that has been passed.
        self.need_whole()?;
        let most = self.batch_size();
        let done: Indexed = self.one("SELECT * FROM recall_progress", args![]).await?;
        let sql = "SELECT * FROM messages WHERE id > $1 ORDER BY id LIMIT $2";
        let messages: Vec<Message> = self.all(sql, args![done.message, most]).await?;
        for message in &messages {
            self.index_message(message).await?;
        }
        let sql = concat!(
            "SELECT ",
            file_start!(),
            " FROM files f LEFT JOIN readings r ON r.file = f.id WHERE f.id > $1 ORDER BY f.id LIMIT $2"
        );
        let files: Vec<FileStart> = self.all(sql, args![done.file, FILES]).await?;
        for file in &files {
            self.index(insert!("recall_files"), file.id.0, &file.text()).await?;
        }
        let reached = Indexed {
            message: messages.last().map_or(done.message, |last| last.id),
            file: files.last().map_or(done.file, |last| last.id),
        };
        if reached != done {
            let sql = "UPDATE recall_progress SET message = $1, file = $2";
            self.execute(sql, args![reached.message, reached.file]).await?;
        }
        Ok((messages.len() as i64) < most && (files.len() as i64) < FILES)
    }

    /// Makes the whole index anew from memory, messages and files, as after an import.
    pub async fn rebuild_index(&mut self) -> Result<()> {
        for sql in [
            "DELETE FROM recall_memories",
            "DELETE FROM recall_messages",
            "DELETE FROM recall_files",
            "DELETE FROM recall_progress",
            "INSERT INTO recall_progress (message, file) VALUES (0, 0)",
        ] {
            self.execute(sql, args![]).await?;
        }
        let mut after = Some(MemoryId::default());
        while let Some(id) = after {
            let sql = "SELECT * FROM memories WHERE id > $1 ORDER BY id LIMIT $2";
            let memories: Vec<Memory> = self.all(sql, args![id, MEMORIES]).await?;
            for memory in &memories {
                self.index_memory(memory).await?;
            }
            after = memories.last().map(|last| last.id);
        }
        while !self.index_batch().await? {}
        Ok(())
    }

    fn batch_size(&self) -> i64 {
        if self.is_postgres() { SHARED_MESSAGES } else { MESSAGES }
    }

    /// Asks for a batch each time that half of one has gathered.
    pub(crate) async fn index_soon(&mut self, added: MessageId) -> Result<()> {
        let now = self.now();
        if added.0 % (self.batch_size() / 2) == 0 { self.set_timer(&Timer::Index, now).await } else { Ok(()) }
    }

    /// After its text has changed, which took its old words out.
    pub(crate) async fn index_again(&mut self, id: MessageId) -> Result<()> {
        let sql = "SELECT * FROM messages WHERE id = $1 AND id <= (SELECT message FROM recall_progress)";
        match self.first(sql, args![id]).await? {
            Some(message) => self.index_message(&message).await,
            None => Ok(()),
        }
    }

    /// After it has been read.
    pub(crate) async fn index_file_again(&mut self, id: FileId) -> Result<()> {
        let sql = concat!(
            "SELECT ",
            file_start!(),
            " FROM files f LEFT JOIN readings r ON r.file = f.id
             WHERE f.id = $1 AND f.id <= (SELECT file FROM recall_progress)"
        );
        let Some(file) = self.first::<FileStart>(sql, args![id]).await? else { return Ok(()) };
        self.execute("DELETE FROM recall_files WHERE rowid = $1", args![id]).await?;
        self.index(insert!("recall_files"), id.0, &file.text()).await
    }

    pub(crate) async fn index_memory(&mut self, memory: &Memory) -> Result<()> {
        self.index(insert!("recall_memories"), memory.id.0, &memory.text).await
    }

    async fn index_message(&mut self, message: &Message) -> Result<()> {
        match message.source {
            // Bots are never shown these.
            Source::Notice | Source::Command => Ok(()),
            _ => self.index(insert!("recall_messages"), message.id.0, &message.text).await,
        }
    }

    async fn index(&mut self, [sqlite, postgres]: [&'static str; 2], id: i64, text: &str) -> Result<()> {
        let mut distinct = BTreeSet::new();
        for (_, word) in words(text) {
            distinct.insert(word);
            if distinct.len() == DISTINCT_WORDS {
                break;
            }
        }
        if distinct.is_empty() {
            return Ok(());
        }
        let sql = if self.is_postgres() { postgres } else { sqlite };
        self.execute(sql, args![id, Vec::from_iter(distinct).join(" ")]).await
    }
}
