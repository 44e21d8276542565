//! Invitations. A sync shows each only once, so an accepted one is stored with the cursor and
//! kept until its room has been joined and read.

use baton_protocol::{AdapterError, Author, StateChange};
use matrix_sdk::RoomState;
use matrix_sdk::ruma::api::client::membership::leave_room;
use matrix_sdk::ruma::{OwnedRoomId, OwnedUserId, RoomId, UserId};
use matrix_sdk::sync::{InvitedRoomUpdate, SyncResponse};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Batch;
use crate::adapter::Matrix;
use crate::errors::from_sdk;
use crate::read::RoomEvent;
use crate::{rooms, state};

#[derive(Serialize, Deserialize)]
pub(super) struct Invitation {
    pub room: OwnedRoomId,
    inviter: OwnedUserId,
    /// A sync token from before anything that was said to the bot there.
    pub since: String,
}

impl Invitation {
    fn keep(&self) -> StateChange {
        StateChange::put(self.key(), state::encode(self))
    }

    pub fn forget(&self) -> StateChange {
        StateChange::delete(self.key())
    }

    fn key(&self) -> String {
        format!("{}{}", state::INVITED, self.room)
    }
}

impl Matrix {
    pub(super) async fn invitations(&self) -> Result<Vec<Invitation>, AdapterError> {
        state::all(&*self.host, state::INVITED).await
    }

    pub(super) async fn answer_invitations(&self, sync: &SyncResponse, since: &str, batch: &mut Batch) {
        for (room, update) in &sync.rooms.invited {
            let Some((inviter, is_direct)) = self.inviter(update) else {
                self.host.skipped("malformed invitation");
                continue;
            };
            if !self.welcomes(&inviter) {
                self.decline(room, &inviter).await;
                continue;
            }
            batch.changes.extend(is_direct.then(|| rooms::mark_direct(room, &inviter)));
            batch.changes.push(Invitation { room: room.clone(), inviter, since: since.to_owned() }.keep());
        }
    }

    /// An upgrade moves everyone to a new room, so it counts as an invitation from whoever made it.
    pub(super) fn follow_upgrade(&self, event: &RoomEvent, since: &str, batch: &mut Batch) {
        if event.kind == "m.room.tombstone"
            && event.state_key.as_deref() == Some("")
            && let Ok(room) = OwnedRoomId::deserialize(&event.content["replacement_room"])
            && !self.has_joined(&room)
            && self.welcomes(&event.sender)
        {
            batch
                .changes
                .push(Invitation { room, inviter: event.sender.clone(), since: since.to_owned() }.keep());
        }
    }

    /// One room that cannot be joined just now must not stop the others from being heard.
    pub(super) async fn join_invited(&self) -> Result<(), AdapterError> {
        for invitation in self.invitations().await? {
            let Invitation { room, inviter, .. } = &invitation;
            if self.has_joined(room) {
                continue;
            }
            let via = [inviter.server_name().to_owned()];
            match self.client.join_room_by_id_or_alias((&**room).into(), &via).await.map_err(from_sdk) {
                Ok(_) => tracing::info!(%room, %inviter, "joined"),
                Err(AdapterError::Refused(reason)) => {
                    tracing::warn!(%room, %inviter, reason, "cannot join");
                    self.host.commit(Vec::new(), vec![invitation.forget()]).await?;
                }
                Err(AdapterError::RateLimited(_)) => break,
                Err(error) => tracing::debug!(%room, %error, "will try to join again after the next sync"),
            }
        }
        Ok(())
    }

    fn has_joined(&self, room: &RoomId) -> bool {
        self.client.get_room(room).is_some_and(|room| room.state() == RoomState::Joined)
    }

    fn welcomes(&self, inviter: &UserId) -> bool {
        self.host.welcomes(&Author::person(inviter.as_str(), inviter.localpart()))
    }

    /// Who invited, and whether to a DM.
    fn inviter(&self, update: &InvitedRoomUpdate) -> Option<(OwnedUserId, bool)> {
        // The inviting server chooses the earlier events. Our own server adds the real one last.
        let mut events =
            update.invite_state.events.iter().rev().filter_map(|raw| raw.deserialize_as::<Value>().ok());
        let event = events
            .find(|event| event["type"] == "m.room.member" && event["state_key"] == self.user.as_str())?;
        Some((OwnedUserId::deserialize(&event["sender"]).ok()?, event["content"]["is_direct"] == true))
    }

    async fn decline(&self, room: &RoomId, inviter: &UserId) {
        let mut request = leave_room::v3::Request::new(room.to_owned());
        request.reason =
            Some(format!("Only members may invite this bot. Ask its admin to add {inviter} under `people`."));
        match self.client.send(request).await.map_err(from_sdk) {
            Ok(_) => tracing::info!(%room, %inviter, "declined an invitation from someone who is no member"),
            Err(error) => tracing::warn!(%room, %inviter, %error, "left an unwelcome invitation unanswered"),
        }
    }
}
