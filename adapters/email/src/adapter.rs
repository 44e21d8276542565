//! A bot's own account.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use baton_protocol::{
    Account, Adapter, AdapterError, Address, Attachment, Capabilities, Connector, Delivery, Event, File,
    Finding, Host, HostError, Outgoing, Part, Post, PostId, SendOutcome, StateChange, Time, UserId,
};

use crate::attempts::Attempts;
use crate::automatic::is_automatic;
use crate::imap::{self, Imap, MAX_MAIL_BYTES, Result, Stored};
use crate::{Settings, compose, listen, read, send, vouch};

const SUBJECTS: &str = "subject/";
/// After this, a late word in a thread gets a subject of its own.
const SUBJECT_KEPT: Duration = Duration::from_secs(90 * 24 * 60 * 60);
/// Of the latest mails, for a diagnosis.
const SAMPLED: usize = 10;

pub struct Email {
    pub settings: Settings,
    pub host: Arc<dyn Host>,
    pub attempts: Attempts,
    /// Held by the one connection beside that which listens, since servers allow few.
    pub side_line: tokio::sync::Mutex<()>,
}

#[async_trait]
impl Connector for Settings {
    async fn connect(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Adapter>> {
        let is_old = |(_, value): &(String, Vec<u8>)| {
            serde_json::from_slice::<(Time, String)>(value)
                .is_ok_and(|(at, _)| host.now().since(at) > SUBJECT_KEPT)
        };
        let old =
            host.scan(SUBJECTS).await?.into_iter().filter(is_old).map(|(key, _)| StateChange::delete(key));
        host.commit(Vec::new(), old.collect()).await?;
        let attempts = Attempts::load(&*host).await?;
        Ok(Arc::new(Email { settings: self.clone(), host, attempts, side_line: Default::default() }))
    }

    async fn diagnose(&self, _: Arc<dyn Host>) -> Vec<Finding> {
        let sending = send::sign_in(self).await.map(|_| Finding::ok("it can sign in to send mail"));
        [self.diagnose_reading().await, sending]
            .map(|it| it.unwrap_or_else(|error| Finding::problem(error.to_string())))
            .into()
    }
}

impl Settings {
    async fn diagnose_reading(&self) -> Result<Finding> {
        let (mailbox, mut imap) = (&self.mailbox, Imap::open(&self.mailbox).await?);
        let others =
            format!("NOT FROM {}", imap::quoted(&mailbox.address).unwrap_or_else(|| "\"-\"".to_owned()));
        let mut checkers = Vec::new();
        for uid in imap.search(&others).await?.into_iter().rev().take(SAMPLED) {
            let stored = imap.fetch(uid).await?;
            checkers.extend(stored.as_ref().and_then(read::parse).map(|mail| vouch::checker(&mail, mailbox)));
        }
        Ok(match checkers.iter().flatten().max_by_key(|(_, is_own)| *is_own) {
            Some((name, true)) => Finding::ok(format!("it can read its mail, whose senders {name} checks")),
            Some((name, false)) => Finding::warning(format!(
                "no mail is answered, since its senders were checked by {name:?}. If that is your provider's server, \
                 give it as `vouched_by`"
            )),
            None if checkers.is_empty() => Finding::ok("it can read its mail, and has none yet"),
            None => Finding::problem(
                "its server adds no Authentication-Results, so nobody knows who has sent a mail",
            ),
        })
    }
}

impl Email {
    fn hear(&self, stored: &Stored, validity: u32) -> (Option<Event>, Vec<StateChange>) {
        match self.admit(stored, validity) {
            Ok(Some((post, subject))) => {
                let value = serde_json::to_vec(&(self.host.now(), subject)).unwrap_or_default();
                let change = StateChange::put(subject_key(&post.address), value);
                return (Some(Event::Posted(post)), vec![change]);
            }
            Ok(None) => {}
            Err(kind) => {
                tracing::info!(uid = stored.uid, kind, "a mail is not answered");
                self.host.skipped(kind);
            }
        }
        (None, Vec::new())
    }

    /// Its post and its subject, `None` for a copy of our own, or else what kind of mail it is.
    fn admit(
        &self,
        stored: &Stored,
        validity: u32,
    ) -> std::result::Result<Option<(Post, String)>, &'static str> {
        let mailbox = &self.settings.mailbox;
        let mail = read::parse(stored).ok_or("a mail that cannot be read")?;
        let from = vouch::sender(&mail);
        if from.as_ref() == Some(&mailbox.address) {
            return Ok(None);
        } else if is_automatic(&mail) {
            return Err("an automatic mail");
        }
        let from = from
            .filter(|_| vouch::is_vouched(&mail, mailbox))
            .ok_or("a sender whom the server does not vouch for")?;
        // A mail to somebody else keeps its signature when they send it on.
        let is_ours = |address: &String| {
            let untagged = address
                .split_once('+')
                .and_then(|(name, rest)| Some(format!("{name}@{}", rest.split_once('@')?.1)));
            *address == mailbox.address || untagged.as_ref() == Some(&mailbox.address)
        };
        if !read::recipients(&mail).iter().any(is_ours) {
            return Err("a mail that is addressed to others");
        }
        let mut post = read::post(&mail, (stored, validity), &from, read::channel(&from, &mailbox.address));
        post.sent_at = post.sent_at.min(self.host.now());
        if self.attempts.is_looping(&post.address, self.host.now()) {
            return Err("a mail in a thread that seems to loop");
        }
        Ok(Some((post, mail.subject().unwrap_or_default().chars().take(200).collect())))
    }

    pub async fn subject_of(&self, thread: &Address) -> std::result::Result<Option<String>, HostError> {
        let stored = self.host.get(&subject_key(thread)).await?;
        Ok(stored
            .and_then(|value| serde_json::from_slice::<(Time, String)>(&value).ok())
            .map(|(_, subject)| subject))
    }

    /// An earlier mail between the account and the person at `address`.
    fn earlier(&self, stored: &Stored, validity: u32, address: &Address) -> Option<Post> {
        let (mail, mailbox, person) = (read::parse(stored)?, &self.settings.mailbox, read::person(address));
        let from = vouch::sender(&mail)?;
        let is_own = from == mailbox.address && read::recipients(&mail).iter().any(|to| to == person);
        let mut post = read::post(&mail, (stored, validity), &from, address.clone());
        post.author.is_bot = is_own;
        (is_own || (from == person && vouch::is_vouched(&mail, mailbox))).then_some(post)
    }
}

fn subject_key(thread: &Address) -> String {
    format!("{SUBJECTS}{}/{}", read::person(thread), thread.thread.as_deref().unwrap_or_default())
}

#[async_trait]
impl Adapter for Email {
    fn account(&self) -> Account {
        Account::new(self.settings.mailbox.address.as_str(), "")
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = Capabilities::default();
        capabilities.is_mail = true;
        capabilities
    }

    async fn listen(&self) -> Result<()> {
        listen::follow(&self.settings.mailbox, &*self.host, &|stored, validity| self.hear(stored, validity))
            .await
    }

    fn render(&self, message: &Outgoing) -> Vec<Part> {
        compose::render(message)
    }

    async fn send(&self, delivery: &Delivery) -> SendOutcome {
        self.deliver(delivery).await.map_or_else(|outcome| outcome, SendOutcome::Sent)
    }

    async fn find_sent(&self, delivery: &Delivery) -> Result<Option<PostId>> {
        self.look_for(delivery).await
    }

    async fn read_thread(&self, address: &Address, post: &PostId, limit: usize) -> Result<Vec<Post>> {
        let Some(root) = address.thread.as_deref().and_then(imap::quoted) else { return Ok(Vec::new()) };
        let _turn = self.side_line.lock().await;
        let mut imap = Imap::open(&self.settings.mailbox).await?;
        let mut found = imap.search(&format!("OR HEADER Message-ID {root} HEADER References {root}")).await?;
        if let Some(id) = imap::quoted(post.as_str())
            && let Some(last) = imap.search(&format!("HEADER Message-ID {id}")).await?.last()
        {
            found.retain(|uid| uid < last);
        }
        if found.len() > limit.max(1) {
            found.drain(1..=found.len() - limit.max(1));
        }
        let mut posts = Vec::new();
        for uid in found {
            posts.extend(
                imap.fetch(uid).await?.and_then(|stored| self.earlier(&stored, imap.validity, address)),
            );
        }
        Ok(posts)
    }

    async fn download(&self, attachment: &Attachment, max_bytes: u64) -> Result<File> {
        let refused = |why: &str| AdapterError::Refused(why.to_owned());
        let numbers: Vec<u32> = attachment.handle.split('/').flat_map(str::parse).collect();
        let &[validity, uid, index] = numbers.as_slice() else { return Err(refused("it is no mail's file")) };
        let _turn = self.side_line.lock().await;
        let mut imap = Imap::open(&self.settings.mailbox).await?;
        let stored = imap.fetch(uid).await?.filter(|_| imap.validity == validity);
        let mail = stored.as_ref().and_then(read::parse).ok_or_else(|| refused("its mail is gone"))?;
        let is_cut =
            mail.raw_message().len() >= MAX_MAIL_BYTES && index as usize + 1 >= mail.attachment_count();
        let file = read::files(&mail)
            .nth(index as usize)
            .filter(|file| !is_cut && file.bytes.len() as u64 <= max_bytes);
        file.ok_or_else(|| refused("it is too large"))
    }

    async fn open_direct(&self, user: &UserId) -> Result<Address> {
        Ok(read::channel(user.as_str(), &self.settings.mailbox.address))
    }
}
