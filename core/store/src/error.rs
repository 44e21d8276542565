use std::path::PathBuf;
use std::time::Duration;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "another Baton process is using the data folder {}. Stop it, choose another folder with \
         --data, or share a PostgreSQL database with --database",
        .0.display()
    )]
    InUse(PathBuf),
    #[error(
        "this data was written by a newer Baton (format {found}; this version reads up to {known}). \
         Upgrade Baton to open it. Nothing was changed"
    )]
    Newer { found: i64, known: i64 },
    #[error(
        "older replicas are at work on this database (format {found}; this version writes {known}), and \
         would have to stop. Use their version for this command, or upgrade them first"
    )]
    Older { found: i64, known: i64 },
    #[error("--database takes a PostgreSQL URL such as postgres://user:password@host/baton ({0})")]
    BadUrl(String),
    #[error(
        "--database leads to a pooler that shares connections between clients, as PgBouncer does in transaction \
         mode. Baton listens for news on its connections, so set pool_mode = session, or connect directly"
    )]
    Pooled,
    #[error("cannot use {}: {cause}", .path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("{0}")]
    Key(String),
    #[error("{0}")]
    Archive(String),
    /// The run or connection has been stopped, or has passed to another holder.
    #[error("the lease was lost")]
    LeaseLost,
    /// Nothing was written. It is to be tried again with [`Extent::Whole`](crate::Extent::Whole).
    #[error("the transaction needs the whole store")]
    NeedsWhole,
    #[error("another transaction has kept its lock for too long")]
    LockHeld,
    #[error("the database holds an unreadable {column}: {cause}")]
    Unreadable { column: &'static str, cause: String },
    /// A commit that fails this way may have taken effect.
    #[error("the database cannot be reached: {0}")]
    Unreachable(String),
    #[error(
        "the database's disk is full; nothing stored is harmed, and new work is refused until there is room"
    )]
    Full,
    #[error("the database failed: {0}")]
    Database(Box<dyn std::error::Error + Send + Sync>),
    #[error("the store is closed")]
    Closed,
}

impl Error {
    /// Whether the store as a whole takes no work. That is logged where it is found, once.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Full | Self::Newer { .. } | Self::Closed)
    }

    pub(crate) fn silent(waited: Duration) -> Self {
        Self::Unreachable(format!("no answer within {} s", waited.as_secs()))
    }

    /// For each of the transactions that one failure undoes.
    pub(crate) fn copy(&self) -> Self {
        match self {
            Self::Full => Self::Full,
            Self::NeedsWhole => Self::NeedsWhole,
            Self::Database(cause) => Self::Database(cause.to_string().into()),
            _ => Self::Closed,
        }
    }

    pub(crate) fn cause(self) -> String {
        match self {
            Self::Unreachable(cause) => cause,
            other => other.to_string(),
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error().map(|error| error.extended_code) {
            // The second comes when it is the log's index that cannot grow.
            Some(rusqlite::ffi::SQLITE_FULL | rusqlite::ffi::SQLITE_IOERR_SHMSIZE) => Self::Full,
            _ => Self::Database(error.into()),
        }
    }
}
