//! A signed-in account. The work is in `listen`, `read`, `write`, `rooms` and `files`.
//!
//! The SDK's types are kept out of sight of the trait's methods, behind `dyn` and boxed futures.
//! Otherwise the compiler proves them `Send` anew for each method, which takes it minutes.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use baton_protocol::{
    Account, Adapter, AdapterError, Address, Attachment, Capabilities, Delivery, File, Host, Outgoing, Part,
    Post, PostId, SendOutcome, UserId,
};
use matrix_sdk::Client;
use matrix_sdk::ruma::OwnedUserId;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::api::Api;
use crate::keys::Vault;
use crate::listen::Feed;
use crate::{files, write};

/// Synapse allows one message every 5 s by default, edits included. A slower stream leaves the
/// account's burst of 10 to its other replies.
const EDIT_EVERY: Duration = Duration::from_secs(6);

pub struct Matrix {
    pub client: Box<dyn Deref<Target = Client> + Send + Sync>,
    pub api: Api,
    pub user: OwnedUserId,
    pub can_sign_in_again: bool,
    pub host: Arc<dyn Host>,
    pub vault: Arc<Vault>,
    pub feed: Mutex<Feed>,
    /// Where the bot is at work, and when it last said so.
    pub working: Mutex<HashMap<Address, Instant>>,
    pub opening_direct: Mutex<()>,
}

#[async_trait]
impl Adapter for Matrix {
    fn account(&self) -> Account {
        Account::new(self.user.as_str(), "")
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = Capabilities::default();
        capabilities.working_every = Some(write::TYPING_LASTS / 2);
        capabilities.edit_every = Some(EDIT_EVERY);
        capabilities.reactions = true;
        capabilities.tells_readers = true;
        capabilities
    }

    async fn listen(&self) -> Result<(), AdapterError> {
        let Err(error) = self.follow_feed().await;
        self.vault.check()?;
        Err(match error {
            AdapterError::NeedsOperator(reason) if self.can_sign_in_again => AdapterError::Transient(reason),
            other => other,
        })
    }

    fn render(&self, message: &Outgoing) -> Vec<Part> {
        write::render(message)
    }

    async fn send(&self, delivery: &Delivery) -> SendOutcome {
        self.deliver(delivery).await
    }

    async fn find_sent(&self, delivery: &Delivery) -> Result<Option<PostId>, AdapterError> {
        self.look_for(delivery).await
    }

    async fn read_thread(
        &self,
        address: &Address,
        post: &PostId,
        limit: usize,
    ) -> Result<Vec<Post>, AdapterError> {
        self.context(address, post, limit).await
    }

    async fn download(&self, attachment: &Attachment, max_bytes: u64) -> Result<File, AdapterError> {
        files::download(&self.api, attachment, max_bytes).await
    }

    async fn readers(&self, address: &Address) -> Result<baton_protocol::Readers, AdapterError> {
        self.readers_of(address).await
    }

    async fn edit(&self, address: &Address, post: &PostId, part: &Part) -> Result<(), AdapterError> {
        self.replace(address, post, part).await
    }

    async fn delete(&self, address: &Address, post: &PostId) -> Result<(), AdapterError> {
        self.redact(address, post).await
    }

    async fn react(&self, address: &Address, post: &PostId, emoji: &str) -> Result<(), AdapterError> {
        self.add_reaction(address, post, emoji).await
    }

    async fn show_working(&self, address: &Address, working: bool) -> Result<(), AdapterError> {
        self.show_typing(address, working).await
    }

    async fn open_direct(&self, user: &UserId) -> Result<Address, AdapterError> {
        self.direct_room(user).await
    }
}
