//! Encrypted events that came before their keys. They wait in the store, across restarts.

use std::time::Duration;

use baton_protocol::{AdapterError, StateChange, Time};
use matrix_sdk::ruma::serde::Raw;
use matrix_sdk::ruma::{OwnedRoomId, RoomId};
use matrix_sdk::{Room, RoomState};
use serde::{Deserialize, Serialize};

use super::Batch;
use crate::adapter::Matrix;
use crate::read::RoomEvent;
use crate::state;

const LONGEST_WAIT: Duration = Duration::from_secs(7 * 24 * 3600);
const MOST_WAITING: usize = 1000;

#[derive(Serialize, Deserialize)]
struct Late {
    room: OwnedRoomId,
    event: RoomEvent,
    since: Time,
}

pub(super) fn keep(room: &RoomId, event: RoomEvent, now: Time) -> StateChange {
    tracing::info!(%room, event = %event.event_id, "waiting for the key to a message");
    let key = format!("{}{}", state::LATE, event.event_id);
    StateChange::put(key, state::encode(&Late { room: room.to_owned(), event, since: now }))
}

pub(super) fn forget(event: &str) -> StateChange {
    StateChange::delete(format!("{}{event}", state::LATE))
}

impl Matrix {
    pub(super) async fn retry_late(&self) -> Result<(), AdapterError> {
        let mut waiting: Vec<Late> = state::all(&*self.host, state::LATE).await?;
        waiting.sort_by_key(|late| (late.since, late.event.origin_server_ts));
        let crowded_out = waiting.len().saturating_sub(MOST_WAITING);

        let mut batch = Batch::default();
        for (place, late) in waiting.iter().enumerate() {
            let id = &late.event.event_id;
            let room = self.client.get_room(&late.room).filter(|room| room.state() == RoomState::Joined);
            let is_overdue = place < crowded_out || self.host.now().since(late.since) > LONGEST_WAIT;
            if let Some(room) = &room
                && let Some(event) = unseal(room, &late.event).await
            {
                self.add(room, event, &mut batch).await?;
            } else if room.is_some() && !is_overdue {
                continue;
            } else {
                tracing::warn!(room = %late.room, event = %id, "gave up on the key to a message");
                self.host.skipped("undecryptable message");
            }
            batch.changes.push(forget(id.as_str()));
        }
        self.commit(batch).await
    }
}

async fn unseal(room: &Room, event: &RoomEvent) -> Option<RoomEvent> {
    let opened = room.decrypt_event(&Raw::new(event).ok()?.cast_unchecked(), None).await.ok()?;
    RoomEvent::parse(&opened).filter(|event| !event.is_sealed())
}
