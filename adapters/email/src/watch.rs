//! A person's own mailbox. Each new mail is an event for routines, and stays unread.

use std::sync::Arc;

use async_trait::async_trait;
use baton_protocol::{
    Account, Adapter, AdapterError, Address, Attachment, Capabilities, Connector, Delivery, Event, File,
    Finding, Host, Outgoing, Part, Post, PostId, SendOutcome,
};
use serde_json::json;

use crate::automatic::is_automatic;
use crate::imap::{Imap, Result, Stored};
use crate::{Mailbox, listen, read, vouch};

const TEXT_BYTES: usize = 16 * 1024;
const READ_ONLY: &str = "a person's mailbox is only read";

struct Watcher {
    mailbox: Mailbox,
    host: Arc<dyn Host>,
}

#[async_trait]
impl Connector for Mailbox {
    async fn connect(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Adapter>> {
        Ok(Arc::new(Watcher { mailbox: self.clone(), host }))
    }

    async fn diagnose(&self, _: Arc<dyn Host>) -> Vec<Finding> {
        let opened = Imap::open(self).await.map(|_| Finding::ok(format!("it can read {}", self.folder)));
        vec![opened.unwrap_or_else(|error| Finding::problem(error.to_string()))]
    }
}

impl Watcher {
    /// No field is ever null, so that a filter can use any of them.
    fn event(&self, stored: &Stored, validity: u32) -> Option<Event> {
        let mail = read::parse(stored)?;
        // A report that was mailed to them must not set off the next.
        if mail.message_id().is_some_and(crate::compose::is_own_id) {
            return None;
        }
        let (from, text) = (mail.from().and_then(|from| from.first()), read::whole_text(&mail));
        let address = from.and_then(|from| from.address()).unwrap_or_default().to_lowercase();
        let id = format!("{address}/{}", read::id(&mail, stored, validity));
        let body = json!({
            "from": address,
            "name": from.and_then(|from| from.name()).unwrap_or_default(),
            "to": read::recipients(&mail),
            "subject": mail.subject().unwrap_or_default(),
            "text": text.split_at(text.floor_char_boundary(TEXT_BYTES)).0.trim(),
            "files": Vec::from_iter(read::files(&mail).map(|file| file.name)),
            "automatic": is_automatic(&mail),
            "vouched": vouch::is_vouched(&mail, &self.mailbox),
        });
        Some(Event::Observed { id, body })
    }
}

#[async_trait]
impl Adapter for Watcher {
    fn account(&self) -> Account {
        Account::new(self.mailbox.address.as_str(), "")
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    async fn listen(&self) -> Result<()> {
        listen::follow(&self.mailbox, &*self.host, &|stored, validity| {
            (self.event(stored, validity), Vec::new())
        })
        .await
    }

    fn render(&self, _: &Outgoing) -> Vec<Part> {
        Vec::new()
    }

    async fn send(&self, _: &Delivery) -> SendOutcome {
        SendOutcome::Refused(READ_ONLY.to_owned())
    }

    async fn find_sent(&self, _: &Delivery) -> Result<Option<PostId>> {
        Ok(None)
    }

    async fn read_thread(&self, _: &Address, _: &PostId, _: usize) -> Result<Vec<Post>> {
        Ok(Vec::new())
    }

    async fn download(&self, _: &Attachment, _: u64) -> Result<File> {
        Err(AdapterError::Refused(READ_ONLY.to_owned()))
    }
}
