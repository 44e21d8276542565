//! Baton's Matrix adapter, with end-to-end encryption. Start at [`connector`].
//!
//! Nothing lives on the local disk. The login, the cursor and every key are in the connection's
//! private state, and what the SDK knows of rooms is fetched again on each connection.

mod adapter;
mod api;
mod connect;
mod diagnose;
mod errors;
mod files;
mod keys;
mod listen;
mod read;
mod rooms;
mod session;
mod state;
mod write;

use std::sync::Arc;

use baton_protocol::{Connector, Secret};
pub use keys::recovery_key;
use url::Url;

/// One bot's Matrix account.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// What `/_matrix` is appended to.
    pub url: Url,
    /// The full id, such as `@scout:example.org`.
    pub user: String,
    pub login: Login,
    /// Opens the account's key backup, when this store has never held the account's keys.
    pub recovery_key: Option<Secret>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Login {
    Password(Secret),
    /// Of a device that no other client has used.
    AccessToken(Secret),
}

pub fn connector(settings: Settings) -> Arc<dyn Connector> {
    Arc::new(connect::MatrixConnector::new(settings))
}
