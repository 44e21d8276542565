use std::sync::Arc;
use std::time::Duration;

use crate::message::User;
use async_trait::async_trait;
use baton_protocol::{
    Account, Adapter, AdapterError, Address, Attachment, Capabilities, Connector, Delivery, File, Finding,
    Host, Outgoing, Part, Post, PostId, SendOutcome, UserId,
};
use serenity::model::id;

use crate::directory::Directory;
use crate::rest::Rest;
use crate::{Settings, listen, markup, read, send, setup};

pub(crate) struct DiscordConnector(pub Settings);

#[async_trait]
impl Connector for DiscordConnector {
    async fn connect(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Adapter>, AdapterError> {
        let rest = Arc::new(Rest::new(&self.0)?);
        let me: User = rest.get("users/@me", &[]).await?;
        let directory = Directory::new(Arc::clone(&rest), me.id);
        Ok(Arc::new(Discord { host, rest, directory, me: me.id }))
    }

    async fn diagnose(&self, _host: Arc<dyn Host>) -> Vec<Finding> {
        setup::diagnose(&self.0).await
    }
}

/// A signed-in bot account.
pub(crate) struct Discord {
    pub host: Arc<dyn Host>,
    pub rest: Arc<Rest>,
    pub directory: Directory,
    pub me: id::UserId,
}

#[async_trait]
impl Adapter for Discord {
    fn account(&self) -> Account {
        Account::new(self.me.to_string(), "")
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = Capabilities::default();
        // The typing indicator lasts 10 s, and a channel takes about 5 edits in 5 s.
        capabilities.working_every = Some(Duration::from_secs(8));
        capabilities.edit_every = Some(Duration::from_millis(1500));
        capabilities.reactions = true;
        capabilities
    }

    async fn listen(&self) -> Result<(), AdapterError> {
        listen::listen(self).await
    }

    fn render(&self, message: &Outgoing) -> Vec<Part> {
        markup::render(message)
    }

    async fn send(&self, delivery: &Delivery) -> SendOutcome {
        send::send(self, delivery).await
    }

    async fn find_sent(&self, delivery: &Delivery) -> Result<Option<PostId>, AdapterError> {
        Ok(read::find_sent(self, delivery).await?)
    }

    async fn read_thread(
        &self,
        address: &Address,
        post: &PostId,
        limit: usize,
    ) -> Result<Vec<Post>, AdapterError> {
        Ok(read::thread(self, address, post, limit).await?)
    }

    async fn download(&self, attachment: &Attachment, max_bytes: u64) -> Result<File, AdapterError> {
        Ok(read::download(self, attachment, max_bytes).await?)
    }

    async fn edit(&self, address: &Address, post: &PostId, part: &Part) -> Result<(), AdapterError> {
        Ok(send::edit(self, address, post, part).await?)
    }

    async fn delete(&self, address: &Address, post: &PostId) -> Result<(), AdapterError> {
        Ok(send::delete(self, address, post).await?)
    }

    async fn react(&self, address: &Address, post: &PostId, emoji: &str) -> Result<(), AdapterError> {
        Ok(send::react(self, address, post, emoji).await?)
    }

    async fn show_working(&self, address: &Address, working: bool) -> Result<(), AdapterError> {
        // The indicator cannot be switched off. It ends with the next post, or by itself.
        if working {
            send::show_typing(self, address).await?;
        }
        Ok(())
    }

    async fn open_direct(&self, user: &UserId) -> Result<Address, AdapterError> {
        send::open_direct(self, user).await
    }
}
