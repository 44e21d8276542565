use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::stream::Streams;
use async_trait::async_trait;
use baton_protocol::{
    Account, Adapter, AdapterError, Address, Attachment, Capabilities, File, Host, Outgoing, Part, Post,
    PostId, SendOutcome, UserId,
};
use bytes::Bytes;
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::api::{Api, Failure};
use crate::catch_up::Pace;
use crate::message::Message;
use crate::people::People;
use crate::socket::Socket;
use crate::spool::Spool;
use crate::{Delivery, Settings, emoji, events_api, markup};

pub const AGENT_SCOPE: &str = "assistant:write";
/// How long live events wait for the older ones that catching up may find.
const HEAD_START: Duration = Duration::from_secs(10);
/// Slack gives up on an event after five minutes, and says nothing of it.
const CATCH_UP_EVERY: Duration = Duration::from_secs(3600);

pub struct Slack {
    pub api: Api,
    pub host: Arc<dyn Host>,
    pub me: Identity,
    pub people: People,
    pub spool: Spool,
    pub streams: Streams,
    /// For work that outlasts a call.
    pub this: Weak<Self>,
    delivery: Delivery,
}

#[derive(Deserialize)]
pub struct Identity {
    pub user_id: String,
    /// Absent for a person's token.
    pub bot_id: Option<String>,
    pub team_id: String,
    #[serde(default)]
    pub user: String,
    #[serde(default)]
    pub team: String,
    /// `None` if the server did not say.
    #[serde(skip)]
    pub scopes: Option<Vec<String>>,
}

impl Identity {
    pub fn wrote(&self, message: &Message) -> bool {
        message.user.as_ref() == Some(&self.user_id) || self.bot_id.is_some() && message.bot_id == self.bot_id
    }

    pub fn lacks(&self, scope: &str) -> bool {
        self.scopes.as_ref().is_some_and(|scopes| !scopes.iter().any(|granted| granted == scope))
    }
}

impl Slack {
    pub async fn sign_in(settings: &Settings, host: Arc<dyn Host>) -> Result<Arc<Self>, AdapterError> {
        let api = Api::new(settings, host.clone())?;
        let (mut me, headers) = api.call_as::<Identity>(("bot_token", &api.token), "auth.test", &[]).await?;
        let scopes = headers.get("x-oauth-scopes").and_then(|scopes| scopes.to_str().ok());
        me.scopes = scopes.map(|scopes| scopes.split(',').map(|scope| scope.trim().to_owned()).collect());
        let (spool, delivery) = (Spool::new(host.clone()), settings.delivery.clone());
        let (people, streams) = (People::default(), Streams::default());
        Ok(Arc::new_cyclic(|this| Self {
            api,
            host,
            me,
            people,
            spool,
            streams,
            this: this.clone(),
            delivery,
        }))
    }

    pub fn address(&self, channel: &str) -> Address {
        let address = Address::channel("slack", &self.me.team_id, channel);
        // Only `message` events name the kind of channel, but every DM's id starts alike.
        if channel.starts_with('D') { address.direct_to(self.me.user_id.as_str().into()) } else { address }
    }

    /// Makes a call whose answer does not matter, and for which `done` is as good as success.
    pub async fn ensure(&self, method: &str, form: &[(&str, &str)], done: &str) -> Result<(), Failure> {
        match self.api.call::<IgnoredAny>(method, form).await {
            Err(failure) if !failure.is(done) => Err(failure),
            _ => Ok(()),
        }
    }
}

#[async_trait]
impl Adapter for Slack {
    fn account(&self) -> Account {
        Account::new(self.me.user_id.as_str(), &self.me.team_id)
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = Capabilities::default();
        // A status lapses after two minutes, and `chat.update` is allowed 50 times a minute.
        capabilities.working_every = Some(Duration::from_secs(90));
        capabilities.edit_every = Some(Duration::from_secs(2));
        capabilities.streams = true;
        capabilities.tells_readers = true;
        capabilities.reactions = !self.me.lacks("reactions:write");
        capabilities
    }

    async fn listen(&self) -> Result<(), AdapterError> {
        let first_start = &self.first_start().await?;
        // Opened before catching up, so that no post can fall between the two.
        let socket = match &self.delivery {
            Delivery::SocketMode { app_token } => Some(Socket::open(&self.api, app_token).await?),
            Delivery::EventsApi { .. } => None,
        };
        let receive = async {
            let (Some(mut socket), Delivery::SocketMode { app_token }) = (socket, &self.delivery) else {
                return std::future::pending().await;
            };
            // Slack asks for a new socket every few hours. The old one is open until then, so nothing is missed.
            loop {
                socket.receive(self).await?;
                socket = Socket::open(&self.api, app_token).await?;
            }
        };
        let caught_up = Notify::new();
        let catch_up = async {
            self.catch_up(first_start, Pace::Fast).await?;
            self.host.ready();
            caught_up.notify_one();
            loop {
                sleep(CATCH_UP_EVERY).await;
                self.catch_up(first_start, Pace::Gentle).await?;
            }
        };
        let hear = async {
            let _ = timeout(HEAD_START, caught_up.notified()).await;
            self.hear_spool(first_start).await
        };
        tokio::select! {
            error = self.api.given_up() => Err(error),
            result = receive => result,
            result = catch_up => result,
            result = hear => result,
        }
    }

    async fn readers(&self, address: &Address) -> Result<baton_protocol::Readers, AdapterError> {
        Ok(self.readers_of(&address.channel).await?)
    }

    fn render(&self, message: &Outgoing) -> Vec<Part> {
        markup::render(message)
    }

    async fn send(&self, delivery: &baton_protocol::Delivery) -> SendOutcome {
        let sent = match delivery.part.files.first() {
            Some(file) => self.share_file(delivery, file).await,
            None if delivery.part.draft.is_some() => self.start_stream(delivery).await,
            None => self.post(delivery).await,
        };
        sent.map_or_else(SendOutcome::from, SendOutcome::Sent)
    }

    async fn find_sent(&self, delivery: &baton_protocol::Delivery) -> Result<Option<PostId>, AdapterError> {
        if delivery.part.files.is_empty() {
            Ok(self.find_post(delivery).await?)
        } else {
            self.find_file(delivery).await
        }
    }

    async fn read_thread(
        &self,
        address: &Address,
        post: &PostId,
        limit: usize,
    ) -> Result<Vec<Post>, AdapterError> {
        let mut posts = Vec::new();
        for message in self.context(address, post, limit).await? {
            posts.push(self.to_post(&address.channel, &message).await?);
        }
        Ok(posts)
    }

    async fn download(&self, attachment: &Attachment, max_bytes: u64) -> Result<File, AdapterError> {
        Ok(self.fetch_file(attachment, max_bytes).await?)
    }

    async fn edit(&self, address: &Address, post: &PostId, part: &Part) -> Result<(), AdapterError> {
        Ok(self.revise(address, post, part).await?)
    }

    async fn delete(&self, address: &Address, post: &PostId) -> Result<(), AdapterError> {
        Ok(self.unless_streaming(address, post, || self.remove(address, post.as_str())).await?)
    }

    async fn react(&self, address: &Address, post: &PostId, emoji: &str) -> Result<(), AdapterError> {
        let name = emoji::name(emoji).ok_or_else(|| AdapterError::Refused("that is not one emoji".into()))?;
        let form = [("channel", address.channel.as_str()), ("timestamp", post.as_str()), ("name", name)];
        Ok(self.ensure("reactions.add", &form, "already_reacted").await?)
    }

    async fn show_working(&self, address: &Address, working: bool) -> Result<(), AdapterError> {
        // A status belongs to a thread, and the Web API has no other sign of typing.
        let Some(thread) = &address.thread else { return Ok(()) };
        // Only an app that is declared as an agent has sessions, and with them the Stop button.
        let (method, status) = match (self.me.lacks(AGENT_SCOPE), working) {
            (false, true) => ("agents.sessions.setStatus", "processing"),
            (false, false) => ("agents.sessions.setStatus", "active"),
            (true, true) => ("assistant.threads.setStatus", "is working…"),
            (true, false) => ("assistant.threads.setStatus", ""),
        };
        let form = [("channel_id", address.channel.as_str()), ("thread_ts", thread), ("status", status)];
        match self.api.call::<IgnoredAny>(method, &form).await {
            Ok(_) => {}
            Err(Failure::Refused { reason, .. }) => tracing::debug!(%reason, "no status is shown"),
            Err(failure) => return Err(failure.into()),
        }
        Ok(())
    }

    async fn open_direct(&self, user: &UserId) -> Result<Address, AdapterError> {
        #[derive(Deserialize)]
        struct Opened {
            channel: crate::message::Id,
        }
        let opened: Opened = self.api.call("conversations.open", &[("users", user.as_str())]).await?;
        Ok(self.address(&opened.channel.id))
    }

    async fn handle_http(&self, request: http::Request<Bytes>) -> Option<http::Response<Bytes>> {
        let Delivery::EventsApi { signing_secret } = &self.delivery else { return None };
        Some(events_api::answer(self, signing_secret, &request).await)
    }
}
