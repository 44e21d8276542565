//! The connection's private state, as JSON.

use baton_protocol::{Host, HostError, StateChange};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) async fn get<T: DeserializeOwned>(host: &dyn Host, key: &str) -> Result<Option<T>, HostError> {
    host.get(key).await?.map(|bytes| decode(key, &bytes)).transpose()
}

pub(crate) fn put(key: impl Into<String>, value: &impl Serialize) -> StateChange {
    StateChange::put(key, encode(value))
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    // Only maps whose keys are not text can fail, and we store none.
    serde_json::to_vec(value).unwrap_or_default()
}

pub(crate) fn decode<T: DeserializeOwned>(key: &str, bytes: &[u8]) -> Result<T, HostError> {
    serde_json::from_slice(bytes)
        .map_err(|_| HostError::Store(format!("the stored X state {key:?} is damaged")))
}
