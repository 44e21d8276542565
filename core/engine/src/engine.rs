//! Starting, reloading and stopping the engine. What can be asked of it is in [`crate::api`].

use std::sync::Arc;

use baton_config::Fleet;
use baton_store::{Result, Store};
use tokio_util::task::TaskTracker;

use crate::crew::Crew;
use crate::runtime::Runtime;
use crate::{Clock, Wiring, connection, run, upkeep};

pub struct Setup {
    pub store: Store,
    pub fleet: Fleet,
    pub wiring: Arc<dyn Wiring>,
    pub clock: Clock,
}

#[derive(Clone)]
pub struct Engine {
    pub(crate) runtime: Arc<Runtime>,
    loops: TaskTracker,
}

impl Engine {
    /// An engine that answers questions about the fleet, but does no work until it is started.
    pub fn new(setup: Setup) -> Self {
        let Setup { store, fleet, wiring, clock } = setup;
        let crew = Crew::new(fleet, &*wiring);
        Self { runtime: Runtime::new(store, clock, wiring, crew), loops: TaskTracker::new() }
    }

    /// Takes up unfinished work, opens the platform connections and starts on the queue. Call it once.
    pub async fn start(&self) -> Result<()> {
        upkeep::tend_leases(&self.runtime).await?;
        let reloaded = self.runtime.crew.subscribe();
        upkeep::adopt_fleet(&self.runtime).await?;
        self.loops.spawn(upkeep::follow_fleet(self.runtime.clone(), reloaded));
        self.loops.spawn(run::dispatch(self.runtime.clone()));
        self.loops.spawn(upkeep::fire_timers(self.runtime.clone()));
        self.loops.spawn(connection::supervise(self.runtime.clone()));
        if self.runtime.store.is_shared() {
            self.loops.spawn(upkeep::keep_leases(self.runtime.clone()));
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
            Ok(fleet) if fleet == *self.fleet() => {}
            Ok(fleet) => {
                self.runtime.crew.send_replace(Arc::new(Crew::new(fleet, &*self.runtime.wiring)));
                self.runtime.signals.runs.send_replace(());
                tracing::info!("the edited fleet is in force");
            }
            Err(problem) if before.as_ref() == Some(&problem) => {}
            Err(problem) => {
                tracing::error!("the edited fleet was not loaded; the last good one runs on\n{problem}")
            }
        }
    }

    /// Stops all work and closes the store. Unfinished runs go on from their last step at the next start.
    pub async fn shutdown(&self) {
        self.runtime.stopping.cancel();
        self.loops.close();
        self.loops.wait().await;
        let released = async {
            let mut work = self.runtime.begin("shutdown").await?;
            work.give_up_leases().await?;
            work.drop_orphaned_connections().await?;
            work.commit().await
        };
        if let Err(error) = released.await {
            tracing::debug!(%error, "the leases are left to expire");
        }
        self.runtime.store.close().await;
    }
}
