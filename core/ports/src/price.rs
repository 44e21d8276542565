//! What a model call costs, and the most that it can.

use baton_config::Price;
use baton_protocol::Money;

use crate::model::Usage;

impl Usage {
    pub fn all_input(&self) -> u64 {
        self.input.saturating_add(self.cached).saturating_add(self.cache_write)
    }

    /// The provider's own figure, or else what the tokens cost at `price`.
    pub fn cost_at(&self, price: &Price) -> Money {
        cost(price, self)
    }

    /// What is reserved for a call with a prompt of `input` tokens.
    pub fn dearest(price: &Price, input: u64, max_output: u32) -> Money {
        worst_case(price, input, max_output)
    }
}

pub fn cost(price: &Price, usage: &Usage) -> Money {
    if let Some(cost) = usage.cost {
        return cost;
    }
    let long = price.long_prompt.filter(|long| usage.all_input() > long.above_tokens);
    let (input_factor, output_factor) =
        long.map_or((1.0, 1.0), |long| (long.input_factor, long.output_factor));
    let at = |price: Money, tokens: u64| price.nanos() as f64 * tokens as f64 / 1e6;
    let input = at(price.input, usage.input)
        + at(price.cached, usage.cached)
        + at(price.cache_write, usage.cache_write);
    Money::from_nanos((input * input_factor + at(price.output, usage.output) * output_factor).ceil() as i64)
}

/// No cache hit, all of the prompt at the dearer rate, the longest reply, and what may overrun it.
pub fn worst_case(price: &Price, input: u64, output: u32) -> Money {
    let reply = Usage { output: price.overrun.output(output), ..Usage::default() };
    cost(price, &Usage { input, ..reply }).max(cost(price, &Usage { cache_write: input, ..reply }))
        + price.overrun.searches
}

#[cfg(test)]
mod tests {
    use baton_config::{LongPrompt, Overrun};

    use super::*;

    fn price() -> Price {
        let [input, cached, cache_write, output] = [2.0, 0.1, 2.5, 10.0].map(Money::from_dollars);
        let long_prompt = Some(LongPrompt { above_tokens: 272_000, input_factor: 2.0, output_factor: 1.5 });
        Price { input, cached, cache_write, output, long_prompt, ..Price::default() }
    }

    #[test]
    fn each_kind_of_token_has_its_price() {
        let usage = Usage { input: 1000, cached: 10_000, cache_write: 2000, output: 500, cost: None };
        assert_eq!(cost(&price(), &usage), Money::from_dollars(0.013));
    }

    #[test]
    fn a_long_prompt_reprices_the_whole_request() {
        let usage = Usage { input: 100_000, cached: 200_000, output: 1000, ..Usage::default() };
        assert_eq!(cost(&price(), &usage), Money::from_dollars(0.455));
    }

    #[test]
    fn the_worst_case_writes_the_whole_prompt_to_the_cache() {
        assert_eq!(worst_case(&price(), 1000, 100), Money::from_dollars(0.0035));
    }

    #[test]
    fn the_worst_case_covers_what_the_output_cap_does_not() {
        let overrun = Overrun { reasoning: true, searches: Money::from_dollars(0.25) };
        assert_eq!(worst_case(&Price { overrun, ..price() }, 1000, 100), Money::from_dollars(0.2545));
    }
}
