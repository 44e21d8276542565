//! Tells a complaint about the prompt's length by its shape, since each server has its own words.

/// Codes and phrases that leave no doubt.
const PLAIN: &[&str] =
    &["request_too_large", "reduce the length", "too many tokens", "too many input tokens"];
const PROMPT: &[&str] = &["context", "prompt", "input", "messages", "conversation", "request"];
const MEASURE: &[&str] =
    &["token", "length", "window", "context size", "context_size", "too long", "too large"];
const EXCESS: &[&str] = &[
    "exceed",
    "too long",
    "too large",
    "longer than",
    "greater than",
    "larger than",
    "overflow",
    "maximum",
    "must be <=",
    "must have less than",
];
/// Complaints of the same shape, which a shorter prompt does not mend.
const OTHER: &[&str] = &[
    "rate limit",
    "rate_limit",
    "per minute",
    "per day",
    "quota",
    "image",
    "tools[",
    "tools.",
    "tool call id",
    "call_id",
];
const OUTPUT_CAP: &[&str] = &["max_tokens", "max_output_tokens", "max_completion_tokens", "maxoutputtokens"];

/// `message` and `codes` are in lower case.
pub fn is_overflow(message: &str, codes: &str) -> bool {
    let has = |text: &str, signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    let has_shape = |text: &str| [PROMPT, MEASURE, EXCESS].iter().all(|signs| has(text, signs));
    // Nearly every refusal has this type, and its words would complete the shape.
    let codes = codes.replace("invalid_request_error", "");
    if has(&codes, PLAIN) || has_shape(&codes) {
        return true;
    }
    let names_the_context = has(message, &["context length", "context window", "context size"]);
    let is_about_the_cap = has(message, OUTPUT_CAP) && !has(message, &["context", "prompt", "input"]);
    (names_the_context || !has(message, OTHER))
        && !is_about_the_cap
        && (has(message, PLAIN)
            || has_shape(message)
            || message.contains("token limit") && has(message, EXCESS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_prompt_is_recognised_in_any_servers_words() {
        for message in [
            "The input token count (4500) exceeds the maximum number of tokens allowed (4096).",
            "prompt is too long: 213462 tokens > 200000 maximum",
            "Prompt contains 40000 tokens, too large for model with 32768 maximum context length",
            "This endpoint's maximum context length is 8192 tokens. You requested 9000 (8000 of image input)",
            "the request exceeds the available context size, try increasing it",
            "the input length exceeds the context length",
            "the prompt is longer than the context length currently available to the model",
            "The number of tokens to keep from the initial prompt is greater than the context length",
            "Please reduce the length of the messages or completion.",
            "Input is too long for requested model.",
            "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096",
            "input length and `max_tokens` exceed context limit: 190000 + 20000 > 200000",
            "Your request exceeded model token limit: 131072",
            "invalid params, context window exceeds limit",
        ] {
            assert!(is_overflow(&message.to_lowercase(), ""), "{message}");
        }
    }

    #[test]
    fn other_limits_are_not_taken_for_it() {
        for message in [
            "max_tokens: 64000 > 8192, which is the maximum allowed number of output tokens",
            "max_tokens is too large: 64000. You requested more completion tokens than the maximum",
            "Invalid 'input[3].call_id': string too long. Expected a string with maximum length 64",
            "Invalid 'tools[0].description': string too long for this request",
            "messages.0.content.1.image.source: image is too large, exceeds 5 MB maximum",
            "Request exceeds your limit of tokens per minute",
            "Invalid token",
            "Deadline exceeded for this request",
        ] {
            assert!(!is_overflow(&message.to_lowercase(), "invalid_request_error"), "{message}");
        }
    }
}
