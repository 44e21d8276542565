//! The engine, as its outside tools see it. They act as an admin.

use std::sync::Arc;

use async_trait::async_trait;
use baton_config::{Bot, Fleet, Skill};
use baton_kernel::activity::Activity;
use baton_ports::computer::Unreached;
use baton_ports::host::{Destination, ToolHost};
use baton_ports::tool::ToolContext;
use baton_protocol::Secret;
use baton_store::{McpLogin, RunId, Topic};
use futures::stream::BoxStream;
use serde_json::Value;
use tokio::sync::broadcast::error::RecvError;

use crate::engine::Engine;

#[async_trait]
impl ToolHost for Engine {
    fn fleet(&self) -> Arc<Fleet> {
        self.fleet()
    }

    fn scrub(&self, text: &str) -> String {
        self.scrub(text)
    }

    async fn use_secret(
        &self,
        context: &ToolContext,
        name: &str,
        to: Destination<'_>,
    ) -> Result<Secret, String> {
        self.use_secret(context, name, to).await
    }

    async fn fill_secrets(
        &self,
        context: &ToolContext,
        text: &str,
        to: Destination<'_>,
    ) -> Result<Secret, String> {
        self.fill_secrets(context, text, to).await
    }

    fn secret_changes(&self) -> BoxStream<'static, ()> {
        Box::pin(futures::stream::unfold(self.subscribe(), |mut activity| async {
            loop {
                match activity.recv().await {
                    Ok(Activity::Changed { topic: Topic::Secrets }) | Err(RecvError::Lagged(_)) => {
                        return Some(((), activity));
                    }
                    Ok(_) => {}
                    Err(RecvError::Closed) => return None,
                }
            }
        }))
    }

    async fn secrets_of_server(&self, server: &str) -> Result<Vec<(String, i64, Vec<String>)>, String> {
        let all = self.secrets().await.map_err(|error| error.to_string())?.secrets;
        let given = all.into_iter().filter(|secret| secret.servers.iter().any(|name| name == server));
        Ok(given.map(|secret| (secret.name, secret.version, secret.hosts)).collect())
    }

    fn cookie_key(&self, computer: &str) -> Result<Secret, String> {
        self.runtime.store.derived_key(&format!("cookies of {computer}")).map_err(|error| error.to_string())
    }

    async fn skill_of(&self, bot: &Bot, name: &str) -> Result<Skill, String> {
        self.skill_of(bot, name).await.map_err(|error| error.to_string())
    }

    async fn call_computer(&self, computer: &str, request: Value) -> Result<Value, Unreached> {
        self.call_computer(computer, request).await
    }

    async fn seen_version(&self, run: RunId, computer: &str, path: &str) -> Result<Option<String>, String> {
        let seen = async { self.runtime.store.read().await?.seen_version(run, computer, path).await };
        seen.await.map_err(|error| error.to_string())
    }

    async fn report_mcp_server(
        &self,
        server: &str,
        tools: Result<Vec<String>, String>,
    ) -> Result<(), String> {
        self.report_mcp_server(server, tools).await.map_err(|error| error.to_string())
    }

    async fn mcp_login(&self, server: &str) -> Result<Option<McpLogin>, String> {
        self.mcp_login(server).await.map_err(|error| error.to_string())
    }

    async fn begin_mcp_refresh(&self, server: &str) -> Result<bool, String> {
        self.begin_mcp_refresh(server).await.map_err(|error| error.to_string())
    }

    async fn renew_mcp_login(&self, server: &str, login: &McpLogin) -> Result<(), String> {
        self.renew_mcp_login(server, login).await.map_err(|error| error.to_string())
    }

    async fn end_mcp_refresh(&self, server: &str) -> Result<(), String> {
        self.end_mcp_refresh(server).await.map_err(|error| error.to_string())
    }
}
