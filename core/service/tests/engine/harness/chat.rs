//! A platform held in memory. It has no idempotency keys, so a repeated send shows as two posts.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use baton_protocol::{
    Account, Adapter, AdapterError, Address, Attachment, Author, Capabilities, Connector, Delivery, Event,
    File, Finding, Host, HostError, Outgoing, Part, Post, PostId, SendOutcome, UserId,
};
use baton_protocol::{OtherReaders, Readers};

use super::pulse::{Hold, OnDrop, Pulse, lock};

/// Users' ids are their names, and so are those of the bots' accounts.
pub fn member(name: &str) -> Author {
    let mut author = guest(name);
    author.is_member = true;
    author
}

pub fn guest(name: &str) -> Author {
    Author::person(name, name)
}

/// A thread in the chat's one channel, `C`.
pub fn thread(name: &str) -> Address {
    Address::channel("slack", "T", "C").in_thread(name)
}

pub fn dm(person: &str, bot: &str) -> Address {
    Address::channel("slack", "T", format!("D-{person}-{bot}")).direct_to(bot.into())
}

/// What becomes of one attempt to send.
#[derive(Clone, Copy, Debug)]
pub enum Fate {
    Arrives,
    Busy(Option<Duration>),
    Refused,
    RequestLost,
    ResponseLost,
}

/// A post of the fleet's that is up.
#[derive(Clone, Debug)]
pub struct Posted {
    pub id: PostId,
    pub account: String,
    pub delivery: Delivery,
}

#[derive(Default)]
pub struct State {
    /// Read when an account signs in.
    pub capabilities: Capabilities,
    /// Each attempt to send takes the next. With none left, it arrives.
    pub fates: VecDeque<Fate>,
    pub attempts: usize,
    /// Each edit or deletion fails with the next. With none left, it works.
    pub mishaps: VecDeque<AdapterError>,
    /// The next deletion waits for it.
    pub slow_deletion: Option<Hold>,
    pub posts: Vec<Posted>,
    pub reactions: Vec<(PostId, String)>,
    /// What `read_thread` gives. `None` refuses it.
    pub history: Option<Vec<Post>>,
    /// Who reads each channel. One that is not here is the whole team's.
    pub readers: BTreeMap<String, Result<Readers, AdapterError>>,
    /// What can be downloaded, by an attachment's handle.
    pub files: BTreeMap<String, File>,
    /// Why an account cannot sign in.
    pub down: BTreeMap<String, AdapterError>,
    pub sign_ins: Vec<String>,
    /// The accounts that are listening.
    pub hosts: BTreeMap<String, Arc<dyn Host>>,
}

#[derive(Clone)]
pub struct Chat {
    state: Arc<Mutex<State>>,
    pulse: Pulse,
}

impl Chat {
    pub(super) fn new(pulse: &Pulse) -> Self {
        Self { state: Arc::default(), pulse: pulse.clone() }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn posts(&self) -> Vec<Posted> {
        self.state().posts.clone()
    }

    /// The fleet's posts at an address, as `ACCOUNT: TEXT` or `ACCOUNT as SPEAKER: TEXT`.
    pub fn said(&self, address: &Address) -> Vec<String> {
        let line = |Posted { account, delivery: Delivery { part, .. }, .. }| match part.speaker {
            Some(speaker) => format!("{account} as {speaker}: {}", part.text),
            None => format!("{account}: {}", part.text),
        };
        self.posts().into_iter().filter(|post| post.delivery.address == *address).map(line).collect()
    }

    /// Gives an event to every account that would receive it.
    pub async fn deliver(&self, event: Event) -> Result<(), HostError> {
        let only = match &event {
            Event::Posted(post) => post.address.account.clone(),
            _ => None,
        };
        let hosts = self.state().hosts.clone();
        for (account, host) in hosts {
            if only.as_ref().is_none_or(|only| *only == account.as_str()) {
                host.commit(vec![event.clone()], Vec::new()).await?;
            }
        }
        Ok(())
    }

    pub(super) fn connector(&self, bot: &str) -> Arc<dyn Connector> {
        Arc::new(Login { bot: bot.to_owned(), chat: self.clone() })
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state());
        self.pulse.send_modify(|_| {});
        result
    }
}

struct Login {
    bot: String,
    chat: Chat,
}

#[async_trait]
impl Connector for Login {
    async fn connect(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Adapter>, AdapterError> {
        self.chat.change(|state| {
            state.sign_ins.push(self.bot.clone());
            state.down.get(&self.bot).cloned().map_or(Ok(()), Err)
        })?;
        Ok(Arc::new(Session { bot: self.bot.clone(), chat: self.chat.clone(), host }))
    }

    async fn diagnose(&self, _host: Arc<dyn Host>) -> Vec<Finding> {
        self.chat
            .state()
            .down
            .get(&self.bot)
            .map(|error| Finding::problem(error.to_string()))
            .into_iter()
            .collect()
    }
}

struct Session {
    bot: String,
    chat: Chat,
    host: Arc<dyn Host>,
}

#[async_trait]
impl Adapter for Session {
    fn account(&self) -> Account {
        Account::new(self.bot.as_str(), "T")
    }

    fn capabilities(&self) -> Capabilities {
        self.chat.state().capabilities.clone()
    }

    async fn listen(&self) -> Result<(), AdapterError> {
        self.chat.change(|state| state.hosts.insert(self.bot.clone(), self.host.clone()));
        let _leaves = OnDrop(|| drop(self.chat.change(|state| state.hosts.remove(&self.bot))));
        self.host.ready();
        std::future::pending().await
    }

    /// A ` | ` in the text starts a new post, and each file is one too.
    fn render(&self, message: &Outgoing) -> Vec<Part> {
        let mut parts: Vec<Part> = message.text.split(" | ").map(Part::text).collect();
        parts.iter_mut().for_each(|part| part.speaker = message.speaker.clone());
        parts.iter_mut().take(1).for_each(|first| first.notify = message.notify.clone());
        parts.iter_mut().rev().take(1).for_each(|last| last.choices = message.choices.clone());
        parts.extend(message.files.iter().cloned().map(Part::file));
        parts
    }

    async fn send(&self, delivery: &Delivery) -> SendOutcome {
        self.chat.change(|state| {
            state.attempts += 1;
            let (id, fate) = (PostId::new(format!("s{}", state.attempts)), state.fates.pop_front());
            if matches!(fate, None | Some(Fate::Arrives | Fate::ResponseLost)) {
                let (id, account, delivery) = (id.clone(), self.bot.clone(), delivery.clone());
                state.posts.push(Posted { id, account, delivery });
            }
            match fate.unwrap_or(Fate::Arrives) {
                Fate::Arrives => SendOutcome::Sent(id),
                Fate::Busy(after) => SendOutcome::Retry { after, reason: "busy".to_owned() },
                Fate::Refused => SendOutcome::Refused("not in the channel".to_owned()),
                Fate::RequestLost | Fate::ResponseLost => SendOutcome::Unknown("timed out".to_owned()),
            }
        })
    }

    async fn find_sent(&self, delivery: &Delivery) -> Result<Option<PostId>, AdapterError> {
        Ok(self.chat.posts().into_iter().find(|post| post.delivery.key == delivery.key).map(|post| post.id))
    }

    async fn read_thread(&self, _: &Address, _: &PostId, _: usize) -> Result<Vec<Post>, AdapterError> {
        self.chat.state().history.clone().ok_or_else(|| AdapterError::Refused("no access".to_owned()))
    }

    async fn readers(&self, address: &Address) -> Result<Readers, AdapterError> {
        let known = self.chat.state().readers.get(&address.channel).cloned();
        known.unwrap_or(Ok(Readers::new(Vec::new(), OtherReaders::Team)))
    }

    async fn download(&self, attachment: &Attachment, _max_bytes: u64) -> Result<File, AdapterError> {
        let file = self.chat.state().files.get(&attachment.handle).cloned();
        file.ok_or_else(|| AdapterError::Refused("it is gone".to_owned()))
    }

    async fn edit(&self, _address: &Address, post: &PostId, part: &Part) -> Result<(), AdapterError> {
        self.chat.change(|state| {
            state.mishaps.pop_front().map_or(Ok(()), Err)?;
            let posted =
                state.posts.iter_mut().find(|posted| posted.id == *post && posted.account == self.bot);
            posted.ok_or_else(|| AdapterError::Refused("no such post".to_owned()))?.delivery.part =
                part.clone();
            Ok(())
        })
    }

    async fn delete(&self, _address: &Address, post: &PostId) -> Result<(), AdapterError> {
        let slow = self.chat.state().slow_deletion.take();
        if let Some(hold) = slow {
            hold.wait(&self.chat.pulse).await;
        }
        self.chat.state().mishaps.pop_front().map_or(Ok(()), Err)?;
        self.chat.change(|state| state.posts.retain(|posted| posted.id != *post));
        Ok(())
    }

    async fn react(&self, _address: &Address, post: &PostId, emoji: &str) -> Result<(), AdapterError> {
        self.chat.change(|state| state.reactions.push((post.clone(), emoji.to_owned())));
        Ok(())
    }

    async fn open_direct(&self, user: &UserId) -> Result<Address, AdapterError> {
        Ok(dm(user.as_str(), &self.bot))
    }
}
