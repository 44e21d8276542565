//! The connection's private state, apart from what is under `keys/`.

use baton_protocol::{AdapterError, Host};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Who is signed in, and with what token.
pub const SESSION: &str = "session";
/// The sync token up to which every event is committed.
pub const CURSOR: &str = "cursor";
/// Empty while it is being made.
pub const RECOVERY_KEY: &str = "recovery-key";
/// Followed by a room id: an accepted invitation whose room has not been read yet.
pub const INVITED: &str = "invited/";
/// Followed by a room id: the person with whom the room began as a DM.
pub const DIRECT: &str = "direct/";
/// Followed by an event id: an encrypted event that waits for its key.
pub const LATE: &str = "late/";

pub async fn get<T: DeserializeOwned>(host: &dyn Host, key: &str) -> Result<Option<T>, AdapterError> {
    host.get(key).await?.map(|value| decode(key, &value)).transpose()
}

pub async fn all<T: DeserializeOwned>(host: &dyn Host, prefix: &str) -> Result<Vec<T>, AdapterError> {
    host.scan(prefix).await?.iter().map(|(key, value)| decode(key, value)).collect()
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("records hold only text, numbers and JSON")
}

fn decode<T: DeserializeOwned>(key: &str, value: &[u8]) -> Result<T, AdapterError> {
    serde_json::from_slice(value).map_err(|_| {
        AdapterError::NeedsOperator(format!("the stored Matrix record {key:?} is damaged; restore a backup"))
    })
}
