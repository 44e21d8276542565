//! What a tool may ask of the fleet that runs it.

use std::sync::Arc;

use async_trait::async_trait;
use baton_config::{Bot, Fleet, Skill};
use baton_protocol::Secret;
use futures::stream::BoxStream;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::computer::Unreached;
use crate::tool::{RunId, ToolContext};

pub const MAX_SECRET_BYTES: usize = 16 * 1024;

/// Every error is a sentence, fit for a model or a log.
#[async_trait]
pub trait ToolHost: Send + Sync {
    fn fleet(&self) -> Arc<Fleet>;

    /// `text` with every secret and one-time link masked. What a tool returns needs none of this, but what it logs does.
    fn scrub(&self, text: &str) -> String;

    /// A secret's value, for one audited use.
    async fn use_secret(
        &self,
        context: &ToolContext,
        name: &str,
        to: Destination<'_>,
    ) -> Result<Secret, String>;

    /// `text` with each `{{secret:NAME}}` replaced by its value.
    async fn fill_secrets(
        &self,
        context: &ToolContext,
        text: &str,
        to: Destination<'_>,
    ) -> Result<Secret, String>;

    /// Yields whenever a stored secret or a login may have changed.
    fn secret_changes(&self) -> BoxStream<'static, ()>;

    /// The name, version and hosts of each stored secret that an MCP server is given.
    async fn secrets_of_server(&self, server: &str) -> Result<Vec<(String, i64, Vec<String>)>, String>;

    /// The key that seals a computer's cookies. It follows from the fleet's secret key.
    fn cookie_key(&self, computer: &str) -> Result<Secret, String>;

    /// One that the bot is granted.
    async fn skill_of(&self, bot: &Bot, name: &str) -> Result<Skill, String>;

    /// Makes a request of a remote computer. Dropping the future cancels it there. The caller sets the time limit.
    async fn call_computer(&self, computer: &str, request: Value) -> Result<Value, Unreached>;

    /// The version of a file that the run's conversation last read or wrote.
    async fn seen_version(&self, run: RunId, computer: &str, path: &str) -> Result<Option<String>, String>;

    /// Keeps the names of a server's tools, or why it is down.
    async fn report_mcp_server(&self, server: &str, tools: Result<Vec<String>, String>)
    -> Result<(), String>;

    async fn mcp_login(&self, server: &str) -> Result<Option<McpLogin>, String>;

    /// Takes the turn to refresh a login, unless another replica has it.
    async fn begin_mcp_refresh(&self, server: &str) -> Result<bool, String>;

    async fn renew_mcp_login(&self, server: &str, login: &McpLogin) -> Result<(), String>;

    async fn end_mcp_refresh(&self, server: &str) -> Result<(), String>;
}

/// The host holds its tools, so a tool that held the host would keep both alive for ever.
#[derive(Clone)]
pub struct WeakHost(Arc<dyn Fn() -> Option<Arc<dyn ToolHost>> + Send + Sync>);

impl WeakHost {
    pub fn new(upgrade: impl Fn() -> Option<Arc<dyn ToolHost>> + Send + Sync + 'static) -> Self {
        Self(Arc::new(upgrade))
    }

    /// `None` while the fleet is being set up, and once it has stopped.
    pub fn upgrade(&self) -> Option<Arc<dyn ToolHost>> {
        (self.0)()
    }
}

impl Default for WeakHost {
    fn default() -> Self {
        Self::new(|| None)
    }
}

/// What signing in to a server gave. It has no `Debug`, as it holds credentials.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct McpLogin {
    /// The address that it is good for.
    pub url: String,
    /// As the MCP client keeps it.
    pub session: Value,
    /// The credentials in `session`, to be scrubbed.
    pub tokens: Vec<String>,
}

/// Where a secret's value is about to go.
#[derive(Clone, Copy, Debug)]
pub enum Destination<'a> {
    /// In a request to this address, or into a field of the page at it.
    Host(&'a Url),
    Shell {
        computer: &'a str,
    },
    /// An MCP server, which `fleet.yaml` must give it to. It serves every bot, so none is named.
    Server(&'a str),
}
