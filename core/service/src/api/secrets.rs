//! Managing secrets, and answering a bot's request for one. Nothing here gives out a value.

use std::collections::BTreeSet;

use baton_config::{fill_secret_names, secret_name, secret_names};
use baton_features::secrets::{ask, hosts, reach, take};
use baton_kernel::error::{Error, Result};
use baton_kernel::masks::MIN_SECRET_BYTES;
use baton_kernel::runtime::EngineTx;
use baton_ports::host::{Destination, MAX_SECRET_BYTES};
use baton_ports::text;
use baton_ports::tool::ToolContext;
use baton_protocol::{Name, Secret};
use baton_store::{Reader, SecretAsk, SecretAskState, StoredSecret};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::Engine;

/// Every one is looked for in all text.
const MAX_SECRETS: usize = 1000;

/// What is left out stays as it is. A new secret needs a value, and starts with no bot and no host.
#[derive(Clone, Debug, Default)]
pub struct SecretChange {
    pub value: Option<Secret>,
    pub bots: Option<Vec<String>>,
    pub hosts: Option<Vec<String>>,
    pub shell: Option<bool>,
    /// What the change was made from. If that no longer holds, the change is refused.
    pub seen: Option<Grants>,
}

/// Who may use a secret, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grants {
    pub bots: BTreeSet<String>,
    pub hosts: BTreeSet<String>,
    pub shell: bool,
}

impl From<&SecretView> for Grants {
    fn from(SecretView { bots, hosts, shell, .. }: &SecretView) -> Self {
        Self { bots: bots.iter().cloned().collect(), hosts: hosts.iter().cloned().collect(), shell: *shell }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Secrets {
    pub secrets: Vec<SecretView>,
    /// What bots are asking for.
    pub asks: Vec<SecretAskView>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SecretView {
    pub name: String,
    pub bots: Vec<String>,
    pub hosts: Vec<String>,
    /// Whether a shell may be given it.
    pub shell: bool,
    /// The MCP servers that `fleet.yaml` gives it to.
    pub servers: Vec<String>,
    pub set_by: String,
    /// Differs each time that the value is set.
    pub version: i64,
    /// RFC 3339, as is `used_at`.
    pub set_at: String,
    pub used_at: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SecretAskView {
    pub name: String,
    pub bot: String,
    pub hosts: Vec<String>,
    pub shell: bool,
    /// In the bot's words.
    pub why: String,
    /// Who was sent the link.
    pub person: String,
    /// RFC 3339.
    pub deadline: String,
}

/// What a link's form shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SecretForm {
    pub ask: SecretAskView,
    /// The secret whose value it replaces. Its bots and hosts stay, beside those asked for.
    pub replaces: Option<SecretView>,
}

impl Engine {
    pub async fn secrets(&self) -> Result<Secrets> {
        self.require_admin()?;
        let mut reader = self.runtime.store.read().await?;
        let mut secrets = Vec::new();
        for secret in reader.secrets().await? {
            secrets.push(self.secret_view(&mut reader, secret).await?);
        }
        let asks = reader.open_secret_asks(self.runtime.clock.now()).await?;
        Ok(Secrets { secrets, asks: asks.into_iter().map(ask_view).collect() })
    }

    pub async fn set_secret(&self, name: &str, change: SecretChange) -> Result<SecretView> {
        self.require_admin()?;
        let name = secret_name(name).map_err(|problem| Error::invalid("name", problem))?;
        let mut tx = self.runtime.begin("secret").await?;
        let secret = apply(&mut tx, &name, change, &self.caller.person).await?;
        let view = self.secret_view(&mut tx, secret).await?;
        tx.commit().await?;
        Ok(view)
    }

    pub async fn delete_secret(&self, name: &str) -> Result<SecretView> {
        self.require_admin()?;
        let name = secret_name(name).map_err(|problem| Error::invalid("name", problem))?;
        let mut tx = self.runtime.begin("secret").await?;
        let secret = tx.secret(&name).await?.ok_or_else(|| unknown(&name))?;
        let view = self.secret_view(&mut tx, secret).await?;
        tx.delete_secret(&name).await?;
        tx.audit("secret.deleted", &self.caller.person, &name, "").await?;
        tx.commit().await?;
        Ok(view)
    }

    /// Says no to each request for the secret, or only to those of `bot`.
    pub async fn decline_secret(&self, name: &str, bot: Option<&str>) -> Result<Vec<SecretAskView>> {
        self.require_admin()?;
        let mut tx = self.runtime.begin("secret").await?;
        let now = tx.now();
        let mut asks = tx.open_secret_asks(now).await?;
        asks.retain(|ask| ask.name == name && bot.is_none_or(|bot| ask.bot.as_str() == bot));
        if asks.is_empty() {
            return Err(Error::NotFound { field: "name", problem: format!("No bot has asked for {name}") });
        }
        for asked in &asks {
            decline(&mut tx, asked, &self.caller.person).await?;
        }
        tx.commit().await?;
        Ok(asks.into_iter().map(ask_view).collect())
    }

    /// Changes nothing, so that a link's preview does not use it up. The token is the authority.
    pub async fn secret_form(&self, token: &str) -> Result<SecretForm> {
        let mut reader = self.runtime.store.read().await?;
        let ask = reader.open_secret_ask(token, self.runtime.clock.now()).await?.ok_or_else(dead_link)?;
        let replaces = match reader.secret(&ask.name).await? {
            Some(secret) => Some(self.secret_view(&mut reader, secret).await?),
            None => None,
        };
        Ok(SecretForm { ask: ask_view(ask), replaces })
    }

    /// Uses a link up, to give the value or, with `None`, to decline. A refused value leaves it working.
    pub async fn answer_secret_form(&self, token: &str, value: Option<Secret>) -> Result<SecretAskView> {
        let mut tx = self.runtime.begin("secret").await?;
        let now = tx.now();
        let asked = tx.open_secret_ask(token, now).await?.ok_or_else(dead_link)?;
        let (name, by) = (&asked.name, &asked.recipient.person);
        if value.is_none() {
            decline(&mut tx, &asked, by).await?;
        } else if ask::may_give(&mut tx, &asked.recipient, name).await? {
            ask::end(&mut tx, &asked, SecretAskState::Given).await?;
            let (held, granted) = (tx.secret(name).await?, tx.bots_granted(name).await?);
            let (hosts, shell) = held.map(|held| (held.hosts, held.shell)).unwrap_or_default();
            let change = SecretChange {
                value,
                bots: Some(granted.iter().chain([&asked.bot]).map(Name::to_string).collect()),
                hosts: Some([hosts, asked.hosts.clone()].concat()),
                shell: Some(shell || asked.shell),
                seen: None,
            };
            apply(&mut tx, name, change, by).await?;
        } else {
            return Err(Error::Forbidden(format!("only an admin can set the secret {name} now")));
        }
        tx.commit().await?;
        Ok(ask_view(asked))
    }

    async fn secret_view(&self, reader: &mut Reader, secret: StoredSecret) -> Result<SecretView> {
        let StoredSecret { name, hosts, shell, set_by, set_at, used_at, .. } = secret;
        let bots = reader.bots_granted(&name).await?.iter().map(Name::to_string).collect();
        let fleet = self.fleet();
        let given = fleet.mcp.iter().filter(|(_, server)| server.secret_names().contains(&name));
        let servers = given.map(|(server, _)| server.clone()).collect();
        let version = set_at.millis();
        let (set_at, used_at) = (set_at.to_string(), used_at.map(|time| time.to_string()));
        Ok(SecretView { name, bots, hosts, shell, servers, set_by, version, set_at, used_at })
    }
}

async fn decline(tx: &mut EngineTx, asked: &SecretAsk, by: &str) -> Result<()> {
    ask::end(tx, asked, SecretAskState::Declined).await?;
    Ok(tx.audit("secret.declined", by, &asked.name, &format!("for {}", asked.bot)).await?)
}

async fn apply(tx: &mut EngineTx, name: &str, change: SecretChange, by: &str) -> Result<StoredSecret> {
    let SecretChange { value, bots, hosts, shell, seen } = change;
    if let Some(value) = &value {
        if tx.secret(name).await?.is_none() && tx.secrets().await?.len() >= MAX_SECRETS {
            return Err(Error::invalid(
                "name",
                format!("would be one more than the limit of {MAX_SECRETS} secrets"),
            ));
        }
        tx.set_secret(name, &checked(value)?, by).await?;
    }
    let secret = tx.secret(name).await?.ok_or_else(|| unknown(name))?;
    let granted = tx.bots_granted(name).await?;
    let held = Grants {
        bots: granted.iter().map(Name::to_string).collect(),
        hosts: secret.hosts.iter().cloned().collect(),
        shell: secret.shell,
    };
    if seen.is_some_and(|seen| seen != held) {
        return Err(Error::Conflict(format!("someone has changed who may use {name}; look at it again")));
    }
    let bots = match bots {
        Some(bots) => bots.iter().map(|bot| grantee(tx, &granted, bot)).collect::<Result<_>>()?,
        None => granted,
    };
    let hosts =
        hosts::tidy(&hosts.unwrap_or(secret.hosts)).map_err(|problem| Error::invalid("hosts", problem))?;
    let shell = shell.unwrap_or(secret.shell);
    tx.bind_secret(name, &bots, &hosts, shell).await?;

    let names: Vec<String> = tx.bots_granted(name).await?.iter().map(Name::to_string).collect();
    let detail = format!("for [{}], bound to {}", names.join(", "), reach(&hosts, shell));
    let now = Grants { bots: names.into_iter().collect(), hosts: hosts.iter().cloned().collect(), shell };
    let (is_wider, is_narrower) = (now.goes_beyond(&held), held.goes_beyond(&now));
    let kinds =
        [("set", value.is_some()), ("granted", value.is_none() && is_wider), ("revoked", is_narrower)];
    for (kind, _) in kinds.into_iter().filter(|(_, happened)| *happened) {
        tx.audit(&format!("secret.{kind}"), by, name, &detail).await?;
    }
    ask::settle(tx, name).await?;
    Ok(StoredSecret { hosts, shell, ..secret })
}

/// A bot that has left the fleet may keep a grant, but gets no new one.
fn grantee(tx: &EngineTx, granted: &[Name], bot: &str) -> Result<Name> {
    let (name, bots) = (Name::new(bot.trim().to_lowercase()), &tx.snapshot.fleet.bots);
    if bots.contains_key(&name) || granted.contains(&name) {
        return Ok(name);
    }
    let known: Vec<&str> = bots.keys().map(Name::as_str).collect();
    Err(Error::invalid(
        "bots",
        format!("names no bot: {:?}. There are: {}", text::line(bot, 60), known.join(", ")),
    ))
}

/// Pasting and piping add line breaks that are no part of a value.
fn checked(value: &Secret) -> Result<Secret> {
    let value = value.expose().trim_matches(['\r', '\n']);
    let problem = if value.trim().len() < MIN_SECRET_BYTES {
        format!(
            "needs {MIN_SECRET_BYTES} characters or more, since a shorter one cannot be told from ordinary text"
        )
    } else if value.len() > MAX_SECRET_BYTES {
        format!("is longer than {} KiB", MAX_SECRET_BYTES / 1024)
    } else if value.contains('\0') {
        "holds a NUL; store binary data in base64".to_owned()
    } else {
        return Ok(value.into());
    };
    Err(Error::invalid("value", problem))
}

fn ask_view(ask: SecretAsk) -> SecretAskView {
    let SecretAsk { name, bot, hosts, shell, why, recipient, deadline, .. } = ask;
    let deadline = deadline.to_string();
    SecretAskView { name, bot: bot.to_string(), hosts, shell, why, person: recipient.name, deadline }
}

fn unknown(name: &str) -> Error {
    Error::NotFound { field: "name", problem: format!("There is no secret {name}") }
}

fn dead_link() -> Error {
    Error::NotFound { field: "link", problem: "This link has been used, or has expired".to_owned() }
}

impl Engine {
    /// A secret's value, for one use. The error is for the model, and says what would work.
    pub async fn use_secret(
        &self,
        context: &ToolContext,
        name: &str,
        to: Destination<'_>,
    ) -> baton_store::Result<Secret, String> {
        let name = secret_name(name).map_err(|problem| format!("A secret's name {problem}."))?;
        let taken = async {
            let mut tx = self.runtime.begin("secret").await?;
            let taken = take(&mut tx, context, &name, to).await?;
            tx.commit().await.map(|()| taken)
        };
        taken.await.unwrap_or_else(|error| Err(format!("The secret {name} cannot be read: {error}.")))
    }

    /// `text` with each `{{secret:NAME}}` replaced by its value.
    pub async fn fill_secrets(
        &self,
        context: &ToolContext,
        text: &str,
        to: Destination<'_>,
    ) -> baton_store::Result<Secret, String> {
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
        ask::without_links(&self.runtime.snapshot().scrub(text))
    }
}

impl Grants {
    fn goes_beyond(&self, other: &Self) -> bool {
        !self.bots.is_subset(&other.bots)
            || !self.hosts.is_subset(&other.hosts)
            || (self.shell && !other.shell)
    }
}
