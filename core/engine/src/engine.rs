//! Starting, reloading and stopping the engine. What can be asked of it is in [`crate::api`].

use std::sync::{Arc, Weak};
use std::time::Duration;

use baton_config::{Fleet, Role};
use baton_store::{Requester, Result, Store};

use crate::crew::Crew;
use crate::replica::news::{self, News};
use crate::runtime::Runtime;
use crate::{Clock, Wiring, api, connection, people, replica, run, upkeep};

/// How long a shutdown waits for the database to take its leases back.
const LEAVE_TIME: Duration = Duration::from_secs(3);

pub struct Setup {
    pub store: Store,
    pub fleet: Fleet,
    pub wiring: Arc<dyn Wiring>,
    pub clock: Clock,
}

#[derive(Clone)]
pub struct Engine {
    pub(crate) runtime: Arc<Runtime>,
    /// Whom its API methods act as.
    pub(crate) caller: Arc<Requester>,
}

/// For the parts that the engine itself holds, which would otherwise keep it alive for ever.
#[derive(Clone, Default)]
pub struct WeakEngine(pub(crate) Weak<Runtime>);

impl WeakEngine {
    /// It acts as an admin.
    pub fn upgrade(&self) -> Option<Engine> {
        self.0.upgrade().map(Engine::on)
    }
}

impl Engine {
    /// An engine that answers questions about the fleet, but does no work until it is started.
    pub fn new(setup: Setup) -> Self {
        let Setup { store, fleet, wiring, clock } = setup;
        Self::on(Runtime::new(store, clock, wiring, fleet))
    }

    pub(crate) fn on(runtime: Arc<Runtime>) -> Self {
        Self { runtime, caller: Arc::new(people::admin()) }
    }

    /// The same engine, whose API shows and allows only what it does to `caller`.
    pub fn acting_as(&self, caller: Requester) -> Self {
        Self { runtime: self.runtime.clone(), caller: Arc::new(caller) }
    }

    pub fn caller(&self) -> &Requester {
        &self.caller
    }

    pub fn require_admin(&self) -> api::Result<()> {
        match self.caller.role {
            Role::Admin => Ok(()),
            _ => Err(api::Error::Forbidden("only an admin may do this".to_owned())),
        }
    }

    pub fn downgrade(&self) -> WeakEngine {
        WeakEngine(Arc::downgrade(&self.runtime))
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
        // First, so that nothing falls between what is read now and what is heard later.
        if let Some(listener) = self.runtime.store.listen().await? {
            tokio::spawn(news::keep_in_touch(self.runtime.clone(), listener));
        }
        replica::tend_leases(&self.runtime).await?;
        let reloaded = self.runtime.crew.subscribe();
        upkeep::adopt_fleet(&self.runtime).await?;
        self.runtime.loops.spawn(upkeep::follow_fleet(self.runtime.clone(), reloaded));
        self.runtime.loops.spawn(crate::manage::follow(self.runtime.clone()));
        self.runtime.loops.spawn(run::dispatch(self.runtime.clone()));
        self.runtime.loops.spawn(upkeep::fire_timers(self.runtime.clone()));
        self.runtime.loops.spawn(connection::supervise(self.runtime.clone()));
        if self.runtime.store.is_shared() {
            self.runtime.loops.spawn(replica::keep_leases(self.runtime.clone()));
        }
        Ok(())
    }

    pub fn fleet(&self) -> Arc<Fleet> {
        self.runtime.crew().fleet.clone()
    }

    /// Puts a fleet in force as a whole, or keeps the last good one and shows why in the status.
    pub fn reload(&self, fleet: Result<Fleet, String>) {
        let before =
            std::mem::replace(&mut self.runtime.local().reload_problem, fleet.as_ref().err().cloned());
        match fleet {
            Ok(fleet) => self.put_in_force(fleet),
            Err(problem) if before.as_ref() == Some(&problem) => {}
            Err(problem) => {
                tracing::error!("the edited fleet was not loaded; the last good one runs on\n{problem}")
            }
        }
    }

    pub(crate) fn put_in_force(&self, fleet: Fleet) {
        if fleet != *self.fleet() {
            self.runtime.crew.send_replace(Arc::new(Crew::new(
                fleet,
                &*self.runtime.wiring,
                &self.downgrade(),
            )));
            self.runtime.signals.runs.send_replace(());
            tracing::info!("the edited fleet is in force");
        }
    }

    /// Stops all work and closes the store. Unfinished runs go on from their last step at the next start.
    pub async fn shutdown(&self) {
        self.runtime.stopping.cancel();
        self.runtime.loops.close();
        self.runtime.loops.wait().await;
        futures::future::join_all(self.runtime.crew().tools.values().map(|tool| tool.stop())).await;
        if let Some(computers) = &self.runtime.crew().computers {
            computers.close().await;
        }
        let farewell = News::Replicas.line();
        if !matches!(tokio::time::timeout(LEAVE_TIME, self.runtime.store.leave(&farewell)).await, Ok(Ok(())))
        {
            tracing::debug!("the leases are left to expire");
        }
        self.runtime.closed.cancel();
        self.runtime.store.close().await;
    }
}
