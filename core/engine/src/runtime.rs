//! What the engine's loops share within one process. Nothing here has to survive it.

use std::collections::{BTreeMap, HashMap};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use baton_config::Fleet;
use baton_protocol::Adapter;
use baton_store::{ConnectionId, Error, Rank, Result, RunId, Store, Topic, Tx};
use tokio::sync::{broadcast, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::api::{Activity, Followers};
use crate::connection::remote;
use crate::crew::Crew;
use crate::replica::Standing;
use crate::replica::news::News;
use crate::secret::Masks;
use crate::telemetry::Tally;
use crate::upkeep::pause_after;
use crate::{Clock, WeakEngine, Wiring};

/// How far a listener may fall behind before it misses something.
pub(crate) const ACTIVITY_BACKLOG: usize = 4096;

pub(crate) struct Runtime {
    pub store: Store,
    pub clock: Clock,
    pub wiring: Arc<dyn Wiring>,
    pub crew: watch::Sender<Arc<Crew>>,
    pub masks: Arc<Masks>,
    pub signals: Signals,
    pub activity: broadcast::Sender<Activity>,
    pub followers: Followers,
    /// The stages of leaving, each of which includes those before it. First no new work is taken.
    pub draining: CancellationToken,
    /// The platform connections close.
    pub hanging_up: CancellationToken,
    /// All work is cancelled.
    pub stopping: CancellationToken,
    pub closed: CancellationToken,
    pub loops: TaskTracker,
    /// Count the runs at work and those who wait here for an answer, for a drain to wait for.
    pub workers: TaskTracker,
    pub callers: TaskTracker,
    /// Where people reach the server, without a trailing slash.
    pub public_url: OnceLock<String>,
    /// Held while the store's bots are laid over the files.
    pub laying: tokio::sync::Mutex<()>,
    local: Mutex<Local>,
}

/// Each says only "look again": the store is what is true.
#[derive(Default)]
pub(crate) struct Signals {
    pub runs: watch::Sender<()>,
    pub outbox: watch::Sender<()>,
    pub fetches: watch::Sender<()>,
    pub timers: watch::Sender<()>,
    pub replicas: watch::Sender<()>,
    pub bots: watch::Sender<()>,
    pub tokens: watch::Sender<()>,
    /// Their tokens, their links, and the calls relayed to them.
    pub computers: watch::Sender<()>,
}

impl Signals {
    pub fn wake_workers(&self) {
        for signal in [&self.runs, &self.outbox, &self.fetches, &self.timers] {
            signal.send_replace(());
        }
    }
}

#[derive(Default)]
pub(crate) struct Local {
    /// The runs at work here, each with the fence that it was claimed at.
    pub workers: HashMap<RunId, (i64, CancellationToken)>,
    pub adapters: HashMap<ConnectionId, Arc<dyn Adapter>>,
    /// The platforms' requests that have been passed on to another replica.
    pub awaited: HashMap<u64, remote::Awaited>,
    pub standing: Standing,
    /// The remote computers that are connected here, by name.
    pub links: HashMap<String, Arc<crate::computer::Link>>,
    /// What each connection did not understand, by kind.
    pub skipped: HashMap<ConnectionId, BTreeMap<String, u64>>,
    /// When each webhook's allowance of deliveries will be full again.
    pub webhooks_free_at: HashMap<String, u128>,
    /// Why the fleet's files are not the ones in force.
    pub reload_problem: Option<String>,
    pub tally: Tally,
    pub recipes: crate::manage::Recipes,
}

impl Runtime {
    pub fn new(store: Store, clock: Clock, wiring: Arc<dyn Wiring>, fleet: Fleet) -> Arc<Self> {
        let closed = CancellationToken::new();
        let stopping = closed.child_token();
        let hanging_up = stopping.child_token();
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
                followers: Followers::default(),
                draining: hanging_up.child_token(),
                hanging_up,
                stopping,
                closed,
                workers: TaskTracker::new(),
                callers: TaskTracker::new(),
                laying: tokio::sync::Mutex::default(),
                local: Mutex::default(),
            }
        });
        let observer = Arc::downgrade(&runtime);
        runtime.store.observe(move |changes| {
            if let Some(runtime) = observer.upgrade() {
                runtime.local().tally.count(&changes);
                News::of(changes).into_iter().for_each(|news| runtime.hear(news));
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
        self.begin_as(Rank::Ordinary, label).await
    }

    pub async fn begin_as(self: &Arc<Self>, rank: Rank, label: &'static str) -> Result<Work> {
        let mut tx = self.store.begin_as(rank, label, || self.clock.now()).await?;
        self.masks.refresh(&self.store, &mut tx).await?;
        Ok(Work { tx, crew: self.crew(), runtime: self.clone() })
    }

    /// Waits out an outage, for one who holds a result that it would be costly to get again.
    pub async fn begin_patiently(self: &Arc<Self>, rank: Rank, label: &'static str) -> Result<Work> {
        loop {
            match self.begin_as(rank, label).await {
                Err(error @ (Error::Unreachable(_) | Error::Full)) => pause_after(label, &error).await,
                begun => return begun,
            }
        }
    }

    /// Tells the listeners on every replica of something that is not stored.
    pub fn announce(&self, activity: Activity) {
        if self.store.is_shared() {
            self.tell_others(&News::Activity(Box::new(activity.clone())));
        }
        self.announce_here(activity);
    }

    pub fn announce_here(&self, activity: Activity) {
        match activity {
            Activity::Changed { topic: Topic::Secrets } => self.masks.outdate(),
            Activity::Changed { topic: Topic::Bots } => self.signals.bots.send_replace(()),
            Activity::Changed { topic: Topic::Tokens } => self.signals.tokens.send_replace(()),
            _ => self.followers.tell(&activity),
        }
        // It fails only when nobody is listening.
        self.activity.send(activity).ok();
    }

    pub fn tell_others(&self, news: &News) {
        self.store.tell(&news.line());
    }
}

/// A transaction, under the one version of the fleet that was in force when it began.
pub(crate) struct Work {
    tx: Tx,
    pub crew: Arc<Crew>,
    pub runtime: Arc<Runtime>,
}

impl Work {
    pub async fn commit(mut self) -> Result<()> {
        if self.runtime.store.is_shared() {
            for news in News::of(self.tx.changes().iter().cloned()) {
                self.tx.tell(&news.line());
            }
        }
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
