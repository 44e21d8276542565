use baton_protocol::{Money, Secret};
use url::Url;

#[derive(Clone, Debug, PartialEq)]
pub struct ModelConfig {
    pub api: ModelApi,
    /// What `/chat/completions`, `/responses` or `/messages` is appended to. For an embedded
    /// model, the hub that it is downloaded from.
    pub url: Url,
    /// The provider's name for it. For an embedded model, a repository on the hub or a folder.
    pub name: String,
    pub key: Option<Secret>,
    /// In tokens.
    pub context: u32,
    pub max_output: u32,
    /// Whether it can call tools.
    pub tools: bool,
    /// Code takes more of its steps for it, and shows it less at a time.
    pub small: bool,
    /// Passed on as the provider's reasoning effort.
    pub effort: Option<String>,
    pub price: Price,
    /// A key of [`Fleet::models`](super::Fleet::models), tried when this model fails.
    pub fallback: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelApi {
    OpenaiChat,
    OpenaiResponses,
    Anthropic,
    Embedded,
}

/// Per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Price {
    pub input: Money,
    pub cached: Money,
    pub cache_write: Money,
    pub output: Money,
    pub long_prompt: Option<LongPrompt>,
}

/// Some providers reprice the whole request once its prompt is long.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LongPrompt {
    pub above_tokens: u64,
    pub input_factor: f64,
    pub output_factor: f64,
}
