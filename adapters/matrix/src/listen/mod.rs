//! The sync loop. Each batch of events is committed together with the cursor that covers it.

mod feed;
mod invitations;
mod late;
mod timeline;

use std::convert::Infallible;
use std::time::Duration;

use baton_protocol::{AdapterError, Event, StateChange};
pub use feed::Feed;
use futures::future::BoxFuture;
use matrix_sdk::sync::SyncResponse;

use crate::adapter::Matrix;
use crate::read::{Heard, RoomEvent};
use crate::state;

const LONG_POLL: Duration = Duration::from_secs(30);

/// What will be committed at once.
#[derive(Default)]
struct Batch {
    events: Vec<Event>,
    changes: Vec<StateChange>,
}

impl Matrix {
    pub fn follow_feed(&self) -> BoxFuture<'_, Result<Infallible, AdapterError>> {
        Box::pin(async move {
            let mut feed = self.feed.lock().await;
            // The feed's first answer dates from when we connected, so it takes two to be up to date.
            for _ in 0..2 {
                self.step(&mut feed, Duration::ZERO).await?;
            }
            self.retry_late().await?;
            self.host.ready();
            loop {
                self.step(&mut feed, LONG_POLL).await?;
            }
        })
    }

    async fn step(&self, feed: &mut Feed, wait: Duration) -> Result<(), AdapterError> {
        let cursor = feed.cursor().map(str::to_owned);
        let sync = loop {
            tokio::select! {
                // Older messages first, where their keys came with this sync.
                biased;
                () = self.vault.news() => self.retry_late().await?,
                sync = feed.peek(&self.client, wait) => break sync?,
            }
        };
        let mut batch = self.read_sync(&sync, cursor.as_deref()).await?;
        if cursor.as_ref() != Some(&sync.next_batch) {
            batch.changes.push(StateChange::put(state::CURSOR, state::encode(&sync.next_batch)));
        }
        self.commit(batch).await?;
        feed.advance();
        self.join_invited().await
    }

    async fn read_sync(&self, sync: &SyncResponse, cursor: Option<&str>) -> Result<Batch, AdapterError> {
        let mut batch = Batch::default();
        let invitations = self.invitations().await?;
        for (id, update) in &sync.rooms.joined {
            // With no cursor, all of this is history.
            let (Some(room), Some(cursor)) = (self.client.get_room(id), cursor) else { continue };
            let invitation = invitations.iter().find(|invitation| invitation.room == *id);
            batch.changes.extend(invitation.map(invitations::Invitation::forget));
            let events = match invitation {
                Some(invitation) => self.read_back(&room, &sync.next_batch, &invitation.since).await?,
                None if update.timeline.limited => self.read_back(&room, &sync.next_batch, cursor).await?,
                None => self.since_arrival(&update.timeline.events),
            };
            for event in events {
                self.follow_upgrade(&event, cursor, &mut batch);
                self.add(&room, event, &mut batch).await?;
            }
        }
        self.answer_invitations(sync, cursor.unwrap_or(&sync.next_batch), &mut batch).await;
        Ok(batch)
    }

    async fn add(
        &self,
        room: &matrix_sdk::Room,
        event: RoomEvent,
        batch: &mut Batch,
    ) -> Result<(), AdapterError> {
        if event.sender == self.user {
            return Ok(());
        }
        match self.hear(room, &event).await? {
            Heard::Event(heard) => {
                if let Event::Deleted { post, .. } = &*heard {
                    batch.changes.push(late::forget(post.as_str()));
                }
                batch.events.push(*heard);
            }
            Heard::Sealed => {
                batch.changes.push(late::keep(room.room_id(), event, self.host.now()));
                // Its key may have come from the backup since the SDK tried it.
                self.vault.announce();
            }
            Heard::Unknown(kind) => self.host.skipped(&kind),
            Heard::Nothing => {}
        }
        Ok(())
    }

    async fn commit(&self, batch: Batch) -> Result<(), AdapterError> {
        // Once the cursor moves, the server drops the keys that came with the sync.
        self.vault.check()?;
        if !batch.events.is_empty() || !batch.changes.is_empty() {
            self.host.commit(batch.events, batch.changes).await?;
        }
        Ok(())
    }
}
