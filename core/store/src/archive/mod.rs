//! Whole tables out of one store and into another, for export and backup.
//!
//! Tables, columns and their order come from the database's own catalogue, so a migration needs
//! nothing here but a line in `classes.rs`. Each side has a connection of its own, and neither
//! counts as a replica.

mod catalogue;
mod classes;
mod load;
mod session;
mod snapshot;

pub use catalogue::{Column, Kind, Table};
pub use classes::Class;
pub use load::Loader;
pub use snapshot::Snapshot;

/// The newest format that this version can load.
pub const FORMAT: i64 = crate::db::migrate::KNOWN;

/// One column of one row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Datum {
    Null,
    Int(i64),
    Text(String),
    Bytes(Vec<u8>),
}
