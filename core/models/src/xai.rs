//! What xAI bills beyond the output cap: reasoning, and the searches that it makes itself.

use baton_config::Price;
use baton_ports::model::{OnText, Reply, Request, Stop, Turn, Usage};
use baton_protocol::Money;
use serde_json::Value;

use crate::endpoint::Endpoint;
use crate::failure::Failure;
use crate::format::{Decoder, Progress};
use crate::value::{items, text};

/// That of English prose. Counting fewer would cut off replies that are within their allowance.
const BYTES_PER_TOKEN: u64 = 4;
/// Each count in `server_side_tool_usage_details` that is billed, and its list price in dollars.
const FEES: [(&str, f64); 3] =
    [("web_search_calls", SEARCH), ("x_posts_fetched", 0.005), ("x_users_fetched", 0.01)];
const SEARCH: f64 = 0.005;

/// Counts what a stream shows of the work, and ends it where the reservation does.
pub struct Metered {
    decoder: Box<dyn Decoder>,
    price: Price,
    prompt_tokens: u64,
    most_tokens: u64,
    bytes: u64,
    fees: Money,
}

impl Metered {
    /// `decoder` itself, where the provider holds to the cap.
    pub fn around(decoder: Box<dyn Decoder>, endpoint: &Endpoint, request: &Request) -> Box<dyn Decoder> {
        let price = endpoint.price;
        if !price.overrun.reasoning {
            return decoder;
        }
        let turns = request.turns.iter().map(|turn| match turn {
            Turn::User { text, .. } | Turn::Assistant { text, .. } | Turn::ToolResult { text, .. } => {
                text.len()
            }
        });
        let tools =
            request.tools.iter().map(|tool| tool.description.len() + tool.parameters.to_string().len());
        let prompt_tokens =
            (request.system.len() + turns.chain(tools).sum::<usize>()) as u64 / BYTES_PER_TOKEN;
        let most_tokens = price.overrun.output(request.max_output);
        Box::new(Self { decoder, price, prompt_tokens, most_tokens, bytes: 0, fees: Money::ZERO })
    }

    fn count(&mut self, event: &Value) {
        let chat = &event["choices"][0]["delta"];
        let calls = items(&chat["tool_calls"]).iter().map(|call| &call["function"]["arguments"]);
        let pieces = [&event["delta"], &chat["content"], &chat["reasoning_content"]].into_iter().chain(calls);
        self.bytes += pieces.map(|piece| text(piece).len() as u64).sum::<u64>();
        if event["type"] == "response.output_item.done"
            && matches!(
                text(&event["item"]["type"]),
                "web_search_call" | "x_search_call" | "custom_tool_call"
            )
        {
            self.fees += Money::from_dollars(SEARCH);
        }
        self.take_bill(&event["response"]);
    }

    fn take_bill(&mut self, response: &Value) {
        let counts = &response["usage"]["server_side_tool_usage_details"];
        if counts.is_object() {
            let fee = |(name, dollars): (&str, f64)| counts[name].as_u64().unwrap_or(0) as f64 * dollars;
            self.fees = Money::from_dollars(FEES.into_iter().map(fee).sum());
        }
    }
}

impl Decoder for Metered {
    fn event(&mut self, event: Value, on_text: &mut OnText<'_>) -> Result<(), Failure> {
        self.count(&event);
        self.decoder.event(event, on_text)
    }

    fn document(&mut self, document: Value, on_text: &mut OnText<'_>) -> Result<(), Failure> {
        self.take_bill(&document);
        self.decoder.document(document, on_text)
    }

    fn done(&mut self) {
        self.decoder.done();
    }

    fn progress(&self) -> Progress {
        let is_spent =
            self.bytes / BYTES_PER_TOKEN > self.most_tokens || self.fees > self.price.overrun.searches;
        match self.decoder.progress() {
            Progress::Started if is_spent => Progress::Cut,
            progress => progress,
        }
    }

    fn finish(self: Box<Self>, on_text: &mut OnText<'_>) -> Reply {
        let is_cut = self.progress() == Progress::Cut;
        let Self { decoder, price, prompt_tokens, most_tokens, bytes, fees } = *self;
        let mut reply = decoder.finish(on_text);
        if is_cut {
            let output = (bytes / BYTES_PER_TOKEN).min(most_tokens);
            let cost = Usage { input: prompt_tokens, output, ..Usage::default() }.cost_at(&price) + fees;
            // The prompt's size is a guess, which must not pass for the provider's count.
            let usage = Some(Usage { output, cost: Some(cost), ..Usage::default() });
            return Reply { text: reply.text, stop: Stop::Length, usage, ..Reply::default() };
        }
        // xAI's own figure has the fees in it.
        if let Some(usage) = reply.usage.as_mut().filter(|usage| usage.cost.is_none() && fees > Money::ZERO) {
            usage.cost = Some(usage.cost_at(&price) + fees);
        }
        reply
    }
}
