//! The flags that commands share, and loading the fleet that they name.

use std::path::{Path, PathBuf};

use anyhow::Result;
use baton_config::{Environment, Loaded, Problems, Source};
use baton_protocol::Secret;
use baton_store::{Options, Store};
use clap::Args;

use crate::data::DataFolder;

pub const DEFAULT_FLEET: &str = "bots";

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
    /// The address of the fleet's HTTP API [default for serve: 127.0.0.1:7700]
    #[arg(long, env = "BATON_LISTEN", value_name = "ADDR")]
    pub listen: Option<String>,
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
}

impl Flags {
    pub fn data_folder(&self) -> DataFolder {
        DataFolder::new(&self.data)
    }

    pub async fn open_store(&self) -> Result<Store, baton_store::Error> {
        let options = Options {
            data: self.data.clone(),
            database: self.database.as_deref().filter(|url| !url.is_empty()).map(Secret::from),
            secret_key: variable("BATON_SECRET_KEY").map(Secret::new),
        };
        Store::open(&options).await
    }
}

/// An empty variable counts as unset, which is how compose files pass on a missing one.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}
