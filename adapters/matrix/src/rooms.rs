//! Rooms as addresses, and which of them are DMs.

use baton_protocol::{AdapterError, Address, StateChange, UserId};
use baton_protocol::{Author, OtherReaders, Readers};
use futures::future::BoxFuture;
use matrix_sdk::ruma::api::client::room::create_room::v3::{Request, RoomPreset};
use matrix_sdk::ruma::events::InitialStateEvent;
use matrix_sdk::ruma::events::room::encryption::RoomEncryptionEventContent;
use matrix_sdk::ruma::{self, OwnedUserId, RoomId};
use matrix_sdk::{Room, RoomMemberships, RoomState};
use serde_json::Value;
use serde_json::json;

use crate::adapter::Matrix;
use crate::errors::{from_sdk, parse_id, unless_refused};
use crate::state;

impl Matrix {
    pub fn room(&self, address: &Address) -> Result<Room, AdapterError> {
        let room = self.client.get_room(parse_id(&address.channel)?);
        room.filter(|room| room.state() == RoomState::Joined).ok_or_else(|| {
            AdapterError::Refused(format!("{} is not in the room {}; invite it", self.user, address.channel))
        })
    }

    /// The room to write in, unless that would show a private message to a wider audience.
    pub async fn room_to_write_in(&self, address: &Address) -> Result<Room, AdapterError> {
        let room = self.room(address)?;
        if address.is_direct() && self.others(&room).await?.len() > 1 {
            return Err(AdapterError::Refused("others have been invited into this DM".into()));
        }
        Ok(room)
    }

    /// The room's top level.
    pub async fn address(&self, room: &Room) -> Result<Address, AdapterError> {
        let address = Address::channel("matrix", "", room.room_id().as_str());
        let is_direct = self.began_as_direct(room).await? && self.others(room).await?.len() <= 1;
        Ok(if is_direct { address.direct_to(self.user.as_str().into()) } else { address })
    }

    pub fn direct_room<'a>(&'a self, user: &'a UserId) -> BoxFuture<'a, Result<Address, AdapterError>> {
        Box::pin(async move {
            let user: OwnedUserId = parse_id(user.as_str())?;
            let _one_at_a_time = self.opening_direct.lock().await;
            let room = match self.find_direct(&user).await? {
                Some(room) => room,
                None => self.create_direct(&user).await?,
            };
            Ok(Address::channel("matrix", "", room.room_id().as_str()).direct_to(self.user.as_str().into()))
        })
    }

    /// From the homeserver, since what has been synced may be behind.
    pub async fn readers_of(&self, address: &Address) -> Result<Readers, AdapterError> {
        let state: Value = self.api.get(&["v3", "rooms", &address.channel, "state"]).await?;
        let events =
            |kind: &'static str| state.as_array().into_iter().flatten().filter(move |it| it["type"] == kind);
        let is_in =
            |event: &&Value| matches!(event["content"]["membership"].as_str(), Some("join" | "invite"));
        let ids = events("m.room.member").filter(is_in).filter_map(|event| event["state_key"].as_str());
        let is_closed = events("m.room.join_rules").all(|event| {
            matches!(event["content"]["join_rule"].as_str(), Some("invite" | "knock" | "private"))
        }) && events("m.room.history_visibility")
            .all(|it| it["content"]["history_visibility"] != "world_readable");
        let others = if is_closed && state.is_array() { OtherReaders::Nobody } else { OtherReaders::Anyone };
        Ok(Readers::new(ids.map(|id| Author::person(id, id)).collect(), others))
    }

    async fn find_direct(&self, user: &ruma::UserId) -> Result<Option<Room>, AdapterError> {
        for room in self.client.joined_rooms() {
            if self.began_as_direct(&room).await? && self.others(&room).await? == [user] {
                return Ok(Some(room));
            }
        }
        Ok(None)
    }

    async fn create_direct(&self, user: &ruma::UserId) -> Result<Room, AdapterError> {
        let mut request = Request::new();
        request.invite = vec![user.to_owned()];
        request.is_direct = true;
        request.preset = Some(RoomPreset::TrustedPrivateChat);
        // Someone with no device that has keys could not read an encrypted room.
        let keys = self.api.post(&["v3", "keys", "query"], &json!({ "device_keys": { user: [] } })).await?;
        if keys["device_keys"][user.as_str()].as_object().is_some_and(|devices| !devices.is_empty()) {
            let encryption = RoomEncryptionEventContent::with_recommended_defaults();
            request.initial_state = vec![InitialStateEvent::with_empty_state_key(encryption).to_raw_any()];
        }
        let room = self.client.create_room(request).await.map_err(from_sdk)?;
        self.host.commit(Vec::new(), vec![mark_direct(room.room_id(), user)]).await?;
        Ok(room)
    }

    /// Our own record comes first: `m.direct` is one shared list, and quick changes overwrite each other.
    async fn began_as_direct(&self, room: &Room) -> Result<bool, AdapterError> {
        Ok(self.host.get(&direct_key(room.room_id())).await?.is_some() || !room.direct_targets().is_empty())
    }

    /// Everyone else who has joined or is invited.
    async fn others(&self, room: &Room) -> Result<Vec<OwnedUserId>, AdapterError> {
        unless_refused(room.sync_members().await.map_err(from_sdk))?;
        let members = room.members_no_sync(RoomMemberships::ACTIVE).await.map_err(from_sdk)?;
        Ok(members.iter().map(|member| member.user_id().to_owned()).filter(|id| *id != self.user).collect())
    }
}

pub fn mark_direct(room: &RoomId, with: &ruma::UserId) -> StateChange {
    StateChange::put(direct_key(room), state::encode(&with))
}

fn direct_key(room: &RoomId) -> String {
    format!("{}{room}", state::DIRECT)
}

/// What the room calls `user`.
pub async fn name(room: &Room, user: &ruma::UserId) -> Result<String, AdapterError> {
    let mut member = room.get_member_no_sync(user).await.map_err(from_sdk)?;
    if member.is_none() {
        member = unless_refused(room.get_member(user).await.map_err(from_sdk))?.flatten();
    }
    Ok(member.as_ref().map_or(user.localpart(), |member| member.name()).to_owned())
}
