//! A handler's results.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, NoContent, Response};
use schemars::JsonSchema;
use serde::Serialize;

use super::Operation;

/// JSON, with status 201.
pub(crate) struct Created<T>(pub T);

/// JSON, with status 202.
pub(crate) struct Accepted<T>(pub T);

pub(crate) trait Output {
    fn describe(_: &mut Operation<'_>) {}
}

impl<T: Serialize> IntoResponse for Created<T> {
    fn into_response(self) -> Response {
        (StatusCode::CREATED, Json(self.0)).into_response()
    }
}

impl<T: Serialize> IntoResponse for Accepted<T> {
    fn into_response(self) -> Response {
        (StatusCode::ACCEPTED, Json(self.0)).into_response()
    }
}

macro_rules! json_outputs {
    ($($wrapper:ident: $status:ident),+) => {$(
        impl<T: JsonSchema> Output for $wrapper<T> {
            fn describe(operation: &mut Operation<'_>) {
                operation.answers::<T>(StatusCode::$status, "application/json");
            }
        }
    )+};
}
json_outputs!(Json: OK, Created: CREATED, Accepted: ACCEPTED);

impl Output for NoContent {
    fn describe(operation: &mut Operation<'_>) {
        operation.serves(StatusCode::NO_CONTENT, None);
    }
}

impl<T> Output for Html<T> {
    fn describe(operation: &mut Operation<'_>) {
        operation.serves(StatusCode::OK, Some("text/html"));
    }
}

impl<T: Output, E> Output for Result<T, E> {
    fn describe(operation: &mut Operation<'_>) {
        T::describe(operation);
    }
}

/// With headers.
impl<H, T: Output, const N: usize> Output for ([H; N], T) {
    fn describe(operation: &mut Operation<'_>) {
        T::describe(operation);
    }
}

/// The route says what it holds, with `answers`, `streams` or `serves`.
impl Output for Response {}
