//! SQLite and PostgreSQL behind one interface. Every stored shape and every query is here, written
//! once for both.
//!
//! Writes happen in a [`Tx`], and one runs at a time on either database, so a transaction never
//! meets a concurrent change. A [`Reader`] sees what has been committed.

pub mod archive;

mod change;
mod error;
mod group;
mod health;
mod migrate;
mod news;
mod queue;
mod seal;
mod sql;
mod store;
mod tables;
mod term;
mod turn;
mod tx;
mod words;

pub use change::{Change, Topic};
pub use error::{Error, Result};
pub use news::{Heard, Listener};
pub use queue::Rank;
pub use sql::Reader;
pub use store::{Options, SQLITE_FILE, Store, make_private_folder};
pub use tables::*;
pub use term::Term;
pub use tx::{Crash, Tx};
pub use words::{Query, keywords};
