//! Cross-signing, key backup and recovery.
//!
//! The SDK can set these up by itself, but only logs a failure, and does not finish a set-up that
//! a crash cut short. Here each step goes by what the server really has.

use baton_protocol::{AdapterError, Host, Secret, StateChange};
use matrix_sdk::Client;
use matrix_sdk::encryption::Encryption;
use matrix_sdk::encryption::recovery::RecoveryError;
use matrix_sdk::encryption::secret_storage::SecretStorageError;
use matrix_sdk::ruma::api::client::uiaa::{AuthData, MatrixUserIdentifier, Password};
use matrix_sdk_crypto::Account;
use matrix_sdk_crypto::olm::PickledAccount;
use serde_json::json;

use super::Shelf;
use crate::api::Api;
use crate::errors::from_sdk;
use crate::session::Session;
use crate::{Settings, state};

/// The key that Baton made for this account, which opens its backup from an empty store when given
/// as `recovery_key`. `None` before the first connection, or if the account already had one.
pub async fn recovery_key(host: &dyn Host) -> Result<Option<Secret>, AdapterError> {
    let key: Option<String> = state::get(host, state::RECOVERY_KEY).await?;
    Ok(key.filter(|key| !key.is_empty()).map(Secret::new))
}

/// The account's public keys, as other people's clients see them.
pub(crate) struct Published {
    pub device_key: Option<String>,
    pub has_identity: bool,
    pub device_is_signed: bool,
}

impl Session {
    pub async fn published(&self, api: &Api) -> Result<Published, AdapterError> {
        let (user, device) = (self.user.as_str(), self.device.as_str());
        let query = json!({ "device_keys": { user: [device] } });
        let answer = api.with_token(&self.token).post(&["v3", "keys", "query"], &query).await?;
        let keys = &answer["device_keys"][user][device];
        let signer =
            answer["self_signing_keys"][user]["keys"].as_object().and_then(|keys| keys.keys().next());
        Ok(Published {
            device_key: keys["keys"][format!("ed25519:{device}")].as_str().map(str::to_owned),
            has_identity: answer["master_keys"][user].is_object(),
            device_is_signed: signer.is_some_and(|signer| keys["signatures"][user][signer].is_string()),
        })
    }
}

impl Published {
    /// A device cannot change its keys: peers would reject the new ones, and the server would
    /// refuse their upload after every sync.
    pub async fn check_ours(&self, session: &Session, host: &dyn Host) -> Result<(), AdapterError> {
        let Some(published) = &self.device_key else { return Ok(()) };
        let pickle: Option<PickledAccount> = state::get(host, &Shelf::ACCOUNT.key(&[])).await?;
        let account = pickle.and_then(|pickle| Account::from_pickle(pickle).ok());
        if account.is_some_and(|account| account.identity_keys().ed25519.to_base64() == *published) {
            return Ok(());
        }
        Err(AdapterError::NeedsOperator(format!(
            "the encryption keys of {}'s device {} are not in this store. Restore the store from a backup, \
             or sign that device out in a Matrix client and give Baton a `password` or a new `access_token`",
            session.user, session.device
        )))
    }
}

/// Does whatever is still missing. A refusal is only logged: most clients talk to an unsigned
/// device too, and the diagnosis shows it.
pub(crate) async fn secure(
    client: &Client,
    settings: &Settings,
    published: &Published,
    host: &dyn Host,
) -> Result<(), AdapterError> {
    let encryption = client.encryption();
    let key = settings.recovery_key.clone().or(recovery_key(host).await?);
    let steps = async {
        if !published.has_identity {
            // A stored key would be that of an earlier identity.
            host.commit(Vec::new(), vec![StateChange::delete(state::RECOVERY_KEY)]).await?;
            create_identity(&encryption, settings).await?;
        } else if !holds_identity(&encryption).await {
            let lacks = "the account has a cross-signing identity that this store lacks; set `recovery_key`";
            return recover(client, &key.ok_or(AdapterError::Refused(lacks.into()))?).await;
        } else if !published.device_is_signed {
            sign_device(&encryption).await?;
        }
        if let Some(key) = &key
            && !encryption.backups().are_enabled().await
            && encryption.secret_storage().is_enabled().await.map_err(from_sdk)?
        {
            recover(client, key).await?;
        }
        enable_recovery(&encryption, host).await
    };
    match steps.await {
        Err(AdapterError::Refused(reason)) => {
            tracing::warn!(user = settings.user, reason, "encryption works, but is not fully set up");
            Ok(())
        }
        other => other,
    }
}

async fn holds_identity(encryption: &Encryption) -> bool {
    encryption.cross_signing_status().await.is_some_and(|status| status.is_complete())
}

async fn create_identity(encryption: &Encryption, settings: &Settings) -> Result<(), AdapterError> {
    let Err(error) = encryption.bootstrap_cross_signing(None).await else { return Ok(()) };
    let Some(challenge) = error.as_uiaa_response() else { return Err(from_sdk(error)) };
    let wants_password =
        || AdapterError::Refused("the homeserver wants the password for cross-signing".into());
    let password = settings.password().ok_or_else(wants_password)?;
    let user = MatrixUserIdentifier::new(settings.user.clone());
    let mut answer = Password::new(user.into(), password.expose().to_owned());
    answer.session.clone_from(&challenge.session);
    let result = encryption.bootstrap_cross_signing(Some(AuthData::Password(answer))).await;
    result
        .map_err(|error| if error.as_uiaa_response().is_some() { wants_password() } else { from_sdk(error) })
}

async fn sign_device(encryption: &Encryption) -> Result<(), AdapterError> {
    use matrix_sdk::encryption::identities::ManualVerifyError;

    let Some(device) = encryption.get_own_device().await.map_err(from_sdk)? else { return Ok(()) };
    device.verify().await.map_err(|error| match error {
        ManualVerifyError::Http(error) => from_sdk(error),
        other => AdapterError::Refused(other.to_string()),
    })
}

async fn recover(client: &Client, key: &Secret) -> Result<(), AdapterError> {
    let encryption = client.encryption();
    encryption.recovery().recover(key.expose()).await.map_err(from_recovery)?;
    // The SDK would fetch each key only after failing without it, too late for a thread's context.
    for room in client.joined_rooms().iter().filter(|room| room.encryption_state().is_encrypted()) {
        encryption.backups().download_room_keys_for_room(room.room_id()).await.map_err(from_sdk)?;
    }
    Ok(())
}

async fn enable_recovery(encryption: &Encryption, host: &dyn Host) -> Result<(), AdapterError> {
    let save = |key: &str| {
        host.commit(Vec::new(), vec![StateChange::put_secret(state::RECOVERY_KEY, state::encode(&key))])
    };
    match state::get::<String>(host, state::RECOVERY_KEY).await? {
        Some(key) if !key.is_empty() => return Ok(()),
        // An earlier attempt was cut short, and nobody knows the key that it may have made.
        Some(_) => {}
        // The operator has a key of their own, which must go on working.
        None if encryption.secret_storage().is_enabled().await.map_err(from_sdk)? => return Ok(()),
        None => save("").await?,
    }
    if !encryption.backups().are_enabled().await {
        encryption.backups().create().await.map_err(from_sdk)?;
    }
    let key = encryption.recovery().enable().await.map_err(from_recovery)?;
    Ok(save(&key).await?)
}

fn from_recovery(error: RecoveryError) -> AdapterError {
    match error {
        RecoveryError::Sdk(error) | RecoveryError::SecretStorage(SecretStorageError::Sdk(error)) => {
            from_sdk(error)
        }
        RecoveryError::SecretStorage(SecretStorageError::SecretStorageKey(_)) => {
            AdapterError::Refused("`recovery_key` is not this account's recovery key".into())
        }
        other => AdapterError::Refused(other.to_string()),
    }
}
