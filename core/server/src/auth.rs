use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::middleware::Next;
use axum::response::{IntoResponse as _, Response};
use baton_protocol::Secret;
use sha2::{Digest as _, Sha256};
use subtle::ConstantTimeEq as _;

use crate::refusal::Refusal;

/// Runs before any of the body is read.
pub async fn require_token(State(token): State<Secret>, request: Request, next: Next) -> Response {
    let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let problem = match header.and_then(|header| header.split_once(' ')) {
        Some((scheme, given)) if scheme.eq_ignore_ascii_case("bearer") => {
            // Comparing digests hides the token's length as well.
            if Sha256::digest(given.trim()).ct_eq(&Sha256::digest(token.expose())).into() {
                return next.run(request).await;
            }
            "holds the wrong token"
        }
        _ => "must be `Bearer TOKEN`",
    };
    let problem = format!("{problem}. The token is BATON_TOKEN, or else the file `token` in the data folder");
    let refusal = Refusal::invalid("Authorization", problem).with_status(StatusCode::UNAUTHORIZED);
    ([(WWW_AUTHENTICATE, "Bearer")], refusal).into_response()
}
