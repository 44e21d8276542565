//! Signing in to a server: OAuth's code flow with PKCE, whose answer comes back to loopback.

use std::future::pending;
use std::net::Ipv4Addr;
use std::time::Duration;

use axum::Router;
use axum::http::{StatusCode, Uri};
use axum::routing::get;
use baton_config::{Fleet, McpTransport};
use baton_ports::host::McpLogin;
use rmcp::transport::auth::{
    AuthorizationManager, CredentialStore as _, InMemoryCredentialStore, OAuthClientConfig,
};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use url::Url;

use crate::oauth::{self, Session};
use crate::shared::cause;

const CALLBACK: &str = "/callback";
const SIGN_IN_TIME: Duration = Duration::from_secs(10 * 60);

/// A sign-in that waits for a person to open [`Login::link`].
pub struct Login {
    server: Url,
    link: Url,
    manager: AuthorizationManager,
    issued: InMemoryCredentialStore,
    listener: TcpListener,
    redirect_uri: String,
    /// Of a client that has just registered itself.
    client_secret: Option<String>,
}

impl Login {
    /// With `port` 0, any free one takes the answer.
    pub async fn begin(fleet: &Fleet, name: &str, port: u16) -> Result<Self, String> {
        let (url, config) = match fleet.mcp.get(name).map(|server| &server.transport) {
            Some(McpTransport::Http { url, token: None, oauth, .. }) => (url, oauth),
            Some(McpTransport::Http { .. }) => {
                return Err(format!("{name} has a `token`, and needs no sign-in"));
            }
            Some(_) => return Err(format!("{name} is a program, which takes its secrets in `env`")),
            None => {
                let known: Vec<&str> = fleet.mcp.keys().map(String::as_str).collect();
                return Err(format!(
                    "fleet.yaml has no MCP server named {name:?}. It has: [{}]",
                    known.join(", ")
                ));
            }
        };
        let unbound = |error| format!("cannot listen on port {port}: {error}");
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(unbound)?;
        let redirect_uri = format!("http://{}{CALLBACK}", listener.local_addr().map_err(unbound)?);

        let (mut manager, issued) = (oauth::discover(url, &fleet.web).await?, InMemoryCredentialStore::new());
        manager.set_credential_store(issued.clone());
        let scopes = if config.scopes.is_empty() {
            manager.select_initial_scopes(&[]).await
        } else {
            config.scopes.clone()
        };
        let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();
        let client_secret = match &config.client_id {
            Some(id) => {
                let mut client = OAuthClientConfig::new(id, &redirect_uri);
                client.client_secret = config.client_secret.as_ref().map(|secret| secret.expose().to_owned());
                manager.configure_client(client).map_err(|error| cause(&error))?;
                None
            }
            None => {
                let registered = manager.register_client("Baton", &redirect_uri, &scopes).await;
                let hint = "register a client yourself, and give its `oauth.client_id`";
                registered.map_err(|error| format!("{}; {hint}", cause(&error)))?.client_secret
            }
        };
        let link = manager.get_authorization_url(&scopes).await.map_err(|error| cause(&error))?;
        let link = link.parse().map_err(|error| format!("the address to sign in at is broken: {error}"))?;
        Ok(Self { server: url.clone(), link, manager, issued, listener, redirect_uri, client_secret })
    }

    pub fn link(&self) -> &Url {
        &self.link
    }

    /// Waits for the browser to come back, or for the address at which it ended to be `pasted`, as
    /// when it runs on another machine.
    pub async fn finish(self, pasted: impl Future<Output = Option<String>>) -> Result<McpLogin, String> {
        let Self { server, link, manager, issued, listener, redirect_uri, client_secret } = self;
        let state = parameter(link.query().unwrap_or_default(), "state").unwrap_or_default();
        let pasted = async {
            match pasted.await {
                Some(address) => address.trim().split_once('?').unwrap_or_default().1.to_owned(),
                None => pending().await,
            }
        };
        let query = tokio::select! {
            query = callback(listener, state.clone()) => query,
            query = pasted => query,
            () = tokio::time::sleep(SIGN_IN_TIME) => return Err("nobody signed in within 10 minutes".to_owned()),
        };
        if parameter(&query, "state").as_ref() != Some(&state) {
            return Err("that address is not the answer to this sign-in".to_owned());
        }
        let Some(code) = parameter(&query, "code") else {
            let why = parameter(&query, "error_description").or(parameter(&query, "error"));
            return Err(format!(
                "the sign-in was refused: {}",
                why.as_deref().unwrap_or("no reason was given")
            ));
        };
        let issuer = parameter(&query, "iss");
        let exchanged = manager.exchange_code_for_token_with_issuer(&code, &state, issuer.as_deref()).await;
        exchanged.map_err(|error| cause(&error))?;
        let credentials = issued.load().await.ok().flatten().ok_or("no token was issued")?;
        Ok(Session { id: state, client_secret, redirect_uri, credentials }.login(&server))
    }
}

/// The query of the first request that carries `state`. Any page may send a browser here.
async fn callback(listener: TcpListener, state: String) -> String {
    let (arrived, mut arrivals) = mpsc::channel(1);
    let answer = move |uri: Uri| async move {
        let query = uri.query().unwrap_or_default();
        if parameter(query, "state").as_ref() != Some(&state) {
            return (StatusCode::BAD_REQUEST, "This is not the sign-in that Baton is waiting for.");
        }
        arrived.try_send(query.to_owned()).ok();
        (StatusCode::OK, "Baton has the answer. Go back to the terminal.")
    };
    // Each connection has a task of its own, so the answer is still written once this returns.
    tokio::select! {
        Some(query) = arrivals.recv() => query,
        _ = axum::serve(listener, Router::new().route(CALLBACK, get(answer))).into_future() => String::new(),
    }
}

fn parameter(query: &str, name: &str) -> Option<String> {
    url::form_urlencoded::parse(query.as_bytes())
        .find(|(key, _)| key == name)
        .map(|(_, value)| value.into_owned())
}
