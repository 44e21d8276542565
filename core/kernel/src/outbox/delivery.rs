//! Carries one send out on its platform. Before each post it commits that the post may arrive, so
//! that after a crash or a lost response the post is looked for, and not blindly repeated.

use crate::runtime::within;
use baton_protocol::Time;
use baton_store::Extent;
use std::time::Duration;

use baton_config::Bot;
use baton_protocol::{Adapter, AdapterError, Address, Delivery, Outgoing, Part, PostId, SendOutcome};
use baton_store::{Action, Error, MessageId, NewMessage, Result, SendId, SendState, Sending, Source, Timer};

use super::GIVE_UP_AFTER;
use super::reply::ReplyTo;
use crate::backoff::jitter;
use crate::runtime::lease::timely;
use crate::runtime::{CALL_TIME, EngineTx, LeasedConnection};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// How many of a thread's posts an adapter is told not to mistake for a lost one.
const KNOWN_POSTS: u32 = 100;

enum DeliveryError {
    Later {
        after: Option<Duration>,
        cause: String,
    },
    Never(String),
    /// Its day has run out, and later messages may go ahead.
    GivenUp,
    Store(Error),
}

impl From<Error> for DeliveryError {
    fn from(error: Error) -> Self {
        Self::Store(error)
    }
}

impl From<AdapterError> for DeliveryError {
    fn from(error: AdapterError) -> Self {
        let cause = error.to_string();
        match error {
            AdapterError::Refused(_) => Self::Never(cause),
            AdapterError::RateLimited(wait) => Self::Later { after: Some(wait), cause },
            _ => Self::Later { after: None, cause },
        }
    }
}

struct Courier<'a> {
    held: &'a LeasedConnection,
    adapter: &'a dyn Adapter,
    send: Sending,
    address: Address,
}

pub(crate) async fn deliver(held: &LeasedConnection, adapter: &dyn Adapter, send: SendId) -> Result<()> {
    let mut reader = held.runtime.store.read().await?;
    let send = reader.send(send).await?;
    if send.state != SendState::Ready || send.connection != held.lease.id {
        return Ok(());
    }
    let address = reader.thread(send.thread).await?.address;
    drop(reader);
    let mut courier = Courier { held, adapter, send, address };
    let outcome = courier.act().await;
    courier.conclude(outcome).await
}

impl Courier<'_> {
    async fn act(&mut self) -> Result<(), DeliveryError> {
        match self.send.action.clone() {
            Action::Say { message, markdown, choices, draft, direct_to, notify, subject } => {
                if let Some(user) = direct_to {
                    self.address = timely(self.adapter.open_direct(&user)).await?;
                    self.move_to_direct(message).await?;
                }
                // An edit notifies nobody.
                let draft = if notify.is_empty() {
                    self.own_draft(draft).await?
                } else {
                    self.disown_draft().await.map(|()| None)?
                };
                let mut outgoing = self.read(message).await?;
                (outgoing.markdown, outgoing.choices, outgoing.notify, outgoing.subject) =
                    (markdown, choices, notify, subject);
                self.say(self.adapter.render(&outgoing), draft).await
            }
            Action::Draft { text, first, stream } => {
                let text = if stream.is_some() { text } else { text + " …" };
                let mut outgoing = self.spoken(Outgoing::markdown(self.address.clone(), text));
                outgoing.draft = stream;
                let Some(part) = self.adapter.render(&outgoing).into_iter().next() else { return Ok(()) };
                let untried = self.send.unknown_since.is_none();
                // Its account was down, and another has spoken since.
                if untried && self.held.runtime.store.read().await?.is_overtaken(&self.send).await? {
                    return Ok(());
                }
                if first.is_none() {
                    return self.say(vec![part], None).await;
                }
                if let Some(post) = self.post_of(first).await? {
                    // A later edit has all of this one, so it is not worth a retry.
                    self.held.write(self.adapter.edit(&self.address, &post, &part)).await?.ok();
                }
                Ok(())
            }
            Action::Retract { draft } => match self.post_of(Some(draft)).await? {
                Some(post) => Ok(self.held.write(self.adapter.delete(&self.address, &post)).await??),
                None => Ok(()),
            },
            Action::React { post, emoji } => {
                Ok(self.held.write(self.adapter.react(&self.address, &post, &emoji)).await??)
            }
        }
    }

    /// A draft that another account posted cannot be edited by this one, so that one takes it down.
    async fn own_draft(&mut self, draft: Option<SendId>) -> Result<Option<SendId>> {
        let Some(id) = draft else { return Ok(None) };
        if self.held.runtime.store.read().await?.send(id).await?.connection == self.send.connection {
            return Ok(draft);
        }
        self.disown_draft().await.map(|()| None)
    }

    /// Leaves the draft to a send of its own, which is tried until the draft is down.
    async fn disown_draft(&mut self) -> Result<()> {
        let Action::Say { draft, .. } = &mut self.send.action else { return Ok(()) };
        let Some(draft) = draft.take() else { return Ok(()) };
        let mut tx = self.held.begin("retract").await?;
        tx.save_send(&self.send).await?;
        super::retract(&mut tx, draft).await?;
        tx.commit().await
    }

    async fn read(&self, message: MessageId) -> Result<Outgoing> {
        let mut reader = self.held.runtime.store.read().await?;
        let mut outgoing =
            self.spoken(Outgoing::plain(self.address.clone(), reader.message(message).await?.text));
        for file in reader.files_of(message).await? {
            outgoing.files.extend(reader.file(file.id).await?);
        }
        Ok(outgoing)
    }

    fn spoken(&self, mut outgoing: Outgoing) -> Outgoing {
        let guest_voice = self.send.bot.as_ref().filter(|bot| **bot != self.send.connection.bot);
        let fleet = self.held.runtime.snapshot().fleet.clone();
        outgoing.speaker =
            guest_voice.map(|name| fleet.bots.get(name).map_or(name.as_str(), Bot::shown_name).to_owned());
        outgoing
    }

    async fn say(&mut self, parts: Vec<Part>, draft: Option<SendId>) -> Result<(), DeliveryError> {
        let count = parts.len();
        for part in parts.into_iter().skip(self.send.part) {
            let edited = match self.post_of(draft).await? {
                Some(post) if self.send.part == 0 => self.replace(post, &part).await?,
                _ => None,
            };
            let file = part.files.first().filter(|_| count > 1).map(|file| file.name.clone());
            let posted = match edited {
                Some(post) => Ok(post),
                None => self.post(part).await,
            };
            let posted = match (posted, file) {
                (Ok(post), _) => Ok(post),
                // The rest of the message is still worth having.
                (Err(DeliveryError::Never(cause)), Some(name)) if self.send.part > 0 => {
                    Err(format!("Could not attach {name}: {cause}"))
                }
                (Err(setback), _) => return Err(setback),
            };
            let part = self.send.part + 1;
            let state = if part == count { SendState::Sent } else { self.send.state };
            let next = Sending { part, state, attempts: 0, unknown_since: None, ..self.send.clone() };
            within(Extent::Thread(next.thread), |extent| self.note_part(extent, &posted, &next)).await?;
            self.send = next;
        }
        Ok(())
    }

    async fn note_part(&self, extent: Extent, posted: &Result<PostId, String>, next: &Sending) -> Result<()> {
        let mut tx = self.held.begin_patiently(extent, "sent").await?;
        match posted {
            Ok(post) => self.note_post(&mut tx, post).await?,
            Err(notice) => self.here(&mut tx).await?.notice(&mut tx, notice).await?,
        }
        tx.save_send(next).await?;
        if next.state == SendState::Sent {
            tx.clear_timer(&Timer::Expiry(next.id)).await?;
        }
        tx.commit().await
    }

    /// A bot's post at the top of a room's channel, such as a routine's report, starts a thread that
    /// it owns, so that people can simply reply to it.
    async fn note_post(&self, tx: &mut EngineTx, post: &PostId) -> Result<()> {
        let starts_thread = self.address.thread.is_none() && tx.snapshot.room_at(&self.address).is_some();
        if let Some(bot) = self.send.bot.as_ref()
            && starts_thread
        {
            let thread = tx.open_thread(&self.address.clone().in_thread(post.as_str())).await?;
            tx.give_baton(thread.id, bot).await?;
        }
        tx.add_sent_post(&self.send, post).await
    }

    /// Turns the draft's post into the part, or takes it down if that cannot be done.
    async fn replace(&mut self, post: PostId, part: &Part) -> Result<Option<PostId>, DeliveryError> {
        if part.files.is_empty() && part.choices.is_empty() && self.send.unknown_since.is_none() {
            match self.held.write(self.adapter.edit(&self.address, &post, part)).await? {
                Ok(()) => return Ok(Some(post)),
                Err(AdapterError::Refused(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        match self.held.write(self.adapter.delete(&self.address, &post)).await? {
            Ok(()) | Err(AdapterError::Refused(_)) => {}
            // The answer does not wait for it.
            Err(_) => self.disown_draft().await?,
        }
        Ok(None)
    }

    async fn post(&mut self, part: Part) -> Result<PostId, DeliveryError> {
        let unknown_since = self.send.unknown_since;
        let Some((since, known)) =
            within(Extent::Thread(self.send.thread), |extent| self.note_attempt(extent)).await?
        else {
            return Err(DeliveryError::GivenUp);
        };
        self.send.unknown_since = Some(since);
        let mut delivery =
            Delivery::new(format!("{}{}", self.send.key, self.send.part), self.address.clone(), part, since);
        (delivery.in_reply_to, delivery.already_sent) = (self.send.in_reply_to.clone(), known);

        if unknown_since.is_some() {
            match timely(self.adapter.find_sent(&delivery)).await {
                Ok(Some(post)) => return Ok(post),
                // Where we may not read, a second copy is better than none.
                Ok(None) | Err(AdapterError::Refused(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        match self.held.write(async { Ok(self.adapter.send(&delivery).await) }).await?? {
            SendOutcome::Sent(post) => Ok(post),
            SendOutcome::Refused(cause) => Err(DeliveryError::Never(cause)),
            SendOutcome::Retry { after, reason } => {
                self.send.unknown_since = unknown_since;
                Err(DeliveryError::Later { after, cause: reason })
            }
            SendOutcome::Unknown(cause) => Err(DeliveryError::Later { after: None, cause }),
            _ => Err(DeliveryError::Later { after: None, cause: "its outcome is unknown".to_owned() }),
        }
    }

    /// Gives the time from which the part may have arrived, and the thread's latest posts. `None` if it is too late.
    async fn note_attempt(&self, extent: Extent) -> Result<Option<(Time, Vec<PostId>)>> {
        let mut tx = self.held.begin_within(extent, "sending").await?;
        // One that expired during the look for it and the post would arrive behind later ones.
        if tx.now() + 2 * CALL_TIME > self.send.created_at + GIVE_UP_AFTER {
            tx.need_whole()?;
            tx.clear_timer(&Timer::Expiry(self.send.id)).await?;
            super::expire(&mut tx, self.send.id).await?;
            return tx.commit().await.map(|()| None);
        }
        let since = self.send.unknown_since.unwrap_or(tx.now());
        tx.save_send(&Sending { unknown_since: Some(since), ..self.send.clone() }).await?;
        let known = tx.latest_posts_in(self.send.thread, KNOWN_POSTS).await?;
        tx.commit().await.map(|()| Some((since, known)))
    }

    /// Logs the message in the DM that was just opened, so that the bot knows of it when answered.
    async fn move_to_direct(&mut self, message: MessageId) -> Result<()> {
        let mut tx = self.held.begin("direct").await?;
        let (thread, said) = (tx.open_thread(&self.address).await?, tx.message(message).await?);
        let new = NewMessage {
            audience: said.audience.as_deref(),
            trigger: said.trigger_id,
            outside: said.outside.as_deref(),
            ..NewMessage::new(
                if self.send.bot.is_some() { Source::Bot } else { said.source },
                &said.author,
                &said.text,
            )
        };
        tx.add_message(&thread, new).await?;
        tx.move_news(message, thread.id).await?;
        if let Action::Say { direct_to, .. } = &mut self.send.action {
            *direct_to = None;
        }
        self.send.thread = thread.id;
        tx.save_send(&self.send).await?;
        tx.commit().await
    }

    async fn conclude(mut self, outcome: Result<(), DeliveryError>) -> Result<()> {
        if self.send.state == SendState::Sent && outcome.is_ok() {
            return Ok(());
        }
        let mut tx = self.held.begin("sent").await?;
        let connection = self.send.connection.clone();
        match outcome {
            Ok(()) => self.end(&mut tx, SendState::Sent).await?,
            Err(DeliveryError::Store(error)) => return Err(error),
            Err(DeliveryError::GivenUp) => return Ok(()),
            Err(DeliveryError::Later { after, cause }) => {
                if self.send.attempts == 0 {
                    tracing::info!(%connection, %cause, "a message will be tried again");
                }
                let pause =
                    jitter(FIRST_PAUSE.saturating_mul(1 << self.send.attempts.min(10)).min(LONGEST_PAUSE));
                let due = tx.now() + after.unwrap_or(pause).max(FIRST_PAUSE / 2);
                self.send.attempts += 1;
                (self.send.state, self.send.problem) = (SendState::Waiting, Some(tx.snapshot.scrub(&cause)));
                tx.save_send(&self.send).await?;
                tx.set_timer(&Timer::Retry(self.send.id), due).await?;
            }
            Err(DeliveryError::Never(cause)) => match self.send.fallback.take() {
                Some(fallback) if self.send.part == 0 => {
                    tracing::info!(%connection, %fallback, %cause, "posting through another account");
                    tx.save_send(&Sending {
                        connection: fallback,
                        attempts: 0,
                        unknown_since: None,
                        ..self.send
                    })
                    .await?;
                }
                _ => {
                    tracing::error!(%connection, %cause, "the platform refused a message");
                    self.send.problem = Some(tx.snapshot.scrub(&cause));
                    super::news::undelivered(&mut tx, &self.send).await?;
                    self.end(&mut tx, SendState::Failed).await?;
                }
            },
        }
        tx.commit().await
    }

    async fn end(&mut self, tx: &mut EngineTx, state: SendState) -> Result<()> {
        self.send.state = state;
        tx.save_send(&self.send).await?;
        tx.clear_timer(&Timer::Expiry(self.send.id)).await
    }

    async fn post_of(&self, draft: Option<SendId>) -> Result<Option<PostId>> {
        match draft {
            Some(draft) => self.held.runtime.store.read().await?.first_post_of(draft).await,
            None => Ok(None),
        }
    }

    async fn here(&self, tx: &mut EngineTx) -> Result<ReplyTo> {
        let (thread, arrived) = (tx.thread(self.send.thread).await?, Some(self.send.connection.clone()));
        Ok(ReplyTo { post: self.send.in_reply_to.clone(), ..ReplyTo::at(thread, arrived) })
    }
}
