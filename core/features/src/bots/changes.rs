//! A change to a bot, as it is asked for and as it is shown.

use baton_protocol::Name;
use baton_store::BotRevisionId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewBot {
    /// What a bot's file would hold.
    pub yaml: Option<String>,
    /// Keys of a bot's file, in place of `yaml` or on top of it.
    pub set: Map<String, Value>,
    /// The variables that its connections may send as credentials.
    pub allow: Vec<String>,
    /// Only check it, and show the diff.
    pub dry_run: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BotEdit {
    /// The whole new definition. It needs `version`.
    pub yaml: Option<String>,
    /// Keys to set. A null removes one.
    pub set: Map<String, Value>,
    /// The version that the edit was made to. If another is in force, it is a conflict.
    pub version: Option<String>,
    /// The credentials that may go somewhere new.
    pub allow: Vec<String>,
    /// The change of the file beneath has been seen, and the store's definition is to stay.
    pub keep: bool,
    /// Only check it, and show the diff.
    pub dry_run: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BotChange {
    #[schemars(with = "String")]
    pub bot: Name,
    /// Absent for a dry run, and when there was nothing to change.
    pub revision: Option<BotRevisionId>,
    pub diff: String,
    pub notes: Vec<String>,
}
