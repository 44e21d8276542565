//! The providers and models that Baton knows. A fleet can override every figure here.

use baton_protocol::Money;

use crate::{LongPrompt, ModelApi, Price, Vendor};

pub(crate) struct Provider {
    /// What a short form starts with.
    pub prefix: &'static str,
    pub api: ModelApi,
    /// Whoever `url_variable` names is taken for this too.
    pub vendor: Vendor,
    pub url: &'static str,
    pub url_variable: &'static str,
    pub key_variable: Option<&'static str>,
    /// What a fleet with no `default` gets from it.
    pub default_model: Option<&'static str>,
}

pub(crate) const ANTHROPIC: Provider = Provider {
    prefix: "anthropic",
    vendor: Vendor::Other,
    api: ModelApi::Anthropic,
    url: "https://api.anthropic.com/v1",
    url_variable: "ANTHROPIC_BASE_URL",
    key_variable: Some("ANTHROPIC_API_KEY"),
    default_model: Some("claude-sonnet-5-6"),
};

pub(crate) const OPENAI: Provider = Provider {
    prefix: "openai",
    // Its variable is the usual way to name any server that imitates it.
    vendor: Vendor::Other,
    api: ModelApi::OpenaiResponses,
    url: "https://api.openai.com/v1",
    url_variable: "OPENAI_BASE_URL",
    key_variable: Some("OPENAI_API_KEY"),
    default_model: Some("gpt-6.2-sol"),
};

const XAI: Provider = Provider {
    prefix: "xai",
    vendor: Vendor::Xai,
    api: ModelApi::OpenaiResponses,
    url: "https://api.x.ai/v1",
    url_variable: "XAI_BASE_URL",
    key_variable: Some("XAI_API_KEY"),
    default_model: Some("grok-4.7"),
};

const OPENROUTER: Provider = Provider {
    prefix: "openrouter",
    vendor: Vendor::OpenRouter,
    api: ModelApi::OpenaiChat,
    url: "https://openrouter.ai/api/v1",
    url_variable: "OPENROUTER_BASE_URL",
    key_variable: Some("OPENROUTER_API_KEY"),
    default_model: Some("openai/gpt-6.2-sol"),
};

const GEMINI: Provider = Provider {
    prefix: "gemini",
    vendor: Vendor::Gemini,
    api: ModelApi::OpenaiChat,
    url: "https://generativelanguage.googleapis.com/v1beta/openai",
    url_variable: "GEMINI_BASE_URL",
    key_variable: Some("GEMINI_API_KEY"),
    default_model: Some("gemini-3.8-flash"),
};

const DEEPSEEK: Provider = Provider {
    prefix: "deepseek",
    vendor: Vendor::DeepSeek,
    api: ModelApi::OpenaiChat,
    url: "https://api.deepseek.com/v1",
    url_variable: "DEEPSEEK_BASE_URL",
    key_variable: Some("DEEPSEEK_API_KEY"),
    default_model: Some("deepseek-flash"),
};

const MISTRAL: Provider = Provider {
    prefix: "mistral",
    vendor: Vendor::Mistral,
    api: ModelApi::OpenaiChat,
    url: "https://api.mistral.ai/v1",
    url_variable: "MISTRAL_BASE_URL",
    key_variable: Some("MISTRAL_API_KEY"),
    default_model: Some("mistral-medium-latest"),
};

pub(crate) const OLLAMA: Provider = Provider {
    prefix: "ollama",
    vendor: Vendor::Ollama,
    api: ModelApi::OpenaiChat,
    url: "http://127.0.0.1:11434/v1",
    url_variable: "OLLAMA_HOST",
    key_variable: None,
    default_model: None,
};

pub(crate) const EMBEDDED: Provider = Provider {
    prefix: "embedded",
    vendor: Vendor::Other,
    api: ModelApi::Embedded,
    url: "https://huggingface.co",
    url_variable: "HF_ENDPOINT",
    key_variable: None,
    default_model: None,
};

pub(crate) const EMBEDDED_MODEL: &str = "HuggingFaceTB/SmolLM3-3B";
pub(crate) const SPEECH_MODEL: &str = "openai/whisper-base";
/// In dollars for a minute.
pub(crate) const SPEECH_PRICES: [(&str, f64); 4] = [
    ("whisper-1", 0.006),
    ("gpt-4o-transcribe", 0.006),
    ("gpt-4o-mini-transcribe", 0.003),
    ("voxtral-mini-latest", 0.003),
];
/// The default encoder is these two together. Each alone is markedly worse, the first on English too.
pub(crate) const ENCODER: &str = "ibm-granite/granite-embedding-107m-multilingual";
pub(crate) const ENGLISH_ENCODER: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// In the order in which their keys are looked for.
pub(crate) const PROVIDERS: [&Provider; 9] =
    [&ANTHROPIC, &OPENAI, &XAI, &OPENROUTER, &GEMINI, &DEEPSEEK, &MISTRAL, &OLLAMA, &EMBEDDED];

const DOMAINS: [(&str, Vendor); 7] = [
    (".deepseek.com", Vendor::DeepSeek),
    (".generativelanguage.googleapis.com", Vendor::Gemini),
    (".mistral.ai", Vendor::Mistral),
    (".openai.com", Vendor::OpenAi),
    (".openai.azure.com", Vendor::OpenAi),
    (".openrouter.ai", Vendor::OpenRouter),
    (".x.ai", Vendor::Xai),
];

pub(crate) fn vendor_at(host: &str) -> Option<Vendor> {
    let host = format!(".{host}");
    DOMAINS.into_iter().find(|(domain, _)| host.ends_with(domain)).map(|(_, vendor)| vendor)
}

const OPENAI_LONG: Option<LongPrompt> = long_prompt(272_000, 2.0, 1.5);
const XAI_LONG: Option<LongPrompt> = long_prompt(199_999, 2.0, 2.0);
const GEMINI_LONG: Option<LongPrompt> = long_prompt(200_000, 2.0, 1.5);
const HAIKU_LONG: Option<LongPrompt> = long_prompt(100_000, 5.0, 5.0);

const fn long_prompt(above_tokens: u64, input_factor: f64, output_factor: f64) -> Option<LongPrompt> {
    Some(LongPrompt { above_tokens, input_factor, output_factor })
}

/// Name; dollars per million input, cached, cache-write and output tokens; context; repricing.
/// As of December 2026. Where there is no fee for a cache write, it costs what any input does.
const MODELS: &[(&str, [f64; 4], u32, Option<LongPrompt>)] = &[
    ("gpt-6.3-astra", [8.0, 0.40, 10.0, 40.0], 922_000, OPENAI_LONG),
    ("gpt-6.2-sol", [2.0, 0.10, 2.50, 10.0], 922_000, OPENAI_LONG),
    // Its context is unconfirmed, so this stops where the higher price would start.
    ("gpt-6.1-terra", [1.0, 0.05, 1.25, 5.0], 272_000, OPENAI_LONG),
    ("gpt-6-luna", [0.10, 0.01, 0.125, 0.50], 922_000, OPENAI_LONG),
    ("claude-fable-5-2", [8.0, 0.20, 10.0, 40.0], 1_000_000, None),
    ("claude-opus-5-6", [4.0, 0.20, 5.0, 20.0], 1_000_000, None),
    ("claude-opus-5-5", [4.0, 0.20, 5.0, 20.0], 1_000_000, None),
    ("claude-sonnet-5-6", [2.0, 0.10, 2.50, 10.0], 1_000_000, None),
    ("claude-sonnet-5-5", [2.0, 0.10, 2.50, 10.0], 1_000_000, None),
    ("claude-haiku-5-5", [0.10, 0.01, 0.125, 0.50], 1_000_000, HAIKU_LONG),
    ("grok-4.7", [2.0, 0.50, 2.0, 6.0], 500_000, XAI_LONG),
    ("grok-4.3", [1.25, 0.20, 1.25, 2.50], 1_000_000, XAI_LONG),
    ("grok-4.20-multi-agent", [1.25, 0.20, 1.25, 2.50], 1_000_000, XAI_LONG),
    // Its price from January 2027, which is twice the introductory one.
    ("gemini-3.8-flash", [1.50, 0.15, 1.50, 7.50], 1_048_576, None),
    ("gemini-3.5-flash", [1.50, 0.15, 1.50, 9.0], 1_048_576, None),
    ("gemini-3.1-flash-lite", [0.25, 0.025, 0.25, 1.50], 1_048_576, None),
    ("gemini-3.1-pro-preview", [2.0, 0.20, 2.0, 12.0], 1_048_576, GEMINI_LONG),
    // At peak hours. Other hours cost half.
    ("deepseek-flash", [0.30, 0.006, 0.30, 1.20], 1_000_000, None),
    ("deepseek-v4-flash", [0.30, 0.006, 0.30, 1.20], 1_000_000, None),
    ("deepseek-v4-pro", [1.32, 0.044, 1.32, 3.96], 1_000_000, None),
    // Priced as Medium 3.5, Large 3 and Small 4, with no discount for the cache.
    ("mistral-medium-latest", [1.50, 1.50, 1.50, 7.50], 262_144, None),
    ("mistral-large-latest", [0.50, 0.50, 0.50, 1.50], 262_144, None),
    ("mistral-small-latest", [0.15, 0.15, 0.15, 0.60], 256_000, None),
];

#[derive(Clone, Copy)]
pub(crate) struct KnownModel {
    pub price: Price,
    pub context: u32,
    /// Without being asked to.
    pub reasons: bool,
}

/// Also knows a model under a router's `vendor/model`, and with a snapshot's date appended.
pub(crate) fn known_model(name: &str) -> Option<KnownModel> {
    let plain = |name: &str| name.to_lowercase().replace('.', "-");
    let name = plain(name.rsplit('/').next()?);
    let is_date = |rest: &str| {
        rest.starts_with("-20") && rest.len() > 8 && rest.chars().all(|c| c.is_ascii_digit() || c == '-')
    };
    let &(_, dollars, context, long_prompt) = MODELS.iter().find(|(known, ..)| {
        name.strip_prefix(&plain(known)).is_some_and(|rest| rest.is_empty() || is_date(rest))
    })?;
    let [input, cached, cache_write, output] = dollars.map(Money::from_dollars);
    let price = Price { input, cached, cache_write, output, long_prompt, ..Price::default() };
    Some(KnownModel { price, context, reasons: !name.starts_with("mistral") })
}

pub(crate) fn known_names() -> Vec<&'static str> {
    MODELS.iter().map(|(name, ..)| *name).collect()
}
