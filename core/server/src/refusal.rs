//! Every error, on every route, in the shape that OpenAI's clients understand.

use std::fmt::Display;

use axum::Json;
use axum::http::header::WWW_AUTHENTICATE;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use baton_service::api;
use schemars::JsonSchema;
use serde::Serialize;

/// A parser's complaint may quote the request, which can be megabytes long.
const MAX_CHARS: usize = 600;

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct Refusal {
    status: StatusCode,
    field: Option<String>,
    problem: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Refused {
    error: Reason,
}

#[derive(Serialize, JsonSchema)]
struct Reason {
    message: String,
    r#type: &'static str,
    /// The field that is wrong.
    param: Option<String>,
    /// Always null.
    code: Option<String>,
}

impl Refusal {
    pub fn new(status: StatusCode, problem: impl Display) -> Self {
        Self { status, field: None, problem: clip(problem) }
    }

    /// `problem` completes a sentence that starts with the field.
    pub fn invalid(field: impl Display, problem: impl Display) -> Self {
        Self { field: Some(clip(field)), ..Self::new(StatusCode::BAD_REQUEST, problem) }
    }

    /// `field` names something that is not there, and `sentence` says so in a person's words.
    pub fn missing(field: &str, sentence: impl Display) -> Self {
        Self { field: Some(field.to_owned()), ..Self::new(StatusCode::NOT_FOUND, sentence) }
    }

    pub fn stopping() -> Self {
        let problem = "the fleet is shutting down; its unfinished work goes on at the next start";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, problem)
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// For a route whose fields have other names than the engine's.
    pub fn renamed(self, names: &[(&str, &str)]) -> Self {
        let renamed = names.iter().find(|(ours, _)| Some(*ours) == self.field.as_deref());
        Self { field: renamed.map(|(_, theirs)| (*theirs).to_owned()).or(self.field), ..self }
    }

    pub fn message(&self) -> String {
        match &self.field {
            Some(field) if self.status != StatusCode::NOT_FOUND => format!("`{field}` {}", self.problem),
            _ => self.problem.clone(),
        }
    }

    pub fn body(&self) -> Refused {
        let kind = match self.status {
            StatusCode::UNAUTHORIZED => "authentication_error",
            StatusCode::FORBIDDEN => "permission_error",
            StatusCode::NOT_FOUND => "not_found_error",
            StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
            status if status.is_server_error() => "server_error",
            _ => "invalid_request_error",
        };
        Refused {
            error: Reason { message: self.message(), r#type: kind, param: self.field.clone(), code: None },
        }
    }
}

impl From<api::Error> for Refusal {
    fn from(error: api::Error) -> Self {
        match error {
            api::Error::Invalid { field, problem } => Self::invalid(field, problem),
            api::Error::NotFound { field, problem } => Self::missing(field, problem),
            api::Error::Forbidden(problem) => Self::new(StatusCode::FORBIDDEN, problem),
            api::Error::Conflict(problem) => Self::new(StatusCode::CONFLICT, problem),
            api::Error::Store(error) => {
                if !error.is_outage() {
                    tracing::error!(%error, "a request failed");
                }
                Self::new(StatusCode::SERVICE_UNAVAILABLE, error)
            }
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let challenge = (self.status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (self.status, challenge, Json(self.body())).into_response()
    }
}

pub async fn no_route() -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, "there is no such route")
}

pub async fn wrong_method(method: Method) -> Refusal {
    Refusal::new(StatusCode::METHOD_NOT_ALLOWED, format!("this route does not take {method}"))
}

fn clip(text: impl Display) -> String {
    let mut text = text.to_string();
    if let Some((end, _)) = text.char_indices().nth(MAX_CHARS) {
        text.truncate(end);
        text.push('…');
    }
    text
}
