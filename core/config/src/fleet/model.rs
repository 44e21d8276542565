use baton_protocol::{Money, Secret};
use url::Url;

#[derive(Clone, Debug, PartialEq)]
pub struct ModelConfig {
    pub api: ModelApi,
    pub vendor: Vendor,
    /// What `/chat/completions`, `/responses` or `/messages` is appended to. For an embedded
    /// model, the hub that it is downloaded from.
    pub url: Url,
    /// The provider's name for it. For an embedded model, a repository on the hub or a folder.
    pub name: String,
    pub key: Option<Secret>,
    /// Sent with every request, in place of any of Baton's own with the same name.
    pub headers: Vec<Header>,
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

/// Those who depart from a wire format, or extend it. Anyone else is sent only its common fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    DeepSeek,
    Gemini,
    Mistral,
    Ollama,
    OpenAi,
    OpenRouter,
    Xai,
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    /// In lower case.
    pub name: String,
    pub value: Secret,
    /// Whether the value is also masked wherever it turns up in a text.
    pub is_credential: bool,
}

impl ModelConfig {
    /// xAI's teams of agents take neither function tools nor an output cap, and search by themselves.
    pub fn is_multi_agent(&self) -> bool {
        self.api == ModelApi::OpenaiResponses && self.name.contains("multi-agent")
    }

    /// Its key, and what its headers hold of the same kind.
    pub fn credentials(&self) -> Vec<Secret> {
        let values =
            self.headers.iter().filter(|header| header.is_credential).map(|it| it.value.expose().trim());
        // In `Bearer TOKEN`, the token may come back alone.
        let words = values.flat_map(|value| [Some(value), value.split_once(' ').map(|(_, token)| token)]);
        self.key.iter().cloned().chain(words.flatten().map(Secret::from)).collect()
    }
}

/// The model that listens to voice notes. Of its settings only the address, name and key count.
#[derive(Clone, Debug, PartialEq)]
pub struct Transcription {
    pub model: ModelConfig,
    pub per_minute: Money,
}

/// Per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Price {
    pub input: Money,
    pub cached: Money,
    pub cache_write: Money,
    pub output: Money,
    pub long_prompt: Option<LongPrompt>,
    pub overrun: Overrun,
}

/// What a call may be billed for besides its prompt and `max_output` tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Overrun {
    /// The provider does not count reasoning against the cap. Baton allows it as many tokens again.
    pub reasoning: bool,
    /// Set aside for searches that the provider makes, and for what its agents read of them.
    pub searches: Money,
}

impl Overrun {
    /// The most tokens of output, reasoning included, that a call with this cap is allowed.
    pub fn output(&self, max_output: u32) -> u64 {
        u64::from(max_output) * if self.reasoning { 2 } else { 1 }
    }
}

/// Some providers reprice the whole request once its prompt is long.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LongPrompt {
    pub above_tokens: u64,
    pub input_factor: f64,
    pub output_factor: f64,
}
