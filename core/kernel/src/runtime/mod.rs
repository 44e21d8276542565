//! What the kernel's loops share within one process, and the shapes that features plug into.
//!
//! A [`Runtime`] opens an [`EngineTx`] under one [`FleetSnapshot`], and a [`Step`] is a run within such a
//! transaction. A [`Feature`] is handed these. Nothing here has to survive the process.

pub mod builtin;
pub mod command;
mod feature;
pub mod lease;
pub(crate) mod news;
mod permit;
pub mod remote;
pub(crate) mod roster;
mod snapshot;
mod step;
mod toolset;
mod tx;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use baton_config::Fleet;
use baton_ports::host::{ToolHost, WeakHost};
use baton_protocol::Adapter;
use baton_store::{ConnectionId, Error, Opening, Rank, Result, RunId, Store, Topic};
use tokio::sync::Semaphore;
use tokio::sync::{broadcast, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::remote::Awaited;
use self::roster::RosterState;
use crate::activity::{Activity, Followers, Writing};
use crate::backoff::pause_after;
use crate::clock::Clock;
use crate::masks::Masks;

pub use self::builtin::{Builtin, Done, Refusal};
pub use self::command::{Command, CommandContext};
pub use self::feature::{Clearance, Feature, Features, FleetEvent, Instructions, ProposedCall, ShownFiles};
pub use self::lease::LeasedConnection;
pub(crate) use self::lease::{CALL_TIME, DOWN_AFTER};
pub use self::news::News;
pub use self::permit::{GrantFacts, OutputKind, Permit, Recipient, RunKind};
pub(crate) use self::roster::{declare, leads};
pub use self::snapshot::{FleetSnapshot, Wiring};
pub use self::step::{Assignment, Call, CallContext, Callable, Ending, Outcome, Step, StepExit};
pub use self::toolset::Toolset;
pub use self::tx::{EngineTx, within};

/// How far a listener may fall behind before it misses something.
pub const ACTIVITY_BACKLOG: usize = 4096;

/// Each may have 20 MiB, and is copied on its way.
const WHOLE_FILES: usize = 3;

pub struct Runtime {
    pub store: Store,
    pub clock: Clock,
    pub wiring: Arc<dyn Wiring>,
    pub host: WeakHost,
    pub snapshot: watch::Sender<Arc<FleetSnapshot>>,
    pub masks: Arc<Masks>,
    pub signals: Signals,
    pub activity: broadcast::Sender<Activity>,
    pub followers: Followers,
    pub writing: Writing,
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

    /// Taken while a whole attachment is in memory.
    pub whole_files: Semaphore,
    local: Mutex<Local>,
}

/// Each says only "look again": the store is what is true.
#[derive(Default)]
pub struct Signals {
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
pub struct Local {
    /// The runs at work here, each with the fence that it was claimed at.
    pub workers: HashMap<RunId, (i64, CancellationToken)>,
    pub adapters: HashMap<ConnectionId, Arc<dyn Adapter>>,
    /// The platforms' requests that have been passed on to another replica.
    pub awaited: HashMap<u64, Awaited>,
    pub roster: RosterState,

    /// What each connection did not understand, by kind.
    pub skipped: HashMap<ConnectionId, BTreeMap<String, u64>>,

    /// Why the fleet's files are not the ones in force.
    pub reload_problem: Option<String>,
    features: http::Extensions,
}

impl Local {
    /// A feature's own state in this process, found by its type.
    pub fn of<T: Clone + Default + Send + Sync + 'static>(&mut self) -> &mut T {
        self.features.get_or_insert_default()
    }
}

impl Runtime {
    /// `host` gives what the tools may ask of this runtime.
    pub fn new(setup: Setup, features: Features, host: fn(Arc<Self>) -> Arc<dyn ToolHost>) -> Arc<Self> {
        let Setup { store, fleet, wiring, clock } = setup;
        let closed = CancellationToken::new();
        let stopping = closed.child_token();
        let hanging_up = stopping.child_token();
        let runtime = Arc::new_cyclic(|runtime: &std::sync::Weak<Self>| {
            let runtime = runtime.clone();
            let host = WeakHost::new(move || runtime.upgrade().map(host));
            let snapshot = FleetSnapshot::new(fleet, features, &*wiring, &host, Arc::default());
            Self {
                store,
                host,
                clock,
                masks: snapshot.masks.clone(),
                snapshot: watch::Sender::new(Arc::new(snapshot)),
                wiring,
                loops: TaskTracker::new(),
                public_url: OnceLock::new(),
                signals: Signals::default(),
                activity: broadcast::Sender::new(ACTIVITY_BACKLOG),
                followers: Followers::default(),
                writing: Writing::default(),
                draining: hanging_up.child_token(),
                hanging_up,
                stopping,
                closed,
                workers: TaskTracker::new(),
                callers: TaskTracker::new(),

                whole_files: Semaphore::new(WHOLE_FILES),
                local: Mutex::default(),
            }
        });
        let observer = Arc::downgrade(&runtime);
        runtime.store.observe(move |changes| {
            if let Some(runtime) = observer.upgrade() {
                features.iter().for_each(|feature| feature.on_commit(&runtime, &changes));
                News::of(changes).into_iter().for_each(|news| runtime.receive(news));
            }
        });
        runtime
    }

    pub fn snapshot(&self) -> Arc<FleetSnapshot> {
        self.snapshot.borrow().clone()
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

    pub async fn begin(self: &Arc<Self>, label: &'static str) -> Result<EngineTx> {
        self.begin_as(Rank::Ordinary, label).await
    }

    pub async fn begin_as(self: &Arc<Self>, rank: Rank, label: &'static str) -> Result<EngineTx> {
        self.begin_with(Opening { rank, ..Opening::whole(label) }).await
    }

    pub async fn begin_with(self: &Arc<Self>, opening: Opening<'_>) -> Result<EngineTx> {
        let mut tx = self.store.begin_with(opening, || self.clock.now()).await?;
        self.masks.refresh(&self.store, &mut tx).await?;
        Ok(EngineTx { tx, snapshot: self.snapshot(), runtime: self.clone(), last_act: None })
    }

    /// Waits out an outage, for one who holds a result that it would be costly to get again.
    pub async fn begin_patiently(self: &Arc<Self>, opening: Opening<'_>) -> Result<EngineTx> {
        loop {
            match self.begin_with(opening.clone()).await {
                Err(error @ (Error::Unreachable(_) | Error::Full)) => {
                    pause_after(opening.label, &error).await
                }
                begun => return begun,
            }
        }
    }

    /// Tells the listeners on every replica of something that is not stored.
    pub fn announce(&self, activity: Activity) {
        if self.store.is_shared() {
            self.send_to_replicas(&News::Activity(Box::new(activity.clone())));
        }
        self.announce_here(activity);
    }

    pub fn announce_here(&self, activity: Activity) {
        self.writing.hear(&activity);
        match activity {
            Activity::Changed { topic: Topic::Secrets } => self.masks.outdate(),
            Activity::Changed { topic: Topic::Bots } => self.signals.bots.send_replace(()),
            Activity::Changed { topic: Topic::Tokens } => self.signals.tokens.send_replace(()),
            _ => self.followers.send(&activity),
        }
        // It fails only when nobody is listening.
        self.activity.send(activity).ok();
    }

    pub fn send_to_replicas(&self, news: &News) {
        self.store.queue_news(&news.line());
    }
}

pub struct Setup {
    pub store: Store,
    pub fleet: Fleet,
    pub wiring: Arc<dyn Wiring>,
    pub clock: Clock,
}
