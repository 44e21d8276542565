//! Stored secrets. A value leaves the store through one function, for one audited use.

pub mod ask;
mod feature;
pub mod hosts;
mod tool;

use baton_config::{McpTransport, Role};
use baton_kernel::runtime::EngineTx;
use baton_ports::host::Destination;
use baton_ports::text;
use baton_ports::tool::ToolContext;
use baton_protocol::{Name, Secret};
use baton_store::{Reader, Result, StoredSecret};

pub use self::ask::SECRET_FORM_PATH;
pub use self::feature::SecretsFeature;

pub async fn take(
    tx: &mut EngineTx,
    context: &ToolContext,
    name: &str,
    to: Destination<'_>,
) -> Result<Result<Secret, String>> {
    let found = match to {
        Destination::Server(server) => for_server(tx, name, server).await?,
        _ => for_bot(tx, context, name, to).await?,
    };
    let place = match to {
        Destination::Host(url) => url.origin().ascii_serialization(),
        Destination::Shell { computer } => format!("the shell of {computer}"),
        Destination::Server(server) => format!("the MCP server {server}"),
    };
    let detail = match to {
        Destination::Server(_) => format!("for {place}"),
        _ => format!("for {}, in run {} for {}", text::line(&place, 300), context.run, context.person),
    };
    let secret = match found {
        Ok(secret) => secret,
        // A server is tried again and again until its secret is there.
        Err(refusal) if matches!(to, Destination::Server(_)) => return Ok(Err(refusal)),
        Err(refusal) => {
            tx.audit("secret.refused", context.bot.as_str(), name, &detail).await?;
            return Ok(Err(refusal));
        }
    };
    let value = tx.runtime.store.reveal(&secret)?;
    // Another replica may have stored it so lately that the news is still on its way.
    tx.snapshot.masks.include(&value);
    tx.note_secret_used(name).await?;
    tx.audit("secret.used", context.bot.as_str(), name, &detail).await?;
    Ok(Ok(value))
}

async fn for_bot(
    tx: &mut EngineTx,
    context: &ToolContext,
    name: &str,
    to: Destination<'_>,
) -> Result<Result<StoredSecret, String>> {
    if context.role == Role::Guest {
        return Ok(Err("Secrets are not used for guests.".to_owned()));
    }
    let may_ask = tx
        .snapshot
        .fleet
        .bots
        .get(&context.bot)
        .is_some_and(|bot| bot.tools.iter().any(|tool| tool == ask::TOOL));
    let remedy = if may_ask {
        "Ask for what you need with `ask_secret`."
    } else {
        "An admin can change that with `baton secrets`."
    };
    let Some(secret) = tx.secrets_of(&context.bot).await?.into_iter().find(|secret| secret.name == name)
    else {
        return Ok(Err(format!(
            "You have no secret named {name}. {} {remedy}",
            held_by(tx, &context.bot).await?
        )));
    };
    let refused = match to {
        Destination::Host(url) if !hosts::allow(&secret.hosts, url) => url.origin().ascii_serialization(),
        Destination::Shell { .. } if !secret.shell => "a shell".to_owned(),
        _ => return Ok(Ok(secret)),
    };
    let allowed = reach(&secret.hosts, secret.shell);
    Ok(Err(format!("The secret {name} may not go to {refused}; it is bound to {allowed}. {remedy}")))
}

async fn for_server(tx: &mut EngineTx, name: &str, server: &str) -> Result<Result<StoredSecret, String>> {
    let fleet = tx.snapshot.fleet.clone();
    let Some(config) =
        fleet.mcp.get(server).filter(|config| config.secret_names().iter().any(|given| given == name))
    else {
        return Ok(Err(format!("fleet.yaml does not give the secret {name} to {server}")));
    };
    Ok(match (tx.secret(name).await?, &config.transport) {
        (None, _) => {
            Err(format!("the secret {name} is not set; an admin can run `baton secrets set {name}`"))
        }
        (Some(secret), McpTransport::Http { url, .. })
            if !secret.hosts.is_empty() && !hosts::allow(&secret.hosts, url) =>
        {
            let (origin, allowed) = (url.origin().ascii_serialization(), secret.hosts.join(", "));
            Err(format!("the secret {name} may not go to {origin}; it is bound to {allowed}"))
        }
        (Some(secret), _) => Ok(secret),
    })
}

/// A sentence that names a bot's secrets, for the bot.
async fn held_by(reader: &mut Reader, bot: &Name) -> Result<String> {
    let describe =
        |secret: &StoredSecret| format!("{} (for {})", secret.name, reach(&secret.hosts, secret.shell));
    let held: Vec<String> = reader.secrets_of(bot).await?.iter().map(describe).collect();
    Ok(if held.is_empty() { "You have none.".to_owned() } else { format!("You have: {}.", held.join("; ")) })
}

/// Where a secret may go, in words.
pub fn reach(hosts: &[String], shell: bool) -> String {
    let places: Vec<&str> = hosts.iter().map(String::as_str).chain(shell.then_some("a shell")).collect();
    if places.is_empty() { "no host".to_owned() } else { places.join(", ") }
}
