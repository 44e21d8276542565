//! Runs, model calls and tool calls, under OpenTelemetry's GenAI names. An error is given by its
//! kind alone, since its message may quote a prompt or a page.

use baton_config::{ModelApi, ModelConfig};
use baton_ports::model::{ModelError, ModelErrorKind, Reply, Request};
use baton_store::{Run, ToolCall};
use tracing::field::Empty;
use tracing::{Span, debug_span};

/// The `tracing` target of the spans that follow OpenTelemetry's GenAI conventions.
pub const TRACES: &str = "gen_ai";

/// Lasts while one worker has the run, so a run that waits has one for each stretch of work.
pub(crate) fn run(run: &Run) -> Span {
    debug_span!(
        target: TRACES,
        parent: None,
        "invoke_agent",
        otel.name = format!("invoke_agent {}", run.bot),
        otel.status_code = Empty,
        gen_ai.operation.name = "invoke_agent",
        gen_ai.agent.name = run.bot.as_str(),
        gen_ai.conversation.id = %run.conversation,
        baton.run = run.id.0,
        baton.parent_run = run.parent.map(|parent| parent.0),
        baton.trigger = run.trigger_id.0,
        baton.cause = run.cause.word(),
        "error.type" = Empty,
    )
}

pub(crate) fn model(config: &ModelConfig, request: &Request) -> Span {
    let provider = match config.api {
        ModelApi::OpenaiChat | ModelApi::OpenaiResponses => "openai",
        ModelApi::Anthropic => "anthropic",
        ModelApi::Embedded => "embedded",
    };
    let url = if config.api != ModelApi::Embedded { Some(&config.url) } else { None };
    debug_span!(
        target: TRACES,
        "chat",
        otel.name = format!("chat {}", config.name),
        otel.kind = if url.is_some() { "client" } else { "internal" },
        otel.status_code = Empty,
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = provider,
        gen_ai.request.model = config.name,
        gen_ai.request.max_tokens = i64::from(request.max_output),
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.cache_creation.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        server.address = url.and_then(|url| url.host_str()),
        server.port = url.and_then(|url| url.port_or_known_default()).map(i64::from),
        "error.type" = Empty,
    )
}

pub(crate) fn answered(span: &Span, result: &Result<Reply, ModelError>) {
    match result {
        Ok(Reply { usage: None, .. }) => {}
        Ok(Reply { usage: Some(usage), .. }) => {
            for (field, tokens) in [
                ("gen_ai.usage.input_tokens", usage.input),
                ("gen_ai.usage.cache_read.input_tokens", usage.cached),
                ("gen_ai.usage.cache_creation.input_tokens", usage.cache_write),
                ("gen_ai.usage.output_tokens", usage.output),
            ] {
                // An unsigned number would be exported as text.
                span.record(field, i64::try_from(tokens).unwrap_or(i64::MAX));
            }
        }
        Err(error) => failed(
            span,
            match error.kind {
                ModelErrorKind::Transient => "transient",
                ModelErrorKind::RateLimited(_) => "rate_limited",
                ModelErrorKind::Malformed => "malformed",
                ModelErrorKind::Overflow => "overflow",
                ModelErrorKind::Permanent | ModelErrorKind::Rejected => "permanent",
            },
        ),
    }
}

/// For a call that has passed the gate, whose name is therefore a tool's and not a model's invention.
pub(crate) fn tool(call: &ToolCall) -> Span {
    debug_span!(
        target: TRACES,
        "execute_tool",
        otel.name = format!("execute_tool {}", call.name),
        otel.status_code = Empty,
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = call.name,
        gen_ai.tool.call.id = call.id,
        "error.type" = Empty,
    )
}

pub(crate) fn used(span: &Span, is_error: bool) {
    if is_error {
        failed(span, "tool_error");
    }
}

pub(crate) fn failed(span: &Span, kind: &'static str) {
    span.record("otel.status_code", "error").record("error.type", kind);
}
