//! Model providers' wire formats: Chat Completions, Responses, Anthropic Messages and Ollama's own.
//!
//! A call is one attempt, though a request that is refused for its form is sent again in another.
//! Retries, fallback and prices belong to the engine.

mod anthropic;
mod chat;
mod endpoint;
mod failure;
mod format;
mod history;
mod http;
mod manners;
mod ollama;
mod overflow;
#[cfg(test)]
mod properties;
mod responses;
mod schema;
mod speech;
mod sse;
mod value;
mod xai;

use std::borrow::Cow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use baton_config::{ModelApi, ModelConfig, Vendor};
use baton_ports::model::{Model, ModelError, ModelErrorKind, OnText, Reply, Request};

use crate::endpoint::Endpoint;
use crate::format::Format;
use crate::http::Limits;
use crate::manners::Manners;
pub use crate::ollama::models as ollama_models;
pub use crate::speech::transcriber;

/// Does no I/O: connections are opened by the first call, and shared by all models.
pub fn connect(config: &ModelConfig) -> Result<Arc<dyn Model>, ModelError> {
    let format: &dyn Format = match config.api {
        ModelApi::OpenaiChat if config.vendor == Vendor::Ollama => &ollama::Ollama,
        ModelApi::OpenaiChat => &chat::Chat,
        ModelApi::OpenaiResponses => &responses::Responses,
        ModelApi::Anthropic => &anthropic::Anthropic,
        ModelApi::Embedded => {
            let message =
                format!("{} is an embedded model, which has no provider to connect to", config.name);
            return Err(ModelError::new(ModelErrorKind::Permanent, message));
        }
    };
    let manners = Mutex::new(Manners::of(config));
    Ok(Arc::new(Remote { endpoint: Endpoint::new(config, |base| format.path(base))?, format, manners }))
}

struct Remote {
    endpoint: Endpoint,
    format: &'static dyn Format,
    /// What is known of the server, and what it has taught us since.
    manners: Mutex<Manners>,
}

impl Remote {
    fn manners(&self) -> MutexGuard<'_, Manners> {
        self.manners.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Model for Remote {
    async fn call(&self, request: &Request, on_text: &mut OnText<'_>) -> Result<Reply, ModelError> {
        let Self { endpoint, format, .. } = self;
        let request = if endpoint.takes_tools {
            Cow::Borrowed(request)
        } else {
            Cow::Owned(history::without_tools(request))
        };
        let known = *self.manners();
        let mut manners = known;
        // Each round gives way on one more point, so there are few.
        let mut reply = loop {
            let body = format.body(endpoint, &request, manners);
            let failure = match http::call(endpoint, *format, &request, body, on_text, Limits::STANDARD).await
            {
                Ok(reply) => break reply,
                Err(failure) => failure,
            };
            match manners.after(&failure, &request) {
                Some(next) if !failure.maybe_billed => manners = next,
                // The engine must book this attempt before it makes the next.
                Some(next) => {
                    *self.manners() = next;
                    return Err(ModelError { kind: ModelErrorKind::Malformed, ..failure.report(endpoint) });
                }
                None => return Err(failure.report(endpoint)),
            }
        };
        if manners != known {
            *self.manners() = manners;
        }
        history::complete_calls(&mut reply, &request);
        Ok(reply)
    }
}
