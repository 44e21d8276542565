//! Baton's Discord adapter. Start at [`connector`].
//!
//! serenity supplies Discord's ids, permissions and request builders. The two transports are ours:
//! its client hands events over out of order, signs in again unasked and keeps its session in
//! memory, and its HTTP client either retries unseen or drops the wait that a 429 asks for.

mod adapter;
mod catch_up;
mod cursors;
mod directory;
mod extras;
mod gateway;
mod guild;
mod hosts;
mod identify;
mod interactions;
mod limits;
mod listen;
mod markup;
mod message;
mod posts;
mod read;
mod rest;
mod send;
mod setup;
mod snowflake;

use std::sync::Arc;

use baton_protocol::{Connector, Secret};
use url::Url;

pub use setup::invite_link;

/// One bot account.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// What `/api/v10` is appended to: `https://discord.com`. Given any other, the adapter
    /// contacts no host but that one.
    pub url: Url,
    pub token: Secret,
}

pub fn connector(settings: Settings) -> Arc<dyn Connector> {
    Arc::new(adapter::DiscordConnector(settings))
}
