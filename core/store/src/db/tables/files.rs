//! What comes with a message besides its text, and what has been read of it.

use baton_protocol::{Extra, File};

use crate::sql::{args, record, row_id, word_column};
use crate::{MessageId, Reader, Result, ThreadId, Tx};

row_id!(FileId);

word_column! {
    FileKind {
        File = "file",
        /// Its transcript becomes part of its message's text.
        Voice = "voice",
        /// A forward, an embed or the like. Its name says which.
        Extra = "extra",
    }
}

record! {
    pub FileInfo {
        id: FileId,
        message: MessageId,
        name: String,
        media_type: String,
        size: u64,
        /// Why its content is missing, if it is.
        problem: Option<String>,
        kind: FileKind,
        is_read: bool,
    }
}

record! {
    FileContent {
        name: String,
        media_type: String,
        bytes: Vec<u8>,
    }
}

record! {
    /// What models are given of a file.
    pub Readout {
        text: Option<String>,
        has_picture: bool,
        /// Why there is neither, or why the text is not all.
        remark: Option<String>,
    }
}

#[derive(Default)]
pub struct NewReading<'a> {
    pub text: Option<&'a str>,
    pub picture: Option<&'a [u8]>,
    pub remark: Option<&'a str>,
}

impl Reader {
    pub async fn files_of(&mut self, message: MessageId) -> Result<Vec<FileInfo>> {
        self.files_between(message, message).await
    }

    /// Of the messages from `first` to `last`, in whatever thread.
    pub async fn files_between(&mut self, first: MessageId, last: MessageId) -> Result<Vec<FileInfo>> {
        let sql = "SELECT id, message, name, media_type, size, problem, COALESCE(kind, 'file') AS kind,
                          COALESCE(is_read, 0) AS is_read
                   FROM files LEFT JOIN readings ON file = id WHERE message BETWEEN $1 AND $2 ORDER BY id";
        self.all(sql, args![first, last]).await
    }

    /// The newest file of this name in a thread.
    pub async fn file_named(&mut self, thread: ThreadId, name: &str) -> Result<Option<FileId>> {
        self.one(
            "SELECT MAX(f.id) AS value FROM files f JOIN messages m ON m.id = f.message
             WHERE m.thread = $1 AND f.name = $2 AND f.problem IS NULL",
            args![thread, name],
        )
        .await
    }

    /// `None` once it has been erased.
    pub async fn file(&mut self, id: FileId) -> Result<Option<File>> {
        let sql = "SELECT name, media_type, bytes FROM files WHERE id = $1 AND problem IS NULL";
        let content: Option<FileContent> = self.first(sql, args![id]).await?;
        Ok(content.map(|file| File::new(file.name, file.media_type, file.bytes)))
    }

    pub async fn message_of(&mut self, file: FileId) -> Result<Option<MessageId>> {
        self.first("SELECT message AS value FROM files WHERE id = $1", args![file]).await
    }

    /// `None` until it has been read.
    pub async fn readout(&mut self, file: FileId) -> Result<Option<Readout>> {
        let sql =
            "SELECT text, remark, CAST(CASE WHEN picture IS NULL THEN 0 ELSE 1 END AS BIGINT) AS has_picture
                   FROM readings WHERE file = $1 AND is_read = 1";
        self.first(sql, args![file]).await
    }

    /// As models are shown it. An image from before there were readings is shown as it came.
    pub async fn picture_of(&mut self, file: FileId) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT COALESCE(picture, bytes) AS value FROM files LEFT JOIN readings ON file = id WHERE id = $1";
        self.first(sql, args![file]).await
    }
}

impl Tx {
    /// With a `problem`, only the fact that there was such a file is kept.
    pub async fn add_file(
        &mut self,
        message: MessageId,
        file: &File,
        problem: Option<&str>,
    ) -> Result<FileId> {
        self.one(
            "INSERT INTO files (message, name, media_type, size, problem, bytes)
             VALUES ($1, $2, $3, $4, $5, $6) RETURNING id AS value",
            args![message, file.name, file.media_type, file.bytes.len(), problem, file.bytes[..]],
        )
        .await
    }

    pub async fn mark_voice(&mut self, file: FileId) -> Result<()> {
        self.execute("INSERT INTO readings (file, kind, is_read) VALUES ($1, 'voice', 0)", args![file]).await
    }

    pub async fn add_extra(&mut self, message: MessageId, extra: &Extra) -> Result<()> {
        let file = self.add_file(message, &File::new(&extra.what, "text/plain", Vec::new()), None).await?;
        let sql = "INSERT INTO readings (file, kind, is_read, text) VALUES ($1, 'extra', 1, $2)";
        self.execute(sql, args![file, extra.text]).await
    }

    pub async fn remove_file(&mut self, file: FileId) -> Result<()> {
        self.execute("DELETE FROM files WHERE id = $1", args![file]).await
    }

    /// False if it has been read already, or is gone.
    pub async fn add_reading(&mut self, file: FileId, new: NewReading<'_>) -> Result<bool> {
        if self.message_of(file).await?.is_none() {
            return Ok(false);
        }
        let sql = "INSERT INTO readings (file, kind, is_read, remark, text, picture) VALUES ($1, 'file', 1, $2, $3, $4)
                   ON CONFLICT (file) DO UPDATE SET is_read = 1, remark = $2, text = $3, picture = $4
                     WHERE readings.is_read = 0
                   RETURNING file AS value";
        let picture = new.picture.map(<[u8]>::to_vec);
        let is_new = self.first::<FileId>(sql, args![file, new.remark, new.text, picture]).await?.is_some();
        if is_new {
            self.index_file_again(file).await?;
        }
        Ok(is_new)
    }
}
