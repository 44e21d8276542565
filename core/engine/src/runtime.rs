//! What the engine's loops share within one process. Nothing here has to survive it.

use std::collections::{BTreeMap, HashMap};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use baton_config::Fleet;
use baton_protocol::Adapter;
use baton_store::{Change, ConnectionId, Result, RunId, RunState, Store, Tx};
use tokio::sync::{broadcast, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::api::Activity;
use crate::crew::Crew;
use crate::secret::Masks;
use crate::{Clock, WeakEngine, Wiring};

/// How far a listener may fall behind before it misses something.
const ACTIVITY_BACKLOG: usize = 4096;

pub(crate) struct Runtime {
    pub store: Store,
    pub clock: Clock,
    pub wiring: Arc<dyn Wiring>,
    pub crew: watch::Sender<Arc<Crew>>,
    pub masks: Arc<Masks>,
    pub signals: Signals,
    pub activity: broadcast::Sender<Activity>,
    pub stopping: CancellationToken,
    pub loops: TaskTracker,
    /// Where people reach the server, without a trailing slash.
    pub public_url: OnceLock<String>,
    local: Mutex<Local>,
}

/// Each says only "look again": the store is what is true.
#[derive(Default)]
pub(crate) struct Signals {
    pub runs: watch::Sender<()>,
    pub outbox: watch::Sender<()>,
    pub fetches: watch::Sender<()>,
    pub timers: watch::Sender<()>,
}

#[derive(Default)]
pub(crate) struct Local {
    /// The runs at work here, each with the fence that it was claimed at.
    pub workers: HashMap<RunId, (i64, CancellationToken)>,
    pub adapters: HashMap<ConnectionId, Arc<dyn Adapter>>,
    /// What each connection did not understand, by kind.
    pub skipped: HashMap<ConnectionId, BTreeMap<String, u64>>,
    /// When each webhook's allowance of deliveries will be full again.
    pub webhooks_free_at: HashMap<String, u128>,
    /// Why the fleet's files are not the ones in force.
    pub reload_problem: Option<String>,
}

impl Runtime {
    pub fn new(store: Store, clock: Clock, wiring: Arc<dyn Wiring>, fleet: Fleet) -> Arc<Self> {
        let runtime = Arc::new_cyclic(|runtime| {
            let crew = Crew::new(fleet, &*wiring, &WeakEngine(runtime.clone()));
            Self {
                store,
                clock,
                masks: crew.masks.clone(),
                crew: watch::Sender::new(Arc::new(crew)),
                wiring,
                loops: TaskTracker::new(),
                public_url: OnceLock::new(),
                signals: Signals::default(),
                activity: broadcast::Sender::new(ACTIVITY_BACKLOG),
                stopping: CancellationToken::new(),
                local: Mutex::default(),
            }
        });
        let observer = Arc::downgrade(&runtime);
        runtime.store.observe(move |changes| {
            if let Some(runtime) = observer.upgrade() {
                changes.into_iter().for_each(|change| runtime.react(change));
            }
        });
        runtime
    }

    pub fn crew(&self) -> Arc<Crew> {
        self.crew.borrow().clone()
    }

    /// An address on the server, for a person to open. `path` starts with a slash.
    pub fn link(&self, path: &str) -> String {
        format!("{}{path}", self.public_url.get().map_or("", String::as_str))
    }

    pub fn local(&self) -> MutexGuard<'_, Local> {
        self.local.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn adapter(&self, connection: &ConnectionId) -> Option<Arc<dyn Adapter>> {
        self.local().adapters.get(connection).cloned()
    }

    pub async fn begin(self: &Arc<Self>, label: &'static str) -> Result<Work> {
        let mut tx = self.store.begin(label, || self.clock.now()).await?;
        self.masks.refresh(&self.store, &mut tx).await?;
        Ok(Work { tx, crew: self.crew(), runtime: self.clone() })
    }

    pub fn announce(&self, activity: Activity) {
        if matches!(activity, Activity::Changed { topic: baton_store::Topic::Secrets }) {
            self.masks.outdate();
        }
        // It fails only when nobody is listening.
        self.activity.send(activity).ok();
    }

    fn react(&self, change: Change) {
        match change {
            Change::Message(address, message) => self.announce(Activity::message(&address, *message)),
            Change::Run(run) => {
                if let Some((_, cancel)) = self.local().workers.get(&run.id).filter(|held| held.0 < run.fence)
                {
                    cancel.cancel();
                }
                if run.state == RunState::Queued {
                    self.signals.runs.send_replace(());
                }
                self.announce(Activity::run(*run));
            }
            Change::Task(task) => self.announce(Activity::task(*task)),
            Change::Topic(topic) => self.announce(Activity::Changed { topic }),
            Change::Outbox => self.signals.outbox.send_replace(()),
            Change::Fetch => self.signals.fetches.send_replace(()),
            Change::Timer => self.signals.timers.send_replace(()),
        }
    }
}

/// A transaction, under the one version of the fleet that was in force when it began.
pub(crate) struct Work {
    tx: Tx,
    pub crew: Arc<Crew>,
    pub runtime: Arc<Runtime>,
}

impl Work {
    pub async fn commit(self) -> Result<()> {
        self.tx.commit().await
    }
}

impl Deref for Work {
    type Target = Tx;

    fn deref(&self) -> &Tx {
        &self.tx
    }
}

impl DerefMut for Work {
    fn deref_mut(&mut self) -> &mut Tx {
        &mut self.tx
    }
}
