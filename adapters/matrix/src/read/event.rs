//! A room event, read leniently: its content is whatever its sender's client made up.

use matrix_sdk::deserialized_responses::TimelineEvent;
use matrix_sdk::ruma::{EventId, OwnedEventId, OwnedUserId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize)]
pub struct RoomEvent {
    #[serde(rename = "type")]
    pub kind: String,
    pub event_id: OwnedEventId,
    pub sender: OwnedUserId,
    pub origin_server_ts: i64,
    pub content: Value,
    #[serde(default, skip_serializing)]
    pub unsigned: Value,
    #[serde(default, skip_serializing)]
    pub state_key: Option<String>,
    /// Where rooms before version 11 keep it.
    #[serde(default, skip_serializing)]
    redacts: Value,
}

impl RoomEvent {
    pub fn parse(event: &TimelineEvent) -> Option<Self> {
        event.raw().deserialize_as_unchecked().ok()
    }

    /// Still encrypted, for want of its key.
    pub fn is_sealed(&self) -> bool {
        self.kind == "m.room.encrypted"
    }

    /// Whether it is of a kind that people read.
    pub fn is_post(&self) -> bool {
        ["m.room.message", "m.sticker", "m.poll.start", "org.matrix.msc3381.poll.start"]
            .contains(&self.kind.as_str())
    }

    pub fn is_redacted(&self) -> bool {
        self.unsigned["redacted_because"].is_object()
    }

    pub fn redacts(&self) -> Option<&EventId> {
        id(&self.redacts).or_else(|| id(&self.content["redacts"]))
    }

    /// The event that this one relates to in the given way.
    pub fn related(&self, rel_type: &str) -> Option<&EventId> {
        let relation = &self.content["m.relates_to"];
        id(&relation["event_id"]).filter(|_| relation["rel_type"] == rel_type)
    }

    pub fn replies_to(&self) -> Option<&EventId> {
        id(&self.content["m.relates_to"]["m.in_reply_to"]["event_id"])
    }

    /// The content as its latest edit has it, where the server has bundled one.
    pub fn latest_content(&self) -> &Value {
        let edit = &self.unsigned["m.relations"]["m.replace"];
        let content = &edit["content"]["m.new_content"];
        if content.is_object() && edit["sender"] == self.sender.as_str() { content } else { &self.content }
    }
}

fn id(value: &Value) -> Option<&EventId> {
    // Ids become keys in the store, and this one is the sender's own claim.
    value.as_str().filter(|id| id.len() <= 255 && !id.contains(char::is_control))?.try_into().ok()
}
