//! Who is asking, and whether their token or sign-in reaches the route.

pub(crate) mod cookie;
pub(crate) mod origin;

use axum::extract::{FromRequestParts, Request, State};
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use baton_protocol::Secret;
use baton_service::Engine;
use baton_service::api::{Credential, Scope, TokenKind};
use sha2::{Digest as _, Sha256};
use subtle::ConstantTimeEq as _;
use tokio_util::sync::CancellationToken;

use crate::App;
use crate::refusal::{Refusal, Result};

/// The tokens that the operator sets, which are in no table.
#[derive(Clone, Debug)]
pub struct Keys {
    pub admin: Secret,
    /// It has the `metrics` scope alone.
    pub metrics: Option<Secret>,
}

/// Whoever made the request.
#[derive(Clone)]
pub(crate) struct Caller {
    /// It acts as them.
    pub engine: Engine,
    pub credential: Credential,
    stopping: CancellationToken,
}

/// Runs before any of the body is read.
pub(crate) async fn guard(
    State((app, access)): State<(App, Access)>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let (mut head, body) = request.into_parts();
    let caller = Caller::identify(&app, &head).await?;
    if let Access::Scope(scope) = access {
        caller.require(scope)?;
    }
    head.extensions.insert(caller);
    let mut response = next.run(Request::from_parts(head, body)).await;
    // A shared cache knows nothing of cookies, and would show one person's answer to the next.
    response.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    Ok(response)
}

impl Caller {
    pub async fn identify(app: &App, head: &Parts) -> Result<Self> {
        let credential = match (bearer(head), cookie::read(app, &head.headers)) {
            (Some(token), _) => match app.keys.scope(token) {
                Some(scope) => Credential::of_operator(&app.engine, scope),
                None => app
                    .engine
                    .authenticate(TokenKind::Api, token)
                    .await?
                    .ok_or_else(|| unknown("holds a token that is wrong, has expired or was revoked"))?,
            },
            (None, Some(session)) => {
                origin::check(app, head)?;
                let credential = app.engine.authenticate(TokenKind::Session, session).await?;
                let ended = "your sign-in has ended. `baton console` gives a new link";
                credential.ok_or_else(|| Refusal::new(StatusCode::UNAUTHORIZED, ended))?
            }
            (None, None) => return Err(unknown("must be `Bearer TOKEN`")),
        };
        if expected_person(head).is_some_and(|person| person != credential.holder.person) {
            let problem = format!("this browser is now signed in as {}", credential.holder.name);
            return Err(Refusal::new(StatusCode::PRECONDITION_FAILED, problem));
        }
        let engine = app.engine.acting_as(credential.holder.clone());
        Ok(Self { engine, credential, stopping: app.stopping.clone() })
    }

    pub fn require(&self, scope: Scope) -> Result<()> {
        if self.credential.allows(scope) {
            Ok(())
        } else {
            Err(Refusal::new(StatusCode::FORBIDDEN, format!("this needs the scope `{}`", scope.word())))
        }
    }

    /// Waits until they may be served no longer, and says why. Whatever stays open ends on it.
    pub async fn gone(&self) -> Refusal {
        tokio::select! {
            () = self.stopping.cancelled() => Refusal::stopping(),
            () = self.engine.lapsed(&self.credential) => {
                Refusal::new(StatusCode::UNAUTHORIZED, "the token or sign-in has ended, or its role has changed")
            }
        }
    }
}

impl FromRequestParts<App> for Caller {
    type Rejection = Refusal;

    /// On a route that needs none, a handler may still ask, with `Result<Caller>`.
    async fn from_request_parts(head: &mut Parts, app: &App) -> Result<Self> {
        match head.extensions.get::<Self>() {
            Some(caller) => Ok(caller.clone()),
            None => Self::identify(app, head).await,
        }
    }
}

impl Keys {
    pub(crate) fn is_admin(&self, given: &str) -> bool {
        same(given, &self.admin)
    }

    fn scope(&self, given: &str) -> Option<Scope> {
        let scrapes = || self.metrics.as_ref().is_some_and(|key| same(given, key));
        self.is_admin(given).then_some(Scope::All).or_else(|| scrapes().then_some(Scope::Metrics))
    }
}

/// Any other scheme is a proxy's own, and leaves the cookie to decide.
fn bearer(head: &Parts) -> Option<&str> {
    let (scheme, token) = head.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

/// Whom a page of the console shows as signed in. All tabs share one cookie, which another may have replaced.
fn expected_person(head: &Parts) -> Option<String> {
    let (person, _) = url::form_urlencoded::parse(head.headers.get("baton-person")?.as_bytes()).next()?;
    Some(person.into_owned())
}

/// Comparing digests hides the key's length as well.
fn same(given: &str, key: &Secret) -> bool {
    Sha256::digest(given).ct_eq(&Sha256::digest(key.expose())).into()
}

fn unknown(problem: &str) -> Refusal {
    let problem =
        format!("{problem}. The admin's is BATON_TOKEN, or else the file `token` in the data folder");
    Refusal::invalid("Authorization", problem).with_status(StatusCode::UNAUTHORIZED)
}

/// What a request must show. What its person's role allows is for the engine to say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Open,
    /// The handler checks a credential of its own kind, such as a signature.
    Own,
    /// Any token or sign-in.
    Anyone,
    Scope(Scope),
}

impl From<Scope> for Access {
    fn from(scope: Scope) -> Self {
        Self::Scope(scope)
    }
}

impl Access {
    pub fn needs_caller(self) -> bool {
        matches!(self, Self::Anyone | Self::Scope(_))
    }
}
