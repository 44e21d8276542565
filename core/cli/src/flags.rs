//! The flags that commands share, and loading the fleet that they name.

use std::path::{Path, PathBuf};

use anyhow::Result;
use baton_config::{Environment, Fleet, Loaded, Problem, Problems, Source};
use baton_protocol::Secret;
use baton_store::{Options, Store};
use clap::Args;

use crate::data::DataFolder;

pub const DEFAULT_FLEET: &str = "bots";
/// The value of an unset variable in [`FleetFlag::load_without_keys`]. It passes for base64.
pub const STAND_IN: &str = "thisVariableIsNotSet";

/// For commands that need only the fleet's files.
#[derive(Args, Clone, Debug)]
pub struct FleetFlag {
    /// The fleet's folder [default: ./bots, else the built-in starter fleet]
    #[arg(long = "fleet", env = "BATON_FLEET", value_name = "DIR")]
    pub given: Option<PathBuf>,
}

/// For commands that need the store or the running fleet.
#[derive(Args, Clone)]
pub struct Flags {
    #[command(flatten)]
    pub fleet: FleetFlag,
    /// Where the SQLite file, the API token and the running fleet's address are kept
    #[arg(long, env = "BATON_DATA", value_name = "DIR", default_value = ".baton")]
    pub data: PathBuf,
    /// A PostgreSQL URL, used in place of SQLite
    #[arg(long, env = "BATON_DATABASE", value_name = "URL", hide_env_values = true)]
    pub database: Option<String>,
    /// The address of the fleet's HTTP API, or to reach one elsewhere its URL [default for serve: 127.0.0.1:7700]
    #[arg(long, env = "BATON_LISTEN", value_name = "ADDR")]
    pub listen: Option<String>,
    /// Where people reach the fleet, for the links that it gives them [default: its own address]
    #[arg(long, env = "BATON_PUBLIC_URL", value_name = "URL")]
    pub public_url: Option<String>,
}

impl FleetFlag {
    /// `None` stands for the built-in starter fleet.
    pub fn folder(&self) -> Option<&Path> {
        self.given.as_deref().or(Some(Path::new(DEFAULT_FLEET)).filter(|folder| folder.is_dir()))
    }

    pub fn source(&self) -> Result<Source, Problems> {
        self.folder().map_or_else(|| Ok(Source::starter()), Source::read)
    }

    pub fn load(&self, environment: &Environment) -> Result<Loaded, Problems> {
        baton_config::load(&self.source()?, environment)
    }

    /// For a command that calls no model and no platform, and so should not need their keys.
    pub fn load_without_keys(&self) -> Result<Fleet, Problems> {
        let (source, mut environment) = (self.source()?, Environment::current().allowing_embedded());
        let mut first = None;
        loop {
            let problems = match baton_config::load(&source, &environment) {
                Ok(loaded) => return Ok(loaded.fleet),
                Err(problems) => problems,
            };
            let mut is_new = false;
            for name in problems.iter().filter_map(unset_variable) {
                let earlier = environment.variables.insert(name.to_owned(), STAND_IN.to_owned());
                is_new |= earlier.as_deref() != Some(STAND_IN);
            }
            // Later problems may be the stand-in's own.
            let problems = first.get_or_insert(problems);
            if !is_new {
                return Err(problems.clone());
            }
        }
    }
}

/// The loader names it in the message, or for a provider's usual variable in the hint.
fn unset_variable(problem: &Problem) -> Option<&str> {
    if let Some(rest) = problem.message.strip_prefix("the variable ") {
        return rest.split_once(" is not set").map(|(name, _)| name.trim_matches(['"', '`']));
    }
    let mut words = problem.hint.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.find(|word| word.ends_with("_KEY"))
}

impl Flags {
    pub fn data_folder(&self) -> DataFolder {
        DataFolder::new(&self.data)
    }

    pub async fn open_store(&self) -> Result<Store, baton_store::Error> {
        Store::open(&self.store_options()).await
    }

    pub fn store_options(&self) -> Options {
        Options {
            data: self.data.clone(),
            database: self.database.as_deref().filter(|url| !url.is_empty()).map(Secret::from),
            secret_key: variable("BATON_SECRET_KEY").map(Secret::new),
        }
    }
}

/// An empty variable counts as unset, which is how compose files pass on a missing one.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}
