use std::collections::BTreeMap;

use baton_protocol::Secret;

/// A coding agent, spoken to over the Agent Client Protocol.
#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    pub description: String,
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, Secret>,
    /// A key of [`Fleet::computers`](super::Fleet::computers).
    pub computer: String,
    /// On that computer. `~/` is its user's home.
    pub paths: Vec<String>,
    /// Each as in `web.trusted`.
    pub hosts: Vec<String>,
    /// The mode that each of its sessions is put in.
    pub mode: Option<&'static str>,
    /// JSON for the `_meta` of its sessions.
    pub session_options: Option<&'static str>,
    /// It is known to ask before each command and each change.
    pub asks: bool,
    pub credentials: Vec<Secret>,
}
