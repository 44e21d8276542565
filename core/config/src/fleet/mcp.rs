use std::collections::BTreeMap;
use std::time::Duration;

use baton_protocol::Secret;
use url::Url;

use crate::secret_names;

#[derive(Clone, Debug, PartialEq)]
pub struct McpServer {
    pub transport: McpTransport,
    /// For one call.
    pub timeout: Duration,
    /// The tools that it says only read need no approval.
    pub trust_read_only: bool,
    /// Those of its settings that are credentials.
    pub credentials: Vec<Secret>,
}

/// Any [`Secret`] here may hold `{{secret:NAME}}`.
#[derive(Clone, Debug, PartialEq)]
pub enum McpTransport {
    Stdio(McpProgram),
    Http { url: Url, token: Option<Secret>, headers: BTreeMap<String, Secret>, oauth: McpOauth },
}

#[derive(Clone, Debug, PartialEq)]
pub struct McpProgram {
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, Secret>,
    pub dir: Option<String>,
    pub sandbox: bool,
    /// What it may read and change from within its sandbox.
    pub paths: Vec<std::path::PathBuf>,
}

/// All of it is optional: a client that has no id registers itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct McpOauth {
    pub client_id: Option<String>,
    pub client_secret: Option<Secret>,
    pub scopes: Vec<String>,
}

/// Some or all of one server's tools.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct McpGrant {
    /// A key of [`Fleet::mcp`](super::Fleet::mcp).
    pub server: String,
    /// A tool's name, in which `*` stands for any text.
    pub tools: String,
}

impl McpServer {
    /// The stored secrets that it is given.
    pub fn secret_names(&self) -> Vec<String> {
        let settings: Vec<&Secret> = match &self.transport {
            McpTransport::Stdio(program) => program.env.values().collect(),
            McpTransport::Http { token, headers, .. } => headers.values().chain(token).collect(),
        };
        settings.into_iter().flat_map(|setting| secret_names(setting.expose())).collect()
    }
}

impl McpGrant {
    pub fn covers(&self, server: &str, tool: &str) -> bool {
        let mut parts = self.tools.split('*');
        let Some(rest) = tool.strip_prefix(parts.next().unwrap_or_default()) else { return false };
        let fits = match parts.next_back() {
            Some(last) => parts
                .try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))
                .is_some_and(|rest| rest.ends_with(last)),
            None => rest.is_empty(),
        };
        fits && self.server == server
    }
}

impl std::fmt::Display for McpGrant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.tools.as_str() {
            "*" => f.write_str(&self.server),
            tools => write!(f, "{}/{tools}", self.server),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text_and_nothing_else_does() {
        let covers =
            |tools: &str, tool| McpGrant { server: "s".into(), tools: tools.into() }.covers("s", tool);
        for (tools, tool) in
            [("*", "a"), ("get", "get"), ("get_*", "get_issue"), ("*_issue*s", "list_issues")]
        {
            assert!(covers(tools, tool), "{tools} {tool}");
        }
        for (tools, tool) in [("get", "get_issue"), ("get_*", "forget_it"), ("ab*ba", "aba"), ("a.c", "abc")]
        {
            assert!(!covers(tools, tool), "{tools} {tool}");
        }
        assert!(!McpGrant { server: "s".into(), tools: "*".into() }.covers("other", "a"));
    }
}
