//! Opening the store, and the one function through which every commit passes.

use std::fs::{self, File, TryLockError};
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use baton_protocol::{Secret, Time};
use sqlx::ConnectOptions as _;
use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use tokio::sync::Mutex;

use crate::seal::Seal;
use crate::sql::{Link, Reader, Target};
use crate::{Change, Error, Result, migrate};

const READERS: usize = 4;

/// The advisory lock gives PostgreSQL the single writer that SQLite has. Its number spells "baton".
/// The time-out frees it from a replica that is paused in the middle of a transaction.
const BEGIN_POSTGRES: &str = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '5s'; \
                              SELECT pg_advisory_xact_lock(422826110830)";

#[derive(Clone, Debug)]
pub struct Options {
    /// Holds the SQLite file and the key file. Made if it is missing.
    pub data: PathBuf,
    /// A PostgreSQL URL, used in place of SQLite.
    pub database: Option<Secret>,
    /// Encrypts credentials, in place of the key file.
    pub secret_key: Option<Secret>,
}

impl Options {
    pub fn sqlite(data: impl Into<PathBuf>) -> Self {
        Self { data: data.into(), database: None, secret_key: None }
    }
}

/// Where a test makes the process die, relative to a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crash {
    Before,
    After,
}

type Observer = Box<dyn Fn(Vec<Change>) + Send + Sync>;
type CrashPlan = Box<dyn Fn(&'static str) -> Option<Crash> + Send + Sync>;

#[derive(Clone)]
pub struct Store(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    writer: Arc<Mutex<Link>>,
    readers: [Arc<Mutex<Link>>; READERS],
    next_reader: AtomicUsize,
    /// Names this process in leases.
    pub(crate) holder: String,
    pub(crate) seal: Seal,
    observer: OnceLock<Observer>,
    crash_plan: OnceLock<CrashPlan>,
    closed: AtomicBool,
    /// Held on SQLite only.
    folder_lock: Option<File>,
}

impl Store {
    /// Opens the store and brings its tables up to date.
    pub async fn open(options: &Options) -> Result<Self> {
        let (target, folder_lock) = match &options.database {
            Some(url) => (postgres(url)?, None),
            None => (sqlite(&options.data), Some(lock(&options.data)?)),
        };
        let link = || Arc::new(Mutex::new(Link::new(target.clone())));
        let store = Self(Arc::new(Shared {
            writer: link(),
            readers: std::array::from_fn(|_| link()),
            next_reader: AtomicUsize::new(0),
            holder: format!("{:016x}", rand::random::<u64>()),
            seal: Seal::new(options),
            observer: OnceLock::new(),
            crash_plan: OnceLock::new(),
            closed: AtomicBool::new(false),
            folder_lock,
        }));
        let mut tx = store.begin("open", Time::default).await?;
        migrate::run(&mut tx).await?;
        if !store.is_shared() {
            // We hold the folder's lock, so every earlier holder is dead: no need to wait it out.
            tx.execute("DELETE FROM holders", Vec::new()).await?;
        }
        tx.renew_leases().await?;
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
        if self.is_closed() {
            return Err(Error::Closed);
        }
        Ok(Reader { link: Some(link), in_transaction: false })
    }

    /// Waits for the turn to write, and reads `clock` once it has come.
    pub async fn begin(&self, label: &'static str, clock: impl FnOnce() -> Time) -> Result<Tx> {
        let link = self.0.writer.clone().lock_owned().await;
        if self.is_closed() {
            return Err(Error::Closed);
        }
        let reader = Reader { link: Some(link), in_transaction: false };
        let mut tx = Tx { reader, store: self.clone(), label, now: clock(), changes: Vec::new() };
        if !tx.is_postgres() {
            tx.link()?.script("BEGIN IMMEDIATE").await?;
        } else if tx.link()?.script(BEGIN_POSTGRES).await.is_err() {
            // The server may have dropped an idle connection. This attempt makes a new one.
            tx.link()?.script(BEGIN_POSTGRES).await?;
        }
        tx.in_transaction = true;
        Ok(tx)
    }

    /// Waits for the transaction under way, and refuses any more.
    pub async fn close(&self) {
        self.0.closed.store(true, Ordering::SeqCst);
        for link in self.0.readers.iter().chain([&self.0.writer]) {
            link.lock().await.close().await;
        }
        if let Some(Err(error)) = self.0.folder_lock.as_ref().map(File::unlock) {
            tracing::warn!(%error, "the data folder stays locked until this process ends");
        }
    }
}

/// A transaction. Dropping it rolls it back. Do no slow work while holding one.
pub struct Tx {
    reader: Reader,
    pub(crate) store: Store,
    label: &'static str,
    now: Time,
    pub(crate) changes: Vec<Change>,
}

impl Tx {
    pub fn now(&self) -> Time {
        self.now
    }

    pub async fn commit(mut self) -> Result<()> {
        // A task of its own, so that a caller who is cancelled cannot part a commit from its news.
        let committing = tokio::spawn(async move {
            let shared = self.store.0.clone();
            let crash = shared.crash_plan.get().and_then(|plan| plan(self.label));
            if crash != Some(Crash::Before) {
                self.link()?.script("COMMIT").await?;
            }
            if crash.is_some() {
                shared.closed.store(true, Ordering::SeqCst);
                return Err(Error::Closed);
            }
            if let Some(observer) = shared.observer.get() {
                observer(std::mem::take(&mut self.changes));
            }
            drop(self.reader.link.take());
            Ok(())
        });
        committing.await.unwrap_or(Err(Error::Closed))
    }
}

impl Drop for Tx {
    fn drop(&mut self) {
        let (Some(mut link), Ok(runtime)) = (self.reader.link.take(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        runtime.spawn(async move {
            if link.is_connected() {
                // A failure closes the connection, which rolls back as well.
                link.script("ROLLBACK").await.ok();
            }
        });
    }
}

impl Deref for Tx {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut Reader {
        &mut self.reader
    }
}

fn sqlite(data: &Path) -> Target {
    Target::Sqlite(Box::new(
        SqliteConnectOptions::new()
            .filename(data.join("baton.db"))
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            // An erased message must not linger in a free page.
            .pragma("secure_delete", "on")
            .statement_cache_capacity(256)
            .disable_statement_logging(),
    ))
}

fn postgres(url: &Secret) -> Result<Target> {
    if !["postgres://", "postgresql://"].iter().any(|scheme| url.expose().starts_with(scheme)) {
        return Err(Error::BadUrl("this one has another scheme".to_owned()));
    }
    let options: PgConnectOptions =
        url.expose().parse().map_err(|error: sqlx::Error| Error::BadUrl(url.scrub(&error.to_string())))?;
    let options = options.application_name("baton").statement_cache_capacity(256).disable_statement_logging();
    Ok(Target::Postgres(Box::new(options)))
}

fn lock(data: &Path) -> Result<File> {
    let failed = |cause| Error::File { path: data.to_owned(), cause };
    make_private_folder(data).map_err(failed)?;
    let file = File::options().create(true).append(true).open(data.join("baton.lock")).map_err(failed)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::InUse(data.to_owned())),
        Err(TryLockError::Error(cause)) => Err(failed(cause)),
    }
}

pub(crate) fn make_private_folder(path: &Path) -> std::io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
