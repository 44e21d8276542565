//! A tool call and its result, on a model. One plain call would hide most of what servers refuse.

use std::time::Duration;

use baton_config::{ModelApi, ModelConfig};
use baton_embedded::Status;
use baton_ports::model::{ModelError, ModelErrorKind, Request, ToolCall, ToolChoice, Turn};
use baton_ports::tool::ToolSpec;
use baton_protocol::Finding;
use serde_json::json;
use tokio::time::{Instant, timeout};

use crate::setup::report;

/// A local server may have to load the model first.
const TIME: Duration = Duration::from_secs(120);
/// Room to think before so plain a call. An answer that is cut off still passes.
const MAX_OUTPUT: u32 = 1024;
const TOOL: &str = "note";

pub async fn test(config: &ModelConfig) -> Finding {
    let name = report::model(config);
    if config.api == ModelApi::Embedded {
        return embedded(config, &name);
    }
    let started = Instant::now();
    match timeout(TIME, exchange(config)).await {
        Ok(Ok(called)) => {
            let answered = format!("{name} answered in {:.1} s", started.elapsed().as_secs_f64());
            match called {
                true => Finding::ok(format!("{answered}, called a tool and took its result")),
                false if config.tools => {
                    Finding::warning(format!("{answered}, but called no tool when told to"))
                }
                false => Finding::ok(format!("{answered}, and is given no tools")),
            }
        }
        Ok(Err(error)) if matches!(error.kind, ModelErrorKind::RateLimited(_)) => {
            Finding::warning(error.message)
        }
        Ok(Err(error)) => Finding::problem(error.message),
        Err(_) => Finding::problem(format!("{name} did not answer within {} s", TIME.as_secs())),
    }
}

/// Whether the model called the tool.
async fn exchange(config: &ModelConfig) -> Result<bool, ModelError> {
    let (model, mut request) = (baton_models::connect(config)?, request(config));
    let reply = model.call(&request, &mut |_| {}).await?;
    if !config.tools {
        return Ok(false);
    }
    let called = !reply.calls.is_empty();
    let (text, calls, opaque) = if called {
        (reply.text, reply.calls, reply.opaque)
    } else {
        // The engine also makes calls on a model's behalf, which its server must take.
        let call = ToolCall {
            id: "doctor".into(),
            name: TOOL.into(),
            arguments: json!({ "text": "OK" }).to_string(),
        };
        (String::new(), vec![call], None)
    };
    let results = Vec::from_iter(calls.iter().map(|call| Turn::ToolResult {
        call_id: call.id.clone(),
        text: "Noted.".to_owned(),
        is_error: false,
        images: Vec::new(),
    }));
    request.turns.push(Turn::Assistant { text, calls, opaque });
    request.turns.extend(results);
    request.choice = ToolChoice::Auto;
    model.call(&request, &mut |_| {}).await.map_err(|error| ModelError {
        message: format!("given a tool's result, {}", error.message),
        ..error
    })?;
    Ok(called)
}

/// Two of the user's turns in a row, as most conversations have.
fn request(config: &ModelConfig) -> Request {
    let tool = ToolSpec {
        name: TOOL.to_owned(),
        description: "Writes a note.".to_owned(),
        parameters: json!({
            "type": "object", "properties": { "text": { "type": "string" } },
            "required": ["text"], "additionalProperties": false,
        }),
    };
    let order = if config.tools { "Call the tool `note` with the text OK. Then say OK." } else { "Say OK." };
    Request {
        system: "This is a connection test.".to_owned(),
        tools: Vec::from_iter(config.tools.then_some(tool)).into(),
        choice: ToolChoice::Required,
        turns: ["Hello.", order].map(|text| Turn::User { text: text.to_owned(), images: Vec::new() }).into(),
        max_output: config.max_output.min(MAX_OUTPUT),
        cache_key: "doctor".to_owned(),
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
