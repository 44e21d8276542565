//! The handle on a fleet: starting, reloading and stopping it. What can be asked of it is in [`crate::api`].

use std::sync::Arc;
use std::time::Duration;

use baton_config::{Fleet, Role};
use baton_kernel::runtime::{Features, Runtime, Setup};
use baton_kernel::{error, lifecycle, people};
use baton_store::{Error, Requester, Result};

#[derive(Clone)]
pub struct Engine {
    pub(crate) runtime: Arc<Runtime>,
    /// Whom its API methods act as.
    pub(crate) caller: Arc<Requester>,
}

impl Engine {
    /// An engine that answers questions about the fleet, but does no work until it is started.
    pub fn new(setup: Setup) -> Self {
        Self::with_features(setup, baton_features::ALL)
    }

    /// The same, with these in place of Baton's own list of features.
    pub fn with_features(setup: Setup, features: Features) -> Self {
        Self::on(Runtime::new(setup, features, |runtime| Arc::new(Self::on(runtime))))
    }

    pub(crate) fn on(runtime: Arc<Runtime>) -> Self {
        Self { caller: Arc::new(people::operator(&runtime.snapshot().fleet)), runtime }
    }

    /// The same engine, whose API shows and allows only what it does to `caller`.
    pub fn acting_as(&self, caller: Requester) -> Self {
        Self { runtime: self.runtime.clone(), caller: Arc::new(caller) }
    }

    pub fn caller(&self) -> &Requester {
        &self.caller
    }

    pub fn require_admin(&self) -> error::Result<()> {
        match self.caller.role {
            Role::Admin => Ok(()),
            _ => Err(error::Error::Forbidden("only an admin may do this".to_owned())),
        }
    }

    /// Says where people reach the server. Only the first call counts.
    pub fn set_public_url(&self, url: &str) {
        self.runtime.public_url.get_or_init(|| url.trim_end_matches('/').to_owned());
    }

    /// An address on the server, for a person to open. `path` starts with a slash.
    pub fn link(&self, path: &str) -> String {
        self.runtime.link(path)
    }

    /// Takes up unfinished work, opens the platform connections and starts on the queue. Call it once.
    pub async fn start(&self) -> Result<()> {
        lifecycle::start(&self.runtime).await
    }

    pub fn fleet(&self) -> Arc<Fleet> {
        self.runtime.snapshot().fleet.clone()
    }

    /// Puts a fleet in force as a whole, or keeps the last good one and shows why in the status.
    pub fn reload(&self, fleet: Result<Fleet, String>) {
        lifecycle::reload(&self.runtime, fleet);
    }

    /// Stops all work and closes the store. Unfinished runs go on from their last step at the next start.
    pub async fn shutdown(&self) {
        lifecycle::shutdown(&self.runtime).await;
    }
}

impl Engine {
    /// Fails while this process should be sent no new work. Anyone may be told the reason.
    pub async fn ready(&self) -> Result<(), &'static str> {
        if self.runtime.draining.is_cancelled() {
            return Err("this replica is shutting down");
        }
        self.runtime.store.check().await.map_err(|error| match error {
            Error::Full => "the database's disk is full",
            Error::Newer { .. } => "a newer version has taken the database over",
            Error::LeaseLost => "this replica has not been able to renew its lease",
            _ => "the store cannot be reached",
        })
    }

    /// Ends, with the reason to shut down, once a newer version has taken the database over.
    pub async fn outdated(&self) -> Error {
        self.runtime.store.outdated().await
    }

    /// Takes no more work, hands the connections over, and gives the calls under way up to `time`.
    /// Each run goes back to the queue once its call is recorded. [`Self::shutdown`] comes next.
    pub async fn drain(&self, time: Duration) {
        lifecycle::drain(&self.runtime, time).await;
    }
}
