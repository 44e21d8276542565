//! A provider that is slow, fails in every way, and counts what it would bill.

use async_trait::async_trait;
use baton_ports::model::{Model, ModelError, ModelErrorKind, OnText, Reply, Request, Stop, Usage};
use baton_protocol::Money;
use serde_json::json;

use super::Outside;
use super::replies::Writer;
use crate::rules::{calls, flows, prompts};
use crate::tally::Group;
use crate::world::MINUTE;

const FAULTS: [(usize, &str); 9] = [
    (4, "transient"),
    (2, "rate-limited"),
    (2, "permanent"),
    (3, "broken stream"),
    (1, "malformed"),
    (1, "overflow"),
    (3, "bad arguments"),
    (1, "cut off"),
    (1, "no usage"),
];
const OUTPUT_TOKENS: u64 = 150;

pub struct Provider {
    pub name: String,
    pub outside: Outside,
}

#[async_trait]
impl Model for Provider {
    async fn call(&self, request: &Request, on_text: &mut OnText<'_>) -> Result<Reply, ModelError> {
        let (outside, world) = (&self.outside, &self.outside.world);
        let call = world.begin_call();
        let (run, charge) = outside.allow(calls::model(outside, request).await).await;
        outside.allow(prompts::check(outside, &self.name, request, &run, charge.id).await).await;

        outside.allow(flows::prompt(outside, request, &run).await).await;

        let (mut dice, nth) = world.dice(&request.cache_key);
        let fault = dice.chance(world.state().weather.model_faults).then(|| dice.weighted(&FAULTS));
        fault.inspect(|fault| world.count(Group::ModelFault, fault));
        let writer = Writer { world, run: &run, request, dice: &mut dice, nth, words: 0 };
        let mut reply = if fault == Some("bad arguments") { writer.blunder() } else { writer.reply() };
        let failure = match fault {
            Some("transient" | "broken stream") => Some(ModelErrorKind::Transient),
            Some("rate-limited") => {
                Some(ModelErrorKind::RateLimited(dice.pick(&[None, Some(2 * MINUTE), Some(60 * MINUTE)])))
            }
            Some("permanent") => Some(ModelErrorKind::Permanent),
            Some("malformed") => Some(ModelErrorKind::Malformed),
            Some("overflow") => Some(ModelErrorKind::Overflow),
            _ => None,
        };
        let is_accepted = failure.is_none() || fault == Some("broken stream");
        let shown = if is_accepted { summary(&reply) } else { String::new() };
        world.note(format!("run {} of {} is answered: {}{shown}", run.id, run.bot, fault.unwrap_or("ok")));

        let input = (request.system.len() + prompts::texts(request).map(str::len).sum::<usize>()) as u64 / 4;
        if is_accepted {
            // At the fleet's prices, of $1 and $10 a million.
            let cost = Money::from_nanos((input + 10 * OUTPUT_TOKENS) as i64 * 1000);
            outside.allow(calls::bill(world, &charge, cost)).await;
            on_text(&reply.text);
        }
        call.take_time(run.id, &mut dice).await;
        if let Some(kind) = failure {
            return Err(ModelError {
                maybe_billed: is_accepted,
                ..ModelError::new(kind, "the provider failed")
            });
        }
        let usage = Usage { input, output: OUTPUT_TOKENS, ..Usage::default() };
        reply.usage = (fault != Some("no usage")).then_some(usage);
        reply.stop = if fault == Some("cut off") { Stop::Length } else { Stop::Finished };
        reply.opaque = Some(json!({ "reasoning": nth }));
        Ok(reply)
    }
}

fn summary(reply: &Reply) -> String {
    let calls = reply.calls.iter().map(|call| format!(", {} {}", call.name, call.arguments));
    format!(" {:?}{}", reply.text.chars().take(40).collect::<String>(), calls.collect::<String>())
}
