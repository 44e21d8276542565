//! The flags that commands share, and loading the fleet that they name.

use std::path::{Path, PathBuf};

use anyhow::Result;
use baton_config::{Environment, Fleet, Loaded, Problem, Problems, Recipe, Source, Stored};
use baton_protocol::Secret;
use baton_store::archive::Snapshot;
use baton_store::{BotRevision, Options, Store};
use clap::Args;

pub const DEFAULT_FLEET: &str = "bots";
pub const DEFAULT_DATA: &str = ".baton";
/// The value of an unset variable in [`FleetFlag::load_without_keys`]. It passes for base64.
pub const STAND_IN: &str = "thisVariableIsNotSet";

/// For commands that need only the fleet's files.
#[derive(Args, Clone, Debug)]
pub struct FleetFlag {
    /// The fleet's folder [default: ./bots, else the built-in starter fleet]
    #[arg(long = "fleet", env = "BATON_FLEET", value_name = "DIR")]
    pub given: Option<PathBuf>,
    /// The bots in the store, once [`Flags::seeing_store`] has read them.
    #[arg(skip)]
    pub revisions: Vec<BotRevision>,
}

/// For commands that need the store or the running fleet.
#[derive(Args, Clone)]
pub struct Flags {
    #[command(flatten)]
    pub fleet: FleetFlag,
    /// Where the SQLite file, the API token and the running fleet's address are kept
    #[arg(long, env = "BATON_DATA", value_name = "DIR", default_value = DEFAULT_DATA)]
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
        self.recipe(environment)?.load(&BotRevision::stored(&self.revisions))
    }

    pub fn recipe(&self, environment: &Environment) -> Result<Recipe, Problems> {
        let mut recipe = Recipe { source: self.source()?, environment: environment.clone() };
        crate::ollama::survey(&mut recipe, &BotRevision::stored(&self.revisions));
        Ok(recipe)
    }

    /// For a command that calls no model and no platform, and so should not need their keys.
    pub fn load_without_keys(&self) -> Result<Fleet, Problems> {
        let stored = BotRevision::stored(&self.revisions);
        load_with_stand_ins(self.source()?, &stored, |_| STAND_IN.to_owned()).map(|(fleet, _)| fleet)
    }
}

/// Gives each variable that is not set a `stand_in`.
pub fn load_with_stand_ins(
    source: Source,
    stored: &Stored,
    stand_in: impl Fn(&str) -> String,
) -> Result<(Fleet, Recipe), Problems> {
    let mut recipe = Recipe { source, environment: Environment::current().allowing_embedded() };
    let mut first = None;
    loop {
        let problems = match recipe.load(stored) {
            Ok(loaded) => return Ok((loaded.fleet, recipe)),
            Err(problems) => problems,
        };
        let mut is_new = false;
        for name in problems.iter().filter_map(unset_variable) {
            let earlier = recipe.environment.variables.insert(name.to_owned(), stand_in(name));
            is_new |= earlier != Some(stand_in(name));
        }
        // Later problems may be the stand-in's own.
        let problems = first.get_or_insert(problems);
        if !is_new {
            return Err(problems.clone());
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
    /// The same flags, whose fleet has the store's bots over its files. It takes no lock, and makes no store.
    pub async fn seeing_store(&self) -> Self {
        let read = async {
            let Some(mut snapshot) = Snapshot::open(&self.store_options()).await? else {
                return Ok(Vec::new());
            };
            let revisions = snapshot.latest_bot_revisions().await;
            snapshot.close().await;
            revisions
        };
        let revisions = read.await.unwrap_or_else(|error: baton_store::Error| {
            crate::terminal::note(&format!("warning: any bots in the store are left out: {error}"));
            Vec::new()
        });
        Self { fleet: FleetFlag { revisions, ..self.fleet.clone() }, ..self.clone() }
    }

    pub async fn open_store(&self) -> Result<Store, baton_store::Error> {
        Store::open(&self.store_options()).await.inspect(|_| self.data_folder().hide_from_git())
    }

    pub fn store_options(&self) -> Options {
        Options {
            database: self.database.as_deref().filter(|url| !url.is_empty()).map(Secret::from),
            secret_key: variable("BATON_SECRET_KEY").map(Secret::new),
            ..Options::sqlite(&self.data)
        }
    }
}

/// An empty variable counts as unset, which is how compose files pass on a missing one.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}
