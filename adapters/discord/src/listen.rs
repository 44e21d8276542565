//! Turns the gateway's events into commits, one after another. Each commit carries the cursors and
//! the session's position, so a restart resumes exactly where the store ends.

use std::time::Duration;

use crate::gateway::Start;
use crate::interactions;
use crate::message::Message;
use crate::setup::{Application, NO_CONTENT_INTENT};
use baton_protocol::{AdapterError, Address, Event, StateChange};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use serenity::model::id::{ChannelId, MessageId};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use crate::adapter::Discord;
use crate::cursors::Cursors;
use crate::directory::Channel;
use crate::gateway::{Dispatch, End, Gateway, Session};
use crate::rest::unless_refused;
use crate::{catch_up, hosts, identify, posts, snowflake};

const SESSION: &str = "session";
/// Events that may wait while a catch-up runs. Beyond that the socket stalls, and is resumed.
const BACKLOG: usize = 10_000;
/// A gateway that drops every socket at once must not be redialled in a tight loop.
const SHORTEST_LIFE: Duration = Duration::from_secs(1);
/// Families of events that our intents bring and that mean nothing to Baton.
const UNINTERESTING: [&str; 9] = [
    "GUILD_",
    "CHANNEL_",
    "THREAD_",
    "STAGE_",
    "VOICE_",
    "USER_",
    "APPLICATION_",
    "ENTITLEMENT_",
    "SUBSCRIPTION_",
];

pub(crate) async fn listen(discord: &Discord) -> Result<(), AdapterError> {
    let started = Instant::now();
    let host = discord.host.as_ref();
    let mut cursors = Cursors::load(host).await?;
    if cursors.floor().is_none() {
        catch_up::begin(discord, &mut cursors).await?;
    }
    let (gateway, start) = connect(discord).await?;
    let session = match &start {
        Start::Resume(session) => Some(session.clone()),
        Start::Identify { .. } => None,
    };
    let resuming = session.is_some();

    // The socket is served beside the commits, so that a long catch-up misses no heartbeat and no click.
    let ((heard, all), (passed, rest)) = (mpsc::channel(1), mpsc::channel(BACKLOG));
    let socket = gateway.run(&discord.rest.token, start, heard);
    let mut listener = Listener { discord, cursors, session, live: false };
    let (end, (), ()) = tokio::try_join!(
        async { Ok(socket.await) },
        interactions::serve(discord, all, passed),
        listener.drain(rest)
    )?;
    match end {
        End::NeedsOperator(reason) => Err(AdapterError::NeedsOperator(reason)),
        End::Dropped(reason) if !listener.live => {
            Err(AdapterError::Transient(format!("lost Discord's gateway while signing in: {reason}")))
        }
        End::Dropped(reason) => {
            tracing::debug!(reason, "reconnecting to Discord's gateway");
            sleep_until(started + SHORTEST_LIFE).await;
            Ok(())
        }
        End::SessionOver => {
            host.commit(Vec::new(), vec![StateChange::delete(SESSION)]).await?;
            // Discord turns away an Identify that comes within 5 s of the last.
            if resuming || listener.live {
                Ok(())
            } else {
                Err(AdapterError::RateLimited(Duration::from_secs(5)))
            }
        }
    }
}

async fn connect(discord: &Discord) -> Result<(Gateway<'_>, Start), AdapterError> {
    let (host, base) = (discord.host.as_ref(), &discord.rest.base);
    let stored = host.get(SESSION).await?.and_then(|value| serde_json::from_slice::<Session>(&value).ok());
    if let Some(session) = stored
        && let Ok(url) = hosts::follow(base, &session.url)
        && let Ok(gateway) = Gateway::open(url, host).await
    {
        return Ok((gateway, Start::Resume(session)));
    }
    let application = Application::get(&discord.rest).await?;
    if !application.may_read_content() {
        tracing::warn!("{NO_CONTENT_INTENT}");
    }
    interactions::register(discord, application.id).await?;
    let url = hosts::follow(base, &identify::gateway_url(discord).await?)?;
    let gateway = Gateway::open(url, host).await?;
    identify::spend(discord).await?;
    Ok((gateway, Start::Identify { with_content: application.may_read_content() }))
}

struct Listener<'a> {
    discord: &'a Discord,
    cursors: Cursors,
    session: Option<Session>,
    live: bool,
}

impl Listener<'_> {
    async fn drain(&mut self, mut events: mpsc::Receiver<Dispatch>) -> Result<(), AdapterError> {
        while let Some(dispatch) = events.recv().await {
            self.fill_gap(&dispatch).await?;
            self.handle(dispatch).await?;
        }
        Ok(())
    }

    /// Catches up before `next` can move a cursor past something that was missed.
    async fn fill_gap(&mut self, next: &Dispatch) -> Result<(), AdapterError> {
        if next.name == "READY" {
            let ready: Option<Ready> = self.parse(&next.name, next.data.clone());
            let Ready { session_id: id, resume_gateway_url: url } = ready
                .ok_or_else(|| AdapterError::Transient("Discord's READY was not understood".to_owned()))?;
            self.session = Some(Session { id, url, seq: next.seq, behind: true });
            self.commit(Vec::new(), Vec::new()).await?;
        }
        let Some(session) = &mut self.session else { return Ok(()) };
        if session.behind || next.seq > session.seq.saturating_add(1) {
            catch_up::catch_up(self.discord, &mut self.cursors).await?;
            session.behind = false;
            self.commit(Vec::new(), Vec::new()).await?;
        }
        Ok(())
    }

    async fn handle(&mut self, Dispatch { seq, name, data }: Dispatch) -> Result<(), AdapterError> {
        if let Some(session) = &mut self.session {
            session.seq = seq;
        }
        match name.as_str() {
            "READY" | "RESUMED" => {
                if !std::mem::replace(&mut self.live, true) {
                    self.discord.host.ready();
                }
            }
            "MESSAGE_CREATE" => self.posted(self.parse(&name, data)).await?,
            // A new thread also updates a message.
            "MESSAGE_UPDATE" if data["edited_timestamp"].is_null() && data["embeds"][0].is_null() => {}
            "MESSAGE_UPDATE" => self.edited(self.parse(&name, data)).await?,
            "MESSAGE_DELETE" | "MESSAGE_DELETE_BULK" => self.deleted(self.parse(&name, data)).await?,
            interactions::EVENT => {}
            "CHANNEL_CREATE" | "CHANNEL_UPDATE" | "THREAD_CREATE" | "THREAD_UPDATE" => {
                self.parse(&name, data)
                    .into_iter()
                    .for_each(|channel| self.discord.directory.remember(channel));
            }
            _ if name.starts_with("GUILD_ROLE_") => self.discord.directory.forget_roles(),
            _ if UNINTERESTING.iter().any(|family| name.starts_with(family)) => {}
            _ => self.discord.host.skipped(&format!("{name:.64}")),
        }
        Ok(())
    }

    async fn posted(&mut self, message: Option<Message>) -> Result<(), AdapterError> {
        let Some((channel, message)) = self.place(message).await? else { return Ok(()) };
        let mut post = posts::translate(self.discord, &channel, &message).await?;
        if let Some(post) = &mut post {
            // No catch-up can find a DM that it does not know, so this may not be its first post.
            post.continues |= channel.is_direct() && !self.cursors.knows_direct(channel.id);
        }
        let mut changes = self.cursors.complete_until(snowflake::time(message.id.get()));
        changes.extend(self.cursors.advance(&channel, message.id));
        self.commit(post.map(Event::Posted).into_iter().collect(), changes).await
    }

    async fn edited(&self, message: Option<Message>) -> Result<(), AdapterError> {
        let Some((channel, message)) = self.place(message).await? else { return Ok(()) };
        let Some(mut post) = posts::translate(self.discord, &channel, &message).await? else { return Ok(()) };
        post.sent_at = post.edited_at.unwrap_or(post.sent_at);
        self.commit(vec![Event::Edited(post)], Vec::new()).await
    }

    /// `None` for the account's own messages, and for those in a channel that is gone.
    async fn place(&self, message: Option<Message>) -> Result<Option<(Channel, Message)>, AdapterError> {
        let Some(message) = message.filter(|message| message.author.id != self.discord.me) else {
            return Ok(None);
        };
        Ok(self.channel(message.channel_id).await?.map(|channel| (channel, message)))
    }

    async fn deleted(&self, deletion: Option<Deletion>) -> Result<(), AdapterError> {
        let Some(Deletion { channel_id, id, ids }) = deletion else { return Ok(()) };
        let channel = self.channel(channel_id).await?;
        let event = |id: MessageId| Event::Deleted {
            address: match &channel {
                Some(channel) => self.discord.directory.address(channel, Some(id)),
                None => Address::channel("discord", "", ""),
            },
            post: id.to_string().into(),
        };
        self.commit(id.into_iter().chain(ids).map(event).collect(), Vec::new()).await
    }

    async fn channel(&self, id: ChannelId) -> Result<Option<Channel>, AdapterError> {
        Ok(unless_refused(self.discord.directory.channel(id).await)?)
    }

    async fn commit(&self, events: Vec<Event>, mut changes: Vec<StateChange>) -> Result<(), AdapterError> {
        changes
            .extend(self.session.iter().map(|session| StateChange::put(SESSION, json!(session).to_string())));
        Ok(self.discord.host.commit(events, changes).await?)
    }

    fn parse<T: DeserializeOwned>(&self, name: &str, data: Value) -> Option<T> {
        let parsed = serde_json::from_value(data).ok();
        if parsed.is_none() {
            tracing::warn!(event = name, "skipped a malformed event from Discord");
            self.discord.host.skipped(&format!("malformed {name}"));
        }
        parsed
    }
}

#[derive(Deserialize)]
struct Ready {
    session_id: String,
    resume_gateway_url: String,
}

#[derive(Deserialize)]
struct Deletion {
    channel_id: ChannelId,
    id: Option<MessageId>,
    #[serde(default)]
    ids: Vec<MessageId>,
}
