//! The open store, its transactions, and the tables whose queries are a transaction's methods.

pub(crate) mod change;
pub(crate) mod group;
pub(crate) mod migrate;
pub(crate) mod news;
mod pool;
pub(crate) mod seal;
pub(crate) mod tables;
pub(crate) mod term;
pub(crate) mod turn;
pub(crate) mod tx;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use baton_protocol::{Secret, Time};
use tokio::sync::Mutex;
use tokio::time::timeout;

use self::group::{Group, Member};
use self::news::UnsentNews;
use self::seal::Seal;
use self::term::Tenure;
use crate::db::pool::Pool;
use crate::health::{Health, State};
use crate::queue::{Queue, Rank};
use crate::sql::{Link, Reader, Server, SqliteFile, Target};
use crate::{Change, Crash, Error, Opening, Result, Tx};

const LEASE: Duration = Duration::from_secs(10);
const READERS: usize = 4;
/// Besides the readers, one writes to the whole store, one listens, one tells, and one at least writes to threads.
pub const LEAST_CONNECTIONS: usize = READERS + 4;
pub const CONNECTIONS: usize = 14;
/// After a write has found the disk full, this much must fit before any other is tried.
const ROOM_BYTES: usize = 256 * 1024;
/// How long closing waits for calls to a PostgreSQL that may have fallen silent.
const CLOSE_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub struct Options {
    /// Holds the SQLite file and the key file. Made if it is missing.
    pub data: PathBuf,
    /// A PostgreSQL URL, used in place of SQLite.
    pub database: Option<Secret>,
    /// Encrypts credentials, in place of the key file.
    pub secret_key: Option<Secret>,
    /// How long this process keeps what it holds on a shared database, once it has fallen silent.
    pub lease: Duration,
    /// The most that this process makes to PostgreSQL.
    pub connections: usize,
}

impl Options {
    pub fn sqlite(data: impl Into<PathBuf>) -> Self {
        Self { data: data.into(), database: None, secret_key: None, lease: LEASE, connections: CONNECTIONS }
    }
}

type Observer = Box<dyn Fn(Vec<Change>) + Send + Sync>;
type CrashPlan = Box<dyn Fn(&'static str) -> Option<Crash> + Send + Sync>;

#[derive(Clone)]
pub struct Store(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) target: Target,
    pub(crate) queue: Queue,
    pub(crate) pool: Pool,
    pub(crate) group: Group,
    readers: [Arc<Mutex<Link>>; READERS],
    next_reader: AtomicUsize,
    pub(crate) holder: String,
    /// It was opened to serve, and not by a command that borrows the store for a while.
    pub(crate) serves: bool,
    pub(crate) seal: Seal,
    pub(crate) health: Arc<Health>,
    pub(crate) lease: Duration,
    pub(crate) tenure: Tenure,
    pub(crate) unsent_news: UnsentNews,
    observer: OnceLock<Observer>,
    pub(crate) crash_plan: OnceLock<CrashPlan>,
    pub(crate) closed: AtomicBool,
    /// Held on SQLite only.
    folder_lock: Option<File>,
}

impl Store {
    /// Opens the store and brings its tables up to date, unless older replicas are at work on them.
    pub async fn open(options: &Options) -> Result<Self> {
        Self::open_as(options, false).await
    }

    /// For a process that will do the fleet's work, and so can take over from older replicas.
    pub async fn open_to_serve(options: &Options) -> Result<Self> {
        let store = Self::open_as(options, true).await?;
        if store.is_shared() {
            let mut tx = store.begin("key", Time::default).await?;
            if let Err(wrong) = tx.check_key().await {
                tx.give_up_leases().await?;
                return tx.commit().await.and(Err(wrong));
            }
        }
        Ok(store)
    }

    async fn open_as(options: &Options, serves: bool) -> Result<Self> {
        let (target, folder_lock) = match &options.database {
            Some(url) => (postgres(url)?, None),
            None => (sqlite(&options.data), Some(lock(&options.data)?)),
        };
        let mut writers = 0;
        if let Some(server) = target.postgres() {
            server.check_sessions().await?;
            writers = 1 + options.connections.saturating_sub(LEAST_CONNECTIONS);
        }
        let health = Arc::<Health>::default();
        let link = || Link::new(target.clone(), health.clone());
        let store = Self(Arc::new(Shared {
            queue: Queue::new(link()),
            pool: Pool::new(std::iter::repeat_with(link).take(writers)),
            unsent_news: UnsentNews::new(link()),
            group: Group::default(),
            readers: std::array::from_fn(|_| Arc::new(Mutex::new(link()))),
            next_reader: AtomicUsize::new(0),
            holder: format!("{:016x}", rand::random::<u64>()),
            serves,
            seal: Seal::new(options),
            target,
            health,
            lease: options.lease,
            tenure: Tenure::new(options.lease),
            observer: OnceLock::new(),
            crash_plan: OnceLock::new(),
            closed: AtomicBool::new(false),
            folder_lock,
        }));
        let mut tx = store.begin_in_any_format("open").await?;
        migrate::run(&mut tx, serves).await?;
        if !store.is_shared() {
            // We hold the folder's lock, so every earlier holder is dead: no need to wait it out.
            tx.execute("DELETE FROM holders", Vec::new()).await?;
        }
        tx.renew_leases().await?;
        // A crash may have come between an erasure and its checkpoint.
        tx.empty_log();
        tx.commit().await?;
        Ok(store)
    }

    /// Whether other processes may be writing too.
    pub fn is_shared(&self) -> bool {
        self.0.folder_lock.is_none()
    }

    /// Calls `observer` after each commit, in their order. It must not block.
    pub fn observe(&self, observer: impl Fn(Vec<Change>) + Send + Sync + 'static) {
        self.0.observer.get_or_init(|| Box::new(observer));
    }

    /// For tests: `plan` is asked about each commit by its label. After a crash nothing works.
    pub fn crash_when(&self, plan: impl Fn(&'static str) -> Option<Crash> + Send + Sync + 'static) {
        self.0.crash_plan.get_or_init(|| Box::new(plan));
    }

    pub fn is_closed(&self) -> bool {
        self.0.closed.load(Ordering::SeqCst)
    }

    pub async fn read(&self) -> Result<Reader> {
        let idle = self.0.readers.iter().find_map(|link| link.clone().try_lock_owned().ok());
        let link = match idle {
            Some(link) => link,
            None => {
                let next = self.0.next_reader.fetch_add(1, Ordering::Relaxed) % READERS;
                self.0.readers[next].clone().lock_owned().await
            }
        };
        self.admit()?;
        Ok(Reader::on(link))
    }

    /// Waits for the turn to write, and reads `clock` once it has come.
    pub async fn begin(&self, label: &'static str, clock: impl FnOnce() -> Time) -> Result<Tx> {
        self.begin_as(Rank::Ordinary, label, clock).await
    }

    pub async fn begin_as(
        &self,
        rank: Rank,
        label: &'static str,
        clock: impl FnOnce() -> Time,
    ) -> Result<Tx> {
        self.begin_with(Opening { rank, ..Opening::whole(label) }, clock).await
    }

    pub async fn begin_with(&self, opening: Opening<'_>, clock: impl FnOnce() -> Time) -> Result<Tx> {
        if opening.rank != Rank::First {
            self.find_room().await?;
        }
        let mut tx = Tx::start(self, opening, true).await?;
        tx.now = clock();
        Ok(tx)
    }

    pub(crate) async fn begin_in_any_format(&self, label: &'static str) -> Result<Tx> {
        Tx::start(self, Opening { rank: Rank::First, ..Opening::whole(label) }, false).await
    }

    pub(crate) fn announce(&self, committed: Member) {
        if let Some(began) = committed.renewing_since {
            self.0.tenure.renew(began);
        }
        if let Some(observer) = self.0.observer.get() {
            observer(committed.changes);
        }
    }

    pub(crate) fn admit(&self) -> Result<()> {
        if self.is_closed() { Err(Error::Closed) } else { self.0.health.reachable() }
    }

    /// On a disk that is all but full, a message might fit where its answer would not.
    pub(crate) async fn find_room(&self) -> Result<()> {
        if self.0.health.is_full() {
            // Random, so that it cannot be compressed.
            let mut filler = vec![0; ROOM_BYTES];
            rand::fill(filler.as_mut_slice());
            for value in [Some(filler.as_slice()), None] {
                let mut tx =
                    Tx::start(self, Opening { rank: Rank::First, ..Opening::whole("room") }, true).await?;
                tx.agree("room", value).await?;
                tx.commit().await?;
            }
            self.0.health.has_room();
        }
        Ok(())
    }

    /// Waits for the transactions under way, and refuses any more.
    pub async fn close(&self) {
        self.0.closed.store(true, Ordering::SeqCst);
        let closing = async {
            for link in self.0.readers.iter().chain(&self.0.pool.links) {
                link.lock().await.close().await;
            }
            let mut writer = self.0.queue.wait(Rank::First).await;
            group::finish(self, &mut writer, false);
            writer.close().await;
            self.0.unsent_news.close().await;
        };
        timeout(if self.is_shared() { CLOSE_TIME } else { Duration::MAX }, closing).await.ok();
        if let Some(Err(error)) = self.0.folder_lock.as_ref().map(File::unlock) {
            tracing::warn!(%error, "the data folder stays locked until this process ends");
        }
    }
}

/// In the data folder.
pub const SQLITE_FILE: &str = "baton.db";

pub(crate) fn sqlite(data: &Path) -> Target {
    Target::Sqlite(SqliteFile { path: data.join(SQLITE_FILE), read_only: false })
}

pub(crate) fn postgres(url: &Secret) -> Result<Target> {
    Ok(Target::Postgres(Arc::new(Server::at(url)?)))
}

pub(crate) fn lock(data: &Path) -> Result<File> {
    let failed = |cause| Error::File { path: data.to_owned(), cause };
    make_private_folder(data).map_err(failed)?;
    let file = File::options().create(true).append(true).open(data.join("baton.lock")).map_err(failed)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::InUse(data.to_owned())),
        Err(TryLockError::Error(cause)) => Err(failed(cause)),
    }
}

/// Makes the folder if it is missing, for its owner alone.
pub fn make_private_folder(path: &Path) -> std::io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

impl Store {
    /// Fails with the reason if new work would be refused now. It waits for no database that is away.
    pub async fn check(&self) -> Result<()> {
        self.admit()?;
        if let State::Outdated { found } = *self.0.health.state.borrow() {
            return Err(Error::newer(found));
        }
        self.term()?;
        self.find_room().await
    }

    /// Ends, with the reason to stop, once a newer version has changed the tables.
    pub async fn outdated(&self) -> Error {
        let outdated = |state: &State| match state {
            State::Outdated { found } => Some(Error::newer(*found)),
            _ => None,
        };
        self.0.health.until(outdated).await
    }
}
