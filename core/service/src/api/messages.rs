//! Writing to a bot or a room, and reading what was said.

use super::overview::Working;
use baton_features::compaction;
use baton_kernel::activity::{FileView, MessageView, OWN_ID};
use baton_kernel::baton;
use baton_kernel::error::{Error, Result};
use baton_kernel::inbox::{self, Arrival, MAX_TEXT};
use baton_kernel::runtime::EngineTx;
use baton_kernel::runtime::within;
use baton_ports::text;
use baton_protocol::{Address, Author, File, Name, Post, PostId};
use baton_store::BotRevisionId;
use baton_store::FileKind;
use baton_store::{Change, Extent, Opening, reads};
use baton_store::{
    FileId, FileInfo, Message, MessageId, NewMessage, Reader, Requester, Source, Thread, TriggerId,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::Engine;

pub const MAX_PAGE: u32 = 1000;
const MAX_ID_BYTES: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct Submission {
    /// A bot or a room.
    pub to: String,
    pub thread: String,
    /// The same id again in this thread is stored once. One is made up if none is given.
    pub id: Option<String>,
    pub text: String,
    pub files: Vec<File>,
    /// What the conversation is to start from. It wakes nobody.
    pub earlier: Vec<Earlier>,
    /// Refuses the `!` commands that reach beyond the conversation, and so beyond a token's scopes.
    pub talk_only: bool,
}

#[derive(Clone, Debug)]
pub struct Earlier {
    pub by_bot: bool,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    pub id: String,
    pub thread: String,
    pub duplicate: bool,
    /// The trigger whose runs answer it. `None` for a command, or a message that wakes nobody.
    pub trigger: Option<TriggerId>,
}

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub to: String,
    /// All of its threads, if `None`.
    pub thread: Option<String>,
    /// A message's id, or a page's `next`.
    pub after: Option<String>,
    /// [`MAX_PAGE`], unless given.
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Page {
    /// Oldest first.
    pub messages: Vec<MessageView>,
    /// Who holds the baton, or whose chat this is.
    #[schemars(with = "String")]
    pub owner: Name,
    /// The `after` that reads on from here. `None` if the page is empty.
    pub next: Option<String>,
    /// The open runs, if a thread was named.
    #[serde(default)]
    pub working: Vec<Working>,
}

pub(super) struct Stored {
    pub receipt: Receipt,
    pub thread: Thread,
    pub message: MessageId,
}

impl Engine {
    /// Returns once the message is stored, with the runs that will answer it.
    pub async fn submit(&self, submission: Submission) -> Result<Receipt> {
        self.store_submission(submission, |_| ()).await.map(|(stored, ())| stored.receipt)
    }

    /// Calls `before_commit` with the trigger that will answer it.
    pub(super) async fn store_submission<T>(
        &self,
        mut submission: Submission,
        before_commit: impl Fn(Option<TriggerId>) -> T + Sync,
    ) -> Result<(Stored, T)> {
        let id = submission.id.take().unwrap_or_else(|| format!("{:016x}", rand::random::<u64>()));
        let Submission { to, thread, text, files, .. } = &submission;
        let speaker = self.first_speaker(to)?;
        check_id("thread", thread)?;
        check_id("id", &id)?;
        if id.starts_with(OWN_ID) {
            return Err(Error::invalid(
                "id",
                format!("may not start with {OWN_ID:?}, which marks the fleet's own messages"),
            ));
        }
        if text.trim().is_empty() && files.is_empty() {
            return Err(Error::invalid("text", "is empty"));
        }
        if text.len() > MAX_TEXT {
            return Err(Error::invalid(
                "text",
                format!("has {} bytes, and the limit is {MAX_TEXT}", text.len()),
            ));
        }

        let (speaker, id, submission, before_commit) = (&speaker, &id, &submission, &before_commit);
        let storing = within(Extent::ThreadAt(self.channel(to).in_thread(thread)), |extent| async move {
            let mut tx = self.runtime.begin_with(Opening::within(extent, "submit")).await?;
            let Some(stored) = self.accept(&mut tx, speaker, id, submission).await? else { return Ok(None) };
            let made = before_commit(stored.receipt.trigger);
            tx.commit().await.map(|()| Some((stored, made)))
        });
        let problem = "commands other than !stop, !new and !help need the scope `all`";
        storing.await?.ok_or_else(|| Error::Forbidden(problem.to_owned()))
    }

    /// `None` for a command that the caller may not give.
    async fn accept(
        &self,
        tx: &mut EngineTx,
        speaker: &Name,
        id: &str,
        submission: &Submission,
    ) -> baton_store::Result<Option<Stored>> {
        let Submission { to, thread: name, text, files, earlier, talk_only, .. } = submission;
        let (address, post, from) =
            (self.channel(to).in_thread(name), PostId::new(id), self.caller().clone());
        let thread = tx.open_thread(&address).await?;
        tx.expect(reads![message_in(thread.id, &post), event(&inbox::post_key(&address, &post))]);
        let stored = tx.message_in(thread.id, &post).await?;
        let duplicate = stored.is_some();
        let (message, trigger) = match stored {
            Some(message) => (message.id, tx.runs_given(message.id).await?.last().map(|run| run.trigger_id)),
            None => {
                seed(tx, &thread, speaker, &from, earlier.clone()).await?;
                let author = Author::person(from.person.as_str(), &from.name);
                let new = Post::new(post.clone(), address, author, text, tx.now());
                let arrival = Arrival { post: new, from, via: None, files: files.clone() };
                if *talk_only && inbox::is_wide_command(&tx.snapshot, &arrival, &thread) {
                    return Ok(None);
                }
                let trigger = inbox::accept_post(tx, arrival).await?;
                let logged = tx.changes().iter().find_map(|change| match change {
                    Change::Message(_, message) if message.post.as_ref() == Some(&post) => Some(message.id),
                    _ => None,
                });
                (logged.unwrap_or_default(), trigger)
            }
        };
        let receipt = Receipt { id: id.to_owned(), thread: name.clone(), duplicate, trigger };
        Ok(Some(Stored { receipt, thread, message }))
    }

    pub async fn messages(&self, listing: Listing) -> Result<Page> {
        let Listing { to, thread, after, limit } = listing;
        let limit = super::page_size(limit)?;
        let mut reader = self.runtime.store.read().await?;
        let speaker = self.past_speaker(&mut reader, &to).await?;
        let channel = self.channel(&to);
        let known = match &thread {
            Some(thread) => reader.thread_at(&channel.clone().in_thread(thread)).await?,
            None => None,
        };
        let after = match after {
            Some(after) => position(&mut reader, &channel, known.as_ref(), &after).await?,
            None => MessageId::default(),
        };
        let log = match (&thread, &known) {
            (_, Some(known)) => reader.thread_log(known.id, after, limit).await?,
            (Some(_), None) => Vec::new(),
            (None, None) => reader.channel_log(&channel, after, limit).await?,
        };
        let owner = match self.fleet().rooms.get(to.as_str()) {
            Some(room) => {
                baton::holder(room, known.as_ref().and_then(|thread| thread.owner.as_ref())).clone()
            }
            None => speaker,
        };
        let next = log.last().map(|last| format!("{OWN_ID}{}", last.id));
        let mut files = match (log.first(), log.last()) {
            (Some(first), Some(last)) => reader.files_between(first.id, last.id).await?,
            _ => Vec::new(),
        };
        files.retain(|file| file.kind != FileKind::Extra);
        let messages = log.into_iter().map(|message| with_files(message, &files)).collect();
        let working = match known {
            Some(known) => self.working_in(&mut reader, known.id).await?,
            None => Vec::new(),
        };
        Ok(Page { messages, owner, next, working })
    }

    /// Says that a message to this thread is being written, which `warm_cache` acts on.
    pub async fn typing(&self, to: &str, thread: &str) -> Result<()> {
        let bot = self.first_speaker(to)?;
        if self.fleet().budget.warm_cache {
            let mut tx = self.runtime.begin("typing").await?;
            compaction::on_typing(&mut tx, &self.channel(to).in_thread(thread), &bot).await?;
            tx.commit().await?;
        }
        Ok(())
    }

    pub async fn file(&self, id: FileId) -> Result<File> {
        let mut reader = self.runtime.store.read().await?;
        let file = match self.member() {
            Some(person) if !reader.is_file_of(person, id).await? => None,
            _ => reader.file(id).await?,
        };
        file.ok_or_else(|| Error::NotFound { field: "id", problem: format!("There is no file {id}") })
    }

    /// As [`Self::first_speaker`], or else a deleted bot, whose conversations can still be read.
    pub(super) async fn past_speaker(&self, reader: &mut Reader, to: &str) -> Result<Name> {
        let present = self.first_speaker(to);
        let was_one = present.is_err()
            && !reader.bot_revisions(&to.into(), BotRevisionId(i64::MAX), 1).await?.is_empty();
        if was_one { Ok(to.into()) } else { present }
    }

    /// The bot of that name, or that room's lead.
    pub(super) fn first_speaker(&self, to: &str) -> Result<Name> {
        let fleet = self.fleet();
        let found = fleet.bots.get(to).map(|bot| &bot.name).or(fleet.rooms.get(to).map(|room| &room.lead));
        found.cloned().ok_or_else(|| {
            let names: Vec<&str> = fleet.bots.keys().chain(fleet.rooms.keys()).map(Name::as_str).collect();
            let problem =
                format!("There is no bot or room {:?}. There are: {}", text::line(to, 60), names.join(", "));
            Error::NotFound { field: "to", problem }
        })
    }
}

async fn seed(
    tx: &mut EngineTx,
    thread: &Thread,
    bot: &Name,
    from: &Requester,
    earlier: Vec<Earlier>,
) -> baton_store::Result<()> {
    let audience = thread.address.is_direct().then_some(from.person.as_str());
    for Earlier { by_bot, text } in earlier.into_iter().filter(|earlier| !earlier.text.trim().is_empty()) {
        let text = tx.snapshot.scrub(&text::clip(&text, MAX_TEXT));
        let new = if by_bot {
            NewMessage::new(Source::Bot, bot.as_str(), &text)
        } else {
            NewMessage { person: Some(&from.person), ..NewMessage::new(Source::Person, &from.name, &text) }
        };
        tx.add_message(thread, NewMessage { audience, ..new }).await?;
    }
    Ok(())
}

async fn position(
    reader: &mut Reader,
    channel: &Address,
    thread: Option<&Thread>,
    id: &str,
) -> Result<MessageId> {
    if let Some(Ok(row)) = id.strip_prefix(OWN_ID).map(str::parse) {
        return Ok(MessageId(row));
    }
    let mut copies = Vec::new();
    for copy in reader.copies_of(channel, &PostId::new(id)).await? {
        if reader.thread(copy.thread).await?.address.workspace == channel.workspace {
            copies.push(copy);
        }
    }
    copies.retain(|message| thread.is_none_or(|thread| thread.id == message.thread));
    match copies.as_slice() {
        [message] => Ok(message.id),
        [] => Err(Error::invalid("after", "names no message here")),
        _ => Err(Error::invalid("after", "names a message in several threads; use the page's `next`")),
    }
}

pub(super) fn with_files(message: Message, files: &[FileInfo]) -> MessageView {
    let own = files.iter().filter(|file| file.message == message.id).cloned();
    MessageView { files: own.map(FileView::of).collect(), ..MessageView::of(message) }
}

pub(super) fn check_id(field: &'static str, id: &str) -> Result<()> {
    if id.is_empty() || id.len() > MAX_ID_BYTES || id.contains(char::is_control) {
        return Err(Error::invalid(
            field,
            format!("must have 1 to {MAX_ID_BYTES} bytes, and no control characters"),
        ));
    }
    Ok(())
}
