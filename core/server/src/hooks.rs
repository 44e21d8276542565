//! `/hooks/NAME` for the fleet's webhooks, and `/hooks/PLATFORM/BOT` for the platforms' events.
//! Neither takes the token: the engine or the adapter checks the sender's signature.

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::RETRY_AFTER;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse as _, Response};
use baton_service::api::{Accepted, MAX_WEBHOOK_BYTES, Rejected};
use serde_json::Value;

use crate::route::{Access, Json, Path, Refusal, Result, Route};
use crate::{App, refusal, request};

/// Small, since it is read before anyone has proved who they are.
const MAX_PLATFORM_BODY: usize = 1024 * 1024;

pub(crate) fn routes() -> Vec<Route> {
    let route = Route::any("/hooks/{*name}", Access::Own, "Store a signed event for a webhook", deliver);
    vec![route.takes::<Value>().answers::<Accepted>(StatusCode::OK)]
}

async fn deliver(State(app): State<App>, Path(path): Path<String>, request: Request) -> Result<Response> {
    let mut segments = path.split('/').filter(|segment| !segment.is_empty());
    match (segments.next(), segments.next()) {
        (Some(name), Some(bot)) => platform(&app, name, bot, request).await,
        (Some(name), None) => webhook(&app, name, request).await,
        _ => Err(refusal::no_route().await),
    }
}

async fn webhook(app: &App, name: &str, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    if !app.engine.fleet().webhooks.contains_key(name) {
        return Err(Refusal::new(StatusCode::NOT_FOUND, Rejected::Unknown));
    }
    if head.method != Method::POST {
        return Err(refusal::wrong_method(head.method).await);
    }
    let body = request::bytes(body, MAX_WEBHOOK_BYTES).await?;
    let rejected = match app.engine.webhook(name, &head.headers, &body).await {
        Ok(accepted) => return Ok(Json(accepted).into_response()),
        Err(rejected) => rejected,
    };
    let status = match &rejected {
        Rejected::Unknown => StatusCode::NOT_FOUND,
        Rejected::Signature(_) => StatusCode::UNAUTHORIZED,
        Rejected::TooLarge | Rejected::TooWide(_) => StatusCode::PAYLOAD_TOO_LARGE,
        Rejected::Flood { retry_after } => {
            let wait = [(RETRY_AFTER, retry_after.as_secs().to_string())];
            return Ok((wait, Refusal::new(StatusCode::TOO_MANY_REQUESTS, &rejected)).into_response());
        }
        Rejected::Store(error) => {
            // This route needs no token, so the cause goes only to the log.
            if !error.is_outage() {
                tracing::error!(%error, webhook = name, "a delivery was not stored");
            }
            return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "it was not stored; send it again"));
        }
    };
    Err(Refusal::new(status, rejected))
}

async fn platform(app: &App, platform: &str, bot: &str, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    let request = Request::from_parts(head, request::bytes(body, MAX_PLATFORM_BODY).await?);
    match app.engine.platform_request(platform, bot, request).await {
        Some(response) => Ok(response.map(Body::from)),
        None => Err(refusal::no_route().await),
    }
}
