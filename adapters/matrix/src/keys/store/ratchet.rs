//! When an Olm session may be stored.
//!
//! An Olm message can be decrypted only once, and the SDK saves the room key in it only at the end
//! of the sync. A crash between storing the session and storing the key would lose the key. So a
//! session that has read something new is stored only with the end of that sync.

use std::time::Duration;

use baton_protocol::StateChange;
use matrix_sdk_crypto::Session;
use matrix_sdk_crypto::olm::PickledSession;
use matrix_sdk_crypto::store::Result;
use tokio::sync::MutexGuard;
use tokio::time::{Instant, timeout_at};

use super::{KeyStore, Shelf};

/// A sync that fails halfway never ends, and a send must not wait for it for good.
const SYNC_TIME: Duration = Duration::from_secs(10);

tokio::task_local! {
    static SYNCING: ();
}

/// Marks the saves that `sync` makes, which cannot wait for its end.
pub(crate) async fn syncing<T>(sync: impl Future<Output = T>) -> T {
    SYNCING.scope((), sync).await
}

impl KeyStore {
    /// The writes for `sessions`, to be made while the lock is held. The sync's own are held back
    /// until it ends. A send waits for that, since it may not leave before its session is stored.
    pub(super) async fn ratchets(
        &self,
        sessions: &[Session],
        ends_sync: bool,
    ) -> Result<(MutexGuard<'_, Vec<Session>>, Vec<StateChange>)> {
        let (deadline, mut syncs) = (Instant::now() + SYNC_TIME, self.syncs_ended.subscribe());
        'again: loop {
            let (mut held, mut writes) = (self.held.lock().await, Vec::new());
            for session in sessions {
                let pickle = session.pickle().await;
                if ends_sync || Instant::now() >= deadline || !self.has_read_more(session, &pickle).await? {
                    writes.push(put(session, &pickle)?);
                } else if SYNCING.try_with(|()| ()).is_ok() {
                    held.retain(|other| other.session_id() != session.session_id());
                    held.push(session.clone());
                } else {
                    drop(held);
                    timeout_at(deadline, syncs.changed()).await.ok();
                    continue 'again;
                }
            }
            if ends_sync {
                for session in held.drain(..) {
                    writes.push(put(&session, &session.pickle().await)?);
                }
            }
            return Ok((held, writes));
        }
    }

    async fn has_read_more(&self, session: &Session, now: &PickledSession) -> Result<bool> {
        // Only decrypting changes these chains, and only the pickle shows them.
        let read = |state: &PickledSession| {
            serde_json::to_value(&state.pickle).map(|mut state| state["receiving_chains"].take())
        };
        let peer = session.sender_key().to_base64();
        Ok(match self.vault.get(Shelf::OLM, &[&peer, session.session_id()]).await? {
            Some(stored) => read(&stored)? != read(now)?,
            None => session.inner.lock().await.has_received_message(),
        })
    }
}

fn put(session: &Session, pickle: &PickledSession) -> Result<StateChange> {
    Shelf::OLM.put(&[&session.sender_key().to_base64(), session.session_id()], pickle)
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::sync::Arc;

    use baton_contract::MemoryHost;
    use matrix_sdk_crypto::store::types::Changes;
    use matrix_sdk_crypto::vodozemac::olm::{self, OlmMessage, SessionConfig};
    use ruma::{SecondsSinceUnixEpoch, user_id};

    use super::*;
    use crate::keys::Vault;

    /// The peer's end and ours, which has read one message.
    fn pair() -> (olm::Session, Session) {
        let (peer, mut us, config) = (olm::Account::new(), olm::Account::new(), SessionConfig::version_1());
        let key = us.generate_one_time_keys(1).created[0];
        let mut theirs = peer.create_outbound_session(config, us.curve25519_key(), key).unwrap();
        let OlmMessage::PreKey(first) = theirs.encrypt("hello").unwrap() else {
            panic!("not a first message")
        };
        let ours = us.create_inbound_session(config, peer.curve25519_key(), &first).unwrap().session;
        let ours = Session {
            session_id: ours.session_id().into(),
            inner: Arc::new(ours.into()),
            sender_key: peer.curve25519_key(),
            our_device_keys: matrix_sdk_crypto::Account::new(user_id!("@bot:example.org")).device_keys(),
            created_using_fallback_key: false,
            creation_time: SecondsSinceUnixEpoch::now(),
            last_use_time: SecondsSinceUnixEpoch::now(),
        };
        (theirs, ours)
    }

    #[tokio::test]
    async fn a_send_does_not_store_what_the_sync_has_read_before_the_sync_does() {
        let store = KeyStore::new(Arc::new(Vault::new(MemoryHost::new())));
        let (mut theirs, ours) = pair();
        let saving = |token: Option<&str>| {
            let (sessions, next_batch_token) = (vec![ours.clone()], token.map(Into::into));
            store.save(Changes { sessions, next_batch_token, ..Changes::default() })
        };
        let after_a_crash = async || {
            let stored: Vec<PickledSession> = store.vault.all(Shelf::OLM, &[]).await.unwrap();
            olm::Session::from_pickle(stored.into_iter().next().unwrap().pickle)
        };
        syncing(saving(Some("first"))).await.unwrap();
        ours.inner.lock().await.encrypt("with no sync under way").unwrap();
        futures::FutureExt::now_or_never(saving(None)).unwrap().unwrap();

        let room_key = theirs.encrypt("a room key").unwrap();
        ours.inner.lock().await.decrypt(&room_key).unwrap();
        syncing(saving(None)).await.unwrap();
        ours.inner.lock().await.encrypt("our room key").unwrap();
        let mut sending = pin!(saving(None));
        assert!(futures::poll!(&mut sending).is_pending());
        assert_eq!(after_a_crash().await.decrypt(&room_key).unwrap(), b"a room key");

        syncing(saving(Some("second"))).await.unwrap();
        futures::FutureExt::now_or_never(sending).unwrap().unwrap();
        assert!(after_a_crash().await.decrypt(&room_key).is_err());
    }
}
