//! Signing in: OAuth 2 with PKCE.
//!
//! The oauth2 crate would save a few lines, and need more than that to pass its requests through the code that sorts
//! X's failures and scrubs their secrets.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use baton_protocol::{AdapterError, Secret, Time};
use reqwest::Client;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use url::Url;

use crate::http::{self, Failure};

/// The page on which a person lets an app use their account.
pub const AUTHORIZE_URL: &str = "https://x.com/i/oauth2/authorize";

const SCOPES: &str = "tweet.read tweet.write users.read offline.access media.write";
const DM_SCOPES: &str = "dm.read dm.write";

/// An app in X's developer console.
#[derive(Clone, Debug)]
pub struct App {
    /// What `/2` is appended to: `https://api.x.com`.
    pub url: Url,
    pub client_id: String,
    /// Only confidential clients have one.
    pub client_secret: Option<Secret>,
}

/// What a sign-in or a refresh gives.
#[derive(Clone, Debug)]
pub struct Tokens {
    pub access_token: Secret,
    pub refresh_token: Option<Secret>,
    /// The scopes that were granted, separated by spaces.
    pub scope: Option<String>,
}

/// One attempt to sign in: show [`Self::link`], then pass on where X sent the browser.
#[derive(Debug)]
pub struct SignIn {
    app: App,
    redirect_uri: Url,
    dms: bool,
    state: String,
    verifier: Secret,
}

impl SignIn {
    /// `redirect_uri` must be one of the app's callback addresses. `dms` also asks for the DM scopes.
    pub fn new(app: App, redirect_uri: Url, dms: bool) -> Self {
        let random = || URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>());
        Self { app, redirect_uri, dms, state: random(), verifier: Secret::new(random()) }
    }

    /// The link to open while signed in to X as the bot. `page` is [`AUTHORIZE_URL`] outside tests.
    pub fn link(&self, mut page: Url) -> Url {
        let scopes = if self.dms { format!("{SCOPES} {DM_SCOPES}") } else { SCOPES.to_owned() };
        page.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.app.client_id),
            ("redirect_uri", self.redirect_uri.as_str()),
            ("scope", &scopes),
            ("state", &self.state),
            ("code_challenge", &URL_SAFE_NO_PAD.encode(Sha256::digest(self.verifier.expose()))),
            ("code_challenge_method", "S256"),
        ]);
        page
    }

    /// Swaps the code in `redirected`, the address that X sent the browser to. It lasts 30 s.
    pub async fn finish(&self, redirected: &Url) -> Result<Tokens, AdapterError> {
        let refuse = |why: &str| Err(AdapterError::Refused(why.to_owned()));
        let field =
            |name: &str| redirected.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value);
        if field("state").as_deref() != Some(&self.state) {
            return refuse("this address does not belong to this sign-in; open the latest link");
        }
        let Some(code) = field("code") else {
            return refuse("X gave no code: the app was not authorised");
        };
        let form = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("redirect_uri", self.redirect_uri.as_str()),
            ("code_verifier", self.verifier.expose()),
        ];
        let millis = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let (client, now) = (http::client()?, Time::default() + millis);
        Ok(self.app.grant(&client, &form, &Secret::new(code.as_ref()), now).await?)
    }
}

impl App {
    /// Retires `token`, even if the answer never arrives.
    pub(crate) async fn refresh(
        &self,
        client: &Client,
        token: &Secret,
        now: Time,
    ) -> Result<Tokens, Failure> {
        self.grant(client, &[("grant_type", "refresh_token"), ("refresh_token", token.expose())], token, now)
            .await
    }

    async fn grant(
        &self,
        client: &Client,
        form: &[(&str, &str)],
        proof: &Secret,
        now: Time,
    ) -> Result<Tokens, Failure> {
        #[derive(Deserialize)]
        struct Granted {
            access_token: String,
            refresh_token: Option<String>,
            scope: Option<String>,
        }

        let form = [form, &[("client_id", &self.client_id)]].concat();
        let mut request = client.post(http::endpoint(&self.url, &["oauth2", "token"])).form(&form);
        if let Some(secret) = &self.client_secret {
            request = request.basic_auth(&self.client_id, Some(secret.expose()));
        }
        let scrub =
            |text: &str| self.client_secret.iter().fold(proof.scrub(text), |text, it| it.scrub(&text));
        let granted: Granted = http::json(http::exchange(request, now, scrub).await?).await?;
        Ok(Tokens {
            access_token: Secret::new(granted.access_token),
            refresh_token: granted.refresh_token.map(Secret::new),
            scope: granted.scope,
        })
    }
}
