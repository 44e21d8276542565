//! Logs and queues what is said at one reply address.

use super::post::{Post, Postable, Writer};
use crate::gate::{self, Cleared};
use baton_protocol::Draft;
use baton_protocol::{File, Name, PostId};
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

pub struct ReplyTo {
    pub(super) thread: Thread,
    pub(super) trigger: Option<TriggerId>,
    /// The connection that is known to reach the thread. `None` for the API, which reads the log.
    pub(super) arrived: Option<ConnectionId>,
    pub(super) post: Option<PostId>,
    /// Whose DM this is.
    pub(super) audience: Option<String>,
}

#[derive(Default)]
pub struct Speech {
    pub text: String,
    pub markdown: bool,
    pub choices: Vec<String>,
    pub files: Vec<File>,
    /// The draft that it replaces.
    pub draft: Option<SendId>,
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
        Self { thread, trigger: None, arrived, post: None, audience: None }
    }

    pub fn answering(self, trigger: TriggerId) -> Self {
        Self { trigger: Some(trigger), ..self }
    }

    pub fn place(&self) -> (&Thread, Option<&ConnectionId>) {
        (&self.thread, self.arrived.as_ref())
    }

    pub fn post(thread: Thread, from: &Requester, arrived: Option<ConnectionId>, post: PostId) -> Self {
        let audience = thread.address.is_direct().then(|| from.person.clone());
        Self { thread, trigger: None, arrived, post: Some(on_platform(post)), audience }
    }

    pub async fn trigger(tx: &mut EngineTx, trigger: &Trigger, thread: Thread) -> Result<Self> {
        let post = match trigger.message {
            Some(message) if trigger.connection.is_some() => tx.message(message).await?.post.map(on_platform),
            _ => None,
        };
        let audience = thread.address.is_direct().then(|| trigger.requester.person.clone());
        Ok(Self { thread, trigger: Some(trigger.id), arrived: trigger.connection.clone(), post, audience })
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
        let connection = voice(tx, &self.thread.address, bot, self.arrived.as_ref()).await?;
        let post = gate::clear(tx, Post { speech, by: Writer::Template }).await?;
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
        self.as_fleet(tx, Source::Report, Speech { files, ..Speech::plain(text.to_owned()) }).await.map(drop)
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
        self.as_fleet(tx, Source::Notice, speech).await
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

    async fn publish(
        &self,
        tx: &mut EngineTx,
        source: Source,
        speaker: Option<(&Name, Option<ConversationId>)>,
        connection: Option<ConnectionId>,
        post: Cleared<Postable>,
    ) -> Result<MessageId> {
        let Postable { speech: Speech { mut text, markdown, choices, files, draft }, outside } =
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
        let Some(connection) = &connection else { return Ok(message) };
        let one_reply = capabilities(tx, Some(connection)).await?.one_reply;
        let send = NewSend {
            thread: self.thread.id,
            action: Action::Say {
                message,
                markdown,
                choices,
                draft,
                direct_to: awaited_direct(&self.thread.address),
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
