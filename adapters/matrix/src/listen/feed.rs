//! Sync answers, each held until it is committed.
//!
//! The SDK hands over an answer only once: asked again from the same cursor, it may return it
//! emptied. So a sync runs as a task of its own, and outlives a caller that is dropped.

use std::sync::Arc;
use std::time::Duration;

use baton_protocol::{AdapterError, Host};
use matrix_sdk::Client;
use matrix_sdk::config::{SyncSettings, SyncToken};
use matrix_sdk::ruma::api::client::filter::{Filter, FilterDefinition, RoomEventFilter};
use matrix_sdk::sync::SyncResponse;
use tokio_util::task::AbortOnDropHandle;

use crate::errors::from_sdk;
use crate::keys::syncing;
use crate::state;

/// Events per room in one answer. Any more are fetched page by page.
const TIMELINE: u32 = 50;

pub struct Feed {
    cursor: Option<String>,
    next: Next,
}

enum Next {
    NotAsked,
    Asked(AbortOnDropHandle<Result<SyncResponse, AdapterError>>),
    Answered(Arc<SyncResponse>),
}

impl Feed {
    /// Syncs once with the full state of every room, which the SDK needs before it can send.
    pub async fn open(client: &Client, host: &dyn Host) -> Result<Self, AdapterError> {
        let cursor: Option<String> = state::get(host, state::CURSOR).await?;
        let settings = settings(cursor.as_deref(), Duration::ZERO).full_state(cursor.is_some());
        let first = syncing(client.sync_once(settings)).await.map_err(from_sdk)?;
        Ok(Self { cursor, next: Next::Answered(Arc::new(first)) })
    }

    pub fn cursor(&self) -> Option<&str> {
        self.cursor.as_deref()
    }

    /// What follows the cursor, waiting up to `wait` for something to happen.
    pub async fn peek(&mut self, client: &Client, wait: Duration) -> Result<Arc<SyncResponse>, AdapterError> {
        loop {
            match &mut self.next {
                Next::Answered(sync) => return Ok(sync.clone()),
                Next::NotAsked => {
                    let (client, settings) = (client.clone(), settings(self.cursor(), wait));
                    let task =
                        tokio::spawn(
                            async move { syncing(client.sync_once(settings)).await.map_err(from_sdk) },
                        );
                    self.next = Next::Asked(AbortOnDropHandle::new(task));
                }
                Next::Asked(task) => {
                    let ended = task.await;
                    self.next = Next::NotAsked;
                    let sync =
                        ended.map_err(|error| AdapterError::Transient(format!("sync failed: {error}")))??;
                    self.next = Next::Answered(Arc::new(sync));
                }
            }
        }
    }

    /// Moves past the answer that [`Self::peek`] gave.
    pub fn advance(&mut self) {
        if let Next::Answered(sync) = std::mem::replace(&mut self.next, Next::NotAsked) {
            self.cursor = Some(sync.next_batch.clone());
        }
    }
}

fn settings(cursor: Option<&str>, wait: Duration) -> SyncSettings {
    let mut filter = FilterDefinition::with_lazy_loading();
    filter.presence = Filter::ignore_all();
    filter.room.ephemeral = RoomEventFilter::ignore_all();
    filter.room.timeline.limit = Some(if cursor.is_some() { TIMELINE } else { 1 }.into());
    let token = cursor.map_or(SyncToken::NoToken, |cursor| SyncToken::Specific(cursor.to_owned()));
    SyncSettings::new().token(token).timeout(wait).filter(filter.into())
}
