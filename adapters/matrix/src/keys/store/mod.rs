//! The SDK's `CryptoStore`, over a [`Vault`].

mod ratchet;
mod write;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use matrix_sdk::cross_process_lock::CrossProcessLockGeneration;
use matrix_sdk::cross_process_lock::memory_store_helper::{Lease, try_take_leased_lock};
use matrix_sdk::ruma::events::secret::request::SecretName;
use matrix_sdk::ruma::{DeviceId, OwnedDeviceId, OwnedRoomId, RoomId, TransactionId, UserId};
use matrix_sdk_crypto::olm::{
    InboundGroupSession, OlmMessageHash, OutboundGroupSession, PrivateCrossSigningIdentity, SenderDataType,
    StaticAccountData,
};
use matrix_sdk_crypto::store::types::{
    BackupKeys, Changes, DehydratedDeviceKey, PendingChanges, RoomKeyCounts, RoomKeyWithheldEntry,
    RoomPendingKeyBundleDetails, RoomSettings, StoredRoomKeyBundleData, TrackedUser,
};
use matrix_sdk_crypto::store::{CryptoStore, CryptoStoreError, Result};
use matrix_sdk_crypto::vodozemac::Curve25519PublicKey;
use matrix_sdk_crypto::{Account, DeviceData, GossipRequest, SecretInfo, Session, UserIdentityData};
use tokio::sync::{Mutex, watch};
use zeroize::Zeroizing;

use super::{Shelf, Vault};
pub(crate) use ratchet::syncing;

pub(crate) struct KeyStore {
    vault: Arc<Vault>,
    account: OnceLock<StaticAccountData>,
    /// Olm sessions that wait for the end of the sync. The lock also keeps writes in order, so
    /// that an older state of a ratchet never replaces a newer one.
    held: Mutex<Vec<Session>>,
    syncs_ended: watch::Sender<()>,
    /// Memory will do: the connection's lease already keeps other processes out.
    leases: Mutex<HashMap<String, Lease>>,
}

impl KeyStore {
    pub fn new(vault: Arc<Vault>) -> Self {
        Self {
            vault,
            account: OnceLock::new(),
            held: Mutex::default(),
            syncs_ended: watch::Sender::default(),
            leases: Mutex::default(),
        }
    }

    fn account(&self) -> Result<&StaticAccountData> {
        self.account.get().ok_or(CryptoStoreError::AccountUnset)
    }

    async fn inbound(&self, ids: &[&str]) -> Result<Vec<InboundGroupSession>> {
        let pickles = self.vault.all(Shelf::INBOUND, ids).await?;
        pickles.into_iter().map(|pickle| Ok(InboundGroupSession::from_pickle(pickle)?)).collect()
    }

    async fn marks_are_for_another_backup(&self, version: Option<&str>) -> Result<bool> {
        let marked: Option<String> = self.vault.get(Shelf::BACKED_UP_TO, &[]).await?;
        Ok(marked.is_some() && marked.as_deref() != version)
    }

    async fn mark_for_backup(&self, version: &str) -> Result<()> {
        if self.marks_are_for_another_backup(Some(version)).await? {
            self.reset_backup_state().await?;
        }
        self.vault.write(vec![Shelf::BACKED_UP_TO.put(&[], &version)?]).await
    }

    async fn requests(&self) -> Result<Vec<GossipRequest>> {
        self.vault.all(Shelf::REQUEST, &[]).await
    }

    async fn secrets(&self, name: &SecretName) -> Result<Vec<(String, String)>> {
        self.vault.all(Shelf::SECRET, &[name.as_str()]).await
    }
}

impl fmt::Debug for KeyStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyStore").finish_non_exhaustive()
    }
}

#[async_trait]
impl CryptoStore for KeyStore {
    type Error = CryptoStoreError;

    async fn save_changes(&self, changes: Changes) -> Result<()> {
        self.save(changes).await
    }

    async fn save_pending_changes(&self, changes: PendingChanges) -> Result<()> {
        let Some(account) = changes.account else { return Ok(()) };
        self.account.get_or_init(|| account.static_data().clone());
        self.vault.write(vec![Shelf::ACCOUNT.put(&[], &account.pickle())?]).await
    }

    async fn load_account(&self) -> Result<Option<Account>> {
        let Some(pickle) = self.vault.get(Shelf::ACCOUNT, &[]).await? else { return Ok(None) };
        let account = Account::from_pickle(pickle)?;
        self.account.get_or_init(|| account.static_data().clone());
        Ok(Some(account))
    }

    async fn load_identity(&self) -> Result<Option<PrivateCrossSigningIdentity>> {
        let pickle = self.vault.get(Shelf::CROSS_SIGNING, &[]).await?;
        let identity = pickle.map(PrivateCrossSigningIdentity::from_pickle).transpose();
        identity.map_err(|_| CryptoStoreError::UnpicklingError)
    }

    async fn get_sessions(&self, sender_key: &str) -> Result<Option<Vec<Session>>> {
        let own = self.get_own_device().await?;
        let held = self.held.lock().await;
        let mut sessions: Vec<_> =
            held.iter().filter(|session| session.sender_key().to_base64() == sender_key).cloned().collect();
        for pickle in self.vault.all(Shelf::OLM, &[sender_key]).await? {
            let session = Session::from_pickle(own.as_device_keys().clone(), pickle);
            let session = session.map_err(|_| CryptoStoreError::UnpicklingError)?;
            if held.iter().all(|newer| newer.session_id() != session.session_id()) {
                sessions.push(session);
            }
        }
        Ok((!sessions.is_empty()).then_some(sessions))
    }

    async fn is_message_known(&self, message: &OlmMessageHash) -> Result<bool> {
        Ok(self.vault.get::<()>(Shelf::OLM_HASH, &[&message.sender_key, &message.hash]).await?.is_some())
    }

    async fn save_inbound_group_sessions(
        &self,
        sessions: Vec<InboundGroupSession>,
        backed_up_to: Option<&str>,
    ) -> Result<()> {
        if let Some(version) = backed_up_to {
            self.mark_for_backup(version).await?;
        }
        self.save(Changes { inbound_group_sessions: sessions, ..Changes::default() }).await
    }

    async fn get_inbound_group_session(
        &self,
        room: &RoomId,
        id: &str,
    ) -> Result<Option<InboundGroupSession>> {
        let pickle = self.vault.get(Shelf::INBOUND, &[room.as_str(), id]).await?;
        Ok(pickle.map(InboundGroupSession::from_pickle).transpose()?)
    }

    async fn get_inbound_group_sessions(&self) -> Result<Vec<InboundGroupSession>> {
        self.inbound(&[]).await
    }

    async fn get_inbound_group_sessions_by_room_id(&self, room: &RoomId) -> Result<Vec<InboundGroupSession>> {
        self.inbound(&[room.as_str()]).await
    }

    async fn get_inbound_group_sessions_for_device_batch(
        &self,
        sender_key: Curve25519PublicKey,
        sender_data_type: SenderDataType,
        after: Option<String>,
        limit: usize,
    ) -> Result<Vec<InboundGroupSession>> {
        let mut sessions = self.inbound(&[]).await?;
        sessions.retain(|session| {
            session.sender_key() == sender_key
                && session.sender_data.to_type() == sender_data_type
                && after.as_deref().is_none_or(|after| session.session_id() > after)
        });
        sessions.sort_by(|a, b| a.session_id().cmp(b.session_id()));
        sessions.truncate(limit);
        Ok(sessions)
    }

    async fn inbound_group_session_counts(&self, version: Option<&str>) -> Result<RoomKeyCounts> {
        let (sessions, is_other) =
            (self.inbound(&[]).await?, self.marks_are_for_another_backup(version).await?);
        let backed_up = sessions.iter().filter(|session| session.backed_up() && !is_other).count();
        Ok(RoomKeyCounts { total: sessions.len(), backed_up })
    }

    async fn inbound_group_sessions_for_backup(
        &self,
        version: &str,
        limit: usize,
    ) -> Result<Vec<InboundGroupSession>> {
        if self.marks_are_for_another_backup(Some(version)).await? {
            return Ok(self.inbound(&[]).await?.into_iter().take(limit).collect());
        }
        let mut sessions = Vec::new();
        let waiting: Vec<(OwnedRoomId, String)> = self.vault.all(Shelf::NOT_BACKED_UP, &[]).await?;
        for (room, id) in waiting.into_iter().take(limit) {
            sessions.extend(self.get_inbound_group_session(&room, &id).await?);
        }
        Ok(sessions)
    }

    async fn mark_inbound_group_sessions_as_backed_up(
        &self,
        version: &str,
        sessions: &[(&RoomId, &str)],
    ) -> Result<()> {
        self.mark_for_backup(version).await?;
        let _in_order = self.held.lock().await;
        let mut writes = Vec::new();
        for (room, id) in sessions {
            if let Some(session) = self.get_inbound_group_session(room, id).await? {
                session.mark_as_backed_up();
                writes.extend(write::put_inbound(&session).await?);
            }
        }
        self.vault.write(writes).await
    }

    async fn reset_backup_state(&self) -> Result<()> {
        let _in_order = self.held.lock().await;
        let mut writes = Vec::new();
        for session in self.inbound(&[]).await? {
            session.reset_backup_state();
            writes.extend(write::put_inbound(&session).await?);
        }
        self.vault.write(writes).await
    }

    async fn load_backup_keys(&self) -> Result<BackupKeys> {
        Ok(BackupKeys {
            decryption_key: self.vault.get(Shelf::BACKUP_KEY, &[]).await?,
            backup_version: self.vault.get(Shelf::BACKUP_VERSION, &[]).await?,
        })
    }

    async fn has_downloaded_all_room_keys(&self, room: &RoomId) -> Result<bool> {
        Ok(self.vault.get::<()>(Shelf::DOWNLOADED, &[room.as_str()]).await?.is_some())
    }

    async fn get_withheld_info(&self, room: &RoomId, session: &str) -> Result<Option<RoomKeyWithheldEntry>> {
        self.vault.get(Shelf::WITHHELD, &[room.as_str(), session]).await
    }

    async fn get_withheld_sessions_by_room_id(&self, room: &RoomId) -> Result<Vec<RoomKeyWithheldEntry>> {
        self.vault.all(Shelf::WITHHELD, &[room.as_str()]).await
    }

    async fn get_outbound_group_session(&self, room: &RoomId) -> Result<Option<OutboundGroupSession>> {
        let Some(pickle) = self.vault.get(Shelf::OUTBOUND, &[room.as_str()]).await? else { return Ok(None) };
        let StaticAccountData { device_id, identity_keys, .. } = self.account()?.clone();
        Ok(Some(OutboundGroupSession::from_pickle(device_id, identity_keys, pickle)?))
    }

    async fn load_dehydrated_device_pickle_key(&self) -> Result<Option<DehydratedDeviceKey>> {
        self.vault.get(Shelf::DEHYDRATION_KEY, &[]).await
    }

    async fn delete_dehydrated_device_pickle_key(&self) -> Result<()> {
        self.vault.write(vec![Shelf::DEHYDRATION_KEY.delete(&[])]).await
    }

    async fn load_tracked_users(&self) -> Result<Vec<TrackedUser>> {
        self.vault.all(Shelf::TRACKED, &[]).await
    }

    async fn save_tracked_users(&self, users: &[(&UserId, bool)]) -> Result<()> {
        let put = |&(user, dirty): &(&UserId, bool)| {
            Shelf::TRACKED.put(&[user.as_str()], &TrackedUser { user_id: user.to_owned(), dirty })
        };
        let writes = users.iter().map(put).collect::<Result<_>>()?;
        self.vault.write(writes).await
    }

    async fn get_device(&self, user: &UserId, device: &DeviceId) -> Result<Option<DeviceData>> {
        self.vault.get(Shelf::DEVICE, &[user.as_str(), device.as_str()]).await
    }

    async fn get_user_devices(&self, user: &UserId) -> Result<HashMap<OwnedDeviceId, DeviceData>> {
        let devices: Vec<DeviceData> = self.vault.all(Shelf::DEVICE, &[user.as_str()]).await?;
        Ok(devices.into_iter().map(|device| (device.device_id().to_owned(), device)).collect())
    }

    async fn get_own_device(&self) -> Result<DeviceData> {
        let account = self.account()?;
        self.get_device(&account.user_id, &account.device_id).await?.ok_or(CryptoStoreError::AccountUnset)
    }

    async fn get_user_identity(&self, user: &UserId) -> Result<Option<UserIdentityData>> {
        self.vault.get(Shelf::IDENTITY, &[user.as_str()]).await
    }

    async fn get_outgoing_secret_requests(&self, id: &TransactionId) -> Result<Option<GossipRequest>> {
        self.vault.get(Shelf::REQUEST, &[id.as_str()]).await
    }

    async fn get_secret_request_by_info(&self, info: &SecretInfo) -> Result<Option<GossipRequest>> {
        Ok(self.requests().await?.into_iter().find(|request| request.info == *info))
    }

    async fn get_unsent_secret_requests(&self) -> Result<Vec<GossipRequest>> {
        Ok(self.requests().await?.into_iter().filter(|request| !request.sent_out).collect())
    }

    async fn delete_outgoing_secret_requests(&self, id: &TransactionId) -> Result<()> {
        self.vault.write(vec![Shelf::REQUEST.delete(&[id.as_str()])]).await
    }

    async fn get_secrets_from_inbox(&self, name: &SecretName) -> Result<Vec<Zeroizing<String>>> {
        Ok(self.secrets(name).await?.into_iter().map(|(_, secret)| secret.into()).collect())
    }

    async fn delete_secrets_from_inbox(&self, name: &SecretName) -> Result<()> {
        let secrets = self.secrets(name).await?;
        let writes = secrets.iter().map(|(id, _)| Shelf::SECRET.delete(&[name.as_str(), id])).collect();
        self.vault.write(writes).await
    }

    async fn get_room_settings(&self, room: &RoomId) -> Result<Option<RoomSettings>> {
        self.vault.get(Shelf::ROOM, &[room.as_str()]).await
    }

    async fn get_received_room_key_bundle_data(
        &self,
        room: &RoomId,
        user: &UserId,
    ) -> Result<Option<StoredRoomKeyBundleData>> {
        self.vault.get(Shelf::BUNDLE, &[room.as_str(), user.as_str()]).await
    }

    async fn get_pending_key_bundle_details_for_room(
        &self,
        room: &RoomId,
    ) -> Result<Option<RoomPendingKeyBundleDetails>> {
        self.vault.get(Shelf::BUNDLE_AWAITED, &[room.as_str()]).await
    }

    async fn get_all_rooms_pending_key_bundles(&self) -> Result<Vec<RoomPendingKeyBundleDetails>> {
        self.vault.all(Shelf::BUNDLE_AWAITED, &[]).await
    }

    async fn get_custom_value(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.vault.get(Shelf::CUSTOM, &[key]).await
    }

    async fn set_custom_value(&self, key: &str, value: Vec<u8>) -> Result<()> {
        self.vault.write(vec![Shelf::CUSTOM.put(&[key], &value)?]).await
    }

    async fn remove_custom_value(&self, key: &str) -> Result<()> {
        self.vault.write(vec![Shelf::CUSTOM.delete(&[key])]).await
    }

    async fn try_take_leased_lock(
        &self,
        millis: u32,
        key: &str,
        holder: &str,
    ) -> Result<Option<CrossProcessLockGeneration>> {
        Ok(try_take_leased_lock(&mut *self.leases.lock().await, millis, key, holder))
    }

    async fn next_batch_token(&self) -> Result<Option<String>> {
        self.vault.get(Shelf::SYNC_TOKEN, &[]).await
    }

    async fn close(&self) -> Result<()> {
        Ok(())
    }

    async fn reopen(&self) -> Result<()> {
        Ok(())
    }

    async fn get_size(&self) -> Result<Option<usize>> {
        Ok(None)
    }
}

#[cfg(test)]
#[allow(unexpected_cfgs, reason = "the suite names features of the SDK")]
mod tests {
    use std::collections::BTreeMap;

    use baton_contract::MemoryHost;
    use matrix_sdk_crypto::{cryptostore_integration_tests, cryptostore_integration_tests_time};

    use super::*;

    /// Opening a name again gives a new store over the same state, as a restart would.
    async fn get_store(name: &str, _passphrase: Option<&str>, clear: bool) -> KeyStore {
        static HOSTS: Mutex<BTreeMap<String, Arc<MemoryHost>>> = Mutex::const_new(BTreeMap::new());
        // Some of the suite's tests share a name, and each runs on a thread of its own.
        let name = format!("{name} {:?}", std::thread::current().id());
        let mut hosts = HOSTS.lock().await;
        if clear {
            hosts.remove(&name);
        }
        KeyStore::new(Arc::new(Vault::new(hosts.entry(name).or_insert_with(MemoryHost::new).clone())))
    }

    impl KeyStore {
        /// The suite calls this by name.
        fn get_static_account(&self) -> Option<StaticAccountData> {
            self.account().ok().cloned()
        }
    }

    cryptostore_integration_tests!();
    cryptostore_integration_tests_time!();
}
