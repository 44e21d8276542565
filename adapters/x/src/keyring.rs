//! The account's tokens. Each refresh retires the refresh token, so this is the one place that refreshes.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use baton_protocol::{Host, Secret, StateChange};
use reqwest::Client;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;

use crate::http::Failure;
use crate::oauth::App;
use crate::{Settings, state};

const KEY: &str = "tokens";

/// Outlives connections, so that a pair that could not be stored is not lost with one.
pub(crate) struct Keyring {
    app: Option<App>,
    configured: Pair,
    /// A pair that X has issued and the store does not have yet. Its lock also orders refreshes.
    unsaved: Mutex<Option<Pair>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Pair {
    /// A digest of the configured tokens that this pair descends from.
    origin: String,
    access: String,
    refresh: Option<String>,
    scope: Option<String>,
}

impl Keyring {
    pub fn new(settings: &Settings) -> Self {
        let access = settings.access_token.expose().to_owned();
        let refresh = settings.refresh_token.as_ref().map(|token| token.expose().to_owned());
        let digest = Sha256::digest(format!("{access}\n{}", refresh.as_deref().unwrap_or_default()));
        let app = settings.client_id.clone().map(|client_id| App {
            url: settings.url.clone(),
            client_id,
            client_secret: settings.client_secret.clone(),
        });
        let configured = Pair { origin: URL_SAFE_NO_PAD.encode(digest), access, refresh, scope: None };
        Self { app, configured, unsaved: Mutex::new(None) }
    }

    /// Changes when the operator configures other tokens, which may be another account's.
    pub fn origin(&self) -> &str {
        &self.configured.origin
    }

    pub fn can_refresh(&self) -> bool {
        self.app.is_some() && self.configured.refresh.is_some()
    }

    /// The token to call with. It is never one that a crash could lose.
    pub async fn access(&self, host: &dyn Host) -> Result<Secret, Failure> {
        save(host, &mut *self.unsaved.lock().await).await?;
        Ok(Secret::new(self.stored(host).await?.access))
    }

    /// The granted scopes, which X tells only with a new pair.
    pub async fn scope(&self, host: &dyn Host) -> Result<Option<String>, Failure> {
        Ok(self.stored(host).await?.scope)
    }

    /// Replaces `rejected`, unless another call already has.
    pub async fn refresh(
        self: Arc<Self>,
        client: Client,
        host: Arc<dyn Host>,
        rejected: Secret,
    ) -> Result<(), Failure> {
        // A task of its own: were the caller dropped halfway, the new pair would go with it.
        let task = tokio::spawn(async move { self.rotate(&client, &*host, &rejected).await });
        task.await.map_err(|error| Failure::NotSent(error.to_string()))?
    }

    async fn rotate(&self, client: &Client, host: &dyn Host, rejected: &Secret) -> Result<(), Failure> {
        let mut unsaved = self.unsaved.lock().await;
        save(host, &mut unsaved).await?;
        let old = self.stored(host).await?;
        let (Some(app), Some(token)) = (&self.app, &old.refresh) else { return Ok(()) };
        if old.access != rejected.expose() {
            return Ok(());
        }
        // Whoever cannot write, having lost the lease or the store, must not spend the token.
        save(host, &mut Some(old.clone())).await?;
        let new =
            app.refresh(client, &Secret::new(token), host.now()).await.map_err(|failure| match failure {
                Failure::Refused(detail) => Failure::Unauthorized(detail),
                // Whatever became of the refresh, the call that needed it was not carried out.
                Failure::Unknown(detail) => Failure::NotSent(detail),
                other => other,
            })?;
        *unsaved = Some(Pair {
            origin: old.origin,
            access: new.access_token.expose().to_owned(),
            refresh: new.refresh_token.map(|token| token.expose().to_owned()).or(old.refresh),
            scope: new.scope,
        });
        save(host, &mut unsaved).await
    }

    async fn stored(&self, host: &dyn Host) -> Result<Pair, Failure> {
        let stored: Option<Pair> = state::get(host, KEY).await?;
        Ok(stored.filter(|pair| pair.origin == self.origin()).unwrap_or_else(|| self.configured.clone()))
    }
}

async fn save(host: &dyn Host, unsaved: &mut Option<Pair>) -> Result<(), Failure> {
    if let Some(pair) = unsaved {
        host.commit(Vec::new(), vec![StateChange::put_secret(KEY, state::encode(pair))]).await?;
        *unsaved = None;
    }
    Ok(())
}
