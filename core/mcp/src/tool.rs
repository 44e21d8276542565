//! The `mcp` tool: calls a server's tool, or says how to.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use baton_config::{Bot, McpGrant};
use baton_ports::arguments::convert;
use baton_ports::tool::Caution;
use baton_ports::tool::{Diagnosis, Effect, Intent, Offered, Tool, ToolContext, ToolOutput, ToolSpec};
use baton_protocol::{Finding, Name};
use serde_json::{Map, Value, json};

use crate::server::Server;
use crate::{Supervisors, content, listing};

const NAME: &str = "mcp";

pub(crate) struct Mcp {
    pub servers: BTreeMap<String, Arc<Server>>,
    pub grants: BTreeMap<Name, Vec<McpGrant>>,
    pub supervisors: Supervisors,
}

/// What a model asks of a server, within its grant.
enum Wish {
    List,
    Describe(String),
    Call(String, Map<String, Value>),
}

#[async_trait]
impl Tool for Mcp {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: NAME.into(),
            description:
                "Call a tool of an MCP server. Leave out arguments to get its schema first, and give {} if \
                          it takes none. A server's name alone describes all its tools."
                    .into(),
            parameters: json!({
                "type": "object",
                "properties": {
                    "tool": { "type": "string", "description": "SERVER/TOOL" },
                    "arguments": { "type": "object", "additionalProperties": true },
                },
                "required": ["tool"],
            }),
        }
    }

    fn effect(&self) -> Effect {
        Effect::Effectful
    }

    fn convert(&self, arguments: Value, bot: &Bot) -> Result<Value, String> {
        let mut arguments = convert(&self.spec().parameters, arguments)?;
        if let Ok((server, Wish::Call(tool, given))) = self.wish(&arguments, &bot.name)
            && let Some(schema) = server.schema(&tool)
        {
            arguments["arguments"] = convert(&schema, given.into())?;
        }
        Ok(arguments)
    }

    fn intent(&self, arguments: &Value, bot: &Bot) -> Intent {
        match self.wish(arguments, &bot.name) {
            Ok((server, Wish::Call(tool, arguments))) => {
                let only_reads = server.only_reads(&tool);
                let effect = if only_reads { Effect::ReadOnly } else { Effect::Effectful };
                Intent {
                    caution: (!only_reads).then(|| Caution::new("it is a tool of an MCP server", "")),
                    reads_private: true,
                    time: server.longest_call(),
                    ..Intent::new(format!("{}/{tool}", server.name()), arguments.into(), effect)
                }
            }
            _ => Intent::new(NAME, arguments.clone(), Effect::ReadOnly),
        }
    }

    fn stands_for(&self, tool: &str) -> bool {
        let (server, tool) = tool.split_once('/').unwrap_or_default();
        self.servers.get(server).is_some_and(|server| server.may_have(tool))
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        self.fulfil(&arguments, &context.bot).await.unwrap_or_else(ToolOutput::error)
    }

    fn listing(&self, bot: &Bot, offered: &Offered) -> Option<String> {
        listing::for_prompt(&bot.mcp, offered)
    }

    fn start(&self) {
        self.servers.values().for_each(|server| server.start());
    }

    async fn stop(&self) {
        self.supervisors.stopping.cancel();
        self.supervisors.tasks.close();
        self.supervisors.tasks.wait().await;
    }

    async fn diagnose(&self) -> Vec<Diagnosis> {
        let tests = self.servers.values().map(|server| async move {
            Diagnosis { name: format!("mcp/{}", server.name()), findings: self.test(server).await }
        });
        futures::future::join_all(tests).await
    }
}

impl Mcp {
    /// The one reading of a call, for the gate and for the call itself.
    fn wish(&self, arguments: &Value, bot: &Name) -> Result<(&Server, Wish), String> {
        let grants = self.grants_of(bot);
        let written = arguments["tool"].as_str().unwrap_or_default().trim();
        let (name, tool) = written.split_once('/').unwrap_or((written, ""));
        let Some(server) = self.servers.get(name).filter(|_| grants.iter().any(|grant| grant.server == name))
        else {
            let servers = listing::servers(grants).into_iter().collect::<Vec<_>>().join(", ");
            return Err(format!("Write `tool` as SERVER/TOOL, with one of your servers: {servers}."));
        };
        if !tool.is_empty() && !grants.iter().any(|grant| grant.covers(name, tool)) {
            return Err(format!(
                "You are not granted that tool. Give \"{name}\" alone to see those that you have."
            ));
        }
        let given = match &arguments["arguments"] {
            // Some models write an object as a string.
            Value::String(text) if text.trim().is_empty() => Value::Null,
            Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into()),
            given => given.clone(),
        };
        let wish = match given {
            _ if tool.is_empty() => Wish::List,
            Value::Null => Wish::Describe(tool.to_owned()),
            Value::Object(given) => Wish::Call(tool.to_owned(), given),
            _ => return Err("`arguments` must be a JSON object.".to_owned()),
        };
        Ok((&**server, wish))
    }

    async fn fulfil(&self, arguments: &Value, bot: &Name) -> Result<ToolOutput, String> {
        let (server, wish) = self.wish(arguments, bot)?;
        let (Wish::Describe(name) | Wish::Call(name, _)) = &wish else {
            let (tools, grants) = (server.tools().await?, self.grants_of(bot));
            let granted = tools
                .iter()
                .filter(|tool| grants.iter().any(|grant| grant.covers(server.name(), &tool.name)));
            return Ok(ToolOutput::text(listing::summaries(server.name(), granted)));
        };
        let tool = server.tool(name).await?;
        Ok(match wish {
            Wish::Call(_, arguments) => content::output(&server.call(&tool.name, arguments).await?),
            _ => ToolOutput::text(listing::schema(server.name(), &tool)),
        })
    }

    async fn test(&self, server: &Server) -> Vec<Finding> {
        let (version, tools) = match server.test().await {
            Ok(tested) => tested,
            Err(problem) => return vec![Finding::problem(problem)],
        };
        let mut findings = vec![Finding::ok(format!("it speaks {version}; tools: {}", tools.len()))];
        for (bot, grants) in &self.grants {
            let own = grants.iter().filter(|grant| grant.server == server.name());
            let idle = own.filter(|grant| !tools.iter().any(|tool| grant.covers(&grant.server, &tool.name)));
            findings.extend(
                idle.map(|grant| Finding::warning(format!("{bot}'s grant `{grant}` matches no tool"))),
            );
        }
        findings
    }

    fn grants_of(&self, bot: &Name) -> &[McpGrant] {
        self.grants.get(bot).map(Vec::as_slice).unwrap_or_default()
    }
}
