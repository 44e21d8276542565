//! The connector and the adapter, which hand each job to its module.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use baton_protocol::{
    Account, Adapter, AdapterError, Address, Attachment, Capabilities, Connector, Delivery, File, Finding,
    Host, Outgoing, Part, Post, PostId, Rate, SendOutcome,
};

use crate::api::Api;
use crate::fees::{self, Resource};
use crate::http::Failure;
use crate::keyring::Keyring;
use crate::text::LINK_LENGTH;
use crate::wire::User;
use crate::{Settings, context, diagnose, listen, media, render, send, state};

const ACCOUNT_KEY: &str = "account";

pub fn connector(settings: Settings) -> Arc<dyn Connector> {
    Arc::new(XConnector { keyring: Arc::new(Keyring::new(&settings)), settings })
}

struct XConnector {
    settings: Settings,
    keyring: Arc<Keyring>,
}

#[async_trait]
impl Connector for XConnector {
    async fn connect(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Adapter>, AdapterError> {
        let api = Api::new(self.settings.clone(), self.keyring.clone(), host)?;
        let me = identify(&api).await.map_err(listen::fatal)?;
        Ok(Arc::new(X { api, me }))
    }

    async fn diagnose(&self, host: Arc<dyn Host>) -> Vec<Finding> {
        // A keyring of its own has nothing unsaved, and so writes nothing.
        match Api::new(self.settings.clone(), Arc::new(Keyring::new(&self.settings)), host) {
            Ok(api) => diagnose::diagnose(&api).await,
            Err(failure) => vec![Finding::problem(failure.to_string())],
        }
    }
}

/// Falls back on the stored answer: with no money, or with X refusing, there are still copies to
/// erase. Listening then reports the failure.
async fn identify(api: &Api) -> Result<User, Failure> {
    let origin = api.keyring.origin();
    let page = match api.read(&["users", "me"], &[], Resource::User, fees::READ_USER).await {
        Ok(page) => page,
        Err(failure) => {
            let known: Option<(String, User)> = state::get(&*api.host, ACCOUNT_KEY).await?;
            return known.filter(|(by, _)| by == origin).map(|(_, me)| me).ok_or(failure);
        }
    };
    let me = page.items::<User>(&*api.host).pop().filter(|me| !me.id.is_empty());
    let me = me.ok_or_else(|| Failure::Unknown("it names no account".into()))?;
    api.host.commit(Vec::new(), vec![state::put(ACCOUNT_KEY, &(origin, &me))]).await?;
    Ok(me)
}

/// A signed-in account.
pub(crate) struct X {
    pub api: Api,
    pub me: User,
}

#[async_trait]
impl Adapter for X {
    fn account(&self) -> Account {
        Account::new(self.me.id.as_str(), "")
    }

    fn capabilities(&self) -> Capabilities {
        let settings = &self.api.settings;
        let limits = render::limits(settings);
        let mut capabilities = Capabilities::default();
        capabilities.one_reply = true;
        capabilities.is_public = true;
        capabilities.max_reply = Some(limits.characters.min(limits.weighted));
        capabilities.link_length = Some(LINK_LENGTH);
        capabilities.no_links = !settings.links;
        capabilities.posting_limit = Some(Rate { count: 100, per: Duration::from_secs(15 * 60) });
        capabilities.max_age = Some(Duration::from_secs(3600));
        capabilities.reply_fee = match (settings.links, settings.dms) {
            (true, _) => fees::REPLY_WITH_LINK,
            (false, true) => fees::SEND_DM,
            (false, false) => fees::REPLY,
        };
        capabilities
    }

    async fn listen(&self) -> Result<(), AdapterError> {
        listen::listen(self).await
    }

    fn render(&self, message: &Outgoing) -> Vec<Part> {
        vec![render::render(message, &self.api.settings)]
    }

    async fn send(&self, delivery: &Delivery) -> SendOutcome {
        send::send(self, delivery).await.map_or_else(SendOutcome::from, SendOutcome::Sent)
    }

    async fn find_sent(&self, delivery: &Delivery) -> Result<Option<PostId>, AdapterError> {
        Ok(send::find(self, delivery).await?)
    }

    async fn read_thread(
        &self,
        address: &Address,
        post: &PostId,
        limit: usize,
    ) -> Result<Vec<Post>, AdapterError> {
        Ok(context::read(self, address, post, limit).await?)
    }

    async fn download(&self, attachment: &Attachment, max_bytes: u64) -> Result<File, AdapterError> {
        Ok(media::download(&self.api, attachment, max_bytes).await?)
    }

    async fn delete(&self, address: &Address, post: &PostId) -> Result<(), AdapterError> {
        let url = self.api.url(&[if address.is_direct() { "dm_events" } else { "tweets" }, post.as_str()]);
        self.api.write(fees::DELETE, |client| client.delete(url.clone())).await?;
        Ok(())
    }
}
