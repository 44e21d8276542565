//! Stored secrets. A value leaves the store through one function, for one audited use.

pub(crate) mod ask;
pub(crate) mod hosts;
mod masks;
mod spellings;

use baton_config::{McpTransport, Role, fill_secret_names, secret_name, secret_names};
use baton_protocol::{Name, Secret};
use baton_store::{Reader, Result, StoredSecret};
use url::Url;

use crate::runtime::Work;
use crate::tool::ToolContext;
use crate::{Engine, text};
pub(crate) use masks::Masks;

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

impl Engine {
    /// A secret's value, for one use. The error is for the model, and says what would work.
    pub async fn use_secret(
        &self,
        context: &ToolContext,
        name: &str,
        to: Destination<'_>,
    ) -> Result<Secret, String> {
        let name = secret_name(name).map_err(|problem| format!("A secret's name {problem}."))?;
        let taken = async {
            let mut work = self.runtime.begin("secret").await?;
            let taken = take(&mut work, context, &name, to).await?;
            work.commit().await.map(|()| taken)
        };
        taken.await.unwrap_or_else(|error| Err(format!("The secret {name} cannot be read: {error}.")))
    }

    /// `text` with each `{{secret:NAME}}` replaced by its value.
    pub async fn fill_secrets(
        &self,
        context: &ToolContext,
        text: &str,
        to: Destination<'_>,
    ) -> Result<Secret, String> {
        let mut values = std::collections::HashMap::new();
        for name in secret_names(text) {
            let value = self.use_secret(context, &name, to).await?;
            values.insert(name, value);
        }
        let value = |name: &str| values.get(name).map(|value| value.expose().to_owned()).unwrap_or_default();
        Ok(Secret::new(fill_secret_names(text, value)))
    }

    /// `text` with every secret and one-time link masked. What a tool returns needs none of this, but what it logs does.
    pub fn scrub(&self, text: &str) -> String {
        ask::without_links(&self.runtime.crew().scrub(text))
    }
}

async fn take(
    work: &mut Work,
    context: &ToolContext,
    name: &str,
    to: Destination<'_>,
) -> Result<Result<Secret, String>> {
    let found = match to {
        Destination::Server(server) => for_server(work, name, server).await?,
        _ => for_bot(work, context, name, to).await?,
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
            work.audit("secret.refused", context.bot.as_str(), name, &detail).await?;
            return Ok(Err(refusal));
        }
    };
    let value = work.runtime.store.reveal(&secret)?;
    // Another replica may have stored it so lately that the news is still on its way.
    work.crew.masks.include(&value);
    work.note_secret_used(name).await?;
    work.audit("secret.used", context.bot.as_str(), name, &detail).await?;
    Ok(Ok(value))
}

async fn for_bot(
    work: &mut Work,
    context: &ToolContext,
    name: &str,
    to: Destination<'_>,
) -> Result<Result<StoredSecret, String>> {
    if context.role == Role::Guest {
        return Ok(Err("Secrets are not used for guests.".to_owned()));
    }
    let may_ask = work
        .crew
        .fleet
        .bots
        .get(&context.bot)
        .is_some_and(|bot| bot.tools.iter().any(|tool| tool == ask::TOOL));
    let remedy = match may_ask {
        true => "Ask for what you need with `ask_secret`.",
        false => "An admin can change that with `baton secrets`.",
    };
    let Some(secret) = work.secrets_of(&context.bot).await?.into_iter().find(|secret| secret.name == name)
    else {
        return Ok(Err(format!(
            "You have no secret named {name}. {} {remedy}",
            held_by(work, &context.bot).await?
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

async fn for_server(work: &mut Work, name: &str, server: &str) -> Result<Result<StoredSecret, String>> {
    let fleet = work.crew.fleet.clone();
    let Some(config) =
        fleet.mcp.get(server).filter(|config| config.secret_names().iter().any(|given| given == name))
    else {
        return Ok(Err(format!("fleet.yaml does not give the secret {name} to {server}")));
    };
    Ok(match (work.secret(name).await?, &config.transport) {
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
pub(crate) async fn held_by(reader: &mut Reader, bot: &Name) -> Result<String> {
    let describe =
        |secret: &StoredSecret| format!("{} (for {})", secret.name, reach(&secret.hosts, secret.shell));
    let held: Vec<String> = reader.secrets_of(bot).await?.iter().map(describe).collect();
    Ok(if held.is_empty() { "You have none.".to_owned() } else { format!("You have: {}.", held.join("; ")) })
}

/// Where a secret may go, in words.
pub(crate) fn reach(hosts: &[String], shell: bool) -> String {
    let places: Vec<&str> = hosts.iter().map(String::as_str).chain(shell.then_some("a shell")).collect();
    if places.is_empty() { "no host".to_owned() } else { places.join(", ") }
}
