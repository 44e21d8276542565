//! `baton mcp`: the MCP servers that the fleet's bots use.

use std::io;
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow};
use baton_config::Environment;
use baton_mcp::Login;
use baton_service::api::McpServerView;
use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::json;

use crate::access::Access;
use crate::flags::Flags;
use crate::output::{Output, anywhere, or_dash, table};
use crate::terminal;

#[derive(Args)]
#[command(mut_args = anywhere)]
pub struct Mcp {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Subcommand)]
enum Action {
    /// List the servers, and how each is doing. This is the default
    List,
    /// List a server's tools, as grants and rules name them
    Tools { server: String },
    /// Sign in to a server with OAuth
    Login {
        server: String,
        /// The port on 127.0.0.1 that the browser is sent back to [default: any that is free]
        #[arg(long, env = "BATON_LOGIN_PORT")]
        port: Option<u16>,
    },
    /// Forget a server's tokens
    Logout { server: String },
}

impl Mcp {
    pub async fn run(self) -> Result<ExitCode> {
        let Self { action, output, flags } = self;
        match action.unwrap_or(Action::List) {
            Action::List => output.show(&Access::with(&flags, servers).await?, |servers| listing(servers)),
            Action::Tools { server } => {
                let found =
                    Access::with(&flags, servers).await?.into_iter().find(|known| known.name == server);
                let found = found.with_context(|| format!("the fleet has no MCP server named {server:?}"))?;
                let tools = found
                    .tools
                    .as_ref()
                    .with_context(|| format!("{server} has listed no tools: {}", state(&found)))?;
                let names: Vec<String> = tools.iter().map(|tool| format!("{server}/{tool}")).collect();
                output.show(&names, |names| names.join("\n"))
            }
            Action::Login { server, port } => {
                login(&flags, &server, port.unwrap_or_default()).await?;
                output.show(&json!({ "server": server, "signed_in": true }), |_| {
                    format!("Signed in to {server}.")
                })
            }
            Action::Logout { server } => {
                let (path, name) = (login_path(&server), server.as_str());
                Access::with(&flags, async |access| {
                    access
                        .send(Method::DELETE, &path, json!({}), async |engine| {
                            engine.sign_out_of_mcp(name).await
                        })
                        .await
                })
                .await?;
                output.show(&json!({ "server": server, "signed_in": false }), |_| {
                    format!("Signed out of {server}.")
                })
            }
        }
    }
}

async fn servers(access: &Access) -> Result<Vec<McpServerView>> {
    let listed = access.list(Method::GET, "/v1/mcp", &[], "servers", async |engine| {
        // With no fleet running, nothing else has asked the servers.
        engine.diagnose_tools().await;
        engine.mcp_servers().await
    });
    listed.await
}

async fn login(flags: &Flags, server: &str, port: u16) -> Result<()> {
    let fleet = flags.seeing_store().await.fleet.load(&Environment::current().allowing_embedded())?.fleet;
    let login = Login::begin(&fleet, server, port).await.map_err(|problem| anyhow!(problem))?;
    terminal::note(&format!(
        "To sign in to {server}, open:\n\n{}\n\nIf your browser runs on another machine, it ends at a page that \
         does not load. Paste that page's address here.",
        login.link()
    ));
    let pasted = tokio::task::spawn_blocking(|| {
        io::stdin().lines().map_while(Result::ok).find(|line| line.contains('?'))
    });
    let login =
        login.finish(async { pasted.await.ok().flatten() }).await.map_err(|problem| anyhow!(problem))?;
    Access::with(flags, async |access| {
        let (path, body) = (login_path(server), json!(login));
        access.send(Method::PUT, &path, body, async |engine| engine.sign_in_to_mcp(server, login).await).await
    })
    .await
}

fn login_path(server: &str) -> String {
    format!("/v1/mcp/{}/login", url::form_urlencoded::byte_serialize(server.as_bytes()).collect::<String>())
}

fn listing(servers: &[McpServerView]) -> String {
    if servers.is_empty() {
        return "There are no MCP servers. Name them under `mcp` in fleet.yaml.".to_owned();
    }
    let row = |server: &McpServerView| {
        let bots = or_dash((!server.bots.is_empty()).then(|| server.bots.join(", ")));
        let tools = or_dash(server.tools.as_ref().map(Vec::len));
        [server.name.clone(), server.transport.clone(), tools, bots, state(server)]
    };
    table(["SERVER", "OVER", "TOOLS", "BOTS", "STATE"], servers.iter().map(row)).join("\n")
}

fn state(server: &McpServerView) -> String {
    match (&server.problem, &server.tools) {
        (Some(problem), _) => format!("down: {problem}"),
        (None, None) => "starting".to_owned(),
        (None, Some(_)) if server.signed_in => "up, signed in".to_owned(),
        (None, Some(_)) => "up".to_owned(),
    }
}
