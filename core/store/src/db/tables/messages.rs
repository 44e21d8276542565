//! Each thread's log.

use crate::Entry;
use crate::db::turn;
use baton_protocol::{Address, Attachment, PostId, Time};

use crate::keys::workspace_key;
use crate::sql::{FromRow as _, Query, args, record, row_id, word_column};
use crate::{
    Body, Change, ConnectionId, Conversation, ConversationId, Reader, Result, Thread, ThreadId, TriggerId, Tx,
};

row_id!(MessageId);

word_column! {
    /// Where a message came from, which decides how far a model may trust it.
    Source {
        Person = "person",
        /// One of the fleet's.
        Bot = "bot",
        /// Somebody else's bot, or a post of ours read back from the platform.
        Outsider = "outsider",
        /// Written by code, and worth a bot's knowing.
        Report = "report",
        /// Written by code for people alone.
        Notice = "notice",
        Command = "command",
    }
}

record! {
    pub Message {
        id: MessageId,
        thread: ThreadId,
        /// The id that its sender gave it. Ours have none: see `sent_posts`.
        post: Option<PostId>,
        source: Source,
        author: String,
        /// The author, as in [`Requester::person`](crate::Requester::person).
        person: Option<String>,
        /// The one person whom it is private to, in a DM.
        audience: Option<String>,
        text: String,
        sent_at: Time,
        /// The trigger that it came of.
        trigger_id: Option<TriggerId>,
        /// The conversation that wrote it.
        conversation: Option<ConversationId>,
        erased: bool,
        /// Its author, if that is no member, or else the outside text that its author had read.
        outside: Option<String>,
    }
}

pub struct NewMessage<'a> {
    pub post: Option<&'a PostId>,
    pub source: Source,
    pub author: &'a str,
    pub person: Option<&'a str>,
    pub audience: Option<&'a str>,
    pub text: &'a str,
    /// Now, unless given.
    pub sent_at: Option<Time>,
    pub trigger: Option<TriggerId>,
    pub conversation: Option<ConversationId>,
    pub outside: Option<&'a str>,
}

impl<'a> NewMessage<'a> {
    pub fn new(source: Source, author: &'a str, text: &'a str) -> Self {
        Self {
            post: None,
            source,
            author,
            person: None,
            audience: None,
            text,
            sent_at: None,
            trigger: None,
            conversation: None,
            outside: None,
        }
    }
}

record! {
    pub Spoke {
        source: Source,
        /// As in [`Message::person`], or else one of the fleet's bots.
        who: String,
        last_at: Time,
    }
}

record! {
    pub Fetch {
        message: MessageId,
        connection: ConnectionId,
        /// Whether the thread's earlier posts are wanted.
        context: bool,
        attachments: Vec<Attachment>,
        asked_at: Time,
    }
}

impl Reader {
    pub async fn message(&mut self, id: MessageId) -> Result<Message> {
        self.one("SELECT * FROM messages WHERE id = $1", args![id]).await
    }

    pub async fn has_message(&mut self, id: MessageId) -> Result<bool> {
        Ok(self
            .first::<MessageId>("SELECT id AS value FROM messages WHERE id = $1", args![id])
            .await?
            .is_some())
    }

    pub async fn message_in(&mut self, thread: ThreadId, post: &PostId) -> Result<Option<Message>> {
        self.first("SELECT * FROM messages WHERE post = $1 AND thread = $2", args![post, thread]).await
    }

    /// Every stored copy of a post. The address's thread is ignored, as is an empty channel.
    pub async fn copies_of(&mut self, address: &Address, post: &PostId) -> Result<Vec<Message>> {
        self.all(
            "SELECT m.* FROM messages m JOIN threads t ON t.id = m.thread
             WHERE m.post = $1 AND t.platform = $2 AND (t.channel = $3 OR $3 = '') ORDER BY m.id",
            args![post, address.platform, address.channel],
        )
        .await
    }

    pub async fn thread_log(
        &mut self,
        thread: ThreadId,
        after: MessageId,
        limit: u32,
    ) -> Result<Vec<Message>> {
        let sql = "SELECT * FROM messages WHERE thread = $1 AND id > $2 ORDER BY id LIMIT $3";
        self.all(sql, args![thread, after, limit]).await
    }

    /// Threads commit in any order. So it waits for those under way, and no message can turn up later
    /// before the last that it gives.
    pub async fn channel_log(
        &mut self,
        channel: &Address,
        after: MessageId,
        limit: u32,
    ) -> Result<Vec<Message>> {
        let sql = "SELECT m.* FROM messages m JOIN threads t ON t.id = m.thread
                   WHERE t.platform = $1 AND t.channel = $2 AND substr(t.address, 1, length($5)) = $5 AND m.id > $3
                   ORDER BY m.id LIMIT $4";
        let args = args![channel.platform, channel.channel, after, limit, workspace_key(channel)];
        if !self.is_postgres() || self.in_transaction {
            return self.all(sql, args).await;
        }
        // It finds a connection that has gone stale.
        self.has_message(after).await?;
        let [begin, end] = [turn::BEGIN, "COMMIT"].map(|sql| Query::new(sql, args![]));
        let lock = Query::new(turn::LOCK_CHANNEL, args![channel.platform, channel.channel]);
        let answers = self.link()?.run(&[&begin, &lock, &Query::new(sql, args), &end]).await?;
        answers.get(2).into_iter().flatten().map(Message::from_row).collect()
    }

    /// Each person and bot who has said something in a thread, with when they last did.
    pub async fn speakers_in(&mut self, thread: ThreadId) -> Result<Vec<Spoke>> {
        let sql = "SELECT source, COALESCE(person, author) AS who, MAX(sent_at) AS last_at FROM messages
                   WHERE thread = $1 AND source IN ('person', 'bot', 'outsider') GROUP BY 1, 2";
        self.all(sql, args![thread]).await
    }

    /// The latest `limit` messages that a conversation has yet to be shown as context, oldest
    /// first. Those that its own runs take as input are left to them.
    pub async fn unseen_messages(&mut self, conversation: &Conversation, limit: u32) -> Result<Vec<Message>> {
        let mut messages: Vec<Message> = self
            .all(
                "SELECT * FROM messages m
                 WHERE thread = $1 AND id > $2 AND erased = 0 AND source NOT IN ('notice', 'command')
                   AND (conversation IS NULL OR conversation <> $3)
                   AND NOT EXISTS (SELECT 1 FROM inputs i JOIN runs r ON r.id = i.run
                                   WHERE i.message = m.id AND r.conversation = $3)
                 ORDER BY id DESC LIMIT $4",
                args![conversation.thread, conversation.seen, conversation.id, limit],
            )
            .await?;
        messages.reverse();
        Ok(messages)
    }

    pub async fn fetch(&mut self, message: MessageId) -> Result<Option<Fetch>> {
        self.first("SELECT * FROM fetches WHERE message = $1", args![message]).await
    }

    pub async fn unfetched(&mut self, connection: &ConnectionId, limit: usize) -> Result<Vec<MessageId>> {
        let sql = "SELECT message AS value FROM fetches WHERE connection = $1 ORDER BY message LIMIT $2";
        self.all(sql, args![connection, limit]).await
    }

    /// When the latest of a thread's outstanding fetches was asked for.
    pub async fn fetching_since(&mut self, thread: ThreadId) -> Result<Option<Time>> {
        self.one(
            "SELECT MAX(asked_at) AS value FROM fetches
             WHERE (SELECT thread FROM messages WHERE id = fetches.message) = $1",
            args![thread],
        )
        .await
    }
}

impl Tx {
    pub async fn add_message(&mut self, thread: &Thread, new: NewMessage<'_>) -> Result<Message> {
        let NewMessage {
            post,
            source,
            author,
            person,
            audience,
            text,
            sent_at,
            trigger,
            conversation,
            outside,
        } = new;
        self.need_thread(thread.id)?;
        let sent_at = sent_at.unwrap_or(self.now());
        let message: Message = self
            .one(
                "INSERT INTO messages
                   (thread, post, source, author, person, audience, text, sent_at, trigger_id, conversation, outside)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) RETURNING *",
                args![
                    thread.id,
                    post,
                    source,
                    author,
                    person,
                    audience,
                    text,
                    sent_at,
                    trigger,
                    conversation,
                    outside
                ],
            )
            .await?;
        self.changes.push(Change::Message(thread.address.clone(), Box::new(message.clone())));
        self.index_soon(message.id).await?;
        Ok(message)
    }

    pub async fn edit_message(&mut self, id: MessageId, text: &str) -> Result<()> {
        self.execute("UPDATE messages SET text = $2 WHERE id = $1", args![id, text]).await?;
        self.index_again(id).await
    }

    /// Removes a message's text and files, and every entry that repeated them to a model.
    pub async fn erase_message(&mut self, id: MessageId) -> Result<()> {
        for sql in [
            "UPDATE messages SET text = '', erased = 1 WHERE id = $1",
            "DELETE FROM files WHERE message = $1",
            "DELETE FROM fetches WHERE message = $1",
            "DELETE FROM inputs WHERE message = $1",
        ] {
            self.execute(sql, args![id]).await?;
        }
        let sql = "SELECT DISTINCT conversation AS value FROM entries WHERE message = $1";
        for shown_in in self.all(sql, args![id]).await? {
            self.forget_summary(shown_in).await?;
        }
        self.erase_quotes(id).await?;
        self.empty_log();
        let sql = "UPDATE pages SET text = '' WHERE url = '' AND run IN (SELECT run FROM entries WHERE message = $1)";
        self.execute(sql, args![id]).await?;
        for entry in self.all::<Entry>("SELECT * FROM entries WHERE message = $1", args![id]).await? {
            let content = "[a deleted message]".into();
            let gone = match entry.body {
                // A call must keep its result.
                Body::ToolResult { call_id, is_error, .. } => {
                    Body::ToolResult { call_id, content, is_error, images: Vec::new() }
                }
                _ => Body::User { content, images: Vec::new() },
            };
            self.execute("UPDATE entries SET body = $2 WHERE id = $1", args![entry.id, gone]).await?;
        }
        Ok(())
    }

    pub async fn add_fetch(&mut self, fetch: &Fetch) -> Result<()> {
        self.changes.push(Change::Fetch);
        self.execute(
            "INSERT INTO fetches (message, connection, context, attachments, asked_at)
             VALUES ($1, $2, $3, $4, $5) ON CONFLICT (message) DO NOTHING",
            args![fetch.message, fetch.connection, fetch.context, fetch.attachments, fetch.asked_at],
        )
        .await
    }

    /// Leaves it only these to download. False if it is no longer wanted.
    pub async fn narrow_fetch(&mut self, message: MessageId, attachments: Vec<Attachment>) -> Result<bool> {
        let sql = "UPDATE fetches SET attachments = $2 WHERE message = $1 RETURNING message AS value";
        Ok(self.first::<MessageId>(sql, args![message, attachments]).await?.is_some())
    }

    /// False if it is no longer wanted.
    pub async fn finish_fetch(&mut self, message: MessageId) -> Result<bool> {
        let sql = "DELETE FROM fetches WHERE message = $1 RETURNING message AS value";
        Ok(self.first::<MessageId>(sql, args![message]).await?.is_some())
    }
}
