//! OAuth 2 with PKCE, for a confidential client. Only an account's latest pair of tokens works.

use std::collections::HashMap;
use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use baton_protocol::{Time, UserId};
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

use super::server::{Answer, Call, Problem};
use super::world::{World, now};
use super::{CLIENT_ID, CLIENT_SECRET};

pub(super) const SCOPES: [&str; 7] =
    ["tweet.read", "tweet.write", "users.read", "offline.access", "dm.read", "dm.write", "media.write"];

pub(super) struct Code {
    account: UserId,
    request: HashMap<String, String>,
    expires: Time,
}

/// The access token and the refresh token.
pub(super) fn pair(account: &UserId, generation: u32) -> (String, String) {
    (format!("access-{account}-{generation}"), format!("refresh-{account}-{generation}"))
}

pub(super) fn caller(world: &World, call: &Call) -> Result<UserId, Problem> {
    let token = call.header("authorization").strip_prefix("Bearer ").unwrap_or_default();
    let mut live = world.users.iter().filter(|(_, user)| !user.expired && !user.revoked);
    let caller = live.find(|(id, user)| pair(id, user.generation).0 == token).map(|(id, _)| id.clone());
    // Echoes the token, to show up a client that passes error messages on unmasked.
    caller.ok_or_else(|| Problem::new(401, "unauthorized", format!("Unauthorized: {token}")))
}

pub(super) fn authorize(world: &mut World, account: &UserId, link: &Url) -> Url {
    let request: HashMap<String, String> = link.query_pairs().into_owned().collect();
    let fixed = ["response_type", "client_id", "code_challenge_method"].map(|key| request[key].as_str());
    assert_eq!(fixed, ["code", CLIENT_ID, "S256"]);
    assert!(request["scope"].split(' ').all(|scope| SCOPES.contains(&scope)), "unknown scope in {link}");
    let code = format!("code-{}", world.next_id());
    let answer = [("state", &request["state"]), ("code", &code)];
    let redirected = Url::parse_with_params(&request["redirect_uri"], answer).unwrap();
    world
        .codes
        .insert(code, Code { account: account.clone(), request, expires: now() + Duration::from_secs(30) });
    redirected
}

pub(super) fn token(world: &mut World, call: &Call) -> Answer {
    let basic = format!("Basic {}", STANDARD.encode(format!("{CLIENT_ID}:{CLIENT_SECRET}")));
    if call.header("authorization") != basic {
        return Err(Problem::new(401, "unauthorized-client", "Missing valid authorization header"));
    }
    let form: HashMap<_, _> = url::form_urlencoded::parse(&call.body).into_owned().collect();
    let field = |name: &str| form.get(name).map_or("", String::as_str);
    let account = match field("grant_type") {
        "authorization_code" => redeem(world, field("code"), field("code_verifier"), field("redirect_uri")),
        "refresh_token" => (world.users.iter())
            .find(|(id, user)| !user.revoked && pair(id, user.generation).1 == field("refresh_token"))
            .map(|(id, _)| id.clone()),
        _ => None,
    };
    let Some(account) = account else {
        let error =
            json!({ "error": "invalid_request", "error_description": "The token or code is invalid." });
        return Ok((StatusCode::BAD_REQUEST, Json(error)).into_response());
    };
    let user = world.user(&account);
    (user.generation, user.expired, user.revoked) = (user.generation + 1, false, false);
    let (access, refresh) = pair(&account, user.generation);
    let mut granted = json!({ "token_type": "bearer", "expires_in": 7200, "access_token": access, "scope": user.scopes.join(" ") });
    if user.scopes.iter().any(|scope| scope == "offline.access") {
        granted["refresh_token"] = refresh.into();
    }
    Ok(Json(granted).into_response())
}

fn redeem(world: &mut World, code: &str, verifier: &str, redirect_uri: &str) -> Option<UserId> {
    let Code { account, request, expires } = world.codes.remove(code)?;
    let is_proven = (43..=128).contains(&verifier.len())
        && request["code_challenge"] == URL_SAFE_NO_PAD.encode(Sha256::digest(verifier));
    if !is_proven || request["redirect_uri"] != redirect_uri || expires < now() {
        return None;
    }
    world.user(&account).scopes = request["scope"].split(' ').map(String::from).collect();
    Some(account)
}
