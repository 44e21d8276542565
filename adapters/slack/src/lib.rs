//! Baton's Slack adapter: the Web API, with events over Socket Mode or the signed Events API.
//!
//! Either way an event takes the same path. `payload` reads it, `spool` stores it so that it can be
//! acknowledged at once, and `hearing` then looks up its people and commits it. `catch_up` reads
//! the channels for whatever was never delivered.

mod abandoned;
mod adapter;
mod api;
mod catch_up;
mod emoji;
mod events_api;
mod extras;
mod files;
mod hearing;
mod history;
mod home;
mod markup;
mod message;
mod payload;
mod people;
mod posting;
mod readers;
mod setup;
mod socket;
mod spool;
mod stream;

use std::sync::Arc;

use async_trait::async_trait;
use baton_protocol::{Adapter, AdapterError, Connector, Finding, Host, Secret};
pub use setup::manifest;
use url::Url;

/// One Slack app, installed in one workspace.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// What method names are appended to: `https://slack.com/api`.
    pub url: Url,
    pub bot_token: Secret,
    pub delivery: Delivery,
}

/// How Slack's events reach the bot.
#[derive(Clone, Debug, PartialEq)]
pub enum Delivery {
    SocketMode { app_token: Secret },
    EventsApi { signing_secret: Secret },
}

pub fn connector(settings: Settings) -> Arc<dyn Connector> {
    Arc::new(settings)
}

#[async_trait]
impl Connector for Settings {
    async fn connect(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Adapter>, AdapterError> {
        let slack = adapter::Slack::sign_in(self, host).await?;
        setup::require_essentials(&slack)?;
        Ok(slack)
    }

    async fn diagnose(&self, host: Arc<dyn Host>) -> Vec<Finding> {
        setup::diagnose(self, host).await
    }
}
