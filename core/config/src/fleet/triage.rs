use std::time::Duration;

use url::Url;

#[derive(Clone, Debug, PartialEq)]
pub struct TriageConfig {
    pub backend: TriageBackend,
    /// After this, the default route applies.
    pub timeout: Duration,
    /// Is this worth a wake?
    pub wake: Mode,
    /// Which bot in the room should take it?
    pub route: Mode,
    /// Is it a new topic?
    pub topic: Mode,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TriageBackend {
    Embedded(EncoderConfig),
    /// A key of [`Fleet::models`](super::Fleet::models).
    Model(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    Off,
    /// The advice is recorded, and not followed.
    #[default]
    Shadow,
    On,
}

/// A sentence encoder that runs in the process. Each name is a repository on `hub`, or a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EncoderConfig {
    pub name: String,
    /// A second model, which reads English texts too.
    pub for_english: Option<String>,
    pub hub: Url,
}
