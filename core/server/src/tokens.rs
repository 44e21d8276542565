//! `/v1/tokens`, and signing in to the console.

use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::NoContent;
use baton_service::api::{Issued, Me, NewToken, SESSION_LASTS, SignInLink, TokenId, TokenKind, TokenView};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::auth::{cookie, origin};
use crate::route::{Access, Body, Caller, Created, Json, Path, Refusal, Result, Route, Scope};
use crate::{App, request};

/// Small, since it is read before anyone has proved who they are.
const MAX_SIGN_IN: usize = 4096;

type WithCookie<T> = ([(HeaderName, String); 1], T);

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/me", Access::Anyone, "Say who is asking", me),
        Route::post("/v1/session", Access::Own, "Sign in, and get a cookie", sign_in).takes::<SignIn>(),
        Route::delete("/v1/session", Access::Anyone, "Sign out", sign_out),
        Route::post("/v1/sign-in-links", Scope::All, "Make a link that signs in once", link),
        Route::get("/v1/tokens", Scope::All, "List tokens and sign-ins", list),
        Route::post("/v1/tokens", Scope::All, "Make a token", create),
        Route::delete("/v1/tokens/{id}", Scope::All, "Revoke a token, or end a sign-in", revoke),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SignIn {
    /// That of a sign-in link, or the admin's token.
    code: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LinkFor {
    /// Someone in `people`. By default, whoever asks.
    person: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct TokenList {
    tokens: Vec<TokenView>,
}

async fn me(caller: Caller) -> Json<Me> {
    Json(Me::of(&caller.credential, &caller.engine.fleet()))
}

async fn sign_in(State(app): State<App>, request: Request) -> Result<WithCookie<Json<Me>>> {
    let (head, body) = request.into_parts();
    // Another site could otherwise sign a visitor in as someone else, and read what they then type.
    origin::check(&app, &head)?;
    let SignIn { code } = request::object(&request::bytes(body, MAX_SIGN_IN).await?)?;
    let session = if app.keys.is_admin(code.trim()) {
        Some(app.engine.sign_in().await?)
    } else {
        app.engine.sign_in_with(code.trim()).await?
    };
    let (secret, credential) = session.ok_or_else(|| {
        let problem = "is wrong, has expired or was used before. `baton console` gives a new link";
        Refusal::invalid("code", problem).with_status(StatusCode::UNAUTHORIZED)
    })?;
    Ok((
        [cookie::write(&app, &head.headers, secret.expose(), SESSION_LASTS)],
        Json(Me::of(&credential, &app.engine.fleet())),
    ))
}

async fn sign_out(
    State(app): State<App>,
    caller: Caller,
    headers: HeaderMap,
) -> Result<WithCookie<NoContent>> {
    if let Some(session) = caller.credential.token.filter(|token| token.kind == TokenKind::Session) {
        caller.engine.revoke_token(session.id).await?;
    }
    Ok(([cookie::write(&app, &headers, "", Duration::ZERO)], NoContent))
}

async fn link(caller: Caller, Body(LinkFor { person }): Body<LinkFor>) -> Result<Created<SignInLink>> {
    may_issue(&caller)?;
    Ok(Created(caller.engine.sign_in_link(person.as_deref()).await?))
}

async fn list(caller: Caller) -> Result<Json<TokenList>> {
    Ok(Json(TokenList { tokens: caller.engine.tokens().await? }))
}

async fn create(caller: Caller, Body(new): Body<NewToken>) -> Result<Created<Issued>> {
    may_issue(&caller)?;
    Ok(Created(caller.engine.create_token(new).await?))
}

async fn revoke(caller: Caller, Path(id): Path<TokenId>) -> Result<Json<TokenView>> {
    Ok(Json(caller.engine.revoke_token(id).await?))
}

/// What a token made would outlive its expiry and its revocation.
fn may_issue(caller: &Caller) -> Result<()> {
    match &caller.credential.token {
        Some(token) if token.kind == TokenKind::Api => Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "a token cannot make tokens or sign-in links. Use the admin's token or the console",
        )),
        _ => Ok(()),
    }
}
