//! What a wire format provides. Formats do no I/O.

use base64::prelude::{BASE64_STANDARD, Engine};
use baton_ports::model::{OnText, Reply, Request, Usage};
use baton_ports::tool::Image;
use baton_protocol::Money;
use serde_json::Value;

use crate::endpoint::Endpoint;
use crate::failure::Failure;
use crate::manners::Manners;
use crate::value::text;

/// The most calls, content blocks or output items in one reply.
const MAX_ITEMS: usize = 1024;
/// xAI counts ten billion ticks to the dollar.
const TICKS_PER_NANO: u64 = 10;

pub trait Format: Send + Sync {
    /// The route, given the configured address's path.
    fn path(&self, base: &str) -> String;

    fn body(&self, endpoint: &Endpoint, request: &Request, manners: Manners) -> Value;

    /// Whether it streams one JSON document to a line, in place of server-sent events.
    fn streams_lines(&self) -> bool {
        false
    }

    fn decoder(&self) -> Box<dyn Decoder>;
}

/// Builds one reply. It is never shown an error body.
pub trait Decoder: Send {
    fn event(&mut self, event: Value, on_text: &mut OnText<'_>) -> Result<(), Failure>;

    /// Takes the answer of a server that did not stream.
    fn document(&mut self, document: Value, on_text: &mut OnText<'_>) -> Result<(), Failure>;

    /// Takes `data: [DONE]`.
    fn done(&mut self) {}

    fn progress(&self) -> Progress;

    fn finish(self: Box<Self>, on_text: &mut OnText<'_>) -> Reply;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    /// Nothing so far was in this format.
    #[default]
    Nothing,
    Started,
    /// The answer is whole, but its usage may follow.
    Answered,
    Ended,
    /// We will pay for no more of it.
    Cut,
}

/// Some servers send arguments as an object, where the format asks for JSON in a string.
pub fn arguments(value: &Value) -> String {
    match value {
        Value::Null | Value::String(_) => text(value).into(),
        _ => value.to_string(),
    }
}

/// Adds a delta to a string field of `object`.
pub fn append(object: &mut Value, field: &str, more: &str) {
    match object.as_object_mut().map(|fields| fields.entry(field).or_insert(Value::Null)) {
        Some(Value::String(text)) => text.push_str(more),
        Some(other) => *other = more.into(),
        None => {}
    }
}

pub fn push_bounded<T>(list: &mut Vec<T>, item: T) -> Result<(), Failure> {
    if list.len() >= MAX_ITEMS {
        return Err(Failure::malformed(format!("sent an answer of more than {MAX_ITEMS} parts")));
    }
    list.push(item);
    Ok(())
}

/// Adds to the answer's text and streams it.
pub fn say(answer: &mut String, more: &str, on_text: &mut OnText<'_>) {
    if !more.is_empty() {
        answer.push_str(more);
        on_text(more);
    }
}

pub fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, BASE64_STANDARD.encode(&image.bytes))
}

/// OpenAI's two formats name the counts differently, but both include the cache in the input.
pub fn openai_usage(usage: &Value, input: &str, output: &str) -> Option<Usage> {
    let details = &usage[format!("{input}_details")];
    let (prompt, output) = (usage[input].as_u64()?, usage[output].as_u64()?);
    if prompt == 0 {
        return None; // A placeholder from a server that does not count.
    }
    let cached = details["cached_tokens"].as_u64().unwrap_or(0).min(prompt);
    let cache_write = details["cache_write_tokens"].as_u64().unwrap_or(0).min(prompt - cached);
    // xAI leaves reasoning out of the output, but not out of the total.
    let output = output.max(usage["total_tokens"].as_u64().unwrap_or(0).saturating_sub(prompt));
    Some(Usage { input: prompt - cached - cache_write, cached, cache_write, output, cost: cost(usage) })
}

fn cost(usage: &Value) -> Option<Money> {
    if let Some(ticks) = usage["cost_in_usd_ticks"].as_u64() {
        return i64::try_from(ticks.div_ceil(TICKS_PER_NANO)).ok().map(Money::from_nanos);
    }
    let dollars = |value: &Value| value.as_f64().filter(|sum| *sum >= 0.0).map(Money::from_dollars);
    // With the operator's own upstream key, OpenRouter's `cost` is only its fee.
    let upstream = dollars(&usage["cost_details"]["upstream_inference_cost"]);
    Some(dollars(&usage["cost"])? + upstream.filter(|_| usage["is_byok"] == true).unwrap_or_default())
}

/// Moves the values in, where `json!` would copy them.
pub fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::Object(fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(mut usage: Value) -> Usage {
        usage["prompt_tokens"] = json!(100);
        usage["completion_tokens"] = json!(10);
        openai_usage(&usage, "prompt_tokens", "completion_tokens").unwrap()
    }

    #[test]
    fn reasoning_that_is_counted_beside_the_output_is_added_to_it() {
        assert_eq!(read(json!({"total_tokens": 110})).output, 10);
        assert_eq!(read(json!({"total_tokens": 150})).output, 50);
    }

    #[test]
    fn the_providers_own_price_is_read_in_its_unit() {
        let upstream = json!({"upstream_inference_cost": 0.5});
        let cases = [
            (json!({"cost_in_usd_ticks": 25_000_000}), Some(0.0025)),
            (json!({"cost": 0.02, "cost_details": upstream}), Some(0.02)),
            (json!({"cost": 0.02, "cost_details": upstream, "is_byok": true}), Some(0.52)),
            (json!({"cost": -1}), None),
            (json!({}), None),
        ];
        for (usage, dollars) in cases {
            assert_eq!(read(usage).cost, dollars.map(Money::from_dollars));
        }
    }

    #[test]
    fn cache_counts_never_exceed_the_prompt() {
        let usage = read(json!({"prompt_tokens_details": {"cached_tokens": 900, "cache_write_tokens": 5}}));
        assert_eq!((usage.input, usage.cached, usage.cache_write), (0, 100, 0));
    }
}
