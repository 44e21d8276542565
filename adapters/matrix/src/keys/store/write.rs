//! Turns a set of the SDK's changes into one commit.

use baton_protocol::StateChange;
use matrix_sdk::ruma::TransactionId;
use matrix_sdk_crypto::olm::InboundGroupSession;
use matrix_sdk_crypto::store::Result;
use matrix_sdk_crypto::store::types::Changes;

use super::{KeyStore, Shelf};

impl KeyStore {
    pub(super) async fn save(&self, changes: Changes) -> Result<()> {
        let ends_sync = changes.next_batch_token.is_some();
        let (_in_order, mut writes) = self.ratchets(&changes.sessions, ends_sync).await?;
        for session in &changes.inbound_group_sessions {
            writes.extend(put_inbound(session).await?);
        }
        for session in &changes.outbound_group_sessions {
            writes.push(Shelf::OUTBOUND.put(&[session.room_id().as_str()], &session.pickle().await)?);
        }
        if let Some(identity) = &changes.private_identity {
            writes.push(Shelf::CROSS_SIGNING.put(&[], &identity.pickle().await)?);
        }
        put_plain_records(&changes, &mut writes)?;
        self.vault.write(writes).await?;

        if ends_sync {
            self.syncs_ended.send_replace(());
        }
        if !changes.inbound_group_sessions.is_empty() {
            self.vault.announce();
        }
        Ok(())
    }
}

pub(super) async fn put_inbound(session: &InboundGroupSession) -> Result<[StateChange; 2]> {
    let ids = [session.room_id().as_str(), session.session_id()];
    let pickle = session.pickle().await;
    let index = if pickle.backed_up {
        Shelf::NOT_BACKED_UP.delete(&ids)
    } else {
        Shelf::NOT_BACKED_UP.put(&ids, &ids)?
    };
    Ok([Shelf::INBOUND.put(&ids, &pickle)?, index])
}

fn put_plain_records(changes: &Changes, writes: &mut Vec<StateChange>) -> Result<()> {
    if let Some(token) = &changes.next_batch_token {
        writes.push(Shelf::SYNC_TOKEN.put(&[], token)?);
    }
    if let Some(key) = &changes.backup_decryption_key {
        writes.push(Shelf::BACKUP_KEY.put(&[], key)?);
    }
    if let Some(version) = &changes.backup_version {
        writes.push(Shelf::BACKUP_VERSION.put(&[], version)?);
    }
    if let Some(key) = &changes.dehydrated_device_pickle_key {
        writes.push(Shelf::DEHYDRATION_KEY.put(&[], key)?);
    }
    for device in changes.devices.new.iter().chain(&changes.devices.changed) {
        writes.push(Shelf::DEVICE.put(&[device.user_id().as_str(), device.device_id().as_str()], device)?);
    }
    for device in &changes.devices.deleted {
        writes.push(Shelf::DEVICE.delete(&[device.user_id().as_str(), device.device_id().as_str()]));
    }
    for identity in changes.identities.new.iter().chain(&changes.identities.changed) {
        writes.push(Shelf::IDENTITY.put(&[identity.user_id().as_str()], identity)?);
    }
    for message in &changes.message_hashes {
        writes.push(Shelf::OLM_HASH.put(&[&message.sender_key, &message.hash], &())?);
    }
    for request in &changes.key_requests {
        writes.push(Shelf::REQUEST.put(&[request.request_id.as_str()], request)?);
    }
    for (room, sessions) in &changes.withheld_session_info {
        for (session, entry) in sessions {
            writes.push(Shelf::WITHHELD.put(&[room.as_str(), session], entry)?);
        }
    }
    for (room, settings) in &changes.room_settings {
        writes.push(Shelf::ROOM.put(&[room.as_str()], settings)?);
    }
    for item in &changes.secrets {
        // One name may have many candidates, so each gets a random id, and carries it to be deleted by.
        let id = TransactionId::new();
        writes.push(
            Shelf::SECRET.put(&[item.secret_name.as_str(), id.as_str()], &(&id, item.secret.as_str()))?,
        );
    }
    for bundle in &changes.received_room_key_bundles {
        let ids = [bundle.bundle_data.room_id.as_str(), bundle.sender_user.as_str()];
        writes.push(Shelf::BUNDLE.put(&ids, bundle)?);
    }
    for room in &changes.room_key_backups_fully_downloaded {
        writes.push(Shelf::DOWNLOADED.put(&[room.as_str()], &())?);
    }
    for (room, details) in &changes.rooms_pending_key_bundle {
        writes.push(match details {
            Some(details) => Shelf::BUNDLE_AWAITED.put(&[room.as_str()], details)?,
            None => Shelf::BUNDLE_AWAITED.delete(&[room.as_str()]),
        });
    }
    Ok(())
}
