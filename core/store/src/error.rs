use std::path::PathBuf;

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
    #[error("--database takes a PostgreSQL URL such as postgres://user:password@host/baton ({0})")]
    BadUrl(String),
    #[error("cannot use {}: {cause}", .path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("{0}")]
    Key(String),
    /// The run or connection has been stopped, or has passed to another holder.
    #[error("the lease was lost")]
    LeaseLost,
    #[error("the database holds an unreadable {column}: {cause}")]
    Unreadable { column: &'static str, cause: String },
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the store is closed")]
    Closed,
}
