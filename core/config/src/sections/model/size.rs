//! How many tokens a model is shown, and how many it may write.

use baton_protocol::Money;

use crate::{Environment, OllamaModel, Overrun, Price};

/// Room for a bot's tools and a few pages. Ollama's own default on most machines, 4096, is not.
const OLLAMA_CONTEXT: u32 = 16_384;
/// The least that `context` may be.
const LEAST_CONTEXT: u32 = 256;
/// Every call reserves the cost of its longest reply, so more would crowd out `per_trigger`.
pub(super) const MAX_OUTPUT: u32 = 4096;
const MOST_THINKING: u32 = 32_768;
/// A prompt may take a third of a trigger's budget. With this share for a reply, half is left to spend.
const REPLIES_PER_TRIGGER: f64 = 6.0;
/// In dollars, for four agents: 20 searches at list price, and 120,000 tokens read of what they find.
const TEAM_SEARCHES: f64 = 0.25;

/// Each request tells Ollama this figure, so it is the real one.
pub(super) fn ollama_context(served: Option<&OllamaModel>, environment: &Environment) -> u32 {
    let set = environment.get("OLLAMA_CONTEXT_LENGTH").and_then(|text| text.trim().parse().ok());
    let wanted = served.and_then(|model| model.own_context).or(set).filter(|tokens| *tokens >= LEAST_CONTEXT);
    wanted.unwrap_or(OLLAMA_CONTEXT).min(most_context(served))
}

pub(super) fn most_context(served: Option<&OllamaModel>) -> u32 {
    served.and_then(|model| model.most_context).map_or(u32::MAX, |tokens| tokens.max(LEAST_CONTEXT))
}

/// The default `max_output` of a model that reasons: as much as the budget can spare.
pub(super) fn room_to_think(price: &Price, context: u32, spendable: Money) -> u32 {
    let per_token = price.output.dollars() * price.overrun.output(1) as f64 / 1e6;
    let affordable =
        if per_token > 0.0 { spendable.dollars() / REPLIES_PER_TRIGGER / per_token } else { f64::MAX };
    (affordable as u32 / 1024 * 1024).clamp(MAX_OUTPUT, MOST_THINKING).min(context / 3)
}

pub(super) fn overrun(at_xai: bool, is_multi_agent: bool, effort: Option<&str>) -> Overrun {
    let teams = match effort {
        _ if !is_multi_agent => 0.0,
        // These run 16 agents.
        Some("high" | "xhigh") => 4.0,
        _ => 1.0,
    };
    Overrun { reasoning: at_xai || is_multi_agent, searches: Money::from_dollars(TEAM_SEARCHES * teams) }
}
