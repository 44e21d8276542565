//! One life of the engine. It has a runtime to itself, so that a crash drops every task where it stands.

use std::sync::Arc;
use std::time::Duration;

use baton_config::Fleet;
use baton_service::{Engine, Setup};
use baton_store::{Options, Rank, RunId, RunState, Store};
use futures::FutureExt as _;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::yield_now;

use crate::companion::Companion;
use crate::fleet::ACCOUNTS;
use crate::outside::Outside;
use crate::rules::{Broken, Rule};
use crate::world::World;

/// Real time. Only an engine that has stalled takes this long, however loaded the machine.
const DEADLINE: Duration = Duration::from_secs(90);
/// Enough for what a step has woken to get as far as the store, which then shows it as at work.
const HEAD_START: usize = 8;
/// The same with replicas. A look takes the whole store, and would otherwise keep their transactions apart.
const LULL: Duration = Duration::from_millis(15);

pub struct Process {
    pub engine: Engine,
    pub store: Store,
    /// The other replicas, which the trial hands on from one life of this process to the next.
    pub companions: Vec<Companion>,
    pub world: Arc<World>,
    runtime: Runtime,
}

pub fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().expect("a runtime")
}

impl Process {
    /// Opens the store. The engine is yet to be started.
    pub fn open(world: &Arc<World>, options: &Options, fleet: Fleet) -> Result<Self, Broken> {
        let runtime = runtime();
        let (engine, store) = runtime.block_on(async {
            let (store, planner) = (Store::open(options).await?, world.clone());
            store.crash_when(move |label| planner.crash_at(label));
            let wiring = Arc::new(Outside { world: world.clone(), store: store.clone() });
            let setup = Setup { store: store.clone(), fleet, wiring, clock: world.clock.clone() };
            Ok::<_, Broken>((Engine::new(setup), store))
        })?;
        Ok(Self { engine, store, companions: Vec::new(), world: world.clone(), runtime })
    }

    /// Runs the engine for as long as `work` takes. `None` if a process crashed under it.
    pub fn run<T>(&self, work: impl Future<Output = Result<T, Broken>>) -> Result<Option<T>, Broken> {
        let result = self.runtime.block_on(async { tokio::time::timeout(DEADLINE, work).await });
        if let Some(broken) = self.world.state().broken.take() {
            return Err(broken);
        }
        match result {
            Ok(Ok(done)) => Ok(Some(done)),
            Ok(Err(broken)) if broken.rule == Rule::Sound && self.has_crashed() => Ok(None),
            Ok(Err(broken)) => Err(broken),
            Err(_) => Err(Rule::Sound.broken("the engine does not come to rest".to_owned())),
        }
    }

    pub fn has_crashed(&self) -> bool {
        self.store.is_closed() || self.companions.iter().any(|other| other.store.is_closed())
    }

    /// Runs the engine until it crashes, or `end` comes.
    pub fn run_until(&self, end: impl Future) {
        let crashed = async {
            while !self.store.is_closed() {
                tokio::time::sleep(LULL).await;
            }
        };
        self.runtime.block_on(futures::future::select(std::pin::pin!(end), std::pin::pin!(crashed)));
    }

    pub fn handle(&self) -> Handle {
        self.runtime.handle().clone()
    }

    /// Each replica's, with the runtime that its calls must be made on.
    pub fn engines(&self) -> Vec<(Engine, Handle)> {
        let others = self.companions.iter().map(|other| (other.engine.clone(), other.runtime.clone()));
        [(self.engine.clone(), self.handle())].into_iter().chain(others).collect()
    }

    /// Waits until nothing more can happen without a further step: all that is left is a slow call,
    /// waits for the clock, or needs a connection that is down.
    pub async fn rest(&self) -> Result<(), Broken> {
        loop {
            // Looking costs queries, so it is put off for as long as things keep happening.
            let mut quiet = 0;
            while quiet < HEAD_START {
                let before = self.world.state().changes;
                yield_now().await;
                quiet = if self.world.state().changes == before { quiet + 1 } else { 0 };
            }
            while self.store.is_shared() && tokio::time::timeout(LULL, self.world.changed()).await.is_ok() {}
            let changed = self.world.changed();
            self.companions.iter().try_for_each(Companion::check)?;
            if self.world.state().broken.is_some() || self.is_at_rest().await? {
                return Ok(());
            }
            // A crash at a commit shows only after its pulse.
            tokio::time::timeout(LULL * 10, changed).await.ok();
        }
    }

    async fn is_at_rest(&self) -> Result<bool, Broken> {
        let now = self.world.clock.now();
        // A transaction, so that no commit falls between two of these reads.
        let mut tx = self.store.begin_as(Rank::First, "look", || now).await?;
        let mut running = tx.own_runs().await?;
        if self.store.is_shared() {
            running = tx.runs(None, RunId(i64::MAX), u32::MAX).await?;
            running.retain(|run| run.state == RunState::Running);
        }
        let has_room = running.len() < self.engine.fleet().limits.parallel_runs * (1 + self.companions.len());
        if (has_room && tx.count_open_runs(RunState::Queued).await? > 0)
            || tx.next_timer().await?.is_some_and(|due| due <= now)
        {
            return Ok(false);
        }
        let connections = tx.connections().await?;
        for account in ACCOUNTS {
            let Some(known) = connections.iter().find(|known| known.id.bot == account) else {
                return Ok(false);
            };
            let has_work = !tx.ready_sends(&known.id, 1).await?.is_empty()
                || !tx.unfetched(&known.id, 1).await?.is_empty();
            let mut state = self.world.state();
            let link = state.chat.link(account);
            let rests = if link.listening {
                known.live && !has_work && !link.cut && link.unacknowledged.is_empty()
            } else {
                known.problem.is_some() && known.retry_at > now
            };
            if !rests {
                return Ok(false);
            }
        }
        let calls = &self.world.state().calls;
        let slow = || calls.values().flatten();
        Ok(slow().filter(|(_, due)| *due > now).count() == calls.len()
            && running.iter().all(|run| slow().any(|(caller, _)| *caller == run.id)))
    }

    /// Nothing more is committed, and no task runs again.
    pub fn kill(self) {
        // On PostgreSQL, closing would wait for the transactions under way.
        if self.store.is_shared() {
            self.runtime.block_on(async { self.store.close().now_or_never() });
        } else {
            self.runtime.block_on(self.store.close());
        }
    }
}
