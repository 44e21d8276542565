//! `baton secrets`. A value is never an argument, which `ps` and the shell's history would show.

use std::io::{self, IsTerminal as _, Read as _};
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow};
use baton_protocol::Secret;
use baton_service::api::{self, Grants, MAX_SECRET_BYTES, SecretAskView, SecretChange, SecretView};
use clap::builder::FalseyValueParser;
use clap::{Args, Subcommand};
use console::Term;
use reqwest::Method;
use serde_json::json;

use crate::access::Access;
use crate::flags::Flags;
use crate::output::{Output, anywhere, or_dash, table};

#[derive(Args)]
#[command(mut_args = anywhere)]
pub struct Secrets {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Subcommand)]
enum Action {
    /// List the secrets, and those that bots are asking for. This is the default
    List,
    /// Store a value, read from the terminal or standard input. It keeps the grants that it has
    Set(Grant),
    /// Let more bots use a secret, or let it go to more places
    Grant(Grant),
    /// Take that back
    Revoke(Grant),
    /// Delete a secret
    #[command(alias = "rm")]
    Delete { name: String },
}

#[derive(Args)]
struct Grant {
    name: String,
    /// A bot that may use it; repeat it, or use commas
    #[arg(long = "bot", env = "BATON_SECRET_BOTS", value_name = "NAME", value_delimiter = ',')]
    bots: Vec<String>,
    /// A host that it may be sent to, such as api.example.org or *.example.org; the same
    #[arg(long = "host", env = "BATON_SECRET_HOSTS", value_name = "HOST", value_delimiter = ',')]
    hosts: Vec<String>,
    /// A shell may be given it, and can then send it anywhere
    #[arg(long, env = "BATON_SECRET_SHELL", value_parser = FalseyValueParser::new())]
    shell: bool,
}

impl Secrets {
    pub async fn run(self) -> Result<ExitCode> {
        let Self { action, output, flags } = self;
        let changed = match action.unwrap_or(Action::List) {
            Action::List => return output.show(&Access::with(&flags, list).await?, listing),
            Action::Delete { name } => {
                let (path, name) = (path(&name)?, name.as_str());
                let deleted = Access::with(&flags, async |access| {
                    access
                        .send(Method::DELETE, &path, json!({}), async |engine| {
                            engine.delete_secret(name).await
                        })
                        .await
                });
                return output.show(&deleted.await?, |secret| format!("Deleted {}.", secret.name));
            }
            Action::Set(grant) => {
                path(&grant.name)?;
                let value = Some(read_value(&grant.name)?);
                Access::with(&flags, async |access| grant.add(access, value).await).await?
            }
            Action::Grant(grant) => {
                Access::with(&flags, async |access| grant.add(access, None).await).await?
            }
            Action::Revoke(grant) => {
                Access::with(&flags, async |access| grant.take_back(access).await).await?
            }
        };
        output.show(&changed, |secret| {
            let is_idle = secret.servers.is_empty()
                && (secret.bots.is_empty() || places(&secret.hosts, secret.shell).is_empty());
            let hint = format!(
                "\nNo bot can use it. To change that: baton secrets grant {} --bot NAME --host HOST",
                secret.name
            );
            rows(std::slice::from_ref(secret)) + if is_idle { &hint } else { "" }
        })
    }
}

impl Grant {
    async fn add(&self, access: &Access, value: Option<Secret>) -> Result<SecretView> {
        let held = self.held(access).await?;
        let seen = held.as_ref().map(Grants::from);
        let (bots, hosts) = held.map(|held| (held.bots, held.hosts)).unwrap_or_default();
        let with =
            |held: Vec<String>, more: &[String]| (!more.is_empty()).then(|| [held, more.to_vec()].concat());
        let (bots, hosts, shell) =
            (with(bots, &self.bots), with(hosts, &self.hosts), self.shell.then_some(true));
        self.change(access, SecretChange { value, bots, hosts, shell, seen }).await
    }

    async fn take_back(&self, access: &Access) -> Result<SecretView> {
        anyhow::ensure!(
            self.shell || !self.bots.is_empty() || !self.hosts.is_empty(),
            "say what to take back, with --bot, --host or --shell"
        );
        let held =
            self.held(access).await?.with_context(|| format!("there is no secret named {}", self.name))?;
        // A typo must not pass for a revocation.
        let without = |mut held: Vec<String>, gone: &[String]| {
            let bare = |entry: &String| {
                entry.to_lowercase().trim_start_matches("https://").trim_end_matches('/').to_owned()
            };
            let gone: Vec<String> = gone.iter().map(bare).collect();
            if let Some(unknown) = gone.iter().find(|gone| !held.contains(gone)) {
                return Err(anyhow!(
                    "{} is not granted to {unknown}, but to: [{}]",
                    self.name,
                    held.join(", ")
                ));
            }
            held.retain(|kept| !gone.contains(kept));
            Ok(Some(held))
        };
        let (seen, shell) = (Some(Grants::from(&held)), self.shell.then_some(false));
        let (bots, hosts) = (without(held.bots, &self.bots)?, without(held.hosts, &self.hosts)?);
        self.change(access, SecretChange { value: None, bots, hosts, shell, seen }).await
    }

    async fn held(&self, access: &Access) -> Result<Option<SecretView>> {
        Ok(list(access)
            .await?
            .secrets
            .into_iter()
            .find(|secret| secret.name.eq_ignore_ascii_case(self.name.trim())))
    }

    async fn change(&self, access: &Access, change: SecretChange) -> Result<SecretView> {
        let SecretChange { value, bots, hosts, shell, seen } = &change;
        let value = value.as_ref().map(Secret::expose);
        let body = json!({ "value": value, "bots": bots, "hosts": hosts, "shell": shell, "seen": seen });
        access
            .send(Method::PUT, &path(&self.name)?, body, async |engine| {
                engine.set_secret(&self.name, change).await
            })
            .await
    }
}

async fn list(access: &Access) -> Result<api::Secrets> {
    access.get("/v1/secrets", async |engine| engine.secrets().await).await
}

fn path(name: &str) -> Result<String> {
    let name = baton_config::secret_name(name).map_err(|problem| anyhow!("a secret's name {problem}"))?;
    Ok(format!("/v1/secrets/{name}"))
}

fn read_value(name: &str) -> Result<Secret> {
    if io::stdin().is_terminal() {
        let terminal = [Term::stderr(), Term::stdout()].into_iter().find(Term::is_term);
        let terminal = terminal.context("there is no terminal to ask on; pipe the value in")?;
        terminal.write_str(&format!("Enter the value of {name} (hidden): "))?;
        return Ok(Secret::new(terminal.read_secure_line()?));
    }
    let mut value = String::new();
    // Enough for the engine to find it too long.
    let read = io::stdin().take(2 * MAX_SECRET_BYTES as u64).read_to_string(&mut value);
    read.context("cannot read the value as text; store binary data in base64")?;
    // Notepad starts a file with this mark.
    Ok(Secret::new(value.trim_start_matches('\u{feff}')))
}

fn listing(all: &api::Secrets) -> String {
    let stored = match all.secrets.as_slice() {
        [] => "There are no secrets. To store one: baton secrets set NAME --bot NAME --host HOST".to_owned(),
        secrets => rows(secrets),
    };
    all.asks.iter().fold(stored, |text, ask| text + request(ask).as_str())
}

fn request(ask: &SecretAskView) -> String {
    let SecretAskView { name, bot, hosts, shell, person, deadline, .. } = ask;
    let flags: String = hosts.iter().map(|host| format!(" --host '{host}'")).collect();
    let shell = if *shell { " --shell" } else { "" };
    format!(
        "\n\n{bot} asks for {name}, and {person} has a link until {deadline}. To answer here:\n  \
         baton secrets set {name} --bot {bot}{flags}{shell}"
    )
}

fn rows(secrets: &[SecretView]) -> String {
    let listed = |items: Vec<String>| or_dash((!items.is_empty()).then(|| items.join(", ")));
    let row = |secret: &SecretView| {
        let servers = secret.servers.iter().map(|server| format!("mcp/{server}"));
        let users = listed(secret.bots.iter().cloned().chain(servers).collect());
        let places = listed(places(&secret.hosts, secret.shell));
        [secret.name.clone(), users, places, secret.set_by.clone(), or_dash(secret.used_at.as_ref())]
    };
    table(["NAME", "FOR", "MAY GO TO", "SET BY", "LAST USED"], secrets.iter().map(row)).join("\n")
}

fn places(hosts: &[String], shell: bool) -> Vec<String> {
    hosts.iter().cloned().chain(shell.then(|| "a shell".to_owned())).collect()
}
