//! `baton computer --join`. These flags are the machine's own limits, which the fleet cannot widen.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Error, Result, bail};
use baton_computer::{Ability, Allowed, BrowserSettings, Machine, Settings};
use baton_config::{parse_duration, parse_size};
use baton_protocol::Secret;
use clap::Args;
use clap::builder::FalseyValueParser;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::signals::Signals;

#[derive(Args)]
#[command(next_help_heading = "Offering this machine")]
pub struct Offer {
    /// The address of the fleet to dial, such as https://baton.example.org
    #[arg(long, env = "BATON_JOIN", value_name = "URL")]
    pub join: Option<Url>,
    /// From `baton computer token`. Prefer the variable, which other users cannot see
    #[arg(long, env = "BATON_COMPUTER_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Where the workspace and the browser's profile are kept [default: baton/computer in the user's data folder]
    #[arg(long, env = "BATON_COMPUTER_DIR", value_name = "DIR")]
    dir: Option<PathBuf>,
    /// An existing folder to offer as the workspace
    #[arg(long, env = "BATON_WORKSPACE", value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// What the fleet may do: read, files (read and write), shell, browser, desktop, agents (with the folders and hosts that it names for them)
    #[arg(
        long,
        env = "BATON_ALLOW",
        value_name = "LIST",
        value_delimiter = ',',
        default_value = "files,shell"
    )]
    allow: Vec<Ability>,
    /// Run only commands that begin with these words, and with no shell, as in "git status,cargo test"
    #[arg(long, env = "BATON_COMMANDS", value_name = "LIST", value_delimiter = ',', value_parser = command)]
    commands: Vec<Words>,
    /// Let sandboxed commands use the network
    #[arg(long, env = "BATON_NETWORK", value_parser = FalseyValueParser::new())]
    network: bool,
    /// Folders that sandboxed commands may read. The `bin` in each is put on their PATH
    #[arg(long, env = "BATON_PROGRAMS", value_name = "LIST", value_delimiter = ',')]
    programs: Vec<PathBuf>,
    /// Run commands without bubblewrap. They can then do all that this user can
    #[arg(long, env = "BATON_NO_SANDBOX", value_parser = FalseyValueParser::new())]
    no_sandbox: bool,
    /// The longest that a command may run, if the fleet allows longer
    #[arg(long, env = "BATON_MAX_TIME", value_name = "DURATION", value_parser = parse_duration)]
    max_time: Option<Duration>,
    /// The most memory that a command may use, if the fleet allows more
    #[arg(long, env = "BATON_MAX_MEMORY", value_name = "SIZE", value_parser = size)]
    max_memory: Option<u64>,
    /// Chromium's or Chrome's program [default: the one on PATH]
    #[arg(long, env = "BATON_CHROMIUM", value_name = "FILE")]
    chromium: Option<PathBuf>,
    /// Private addresses, CIDR ranges and host names that the browser and commands may reach
    #[arg(long, env = "BATON_ALLOW_PRIVATE", value_name = "LIST", value_delimiter = ',')]
    allow_private: Vec<String>,
    /// Let the browser open those and nothing else
    #[arg(long, env = "BATON_OFFLINE_BROWSER", value_parser = FalseyValueParser::new())]
    offline_browser: bool,
}

#[derive(Clone)]
struct Words(Vec<String>);

fn command(text: &str) -> Result<Words, &'static str> {
    Allowed::command(text).map(Words)
}

fn size(text: &str) -> Result<u64, &'static str> {
    parse_size(text).ok_or("expected a size such as 512MB or 2GB")
}

impl Offer {
    pub async fn run(&self, fleet: &Url) -> Result<ExitCode> {
        let mut signals = Signals::listen()?;
        let token = self.token.as_deref().map(str::trim).filter(|token| !token.is_empty()).map(Secret::from);
        let token = token.context("set BATON_COMPUTER_TOKEN to what `baton computer token NAME` prints")?;
        // Otherwise a command without a sandbox could read the token from /proc.
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_dumpable(false)?;

        let settings = self.settings()?;
        let (folder, allowed) = (settings.folder.clone(), settings.allowed.to_string());
        let machine = Arc::new(Machine::new(settings));
        let workspace = machine.check_workspace().map_err(Error::msg)?;
        let _lock = lock(&folder)?;
        tracing::info!(workspace = %workspace.display(), allowed, "offering this machine");
        if self.allow.contains(&Ability::Shell)
            && let Err(why) = machine.check_shell().await
        {
            tracing::warn!("{why}");
        }
        if fleet.scheme() == "http" && !matches!(fleet.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
        {
            tracing::warn!("without https, the token and all calls cross the network in clear");
        }

        let stopping = CancellationToken::new();
        let asked_to_stop = async {
            signals.next().await;
            stopping.cancel();
            std::future::pending().await
        };
        let parted = tokio::select! {
            parted = baton_computer::join(machine.clone(), fleet, &token, &stopping) => parted,
            never = asked_to_stop => never,
        };
        machine.close().await;
        Ok(parted.map(|()| ExitCode::SUCCESS)?)
    }

    fn settings(&self) -> Result<Settings> {
        let folder = self.dir.clone().or_else(|| Some(dirs::data_local_dir()?.join("baton/computer")));
        let existing =
            |path: &PathBuf| path.canonicalize().with_context(|| format!("cannot open {}", path.display()));
        let most = Allowed::everything();
        Ok(Settings {
            workspace: self.workspace.as_ref().map(existing).transpose()?,
            sandbox: !self.no_sandbox,
            programs: self.programs.iter().map(existing).collect::<Result<_>>()?,
            allowed: Allowed {
                abilities: self.allow.iter().copied().collect(),
                commands: self.commands.iter().map(|words| words.0.clone()).collect(),
                network: self.network,
                time: self.max_time.unwrap_or(most.time),
                memory: self.max_memory.unwrap_or(most.memory),
            },
            browser: BrowserSettings {
                executable: self.chromium.clone(),
                allow_private: self.allow_private.clone(),
                offline: self.offline_browser,
            },
            ..Settings::new(folder.context("this user has no home folder; give --dir")?)
        })
    }
}

/// Two computers in one folder would share their files and logins.
fn lock(folder: &Path) -> Result<File> {
    let path = folder.join("computer.lock");
    let file = File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            bail!("another computer uses {}; give this one its own --dir", folder.display())
        }
        Err(TryLockError::Error(error)) => {
            Err(error).with_context(|| format!("cannot lock {}", path.display()))
        }
    }
}
