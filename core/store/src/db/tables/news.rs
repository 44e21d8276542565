//! Each person's inbox: the messages that were for them, wherever those were posted.

use crate::sql::{args, record};
use crate::{ApprovalId, MessageId, Reader, Result, ThreadId, Topic, Tx};

record! {
    pub NewsItem {
        message: MessageId,
        /// The one that it asks for, while that is pending.
        approval: Option<ApprovalId>,
        needs_answer: bool,
        is_unread: bool,
    }
}

impl Reader {
    /// For a reader with two `names`, newest first. What they have written after in its thread counts as read.
    pub async fn news(&mut self, names: [&str; 2], before: MessageId, limit: u32) -> Result<Vec<NewsItem>> {
        let sql = "
            SELECT message, approval,
                   CAST(CASE WHEN approval IS NOT NULL OR has_choices > is_answered THEN 1 ELSE 0 END AS BIGINT) AS needs_answer,
                   CAST(CASE WHEN is_read + is_answered = 0 THEN 1 ELSE 0 END AS BIGINT) AS is_unread
            FROM (SELECT n.message, a.id AS approval, MIN(n.is_read) AS is_read, MAX(n.has_choices) AS has_choices,
                         MAX(CASE WHEN EXISTS (SELECT 1 FROM messages r WHERE r.thread = n.thread AND r.id > n.message
                                                 AND r.person IN ($1, $2)) THEN 1 ELSE 0 END) AS is_answered
                  FROM news n JOIN messages m ON m.id = n.message AND m.erased = 0
                  LEFT JOIN approvals a ON a.message = n.message AND a.ended_at IS NULL
                  WHERE n.person IN ($1, $2) AND n.message < $3
                  GROUP BY n.message, a.id ORDER BY n.message DESC LIMIT $4) AS items
            ORDER BY message DESC";
        self.all(sql, args![names[0], names[1], before, limit]).await
    }

    /// The people for whom a message is news that they have not opened.
    pub async fn yet_to_read(&mut self, message: MessageId) -> Result<Vec<String>> {
        let sql = "SELECT person AS value FROM news n WHERE message = $1 AND is_read = 0
                     AND NOT EXISTS (SELECT 1 FROM messages WHERE thread = n.thread AND id > $1 AND person = n.person)";
        self.all(sql, args![message]).await
    }
}

impl Tx {
    pub async fn add_news(
        &mut self,
        person: &str,
        message: MessageId,
        thread: ThreadId,
        has_choices: bool,
    ) -> Result<()> {
        let now = self.now();
        self.touch(Topic::Inbox);
        let sql = "INSERT INTO news (person, message, thread, has_choices, is_read, created_at)
                   VALUES ($1, $2, $3, $4, 0, $5) ON CONFLICT (person, message) DO NOTHING";
        self.execute(sql, args![person, message, thread, has_choices, now]).await
    }

    /// The message has been posted in this thread too, where its people will answer it.
    pub async fn move_news(&mut self, message: MessageId, thread: ThreadId) -> Result<()> {
        self.execute("UPDATE news SET thread = $2 WHERE message = $1", args![message, thread]).await
    }

    /// All from `first` to `last`, and with a `thread` only those that were logged there.
    pub async fn mark_news_read(
        &mut self,
        names: [&str; 2],
        (first, last): (MessageId, MessageId),
        thread: Option<ThreadId>,
    ) -> Result<()> {
        let sql = "UPDATE news SET is_read = 1 WHERE person IN ($1, $2) AND is_read = 0 AND message BETWEEN $3 AND $4
                     AND ($5 = 0 OR $5 = (SELECT thread FROM messages WHERE id = news.message))
                   RETURNING message AS value";
        let args = args![names[0], names[1], first, last, thread.unwrap_or_default()];
        if !self.all::<MessageId>(sql, args).await?.is_empty() {
            self.touch(Topic::Inbox);
        }
        Ok(())
    }
}
