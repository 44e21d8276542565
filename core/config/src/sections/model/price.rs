//! What a model costs.

use baton_protocol::Money;

use crate::problem::{Report, excerpt, nearest};
use crate::yaml::{Count, Field, section};
use crate::{LongPrompt, ModelApi, Price, catalog};

section! {
    pub(super) struct PriceSection {
        /// Prompt tokens.
        input: Money,
        /// Prompt tokens read from the provider's cache.
        cached: Money,
        /// Prompt tokens written to the provider's cache.
        cache_write: Money,
        /// Reply tokens, reasoning included.
        output: Money,
        /// How the provider reprices a whole request once its prompt is long.
        long_prompt: LongPromptSection,
    }
}

section! {
    struct LongPromptSection {
        /// The longest prompt at the usual price.
        above_tokens: Count<1, 100_000_000>,
        /// Multiplies the prices of the prompt. Default: 1.
        input_factor: f64,
        /// Multiplies the price of the reply. Default: 1.
        output_factor: f64,
    }
    required: [above_tokens]
}

/// `usual` is the price with nothing written, if there is one.
pub(super) fn price(
    field: &Field<PriceSection>,
    usual: Option<Price>,
    api: ModelApi,
    name: &str,
    report: &mut Report,
) -> Option<Price> {
    let Some(section) = field.get() else {
        if usual.is_none() && !field.written {
            let guess = nearest(name, &catalog::known_names())
                .map(|known| format!("did you mean `{known}`? If not, "));
            let hint =
                "give it `name` and `price: { input: 1.25, output: 2.50 }`, in dollars per million tokens";
            let message = format!("the price of `{}` is not known, and the budget needs it", excerpt(name));
            report.refuse(&field.place, message, format!("{}{hint}", guess.unwrap_or_default()));
        }
        return usual;
    };
    if usual.is_none() {
        for part in [&section.input, &section.output] {
            part.require(report, "give it in dollars per million tokens");
        }
    }
    let mut usual = usual.unwrap_or_default();
    if let Some(input) = section.input.value {
        // Assuming no discount, and Anthropic's surcharge, keeps the budget on the safe side.
        let surcharge = if api == ModelApi::Anthropic { input.nanos() / 4 } else { 0 };
        usual = Price { input, cached: input, cache_write: input + Money::from_nanos(surcharge), ..usual };
    }
    let long_prompt = section.long_prompt.get().and_then(|long| {
        Some(LongPrompt {
            above_tokens: long
                .above_tokens
                .require(report, "give the longest prompt at the usual price")?
                .0
                .into(),
            input_factor: long.input_factor.or(1.0),
            output_factor: long.output_factor.or(1.0),
        })
    });
    Some(Price {
        input: usual.input,
        cached: section.cached.or(usual.cached),
        cache_write: section.cache_write.or(usual.cache_write),
        output: section.output.or(usual.output),
        long_prompt: long_prompt.or(usual.long_prompt),
        ..usual
    })
}
