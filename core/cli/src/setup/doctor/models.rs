//! One small call to a model.

use std::time::Duration;

use baton_config::{ModelApi, ModelConfig};
use baton_embedded::Status;
use baton_engine::model::{ModelErrorKind, Request, Turn};
use baton_engine::tool::ToolSpec;
use baton_protocol::Finding;
use serde_json::json;
use tokio::time::{Instant, timeout};

use crate::setup::report;

/// A local server may have to load the model first.
const TIME: Duration = Duration::from_secs(120);
/// The least that OpenAI's Responses API accepts. An answer that is cut off still passes.
const MAX_OUTPUT: u32 = 16;

pub async fn test(config: &ModelConfig) -> Finding {
    let name = report::model(config);
    if config.api == ModelApi::Embedded {
        return embedded(config, &name);
    }
    let started = Instant::now();
    let call = async { baton_models::connect(config)?.call(&request(), &mut |_| {}).await };
    match timeout(TIME, call).await {
        Ok(Ok(_)) => Finding::ok(format!("{name} answered in {:.1} s", started.elapsed().as_secs_f64())),
        Ok(Err(error)) if matches!(error.kind, ModelErrorKind::RateLimited(_)) => {
            Finding::warning(error.message)
        }
        Ok(Err(error)) => Finding::problem(error.message),
        Err(_) => Finding::problem(format!("{name} did not answer within {} s", TIME.as_secs())),
    }
}

/// It offers a tool, since every bot does and some servers refuse them.
fn request() -> Request {
    let tool = ToolSpec {
        name: "note".to_owned(),
        description: "Not needed here.".to_owned(),
        parameters: json!({ "type": "object", "properties": { "text": { "type": "string" } } }),
    };
    Request {
        system: "This is a connection test.".to_owned(),
        tools: vec![tool].into(),
        turns: vec![Turn::User { text: "Say OK.".to_owned(), images: Vec::new() }],
        max_output: MAX_OUTPUT,
        cache_key: "doctor".to_owned(),
        ..Request::default()
    }
}

/// A call could take a download and minutes of work.
fn embedded(config: &ModelConfig, name: &str) -> Finding {
    match baton_embedded::status(config) {
        Ok(Status::Ready) => Finding::ok(format!("{name}, is ready")),
        Ok(Status::Local) => Finding::warning(format!("{name}, will be quantised at its first use")),
        Ok(Status::Download { bytes }) => {
            let size = bytes.map(|bytes| format!(" ({:.1} GB)", bytes as f64 / 1e9)).unwrap_or_default();
            Finding::warning(format!("{name}, will be downloaded at its first use{size}"))
        }
        Err(error) => Finding::problem(error.to_string()),
    }
}
