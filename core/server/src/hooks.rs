//! `/hooks/PLATFORM/BOT`, where a platform delivers its events. The adapter checks the signature.

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;

use crate::refusal::{self, Result};
use crate::{App, request};

/// Small, since it is read before anyone has proved who they are.
const MAX_BODY: usize = 1024 * 1024;

pub async fn platform(State(app): State<App>, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    let uri = head.uri.clone();
    let mut segments = uri.path().split('/').skip(2);
    if let (Some(platform), Some(bot)) = (segments.next(), segments.next()) {
        let request = Request::from_parts(head, request::bytes(body, MAX_BODY).await?);
        if let Some(response) = app.engine.platform_request(platform, bot, request).await {
            return Ok(response.map(Body::from));
        }
    }
    Err(refusal::no_route().await)
}
