//! The starter fleet in `bots/`, built into the binary.

use crate::{Source, bot_schema, fleet_schema};

pub(super) const FLEET: [(&str, &str); 7] = [
    ("fleet.yaml", include_str!("../../../bots/fleet.yaml")),
    ("ask.yaml", include_str!("../../../bots/ask.yaml")),
    ("config.yaml", include_str!("../../../bots/config.yaml")),
    ("lead.yaml", include_str!("../../../bots/lead.yaml")),
    ("notes.yaml", include_str!("../../../bots/notes.yaml")),
    ("scout.yaml", include_str!("../../../bots/scout.yaml")),
    ("writer.yaml", include_str!("../../../bots/writer.yaml")),
];

/// What `baton init` writes: paths within the fleet's folder, some in a subfolder, and contents.
pub fn starter_files() -> Vec<(&'static str, String)> {
    FLEET.map(|(name, text)| (name, text.to_owned())).into_iter().chain(supporting_files()).collect()
}

/// What `baton init` writes beside any fleet.
pub fn supporting_files() -> [(&'static str, String); 3] {
    [
        (".schema/fleet.json", fleet_schema()),
        (".schema/bot.json", bot_schema()),
        (".gitignore", ".env\n".to_owned()),
    ]
}

impl Source {
    /// The fleet that is built into the binary.
    pub fn starter() -> Self {
        Self::from_files(FLEET)
    }
}
