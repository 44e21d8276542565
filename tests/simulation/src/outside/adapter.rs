//! One account's way to the chat, and all that goes wrong on it.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use baton_protocol::{
    Account, Adapter, AdapterError, Address, Attachment, Capabilities, Connector, Delivery, File, Finding,
    Host, OtherReaders, Outgoing, Part, Post, PostId, Readers, SendOutcome, UserId,
};

use super::{Outside, Posted, parts};
use crate::fleet::{SECRET, Who, brief, direct};
use crate::rules::Rule;
use crate::tally::Group;
use crate::world::MINUTE;

pub struct Login {
    pub account: &'static str,
    pub outside: Outside,
}

#[async_trait]
impl Connector for Login {
    async fn connect(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Adapter>, AdapterError> {
        let Self { account, outside } = self;
        outside.alive().await;
        let mut state = outside.world.state();
        let link = state.chat.link(account);
        link.cut = false;
        if let Some(shorter) = link.outage.checked_sub(1) {
            link.outage = shorter;
            state.tally.count(Group::PlatformFault, "sign-in");
            return Err(AdapterError::Transient("the platform is down".to_owned()));
        }
        Ok(Arc::new(Session { account, outside: outside.clone(), host: Arc::downgrade(&host) }))
    }

    async fn diagnose(&self, _host: Arc<dyn Host>) -> Vec<Finding> {
        Vec::new()
    }
}

struct Session {
    account: &'static str,
    outside: Outside,
    /// The engine holds this session, so a strong one would keep each killed engine in memory.
    host: Weak<dyn Host>,
}

/// Lasts as long as an account listens.
struct Listening<'a>(&'a Session);

impl Drop for Listening<'_> {
    fn drop(&mut self) {
        self.0.outside.world.change(|state| state.chat.link(self.0.account).listening = false);
    }
}

impl Session {
    /// One of `faults`, if the weather has it so.
    async fn fault(&self, call: &str, faults: &[&'static str]) -> Option<&'static str> {
        tokio::task::yield_now().await;
        self.outside.alive().await;
        let world = &self.outside.world;
        let (mut dice, _) = world.dice(call);
        let fault = dice.chance(world.state().weather.platform_faults).then(|| dice.pick(faults));
        fault.inspect(|fault| world.count(Group::PlatformFault, fault));
        let shown: String = call.chars().take(110).map(|c| if c == '\n' { ' ' } else { c }).collect();
        world.note(format!("{} {shown}: {}", self.account, fault.unwrap_or("ok")));
        if call.contains(SECRET) {
            world.report(Rule::Secrets.broken(format!("the platform was asked to {call}")));
        }
        fault
    }

    /// For a call that is safe to repeat.
    async fn attempt(&self, call: &str, fault: &'static str) -> Result<(), AdapterError> {
        match self.fault(call, &[fault]).await {
            Some(_) => Err(AdapterError::Transient("timed out".to_owned())),
            None => Ok(()),
        }
    }

    fn change_own(&self, post: &PostId, change: impl FnOnce(&mut Posted)) -> Result<(), AdapterError> {
        let mut state = self.outside.world.state();
        let is_it = |own: &&mut Posted| own.id == *post && own.account == self.account && !own.deleted;
        let found = state.chat.posts.iter_mut().find(is_it);
        found.map(change).ok_or_else(|| AdapterError::Refused("no such post".to_owned()))
    }
}

#[async_trait]
impl Adapter for Session {
    fn account(&self) -> Account {
        Account::new(self.account, "T")
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = Capabilities::default();
        capabilities.edit_every = Some(std::time::Duration::ZERO);
        capabilities.tells_readers = true;
        capabilities
    }

    async fn listen(&self) -> Result<(), AdapterError> {
        let (world, _listening) = (&self.outside.world, Listening(self));
        world.change(|state| state.chat.link(self.account).listening = true);
        let host = self.host.upgrade().expect("the engine holds it while it listens");
        host.ready();
        loop {
            let (cut, event) = {
                let mut state = world.state();
                let link = state.chat.link(self.account);
                (link.cut, link.unacknowledged.front().cloned())
            };
            if cut {
                world.count(Group::PlatformFault, "disconnect");
                return Err(AdapterError::Transient("the socket closed".to_owned()));
            }
            match event {
                Some(event) => {
                    host.commit(vec![event], Vec::new()).await?;
                    world.change(|state| state.chat.link(self.account).unacknowledged.pop_front());
                }
                None => world.changed().await,
            }
        }
    }

    fn render(&self, message: &Outgoing) -> Vec<Part> {
        let mut parts: Vec<Part> = parts(&message.text).map(Part::text).collect();
        parts.last_mut().into_iter().for_each(|last| last.choices.clone_from(&message.choices));
        parts
    }

    async fn send(&self, delivery: &Delivery) -> SendOutcome {
        let (world, text) = (&self.outside.world, &delivery.part.text);
        let faults = ["retry", "rate-limited", "refused", "request lost", "answer lost", "answer lost"];
        let fault = self.fault(&format!("post in {} {text}", brief(&delivery.address)), &faults).await;
        let accept = || world.change(|state| state.chat.accept(self.account, delivery, world.clock.now()));
        match fault {
            None => SendOutcome::Sent(accept()),
            Some("retry") => SendOutcome::Retry { after: None, reason: "busy".to_owned() },
            Some("rate-limited") => SendOutcome::Retry { after: Some(2 * MINUTE), reason: "busy".to_owned() },
            Some("refused") => {
                world.state().chat.refused.insert(text.clone());
                SendOutcome::Refused("not in the channel".to_owned())
            }
            Some("request lost") => SendOutcome::Unknown("timed out".to_owned()),
            Some(_) => SendOutcome::Unknown(format!("timed out before {} was named", accept())),
        }
    }

    async fn find_sent(&self, delivery: &Delivery) -> Result<Option<PostId>, AdapterError> {
        let Delivery { address, part, key, .. } = delivery;
        self.attempt(&format!("look in {} for {}", brief(address), part.text), "failed search").await?;
        let mut state = self.outside.world.state();
        let found = state.chat.posts.iter().find(|post| post.delivery.key == *key && !post.deleted);
        let found = found.map(|post| post.id.clone());
        Ok(found.inspect(|_| state.tally.count(Group::Reached, "lost post found")))
    }

    async fn read_thread(
        &self,
        address: &Address,
        post: &PostId,
        _: usize,
    ) -> Result<Vec<Post>, AdapterError> {
        let chat = &self.outside.world.state().chat;
        let earlier = chat.written.iter().take_while(|earlier| earlier.id != *post);
        Ok(earlier.filter(|it| it.address == *address && !chat.deleted.contains(&it.id)).cloned().collect())
    }

    async fn readers(&self, address: &Address) -> Result<Readers, AdapterError> {
        self.attempt(&format!("ask who reads {}", address.channel), "failed roll call").await?;
        Ok(Readers::new([Who::Ann, Who::Bob, Who::Gus].map(Who::author).into(), OtherReaders::Nobody))
    }

    async fn download(&self, _: &Attachment, _: u64) -> Result<File, AdapterError> {
        Err(AdapterError::Refused("nobody attaches files here".to_owned()))
    }

    async fn edit(&self, _: &Address, post: &PostId, part: &Part) -> Result<(), AdapterError> {
        match self.fault(&format!("edit {post} to {}", part.text), &["failed edit", "refused edit"]).await {
            Some("refused edit") => return Err(AdapterError::Refused("it is too old".to_owned())),
            Some(_) => return Err(AdapterError::Transient("timed out".to_owned())),
            None => {}
        }
        self.change_own(post, |posted| (posted.delivery.part, posted.edited) = (part.clone(), true))
    }

    async fn delete(&self, _: &Address, post: &PostId) -> Result<(), AdapterError> {
        self.attempt(&format!("delete {post}"), "failed deletion").await?;
        // One that is gone already counts as removed.
        self.change_own(post, |posted| posted.deleted = true).or(Ok(()))
    }

    async fn open_direct(&self, user: &UserId) -> Result<Address, AdapterError> {
        self.attempt(&format!("open a DM with {user}"), "failed DM").await?;
        Ok(direct(user.as_str(), self.account))
    }
}
