//! Model providers' wire formats: Chat Completions, Responses and Anthropic Messages.
//!
//! A call is one attempt. Retries, fallback and prices belong to the engine.

mod anthropic;
mod chat;
mod endpoint;
mod failure;
mod format;
mod history;
mod http;
#[cfg(test)]
mod properties;
mod responses;
mod schema;
mod sse;

use std::sync::Arc;

use async_trait::async_trait;
use baton_config::{ModelApi, ModelConfig};
use baton_engine::model::{Model, ModelError, ModelErrorKind, OnText, Reply, Request};

use crate::endpoint::Endpoint;
use crate::format::Format;
use crate::http::Limits;

/// Does no I/O: connections are opened by the first call, and shared by all models.
pub fn connect(config: &ModelConfig) -> Result<Arc<dyn Model>, ModelError> {
    let format: &dyn Format = match config.api {
        ModelApi::OpenaiChat => &chat::Chat,
        ModelApi::OpenaiResponses => &responses::Responses,
        ModelApi::Anthropic => &anthropic::Anthropic,
        ModelApi::Embedded => {
            let message =
                format!("{} is an embedded model, which has no provider to connect to", config.name);
            return Err(ModelError::new(ModelErrorKind::Permanent, message));
        }
    };
    Ok(Arc::new(Remote { endpoint: Endpoint::new(config, format)?, format }))
}

struct Remote {
    endpoint: Endpoint,
    format: &'static dyn Format,
}

#[async_trait]
impl Model for Remote {
    async fn call(&self, request: &Request, on_text: &mut OnText<'_>) -> Result<Reply, ModelError> {
        let outcome = http::call(&self.endpoint, self.format, request, on_text, Limits::STANDARD).await;
        let mut reply = outcome.map_err(|failure| failure.report(&self.endpoint))?;
        history::complete_calls(&mut reply, request);
        Ok(reply)
    }
}
