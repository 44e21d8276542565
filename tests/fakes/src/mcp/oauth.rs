//! Its authorisation server: OAuth 2.1 with PKCE, resource indicators and dynamic registration. A
//! refresh token works once, and using one again revokes them all.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use base64::Engine as _;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};
use url::Url;

use super::{Shared, lock};

/// A confidential client that was registered by hand, for any port on 127.0.0.1.
pub const CLIENT_ID: &str = "registered-client";
pub const CLIENT_SECRET: &str = "registered-client-secret";
const SCOPE: &str = "tools";

type Fields = HashMap<String, String>;

#[derive(Default)]
pub struct Grants {
    /// In seconds. An hour, if `None`.
    pub lifetime: Option<u64>,
    /// The person says no.
    pub refuses: bool,
    pub refreshes: usize,
    /// Every token that was ever given out.
    pub issued: Vec<String>,
    /// Each client that registered itself, with the one address that it may be sent back to.
    clients: HashMap<String, String>,
    /// The request that each unused code answers.
    codes: HashMap<String, Fields>,
    access: HashMap<String, Instant>,
    /// The one that works, and its client.
    refresh: Option<(String, String)>,
}

impl Grants {
    pub(super) fn accepts(&self, token: &str) -> bool {
        self.access.get(token).is_some_and(|expiry| Instant::now() < *expiry)
    }

    pub fn expire_access(&mut self) {
        self.access.clear();
    }

    pub fn revoke(&mut self) {
        self.access.clear();
        self.refresh = None;
    }

    fn issue(&mut self, client: &str) -> Value {
        let (access, refresh, lifetime) =
            (random("access"), random("refresh"), self.lifetime.unwrap_or(3600));
        self.access.insert(access.clone(), Instant::now() + Duration::from_secs(lifetime));
        self.refresh = Some((refresh.clone(), client.to_owned()));
        self.issued.extend([access.clone(), refresh.clone()]);
        json!({ "access_token": access, "token_type": "Bearer", "expires_in": lifetime, "refresh_token": refresh })
    }
}

pub(super) fn routes() -> Router<Shared> {
    Router::new()
        .route("/.well-known/oauth-protected-resource/mcp", get(resource))
        .route("/.well-known/oauth-authorization-server/login", get(metadata))
        .route("/login/register", post(register))
        .route("/login/authorize", get(authorize))
        .route("/login/token", post(token))
}

async fn resource(State(world): State<Shared>) -> Json<Value> {
    let world = lock(&world);
    let issuer = format!("{}/login", world.base);
    Json(
        json!({ "resource": world.resource(), "authorization_servers": [issuer], "scopes_supported": [SCOPE] }),
    )
}

async fn metadata(State(world): State<Shared>) -> Json<Value> {
    let issuer = format!("{}/login", lock(&world).base);
    Json(json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{issuer}/authorize"),
        "token_endpoint": format!("{issuer}/token"),
        "registration_endpoint": format!("{issuer}/register"),
        "response_types_supported": ["code"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["none", "client_secret_basic"],
        "authorization_response_iss_parameter_supported": true,
    }))
}

async fn register(State(world): State<Shared>, Json(client): Json<Value>) -> Response {
    let Some(redirect) = client["redirect_uris"][0].as_str().filter(|uri| is_loopback(uri)) else {
        return error("invalid_redirect_uri");
    };
    let id = random("client");
    lock(&world).grants.clients.insert(id.clone(), redirect.to_owned());
    (StatusCode::CREATED, Json(json!({ "client_id": id, "redirect_uris": [redirect] }))).into_response()
}

async fn authorize(State(world): State<Shared>, Query(asked): Query<Fields>) -> Response {
    let mut world = lock(&world);
    let (client, redirect) = (field(&asked, "client_id"), field(&asked, "redirect_uri"));
    let is_known = world.grants.clients.get(client).is_some_and(|registered| registered == redirect)
        || (client == CLIENT_ID && is_loopback(redirect));
    let expected = [
        ("response_type", "code"),
        ("code_challenge_method", "S256"),
        ("scope", SCOPE),
        ("resource", &world.resource()),
    ];
    let is_whole = expected.iter().all(|(name, value)| field(&asked, name) == *value)
        && field(&asked, "code_challenge").len() == 43
        && !field(&asked, "state").is_empty();
    let (true, Ok(mut back)) = (is_known && is_whole, Url::parse(redirect)) else {
        return error("invalid_request");
    };
    let code = random("code");
    let answer = if world.grants.refuses { ("error", "access_denied") } else { ("code", code.as_str()) };
    let issuer = format!("{}/login", world.base);
    back.query_pairs_mut().extend_pairs([answer, ("state", field(&asked, "state")), ("iss", &issuer)]);
    world.grants.codes.insert(code, asked);
    Redirect::to(back.as_str()).into_response()
}

async fn token(State(world): State<Shared>, headers: HeaderMap, Form(form): Form<Fields>) -> Response {
    let mut world = lock(&world);
    let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{CLIENT_ID}:{CLIENT_SECRET}")));
    let client = match headers.get("authorization") {
        Some(given) if *given == basic => CLIENT_ID,
        None if world.grants.clients.contains_key(field(&form, "client_id")) => field(&form, "client_id"),
        _ => return error("invalid_client"),
    };
    if field(&form, "resource") != world.resource() {
        return error("invalid_target");
    }
    let grants = &mut world.grants;
    let is_valid = match field(&form, "grant_type") {
        "authorization_code" => grants.codes.remove(field(&form, "code")).is_some_and(|asked| {
            let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(field(&form, "code_verifier")));
            [
                ("client_id", client),
                ("redirect_uri", field(&form, "redirect_uri")),
                ("code_challenge", &challenge),
            ]
            .iter()
            .all(|(name, value)| field(&asked, name) == *value)
        }),
        "refresh_token" => {
            grants.refreshes += 1;
            grants.refresh == Some((field(&form, "refresh_token").to_owned(), client.to_owned()))
        }
        _ => return error("unsupported_grant_type"),
    };
    if !is_valid {
        grants.revoke();
        return error("invalid_grant");
    }
    Json(grants.issue(client)).into_response()
}

fn field<'a>(fields: &'a Fields, name: &str) -> &'a str {
    fields.get(name).map_or("", String::as_str)
}

fn is_loopback(uri: &str) -> bool {
    uri.starts_with("http://127.0.0.1:")
}

fn random(kind: &str) -> String {
    format!("{kind}-{:032x}", rand::random::<u128>())
}

fn error(code: &str) -> Response {
    (StatusCode::BAD_REQUEST, Json(json!({ "error": code }))).into_response()
}
