//! Signs in once, and finds that login again at every later start.

use baton_protocol::{AdapterError, Host, Secret, StateChange};
use matrix_sdk::ruma::{OwnedDeviceId, OwnedUserId, UserId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use crate::api::Api;
use crate::keys::Shelf;
use crate::{Login, Settings, state};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Session {
    url: Url,
    pub user: OwnedUserId,
    pub device: OwnedDeviceId,
    pub token: String,
}

impl Session {
    /// The stored login while it works, else a new one, which is stored before it is used.
    pub async fn open(settings: &Settings, api: &Api, host: &dyn Host) -> Result<Self, AdapterError> {
        let stored = Self::stored(settings, host).await?;
        let session = match Self::resume(settings, api, stored.as_ref()).await? {
            Some(session) => session,
            None => Self::sign_in(settings, api, stored.as_ref()).await?,
        };
        let stale = match &stored {
            Some(stored) if *stored == session => return Ok(session),
            Some(stored) if stored.device == session.device => Vec::new(),
            Some(_) => Shelf::OF_THE_DEVICE.map(|shelf| shelf.key(&[])).into(),
            // Whatever is stored belongs to another account or server.
            None => vec![String::new()],
        };
        // A new `url` may lead to the same account, whose recovery key may have no other copy.
        let is_same_user =
            state::get::<Self>(host, state::SESSION).await?.is_some_and(|old| old.user == session.user);
        let is_kept = |key: &String| key == state::SESSION || is_same_user && key == state::RECOVERY_KEY;
        let mut changes = Vec::new();
        for prefix in stale {
            let keys = host.scan(&prefix).await?.into_iter().map(|(key, _)| key);
            changes.extend(keys.filter(|key| !is_kept(key)).map(StateChange::delete));
        }
        changes.push(session.to_store());
        host.commit(Vec::new(), changes).await?;
        Ok(session)
    }

    pub fn to_store(&self) -> StateChange {
        StateChange::put_secret(state::SESSION, state::encode(self))
    }

    pub async fn stored(settings: &Settings, host: &dyn Host) -> Result<Option<Self>, AdapterError> {
        if UserId::parse(&settings.user).is_err() {
            return Err(AdapterError::NeedsOperator(format!(
                "`user` must be a full Matrix id such as @scout:example.org, not {:?}",
                settings.user
            )));
        }
        let stored: Option<Self> = state::get(host, state::SESSION).await?;
        Ok(stored.filter(|stored| stored.url == settings.url && stored.user == settings.user))
    }

    /// A working login that needs no password. `None`: the password must be used.
    pub async fn resume(
        settings: &Settings,
        api: &Api,
        stored: Option<&Self>,
    ) -> Result<Option<Self>, AdapterError> {
        let token = match (&settings.login, stored) {
            (Login::AccessToken(token), _) => token.expose(),
            (Login::Password(_), Some(stored)) => &stored.token,
            (Login::Password(_), None) => return Ok(None),
        };
        match api.with_token(token).get(&["v3", "account", "whoami"]).await {
            Ok(answer) => Self::from_answer(settings, &answer, token).map(Some),
            Err(AdapterError::NeedsOperator(_)) if settings.password().is_some() => Ok(None),
            Err(error) => Err(cannot_sign_in(settings, error, &token.into())),
        }
    }

    /// Takes up the earlier device where the server still has it, as after a token has expired.
    /// One that was signed out has lost its published keys, so it is not used again.
    pub async fn sign_in(
        settings: &Settings,
        api: &Api,
        earlier: Option<&Self>,
    ) -> Result<Self, AdapterError> {
        let Some(earlier) = earlier else { return Self::log_in(settings, api, None).await };
        let session = Self::log_in(settings, api, Some(&earlier.device)).await?;
        if session.published(api).await?.device_key.is_some() {
            return Ok(session);
        }
        session.sign_out(api).await?;
        Self::log_in(settings, api, None).await
    }

    pub async fn sign_out(&self, api: &Api) -> Result<(), AdapterError> {
        api.with_token(&self.token).post(&["v3", "logout"], &json!({})).await.map(drop)
    }

    async fn log_in(
        settings: &Settings,
        api: &Api,
        device: Option<&OwnedDeviceId>,
    ) -> Result<Self, AdapterError> {
        let password =
            settings.password().ok_or(AdapterError::NeedsOperator("`password` is not set".into()))?;
        let mut request = json!({
            "type": "m.login.password",
            "identifier": { "type": "m.id.user", "user": settings.user },
            "password": password.expose(),
            "initial_device_display_name": "Baton",
        });
        if let Some(device) = device {
            request["device_id"] = json!(device);
        }
        let answer = api.post(&["v3", "login"], &request).await;
        let answer = answer.map_err(|error| cannot_sign_in(settings, error, password))?;
        Self::from_answer(settings, &answer, answer["access_token"].as_str().unwrap_or_default())
    }

    fn from_answer(settings: &Settings, answer: &Value, token: &str) -> Result<Self, AdapterError> {
        let user = answer["user_id"].as_str().and_then(|user| UserId::parse(user).ok());
        let problem = match (user, answer["device_id"].as_str()) {
            (Some(user), Some(device)) if user == settings.user => {
                return Ok(Self {
                    url: settings.url.clone(),
                    user,
                    device: device.into(),
                    token: token.into(),
                });
            }
            (Some(user), Some(_)) => format!("this login belongs to {user}, but `user` is {}", settings.user),
            (Some(_), None) => {
                "this access token has no device, which encryption needs; use a password".into()
            }
            (None, _) => format!("{} did not say whose login this is; check `url`", settings.url),
        };
        Err(AdapterError::NeedsOperator(problem))
    }
}

impl Settings {
    pub(crate) fn password(&self) -> Option<&Secret> {
        match &self.login {
            Login::Password(password) => Some(password),
            Login::AccessToken(_) => None,
        }
    }
}

fn cannot_sign_in(settings: &Settings, error: AdapterError, secret: &Secret) -> AdapterError {
    let key = if settings.password().is_some() { "password" } else { "access_token" };
    match error {
        AdapterError::Refused(reason) | AdapterError::NeedsOperator(reason) => {
            AdapterError::NeedsOperator(secret.scrub(&format!(
                "cannot sign in as {} at {}: {reason}. Check `url`, `user` and `{key}`",
                settings.user, settings.url
            )))
        }
        AdapterError::Transient(reason) => AdapterError::Transient(secret.scrub(&reason)),
        other => other,
    }
}
