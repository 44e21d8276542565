//! Encryption keys, kept in the connection's private state so that any replica can take over.

mod identity;
mod store;
mod vault;

pub use identity::recovery_key;
pub(crate) use identity::secure;
pub(crate) use store::{KeyStore, syncing};
pub(crate) use vault::{Shelf, Vault};
