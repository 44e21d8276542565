//! Erasing for good: a memory, and the copies that prompts and answers have made of it or of a message.
//!
//! Baton quotes each on a line that starts with its label, which is how the copies are found.

use baton_protocol::Name;
use serde_json::{Value, json};

use crate::sql::{args, record};
use crate::{Body, ConversationId, EntryId, MemoryId, MessageId, Result, Shown, Source, ThreadId, Topic, Tx};

const ERASED: &str = "[erased]";
/// A shorter text may well occur by chance, so it is not looked for in what others wrote.
const DISTINCTIVE_CHARS: usize = 12;

impl MemoryId {
    /// Starts each line that shows this entry.
    pub fn label(self) -> String {
        format!("[memory {self},")
    }
}

impl MessageId {
    /// Starts each line that quotes this message or one of its files.
    pub fn label(self) -> String {
        format!("[message {self},")
    }
}

record! {
    Written {
        id: i64,
        text: String,
    }
}

record! {
    ShownIn {
        thread: ThreadId,
        shown: Shown,
    }
}

/// Where else a thread's work leaves text: how to read it, how to write it back, and whether it is JSON.
const COPIES: &[(&str, &str, bool)] = &[
    (
        "SELECT i.id, i.note AS text FROM inputs i JOIN runs r ON r.id = i.run WHERE r.thread = $1 AND note IS NOT NULL",
        "UPDATE inputs SET note = $2 WHERE id = $1",
        true,
    ),
    (
        "SELECT o.id, o.text FROM outputs o JOIN runs r ON r.id = o.run WHERE r.thread = $1",
        "UPDATE outputs SET text = $2 WHERE id = $1",
        false,
    ),
    (
        "SELECT f.id, f.result AS text FROM firings f JOIN runs r ON r.id = f.run
         WHERE r.thread = $1 AND f.result IS NOT NULL",
        "UPDATE firings SET result = $2 WHERE id = $1",
        false,
    ),
    (
        "SELECT id, goal AS text FROM tasks WHERE thread = $1",
        "UPDATE tasks SET goal = $2 WHERE id = $1",
        false,
    ),
    (
        "SELECT id, result AS text FROM tasks WHERE thread = $1 AND result IS NOT NULL",
        "UPDATE tasks SET result = $2 WHERE id = $1",
        false,
    ),
    (
        "SELECT id, progress AS text FROM runs WHERE thread = $1",
        "UPDATE runs SET progress = $2 WHERE id = $1",
        true,
    ),
    (
        "SELECT id, action AS text FROM outbox WHERE thread = $1",
        "UPDATE outbox SET action = $2 WHERE id = $1",
        true,
    ),
    (
        "SELECT id, question AS text FROM approvals WHERE thread = $1",
        "UPDATE approvals SET question = $2 WHERE id = $1",
        true,
    ),
];

impl Tx {
    /// Removes an entry, its revisions and its words, and every copy in the threads where it was shown.
    pub async fn erase_memory(&mut self, id: MemoryId) -> Result<()> {
        let mut texts: Vec<String> = self.revisions_of(id).await?.into_iter().map(|old| old.text).collect();
        // One version may be part of another.
        texts.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        texts.dedup();
        let unwanted = Unwanted { label: id.label(), texts };
        let everywhere: Vec<ShownIn> =
            self.all("SELECT thread, shown FROM memory_shown ORDER BY thread", args![]).await?;
        let showing = everywhere.iter().filter(|row| row.shown.versions.contains_key(&id));
        let mut threads: Vec<ThreadId> = showing.map(|row| row.thread).collect();
        threads.dedup();
        // A message that spelt it out may have been recalled elsewhere, which adds to the list.
        let mut next = 0;
        while let Some(&thread) = threads.get(next) {
            for message in self.erase_from_messages(thread, &unwanted).await? {
                for quoting in self.threads_quoting(message).await? {
                    threads.extend((!threads.contains(&quoting)).then_some(quoting));
                }
            }
            self.erase_from_work(thread, &unwanted).await?;
            next += 1;
        }
        self.execute("DELETE FROM revisions WHERE memory = $1", args![id]).await?;
        self.execute("DELETE FROM memories WHERE id = $1", args![id]).await?;
        self.touch(Topic::Memory);
        self.empty_log();
        Ok(())
    }

    /// All of a bot's entries, for when the bot goes. Copies in its prompts go with its history.
    pub async fn erase_memories_of(&mut self, bot: &Name) -> Result<()> {
        for sql in [
            "DELETE FROM revisions WHERE memory IN (SELECT id FROM memories WHERE bot = $1)",
            "DELETE FROM memories WHERE bot = $1",
            "DELETE FROM memory_shown WHERE conversation IN (SELECT id FROM conversations WHERE bot = $1)",
        ] {
            self.execute(sql, args![bot]).await?;
        }
        self.touch(Topic::Memory);
        self.empty_log();
        Ok(())
    }

    /// What `recall` has quoted of a message.
    pub(crate) async fn erase_quotes(&mut self, message: MessageId) -> Result<()> {
        let unwanted = Unwanted { label: message.label(), texts: Vec::new() };
        for thread in self.threads_quoting(message).await? {
            self.erase_from_work(thread, &unwanted).await?;
        }
        self.execute("DELETE FROM message_shown WHERE message = $1", args![message]).await
    }

    async fn threads_quoting(&mut self, message: MessageId) -> Result<Vec<ThreadId>> {
        self.all("SELECT thread AS value FROM message_shown WHERE message = $1", args![message]).await
    }

    /// Gives the messages that it changed.
    async fn erase_from_messages(&mut self, thread: ThreadId, unwanted: &Unwanted) -> Result<Vec<MessageId>> {
        let mut changed = Vec::new();
        for message in self.thread_log(thread, MessageId::default(), u32::MAX).await? {
            let mut text = message.text.clone();
            if message.source == Source::Command {
                unwanted.erase_from_command(&mut text);
            }
            unwanted.erase_from(&mut text);
            if text != message.text {
                self.edit_message(message.id, &text).await?;
                changed.push(message.id);
            }
        }
        Ok(changed)
    }

    async fn erase_from_work(&mut self, thread: ThreadId, unwanted: &Unwanted) -> Result<()> {
        let sql = "SELECT id AS value FROM conversations WHERE thread = $1";
        for conversation in self.all::<ConversationId>(sql, args![thread]).await? {
            self.erase_from_prompts(conversation, unwanted).await?;
        }
        for &(read, write, is_json) in COPIES {
            for Written { id, mut text } in self.all::<Written>(read, args![thread]).await? {
                let changed = match serde_json::from_str::<Value>(&text).ok().filter(|_| is_json) {
                    Some(mut value) => {
                        let changed = unwanted.erase_within(&mut value);
                        text = value.to_string();
                        changed
                    }
                    None => unwanted.erase_from(&mut text),
                };
                if changed {
                    self.execute(write, args![id, text]).await?;
                }
            }
        }
        Ok(())
    }

    async fn erase_from_prompts(&mut self, id: ConversationId, unwanted: &Unwanted) -> Result<()> {
        let conversation = self.conversation(id).await?;
        let mut entries = Vec::new();
        for entry in self.entries(id, EntryId::default()).await? {
            let mut body = json!(entry.body);
            let changed = unwanted.erase_within(&mut body);
            entries.push((entry.id, serde_json::from_value(body).unwrap_or(entry.body), changed));
        }
        if !entries.iter().any(|(.., changed)| *changed)
            && !unwanted.erase_within(&mut json!(conversation.prefix))
        {
            return Ok(());
        }
        for (id, mut body, mut changed) in entries {
            // The model's reasoning may repeat it in any words, and so may its summary.
            if let Body::Assistant { opaque, .. } = &mut body {
                changed |= opaque.take().is_some();
            }
            if changed {
                self.execute("UPDATE entries SET body = $2 WHERE id = $1", args![id, body]).await?;
            }
        }
        self.forget_summary(id).await
    }

    /// A summary may repeat what was erased in any words. The entries that it stood for take its place again.
    pub(crate) async fn forget_summary(&mut self, id: ConversationId) -> Result<()> {
        let mut conversation = self.conversation(id).await?;
        let prefix = &mut conversation.prefix;
        if prefix.summary.take().is_some() {
            (prefix.first, prefix.measured) = (EntryId::default(), None);
        }
        (prefix.memory, conversation.erased) = (None, true);
        prefix.erasures += 1;
        self.save_conversation(&conversation).await
    }
}

/// What is to go. Its methods say whether they changed anything.
struct Unwanted {
    label: String,
    /// Longest first.
    texts: Vec<String>,
}

impl Unwanted {
    fn erase_from(&self, text: &mut String) -> bool {
        let mut changed = text.contains(&self.label);
        if changed {
            let erase = |line: &str| match line.split_once(&self.label) {
                Some((before, _)) => format!("{before}{ERASED}"),
                None => line.to_owned(),
            };
            *text = text.split('\n').map(erase).collect::<Vec<_>>().join("\n");
        }
        for quote in self.texts.iter().filter(|quote| quote.chars().count() >= DISTINCTIVE_CHARS) {
            if text.contains(quote) {
                (*text, changed) = (text.replace(quote, ERASED), true);
            }
        }
        changed
    }

    fn erase_within(&self, value: &mut Value) -> bool {
        match value {
            Value::String(text) => self.erase_from(text),
            Value::Array(items) => {
                items.iter_mut().fold(false, |changed, item| self.erase_within(item) | changed)
            }
            Value::Object(fields) => {
                // A tool call's arguments are JSON within a string.
                let is_remember = fields.get("name").is_some_and(|name| name == "remember");
                let arguments =
                    fields.get("arguments").and_then(Value::as_str).map(serde_json::from_str::<Value>);
                let Some(Ok(mut arguments)) = arguments else {
                    return fields
                        .values_mut()
                        .fold(false, |changed, field| self.erase_within(field) | changed);
                };
                let written = if is_remember { arguments.get_mut("text") } else { None };
                let wrote_it = written
                    .filter(|text| text.as_str().is_some_and(|text| self.texts.contains(&one_line(text))))
                    .map(|text| *text = ERASED.into())
                    .is_some();
                let changed = self.erase_within(&mut arguments) | wrote_it;
                if changed {
                    fields.insert("arguments".to_owned(), arguments.to_string().into());
                }
                changed
            }
            _ => false,
        }
    }

    /// `!memory add TEXT` holds it however short it is.
    fn erase_from_command(&self, command: &mut String) {
        let line = one_line(command);
        let mut heads = self.texts.iter().filter_map(|text| line.strip_suffix(text)?.strip_suffix(' '));
        let writes =
            |head: &&str| head.split(' ').any(|word| ["add", "edit"].contains(&word.to_lowercase().as_str()));
        if let Some(head) = heads.find(writes) {
            *command = format!("{head} {ERASED}");
        }
    }
}

/// The form in which an entry's text is stored.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}
