//! Counts and spans for an operator's monitoring. None of them holds anyone's text.

pub(crate) mod spans;
mod tally;

pub(crate) use tally::Tally;

/// The `tracing` target of the spans that follow OpenTelemetry's GenAI conventions.
pub const TRACES: &str = "gen_ai";
