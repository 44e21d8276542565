//! The part of the private state that holds keys, and its layout.

use std::sync::{Arc, OnceLock};

use baton_protocol::{Host, HostError, StateChange};
use matrix_sdk_crypto::store::{CryptoStoreError, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tokio::sync::Notify;

/// Ids come from other people's clients, and the host's keys must stay short enough to index.
const LONGEST_ID: usize = 255;

/// One kind of record. Its name is part of the stored key, so renaming it needs a migration.
#[derive(Clone, Copy)]
pub(crate) struct Shelf(&'static str);

impl Shelf {
    pub const ACCOUNT: Self = Self("account");
    /// The one backup that the "backed up" marks on room keys speak of.
    pub const BACKED_UP_TO: Self = Self("backed-up-to");
    pub const BACKUP_KEY: Self = Self("backup-key");
    pub const BACKUP_VERSION: Self = Self("backup-version");
    pub const BUNDLE: Self = Self("bundle");
    pub const BUNDLE_AWAITED: Self = Self("bundle-awaited");
    pub const CROSS_SIGNING: Self = Self("cross-signing");
    pub const CUSTOM: Self = Self("custom");
    pub const DEHYDRATION_KEY: Self = Self("dehydration-key");
    pub const DEVICE: Self = Self("device");
    pub const DOWNLOADED: Self = Self("downloaded");
    pub const IDENTITY: Self = Self("identity");
    pub const INBOUND: Self = Self("inbound");
    /// An index into `INBOUND`: the SDK asks what is left to back up after every sync.
    pub const NOT_BACKED_UP: Self = Self("not-backed-up");
    pub const OLM: Self = Self("olm");
    pub const OLM_HASH: Self = Self("olm-hash");
    pub const OUTBOUND: Self = Self("outbound");
    pub const REQUEST: Self = Self("request");
    pub const ROOM: Self = Self("room");
    pub const SECRET: Self = Self("secret");
    pub const SYNC_TOKEN: Self = Self("sync-token");
    pub const TRACKED: Self = Self("tracked");
    pub const WITHHELD: Self = Self("withheld");

    /// What is of no use to the account's next device. Room keys and the identity are.
    pub const OF_THE_DEVICE: [Self; 7] = [
        Self::ACCOUNT,
        Self::DEVICE,
        Self::OLM,
        Self::OLM_HASH,
        Self::OUTBOUND,
        Self::REQUEST,
        Self::TRACKED,
    ];

    /// The key of a record or, given only its first ids, the prefix of all that share them.
    pub fn key(self, ids: &[&str]) -> String {
        let mut key = format!("keys/{}/", self.0);
        for id in ids {
            if id.len() > LONGEST_ID {
                key.push_str(&format!("{:x}", Sha256::digest(id)));
            } else {
                key.extend(url::form_urlencoded::byte_serialize(id.as_bytes()));
            }
            key.push('/');
        }
        key
    }

    pub fn put(self, ids: &[&str], value: &impl Serialize) -> Result<StateChange> {
        Ok(StateChange::put_secret(self.key(ids), serde_json::to_vec(value)?))
    }

    pub fn delete(self, ids: &[&str]) -> StateChange {
        StateChange::delete(self.key(ids))
    }
}

/// Closes for good at its first failure. The SDK logs many store errors and carries on, with
/// ratchets in memory that are ahead of the stored ones, so only a new client can be trusted.
pub(crate) struct Vault {
    host: Arc<dyn Host>,
    failure: OnceLock<HostError>,
    news: Notify,
}

impl Vault {
    pub fn new(host: Arc<dyn Host>) -> Self {
        Self { host, failure: OnceLock::new(), news: Notify::new() }
    }

    pub fn close(&self, why: HostError) {
        self.failure.get_or_init(|| why);
        self.announce();
    }

    pub fn check(&self) -> Result<(), HostError> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Waits until room keys have been stored or the vault has closed, since the last such wait.
    pub async fn news(&self) {
        self.news.notified().await;
    }

    pub fn announce(&self) {
        self.news.notify_one();
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, shelf: Shelf, ids: &[&str]) -> Result<Option<T>> {
        let value = self.guard(self.host.get(&shelf.key(ids))).await?;
        value.map(|value| decode(shelf, &value)).transpose()
    }

    pub(super) async fn all<T: DeserializeOwned>(&self, shelf: Shelf, ids: &[&str]) -> Result<Vec<T>> {
        let records = self.guard(self.host.scan(&shelf.key(ids))).await?;
        records.iter().map(|(_, value)| decode(shelf, value)).collect()
    }

    pub(super) async fn write(&self, changes: Vec<StateChange>) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        self.guard(self.host.commit(Vec::new(), changes)).await
    }

    async fn guard<T>(&self, call: impl Future<Output = Result<T, HostError>>) -> Result<T> {
        self.check().map_err(CryptoStoreError::backend)?;
        call.await.inspect_err(|error| self.close(error.clone())).map_err(CryptoStoreError::backend)
    }
}

/// Serde's own message may quote the record, which is a key.
fn decode<T: DeserializeOwned>(shelf: Shelf, value: &[u8]) -> Result<T> {
    serde_json::from_slice(value)
        .map_err(|_| std::io::Error::other(format!("a stored {} record is damaged", shelf.0)).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_ids_give_short_printable_keys_that_do_not_overlap() {
        assert_eq!(Shelf::DEVICE.key(&["a/b", "\0"]), "keys/device/a%2Fb/%00/");
        assert!(!Shelf::DEVICE.key(&["ab"]).starts_with(&Shelf::DEVICE.key(&["a"])));
        assert!(Shelf::DEVICE.key(&[&"x".repeat(60_000)]).len() < 100);
    }
}
