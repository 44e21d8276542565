//! The thin layer that lets one query, with `$1` parameters, run on both databases. The rest of a line that
//! starts with `--postgres ` is for PostgreSQL alone.

mod batch;
mod column;
mod link;
mod postgres;
mod reader;
mod row;
mod sqlite;

pub(crate) use batch::Query;
pub(crate) use column::{Cell, FromCell, ToCell, args, json_column, record, row_id, stored_as, word_column};
pub(crate) use link::{Link, Target};
pub(crate) use postgres::{Postgres, Server};
pub use reader::{Reader, Reads};
pub(crate) use row::{FromRow, Row};
pub(crate) use sqlite::{Sqlite, SqliteFile, blocking};

/// The pattern for `LIKE … ESCAPE '!'` that finds `text` anywhere.
pub(crate) fn containing(text: &str) -> String {
    format!("%{}%", text.replace('!', "!!").replace('%', "!%").replace('_', "!_"))
}
