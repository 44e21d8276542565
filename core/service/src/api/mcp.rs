//! What is kept about MCP servers. The client itself is a tool, outside the engine.

use std::time::Duration;

use baton_config::{McpServer, McpTransport};
use baton_kernel::error::{Error, Result};
use baton_ports::host::MAX_SECRET_BYTES;
use baton_ports::text;
use baton_store::{McpLogin, McpState, SealedLogin};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::engine::Engine;

/// Longer than a request for new tokens can take.
const REFRESH_LEASE: Duration = Duration::from_secs(45);
/// An access token, a refresh token and a client's secret.
const MAX_TOKENS: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct McpServerView {
    pub name: String,
    /// `stdio` or `http`.
    pub transport: String,
    /// The bots that are granted any of its tools.
    pub bots: Vec<String>,
    /// As it last listed them. Null until it has first answered.
    pub tools: Option<Vec<String>>,
    /// Why it is down.
    pub problem: Option<String>,
    pub signed_in: bool,
}

impl Engine {
    pub async fn mcp_servers(&self) -> Result<Vec<McpServerView>> {
        self.require_admin()?;
        let (fleet, mut reader) = (self.fleet(), self.runtime.store.read().await?);
        let (states, logins) = (reader.mcp_states().await?, reader.mcp_logins().await?);
        let view = |(name, server): (&String, &McpServer)| {
            let state = states.iter().find(|state| state.name == *name);
            let bots = fleet.bots.values().filter(|bot| bot.mcp.iter().any(|grant| grant.server == *name));
            McpServerView {
                name: name.clone(),
                transport: if address(server).is_some() { "http" } else { "stdio" }.to_owned(),
                bots: bots.map(|bot| bot.name.to_string()).collect(),
                tools: state.and_then(|state| state.tools.clone()),
                problem: state.and_then(|state| state.problem.clone()),
                signed_in: logins.iter().any(|login| {
                    login.server == *name && self.open_mcp_login(login).is_ok_and(|it| it.is_some())
                }),
            }
        };
        Ok(fleet.mcp.iter().map(view).collect())
    }

    /// Keeps the names of a server's tools, or why it is down.
    pub async fn report_mcp_server(&self, name: &str, tools: Result<Vec<String>, String>) -> Result<()> {
        self.require_admin()?;
        let mut tx = self.runtime.begin("mcp").await?;
        let problem = tools.as_ref().err().map(|problem| tx.snapshot.scrub(problem));
        tx.save_mcp_state(&McpState { name: name.to_owned(), tools: tools.ok(), problem }).await?;
        Ok(tx.commit().await?)
    }

    /// `None` too if it is for another address than the server has now.
    pub async fn mcp_login(&self, name: &str) -> Result<Option<McpLogin>> {
        self.require_admin()?;
        let logins = self.runtime.store.read().await?.mcp_logins().await?;
        logins.iter().find(|login| login.server == name).map_or(Ok(None), |login| self.open_mcp_login(login))
    }

    pub async fn sign_in_to_mcp(&self, name: &str, login: McpLogin) -> Result<()> {
        self.require_admin()?;
        self.check_mcp_address(name, &login)?;
        if login.tokens.len() > MAX_TOKENS || login.tokens.iter().any(|token| token.len() > MAX_SECRET_BYTES)
        {
            let problem = format!("may hold {MAX_TOKENS} of up to {} KiB", MAX_SECRET_BYTES / 1024);
            return Err(Error::invalid("tokens", problem));
        }
        let mut tx = self.runtime.begin("mcp").await?;
        tx.save_mcp_login(name, &login).await?;
        tx.audit("mcp.signed_in", &self.caller.person, name, "").await?;
        Ok(tx.commit().await?)
    }

    pub async fn sign_out_of_mcp(&self, name: &str) -> Result<()> {
        self.require_admin()?;
        let mut tx = self.runtime.begin("mcp").await?;
        if !tx.delete_mcp_login(name).await? {
            let problem = format!("Nobody has signed in to an MCP server {:?}", text::line(name, 60));
            return Err(Error::NotFound { field: "name", problem });
        }
        tx.audit("mcp.signed_out", &self.caller.person, name, "").await?;
        Ok(tx.commit().await?)
    }

    /// Takes the turn to refresh a login, unless it is taken. A refresh token often works only once,
    /// so replicas must not spend it side by side.
    pub async fn begin_mcp_refresh(&self, name: &str) -> Result<bool> {
        self.require_admin()?;
        let mut tx = self.runtime.begin("mcp").await?;
        let is_ours = tx.mark(&refresh_mark(name), REFRESH_LEASE).await?;
        tx.commit().await?;
        Ok(is_ours)
    }

    /// Keeps new tokens, unless someone has signed out meanwhile.
    pub async fn renew_mcp_login(&self, name: &str, login: &McpLogin) -> Result<()> {
        self.require_admin()?;
        let mut tx = self.runtime.begin("mcp").await?;
        if tx.delete_mcp_login(name).await? {
            tx.save_mcp_login(name, login).await?;
        }
        Ok(tx.commit().await?)
    }

    pub async fn end_mcp_refresh(&self, name: &str) -> Result<()> {
        self.require_admin()?;
        let mut tx = self.runtime.begin("mcp").await?;
        tx.unmark(&refresh_mark(name)).await?;
        Ok(tx.commit().await?)
    }

    fn open_mcp_login(&self, sealed: &SealedLogin) -> Result<Option<McpLogin>> {
        let login = self.runtime.store.reveal_login(sealed)?;
        Ok(self.check_mcp_address(&sealed.server, &login).is_ok().then_some(login))
    }

    fn check_mcp_address(&self, name: &str, login: &McpLogin) -> Result<()> {
        match self.fleet().mcp.get(name).and_then(address) {
            Some(url) if url.as_str() == login.url => Ok(()),
            Some(_) => {
                Err(Error::invalid("url", format!("is not the address that the fleet has for {name}")))
            }
            None => {
                let problem = format!("There is no MCP server {:?} with a `url`", text::line(name, 60));
                Err(Error::NotFound { field: "name", problem })
            }
        }
    }
}

fn address(server: &McpServer) -> Option<&Url> {
    match &server.transport {
        McpTransport::Http { url, .. } => Some(url),
        McpTransport::Stdio { .. } => None,
    }
}

fn refresh_mark(server: &str) -> String {
    format!("mcp-refresh/{server}")
}
