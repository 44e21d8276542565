use std::sync::Arc;

use baton_fakes::stage::{Bot, Said, Say, Stage};
use baton_protocol::{Connector, Post};

use crate::{MemoryHost, Running};

/// An adapter on its stage, with a store for each account that outlives restarts.
pub struct Rig {
    pub stage: Arc<dyn Stage>,
    connector: Box<dyn Fn(Bot) -> Arc<dyn Connector> + Send + Sync>,
    hosts: [Arc<MemoryHost>; 2],
}

impl Rig {
    /// `connector` is called for every start, so that nothing but the host survives a restart.
    pub fn new<S: Stage>(
        stage: S,
        connector: impl Fn(&S, Bot) -> Arc<dyn Connector> + Send + Sync + 'static,
    ) -> Self {
        Self::shared(Arc::new(stage), connector)
    }

    /// For tests that also use what is particular to their stage.
    pub fn shared<S: Stage>(
        stage: Arc<S>,
        connector: impl Fn(&S, Bot) -> Arc<dyn Connector> + Send + Sync + 'static,
    ) -> Self {
        Self {
            stage: stage.clone(),
            connector: Box::new(move |bot| connector(&stage, bot)),
            hosts: [MemoryHost::new(), MemoryHost::new()],
        }
    }

    pub fn connector(&self, bot: Bot) -> Arc<dyn Connector> {
        (self.connector)(bot)
    }

    /// The account's store, to read or to set up. It holds no lease once the account has started.
    pub fn host(&self, bot: Bot) -> &Arc<MemoryHost> {
        &self.hosts[bot as usize]
    }

    /// Starts the account under a new lease, and waits until it has caught up.
    pub async fn start(&self, bot: Bot) -> Running {
        let host = self.host(bot).successor();
        let readies = host.readies();
        let running = Running::spawn(self.connector(bot), host).await;
        self.stage.deliver_to(bot, &running.hook);
        running.ready_after(readies).await;
        running
    }

    /// The person mentions the first bot at the top level, and it hears.
    pub async fn mention(&self, text: &str) -> (Said, Post) {
        self.heard(Say::text(text).mentioning(Bot::First)).await
    }

    /// The person posts, and the first bot hears.
    pub async fn heard(&self, say: Say) -> (Said, Post) {
        let said = self.stage.say(say).await;
        let post = self.host(Bot::First).wait_for_post(&said.id).await;
        (said, post)
    }
}
