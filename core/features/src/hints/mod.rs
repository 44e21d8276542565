//! Advice to a model on choosing among its tools. A small one also gets examples, and is steered between calls.

mod examples;
mod small;

use async_trait::async_trait;
use baton_config::ModelConfig;
use baton_kernel::context;
use baton_kernel::runtime::{Feature, Instructions, Permit, Recipient, Step};
use baton_ports::model::ToolChoice;
use baton_store::Result;

/// To find or do something, from the cheapest to the dearest.
const WAYS: [&str; 6] = ["recall", "mcp", "search", "browse", "browser", "shell"];

pub struct HintsFeature;

#[async_trait]
impl Feature for HintsFeature {
    async fn tool_choice(
        &self,
        step: &mut Step<'_>,
        _: &Permit<'_>,
        model: &ModelConfig,
    ) -> Result<Option<ToolChoice>> {
        if !model.small || !model.tools {
            return Ok(None);
        }
        small::steer(step).await.map(Some)
    }

    fn instruct(
        &self,
        step: &Step<'_>,
        permit: &Permit<'_>,
        model: &ModelConfig,
        instructions: &mut Instructions,
    ) {
        instructions.guidance.extend(cheapest_first(permit));
        if model.small {
            instructions.examples =
                examples::for_small_model(&step.snapshot, permit, context::room_of(step, permit));
        }
    }
}

/// For a bot that has a choice between a cheap tool and a dear one.
fn cheapest_first(permit: &Permit<'_>) -> Option<String> {
    let has = |tool: &&str| permit.grant.tools.contains(*tool);
    let ways: Vec<String> = WAYS.into_iter().filter(has).map(|tool| format!("`{tool}`")).collect();
    let person = if permit.kind.recipient == Recipient::Parent { "" } else { ", and only then ask a person" };
    let is_worth_saying =
        ["mcp", "browser", "shell"].iter().any(has) && (ways.len() > 1 || !person.is_empty());
    is_worth_saying
        .then(|| format!("Take the cheapest way that works, in this order: {}{person}.", ways.join(", ")))
}
