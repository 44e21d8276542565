//! Asking about a fleet, whether or not it is running.

use std::time::Duration;

use anyhow::{Result, ensure};
use baton_config::{Environment, Source};
use baton_service::{Engine, api};
use baton_store::{BotRevision, SQLITE_FILE, Store};
use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::client::Client;
use crate::flags::Flags;
use crate::{terminal, wiring};

/// Another process may hold the store with no API up: it is starting, stopping or only reading.
const WAIT_FOR_STORE: Duration = Duration::from_secs(10);

pub enum Access {
    Running(Client),
    /// On the store, with no work started and no connection opened.
    Idle(Engine),
}

/// Whichever of the two is to be had, since a running fleet holds the lock on its SQLite file.
pub enum Found {
    Running(Client),
    Store(Store),
}

impl Access {
    /// Closes the store again, however `work` ends.
    pub async fn with<T>(flags: &Flags, work: impl AsyncFnOnce(&Self) -> Result<T>) -> Result<T> {
        let access = Self::open(flags).await?;
        let outcome = work(&access).await;
        access.close().await;
        outcome
    }

    /// For a command that would give a wrong answer, and not an empty one, on a store that it had just made.
    pub async fn with_existing<T>(flags: &Flags, work: impl AsyncFnOnce(&Self) -> Result<T>) -> Result<T> {
        let has_store = flags.store_options().database.is_some() || flags.data.join(SQLITE_FILE).exists();
        ensure!(
            has_store || Client::find(flags).await?.is_some(),
            "no fleet keeps its data in {}, and none answers at --listen. Give --data, --database or --listen",
            flags.data.display()
        );
        Self::with(flags, work).await
    }

    pub async fn open(flags: &Flags) -> Result<Self> {
        Self::open_as(flags, false).await
    }

    /// If the fleet is invalid, the engine has its files and its store, but none of its bots.
    pub async fn open_to_mend(flags: &Flags) -> Result<Self> {
        Self::open_as(flags, true).await
    }

    async fn open_as(flags: &Flags, mends: bool) -> Result<Self> {
        if let Some(client) = Client::find(flags).await? {
            return Ok(Self::Running(client));
        }
        // No model is called, so a fleet that has none yet will do.
        let recipe = flags.fleet.recipe(&Environment::current().allowing_embedded())?;
        let fleet = match recipe.load(&BotRevision::stored(&flags.seeing_store().await.fleet.revisions)) {
            Err(_) if mends => {
                baton_config::load(&Source::from_files([("fleet.yaml", "{}")]), &Environment::default())?
            }
            loaded => loaded?,
        };
        let engine = match find(flags).await? {
            Found::Running(client) => return Ok(Self::Running(client)),
            Found::Store(store) => wiring::engine(flags, store, fleet.fleet),
        };
        engine.load_files(recipe).await?.ok();
        Ok(Self::Idle(engine))
    }

    /// `GET path` of the running fleet, or else the engine call that this route makes.
    pub async fn get<T: DeserializeOwned>(
        &self,
        path: &str,
        call: impl AsyncFnOnce(&Engine) -> api::Result<T>,
    ) -> Result<T> {
        match self {
            Self::Running(client) => client.get(path, &[]).await,
            Self::Idle(engine) => Ok(call(engine).await?),
        }
    }

    /// The same for a route that answers with a list under `key`.
    pub async fn list<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, Option<String>)],
        key: &str,
        call: impl AsyncFnOnce(&Engine) -> api::Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        match self {
            Self::Running(client) => client.list(method, path, query, key).await,
            Self::Idle(engine) => Ok(call(engine).await?),
        }
    }

    /// The same for a route that takes a body.
    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Value,
        call: impl AsyncFnOnce(&Engine) -> api::Result<T>,
    ) -> Result<T> {
        match self {
            Self::Running(client) => client.submit(method, path, &body).await,
            Self::Idle(engine) => Ok(call(engine).await?),
        }
    }

    /// After a change, from which the user may expect work to follow.
    pub fn note_if_idle(&self) {
        if matches!(self, Self::Idle(_)) {
            terminal::note("The fleet is not running. It acts on this at its next start.");
        }
    }

    pub async fn close(self) {
        if let Self::Idle(engine) = self {
            engine.shutdown().await;
        }
    }
}

pub async fn find(flags: &Flags) -> Result<Found> {
    let deadline = Instant::now() + WAIT_FOR_STORE;
    loop {
        if let Some(client) = Client::find(flags).await? {
            return Ok(Found::Running(client));
        }
        match flags.open_store().await {
            Err(baton_store::Error::InUse(_)) if Instant::now() < deadline => {
                sleep(Duration::from_millis(100)).await;
            }
            opened => return Ok(Found::Store(opened?)),
        }
    }
}
