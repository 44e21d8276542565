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
    /// `name` is a repository on `hub`, or a folder.
    Embedded { name: String, hub: Url },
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
