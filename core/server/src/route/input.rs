//! A handler's arguments. Each refuses what is wrong by the field's name.

use axum::extract::path::ErrorKind;
use axum::extract::rejection::PathRejection;
use axum::extract::{self, FromRequest, FromRequestParts, RawPathParams, Request, State, WebSocketUpgrade};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::{Caller, Operation, Refusal, Result};
use crate::request;

/// The values in the route's braces: one value, a tuple or a struct.
pub(crate) struct Path<T>(pub T);

pub(crate) struct Query<T>(pub T);

/// A JSON object, of whatever `Content-Type`. No body counts as `{}`.
pub(crate) struct Body<T>(pub T);

pub(crate) trait Input {
    fn describe(_: &mut Operation<'_>) {}
}

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let raw = RawPathParams::from_request_parts(parts, state).await;
        let raw = raw.map_err(|_| Refusal::invalid("path", "is not UTF-8 text"))?;
        if let Some((name, _)) = raw.iter().find(|(_, value)| value.contains(char::is_control)) {
            return Err(Refusal::invalid(name, "holds a control character"));
        }
        let error = match extract::Path::from_request_parts(parts, state).await {
            Ok(extract::Path(values)) => return Ok(Self(values)),
            Err(PathRejection::FailedToDeserializePathParams(error)) => error,
            Err(other) => return Err(Refusal::invalid("path", format!("is wrong: {other}"))),
        };
        let name = |index| raw.iter().nth(index).map_or("path", |(name, _)| name);
        Err(match error.kind() {
            ErrorKind::ParseError { .. } => Refusal::invalid(name(0), "must be a number"),
            ErrorKind::ParseErrorAtIndex { index, .. } => Refusal::invalid(name(*index), "must be a number"),
            ErrorKind::ParseErrorAtKey { key, .. } => Refusal::invalid(key, "must be a number"),
            other => Refusal::invalid("path", format!("is wrong: {other}")),
        })
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        request::query(&parts.uri).map(Self)
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        request::json(request.into_body()).await.map(Self)
    }
}

impl<T: JsonSchema> Input for Path<T> {
    fn describe(operation: &mut Operation<'_>) {
        operation.takes_path::<T>();
    }
}

impl<T: JsonSchema> Input for Query<T> {
    fn describe(operation: &mut Operation<'_>) {
        operation.takes_query::<T>();
    }
}

impl<T: JsonSchema> Input for Body<T> {
    fn describe(operation: &mut Operation<'_>) {
        operation.takes_body::<T>();
    }
}

impl Input for WebSocketUpgrade {
    fn describe(operation: &mut Operation<'_>) {
        operation.serves(StatusCode::SWITCHING_PROTOCOLS, None);
    }
}

impl<T: Input, E> Input for Result<T, E> {
    fn describe(operation: &mut Operation<'_>) {
        T::describe(operation);
    }
}

impl<T> Input for State<T> {}
impl Input for Caller {}
impl Input for HeaderMap {}
impl Input for Method {}
impl Input for Uri {}
impl Input for Request {}
impl Input for axum::body::Body {}
