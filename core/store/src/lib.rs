//! SQLite and PostgreSQL behind one interface. Every stored shape and every query is here, written
//! once for both.
//!
//! Writes happen in a [`Tx`], which meets no concurrent change within its [`Extent`]. On SQLite one runs at
//! a time. A [`Reader`] sees what has been committed.

pub mod archive;

mod db;
mod error;
mod health;
mod keys;
mod moves;
mod queue;
mod sql;
mod words;

pub use db::change::{Change, Topic};
pub use db::news::{Heard, Listener};
pub use db::tables::*;
pub use db::term::Term;
pub use db::turn::Extent;
pub use db::tx::{Crash, Opening, Tx};
pub use db::{CONNECTIONS, LEAST_CONNECTIONS, Options, SQLITE_FILE, Store, make_private_folder};
pub use error::{Error, Result};
pub use queue::Rank;
pub use sql::{Reader, Reads};
pub use words::{Query, keywords};
