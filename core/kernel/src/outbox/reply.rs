//! Logs and queues what is said at one reply address.

use super::news;
use super::post::{Post, Postable, Writer};
use crate::api_chat::PLATFORM;
use crate::gate::{self, Cleared};
use crate::people;
use baton_protocol::Draft;
use baton_protocol::{File, Name, PostId};
use baton_store::Message;
use baton_store::{
    Action, ConnectionId, ConversationId, MessageId, NewMessage, NewSend, Requester, Result, Run, SendId,
    Source, Thread, Trigger, TriggerId,
};

use super::destination::awaited_direct;
use super::{queue, voice};
use crate::runtime::EngineTx;
use crate::runtime::lease::capabilities;

/// The author of the fleet's own messages.
const FLEET: &str = "baton";
/// Parts the offering post's id from the rest of a choice's.
pub(crate) const CHOSEN_BY: &str = " chosen by ";

#[derive(Clone)]
pub struct ReplyTo {
    pub(super) thread: Thread,
    pub(super) trigger: Option<TriggerId>,
    /// The connection that is known to reach the thread. `None` for the API, which reads the log.
    pub(super) arrived: Option<ConnectionId>,
    pub(super) post: Option<PostId>,
    /// Whose DM this is.
    pub(super) audience: Option<String>,
    /// Whom the work here is for.
    pub(super) people: Vec<String>,
    /// They are not waiting for what is said, so it notifies them and goes into their inboxes.
    pub(super) is_news: bool,
}

#[derive(Default)]
pub struct Speech {
    pub text: String,
    pub markdown: bool,
    pub choices: Vec<String>,
    pub files: Vec<File>,
    /// The draft that it replaces.
    pub draft: Option<SendId>,
    /// For a new mail.
    pub subject: Option<String>,
}

impl Speech {
    pub fn markdown(text: String) -> Self {
        Self { markdown: true, ..Self::plain(text) }
    }

    pub fn plain(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl ReplyTo {
    /// An address that no post led to.
    pub fn at(thread: Thread, arrived: Option<ConnectionId>) -> Self {
        Self {
            thread,
            trigger: None,
            arrived,
            post: None,
            audience: None,
            people: Vec::new(),
            is_news: false,
        }
    }

    /// What is said here is news for these people.
    pub fn for_people(self, people: Vec<String>) -> Self {
        Self { people, is_news: true, ..self }
    }

    /// What is said here is news for those whom the work is for.
    pub fn as_news(&self) -> Self {
        Self { is_news: true, ..self.clone() }
    }

    /// For a word on something that has been told already.
    pub fn quietly(self) -> Self {
        Self { is_news: false, ..self }
    }

    pub fn answering(self, trigger: TriggerId) -> Self {
        Self { trigger: Some(trigger), ..self }
    }

    pub fn people(&self) -> &[String] {
        &self.people
    }

    pub fn place(&self) -> (&Thread, Option<&ConnectionId>) {
        (&self.thread, self.arrived.as_ref())
    }

    pub fn post(thread: Thread, from: &Requester, arrived: Option<ConnectionId>, post: PostId) -> Self {
        let audience = thread.address.is_direct().then(|| from.person.clone());
        Self { post: Some(on_platform(post)), audience, ..Self::at(thread, arrived) }
    }

    pub async fn trigger(tx: &mut EngineTx, trigger: &Trigger, thread: Thread) -> Result<Self> {
        let post = match trigger.message {
            Some(message) if trigger.connection.is_some() => tx.message(message).await?.post.map(on_platform),
            _ => None,
        };
        let people = people::concerned(&tx.snapshot.fleet, trigger);
        let audience = people.first().filter(|_| thread.address.is_direct()).cloned();
        let (arrived, is_news) = (trigger.connection.clone(), trigger.routine.is_some());
        Ok(Self { thread, trigger: Some(trigger.id), arrived, post, audience, people, is_news })
    }

    pub async fn say(&self, tx: &mut EngineTx, run: &Run, speech: Speech) -> Result<()> {
        let connection = if run.thread == self.thread.id {
            run.connection.clone()
        } else {
            voice(tx, &self.thread.address, &run.bot, self.arrived.as_ref()).await?
        };
        let post = gate::clear(tx, Post { speech, by: Writer::Model(run) }).await?;
        self.publish(tx, Source::Bot, Some((&run.bot, Some(run.conversation))), connection, post)
            .await
            .map(drop)
    }

    /// Posts a template's text in a bot's name, with no run behind it.
    pub async fn post_as(&self, tx: &mut EngineTx, bot: &Name, speech: Speech) -> Result<()> {
        self.post_for(tx, bot, Post { speech, by: Writer::Template }).await
    }

    /// Posts in a bot's name what a person has read and approved, word for word.
    pub async fn post_approved(&self, tx: &mut EngineTx, bot: &Name, speech: Speech) -> Result<()> {
        self.post_for(tx, bot, Post { speech, by: Writer::Approver }).await
    }

    async fn post_for(&self, tx: &mut EngineTx, bot: &Name, post: Post<'_>) -> Result<()> {
        let connection = voice(tx, &self.thread.address, bot, self.arrived.as_ref()).await?;
        let post = gate::clear(tx, post).await?;
        self.publish(tx, Source::Bot, Some((bot, None)), connection, post).await.map(drop)
    }

    /// Says something to the people in the thread, as the fleet.
    pub async fn notice(&self, tx: &mut EngineTx, text: &str) -> Result<()> {
        self.as_fleet(tx, Source::Notice, Speech::plain(text.to_owned())).await.map(drop)
    }

    /// A notice that the thread's bots are shown too, so that people can ask them about it.
    pub async fn report(&self, tx: &mut EngineTx, text: &str) -> Result<()> {
        self.report_with(tx, text, Vec::new()).await
    }

    pub async fn report_with(&self, tx: &mut EngineTx, text: &str, files: Vec<File>) -> Result<()> {
        self.as_news()
            .as_fleet(tx, Source::Report, Speech { files, ..Speech::plain(text.to_owned()) })
            .await
            .map(drop)
    }

    /// Where only one reply is allowed, it is logged and not posted.
    async fn as_fleet(&self, tx: &mut EngineTx, source: Source, mut speech: Speech) -> Result<MessageId> {
        let allowed = !capabilities(tx, self.arrived.as_ref()).await?.one_reply;
        let connection = if allowed { self.arrived.clone() } else { None };
        speech.choices.retain(|_| connection.is_some());
        // The API's clients may show a report as they do a reply.
        let is_previewed = connection.is_some() || source == Source::Report;
        let by = Writer::Fleet { thread: self.thread.id, is_previewed };
        let post = gate::clear(tx, Post { speech, by }).await?;
        self.publish(tx, source, None, connection, post).await
    }

    /// A notice that people answer. Where there are no buttons or reactions, its text must say how.
    pub async fn ask(&self, tx: &mut EngineTx, speech: Speech) -> Result<MessageId> {
        self.as_news().as_fleet(tx, Source::Notice, speech).await
    }

    /// Where there are no reactions, the emoji is posted.
    pub async fn react(&self, tx: &mut EngineTx, run: &Run, emoji: &str) -> Result<()> {
        let able = capabilities(tx, run.connection.as_ref()).await?.reactions;
        let Some(post) = self.post.clone().filter(|_| able) else {
            return self.say(tx, run, Speech::plain(emoji.to_owned())).await;
        };
        self.aside(tx, run, Action::React { post, emoji: emoji.to_owned() }).await.map(drop)
    }

    /// Shows the answer so far, and gives the draft that later ones edit.
    pub async fn draft(
        &self,
        tx: &mut EngineTx,
        run: &Run,
        text: &str,
        stream: Option<Draft>,
    ) -> Result<Option<SendId>> {
        let post = Post { speech: Speech::markdown(text.to_owned()), by: Writer::Model(run) };
        let text = gate::clear(tx, post).await?.into_inner().speech.text;
        let action = Action::Draft { text, first: run.progress.draft, stream };
        Ok(run.progress.draft.or(self.aside(tx, run, action).await?))
    }

    /// Queues something that leaves no trace in the thread's log.
    async fn aside(&self, tx: &mut EngineTx, run: &Run, action: Action) -> Result<Option<SendId>> {
        let Some(connection) = &run.connection else { return Ok(None) };
        let (thread, bot, in_reply_to) = (self.thread.id, Some(&run.bot), self.post.as_ref());
        queue(tx, NewSend { thread, action, bot, connection, fallback: None, in_reply_to }).await.map(Some)
    }

    /// Says again what was logged elsewhere, and has passed the gate there.
    pub(super) async fn repeat(&self, tx: &mut EngineTx, said: &Message) -> Result<()> {
        let mut speech = Speech { markdown: said.source == Source::Bot, ..Speech::plain(said.text.clone()) };
        for file in tx.files_of(said.id).await? {
            speech.files.extend(tx.file(file.id).await?);
        }
        let post = gate::clear(tx, Post { speech, by: Writer::Earlier(said) }).await?;
        let bot = Some(Name::new(&said.author)).filter(|_| said.source == Source::Bot);
        self.publish(tx, said.source, bot.as_ref().map(|bot| (bot, None)), self.arrived.clone(), post)
            .await
            .map(drop)
    }

    async fn publish(
        &self,
        tx: &mut EngineTx,
        source: Source,
        speaker: Option<(&Name, Option<ConversationId>)>,
        connection: Option<ConnectionId>,
        post: Cleared<Postable>,
    ) -> Result<MessageId> {
        let Postable { speech: Speech { mut text, markdown, choices, files, draft, subject }, outside } =
            post.into_inner();
        if connection.is_none() {
            text.extend((1..).zip(&choices).map(|(number, choice)| format!("\n{number}. {choice}")));
        }
        let (bot, conversation) = speaker.unzip();
        let new = NewMessage {
            audience: self.audience.as_deref(),
            trigger: self.trigger,
            conversation: conversation.flatten(),
            outside: outside.as_deref(),
            ..NewMessage::new(source, bot.map_or(FLEET, |bot| bot.as_str()), &text)
        };
        let message = tx.add_message(&self.thread, new).await?.id;
        for file in &files {
            tx.add_file(message, file, None).await?;
        }
        let is_stranded =
            connection.as_ref().is_some_and(|id| !tx.snapshot.fleet.has_account(&id.bot, &id.platform));
        let mut notify = Vec::new();
        if self.is_news || is_stranded {
            // Whether a request for approval is open is known better from the approval itself.
            let has_choices = !choices.is_empty() && source == Source::Bot;
            let is_unposted = self.thread.address.platform == PLATFORM || is_stranded;
            notify =
                news::record(tx, &self.people, (message, &self.thread), has_choices, is_unposted).await?;
        }
        let Some(connection) = connection.as_ref().filter(|_| !is_stranded) else { return Ok(message) };
        let one_reply = capabilities(tx, Some(connection)).await?.one_reply;
        let send = NewSend {
            thread: self.thread.id,
            action: Action::Say {
                message,
                markdown,
                choices,
                draft,
                direct_to: awaited_direct(&self.thread.address),
                notify,
                subject,
            },
            bot,
            connection,
            fallback: self.arrived.as_ref().filter(|arrived| *arrived != connection && !one_reply),
            in_reply_to: self.post.as_ref(),
        };
        queue(tx, send).await.map(|_| message)
    }
}

/// A choice is no post of its own, so its answer refers to the post that offered it.
fn on_platform(post: PostId) -> PostId {
    post.as_str().split_once(CHOSEN_BY).map_or_else(|| post.clone(), |(offer, _)| offer.into())
}
