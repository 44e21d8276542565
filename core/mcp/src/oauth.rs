//! A stored login in use: rmcp refreshes its tokens, and the engine keeps them sealed.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use baton_config::{McpOauth, Web};
use baton_http::{Refusal, SetupError};
use baton_ports::host::{McpLogin, ToolHost, WeakHost};
use rmcp::transport::OAuthAddressPolicy;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, CredentialRefreshGuard, CredentialStore, OAuthClientConfig,
    StoredCredentials,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use crate::shared::cause;

/// Between attempts at the turn to refresh, which another replica holds for one request.
const TURN_PAUSE: Duration = Duration::from_millis(250);
const REQUEST_TIME: Duration = Duration::from_secs(30);

/// What [`McpLogin::session`] holds.
#[derive(Serialize, Deserialize)]
pub(crate) struct Session {
    /// Tells one sign-in from the next. A refresh keeps it.
    pub id: String,
    /// Of a client that registered itself.
    pub client_secret: Option<String>,
    pub redirect_uri: String,
    pub credentials: StoredCredentials,
}

impl Session {
    pub fn login(&self, url: &Url) -> McpLogin {
        let issued = json!(self.credentials.token_response);
        let tokens = [
            issued["access_token"].as_str(),
            issued["refresh_token"].as_str(),
            self.client_secret.as_deref(),
        ];
        let tokens = tokens.into_iter().flatten().map(str::to_owned).collect();
        McpLogin { url: url.to_string(), session: json!(self), tokens }
    }
}

pub(crate) fn id_of(login: McpLogin) -> Option<String> {
    serde_json::from_value::<Session>(login.session).ok().map(|session| session.id)
}

/// Finds the server's authorisation server. That may be on a private network only if the server is
/// named by such an address, or `web.allow_private` lists its host.
pub(crate) async fn discover(url: &Url, web: &Web) -> Result<AuthorizationManager, String> {
    let is_listed = web.allow_private.iter().any(|host| Some(host.to_lowercase().as_str()) == url.host_str());
    let policy = OAuthAddressPolicy::new(url);
    let policy = if is_listed { policy.allowing_private_addresses() } else { policy };
    let found = async {
        let mut manager = if is_listed {
            AuthorizationManager::new_allowing_private_addresses(url.clone()).await?
        } else {
            AuthorizationManager::new(url.clone()).await?
        };
        manager.with_client(client(policy)?)?;
        let metadata = manager.resolve_metadata().await?.metadata;
        // rmcp checks the addresses at which it looks, but leaves those that it finds to the client.
        for endpoint in metadata.registration_endpoint.iter().chain([&metadata.token_endpoint]) {
            let endpoint = Url::parse(endpoint)?;
            if !policy.allows_url(&endpoint) {
                return Err(Refusal::Private(endpoint.host_str().unwrap_or_default().to_owned()).into());
            }
        }
        manager.set_metadata(metadata);
        Ok::<_, Box<dyn Error + Send + Sync>>(manager)
    };
    found.await.map_err(|error| format!("cannot find where to sign in: {}", cause(&*error)))
}

/// In place of rmcp's own, which would show a proxy the tokens for loopback.
fn client(policy: OAuthAddressPolicy) -> Result<reqwest::Client, SetupError> {
    let resolver = baton_http::resolver(move |host, mut found| {
        found.retain(|address| policy.allows_resolved_ip(address.ip()));
        if found.is_empty() { Err(Refusal::Private(host.to_owned())) } else { Ok(found) }
    });
    baton_http::client(|builder| builder.dns_resolver(resolver).timeout(REQUEST_TIME))
}

/// `None` if nobody has signed in to this server.
pub(crate) async fn resume(
    engine: &WeakHost,
    server: &str,
    url: &Url,
    config: &McpOauth,
) -> Result<Option<AuthorizationManager>, String> {
    let store = Kept { engine: engine.clone(), server: server.to_owned(), url: url.clone() };
    let Some(session) = store.session().await.map_err(|error| error.to_string())? else { return Ok(None) };
    let fleet = store.engine().map_err(|error| error.to_string())?.fleet();
    let mut manager = discover(url, &fleet.web).await?;
    let mut client = OAuthClientConfig::new(session.credentials.client_id, session.redirect_uri);
    let given = config.client_secret.as_ref().map(|secret| secret.expose().to_owned());
    client.client_secret = session.client_secret.or(given);
    manager.configure_client(client).map_err(|error| error.to_string())?;
    manager.set_credential_store(store);
    Ok(Some(manager))
}

/// Reads the store each time, since another replica may have refreshed the tokens.
struct Kept {
    engine: WeakHost,
    server: String,
    url: Url,
}

impl Kept {
    fn engine(&self) -> Result<Arc<dyn ToolHost>, AuthError> {
        self.engine.upgrade().ok_or_else(|| failed("Baton is stopping"))
    }

    async fn session(&self) -> Result<Option<Session>, AuthError> {
        let login = self.engine()?.mcp_login(&self.server).await.map_err(failed)?;
        // One that cannot be read is as good as none: signing in again replaces it.
        Ok(login.and_then(|login| serde_json::from_value(login.session).ok()))
    }

    async fn change(&self, change: impl FnOnce(&mut StoredCredentials)) -> Result<(), AuthError> {
        let Some(mut session) = self.session().await? else { return Ok(()) };
        change(&mut session.credentials);
        self.engine()?.renew_mcp_login(&self.server, &session.login(&self.url)).await.map_err(failed)
    }
}

#[async_trait]
impl CredentialStore for Kept {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.session().await?.map(|session| session.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.change(|kept| {
            // Someone may have signed in anew meanwhile.
            if kept.client_id == credentials.client_id {
                *kept = credentials;
            }
        })
        .await
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.change(|kept| kept.token_response = None).await
    }

    /// A dead token is not offered again at every restart.
    async fn on_refresh_token_rejected(&self, rejected: &StoredCredentials) -> Result<(), AuthError> {
        let refresh_token = |it: &StoredCredentials| json!(it.token_response)["refresh_token"].clone();
        self.change(|kept| {
            if refresh_token(kept) == refresh_token(rejected) {
                kept.token_response = None;
            }
        })
        .await
    }

    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        // The turn of a replica that died runs out by itself.
        while !self.engine()?.begin_mcp_refresh(&self.server).await.map_err(failed)? {
            tokio::time::sleep(TURN_PAUSE).await;
        }
        Ok(Some(CredentialRefreshGuard::new(Turn(self.engine.clone(), self.server.clone()))))
    }
}

/// The turn to refresh a server's tokens.
struct Turn(WeakHost, String);

impl Drop for Turn {
    fn drop(&mut self) {
        if let (Some(engine), Ok(runtime)) = (self.0.upgrade(), tokio::runtime::Handle::try_current()) {
            let server = std::mem::take(&mut self.1);
            runtime.spawn(async move { engine.end_mcp_refresh(&server).await });
        }
    }
}

fn failed(error: impl ToString) -> AuthError {
    AuthError::CredentialStoreError(error.to_string())
}
