//! Loading a fleet's files, and putting edits in force.
//!
//! The folder is polled. Unlike file events, that also works on network and container mounts, and
//! notices a rotated `${file:…}` secret wherever it lies.

use std::time::Duration;

use anyhow::{Result, anyhow};
use baton_config::{Environment, Loaded, Problem, Recipe};
use baton_service::Engine;
use baton_store::BotRevision;

use crate::flags::{Flags, FleetFlag};

const POLL: Duration = Duration::from_millis(500);

pub struct Files {
    pub loaded: Loaded,
    flag: FleetFlag,
    recipe: Recipe,
}

impl Files {
    pub async fn load(flags: &Flags, environment: Environment) -> Result<Self> {
        let flag = flags.seeing_store().await.fleet;
        // Fixed now, so that a folder that is away for a moment is not replaced by the starter fleet.
        let flag = FleetFlag { given: flag.folder().map(Into::into), ..flag };
        let recipe = flag.recipe(&environment).map_err(not_loaded)?;
        let loaded = recipe.load(&BotRevision::stored(&flag.revisions)).map_err(not_loaded)?;
        Ok(Self { loaded, flag, recipe })
    }

    /// The engine lays the store's bots over the files itself, from now on.
    pub(super) async fn give_to(&self, engine: &Engine) -> Result<()> {
        warn_of(&engine.load_files(self.recipe.clone()).await?.map_err(not_loaded)?);
        Ok(())
    }

    pub(super) async fn watch(self, engine: Engine) {
        let Self { flag, recipe: Recipe { source, mut environment }, .. } = self;
        if flag.given.is_none() {
            return tracing::info!("this is the built-in starter fleet; `baton init` writes one to edit");
        }
        let stored = BotRevision::stored(&flag.revisions);
        let mut edits = Edits { seen: Ok(source), settled: true };
        loop {
            tokio::time::sleep(POLL).await;
            let flag = flag.clone();
            let Ok(reading) = tokio::task::spawn_blocking(move || flag.source()).await else { return };
            let source = match edits.notice(reading).cloned() {
                Some(Ok(source)) => source,
                Some(Err(problems)) => {
                    engine.reload(Err(problems.to_string()));
                    continue;
                }
                None => continue,
            };
            // The edit may name a model that was pulled since.
            let (mut recipe, stored) = (Recipe { source, environment }, stored.clone());
            let surveyed = tokio::task::spawn_blocking(move || {
                crate::ollama::survey(&mut recipe, &stored);
                recipe
            });
            let Ok(recipe) = surveyed.await else { return };
            environment = recipe.environment.clone();
            match engine.load_files(recipe).await {
                Ok(warnings) => warn_of(&warnings.unwrap_or_default()),
                // The store is out of reach, so the edit is tried again.
                Err(_) => edits.settled = false,
            }
        }
    }
}

fn not_loaded(problems: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("the fleet was not loaded\n{problems}")
}

fn warn_of(warnings: &[Problem]) {
    for warning in warnings {
        tracing::warn!("{warning}");
    }
}

/// An editor saves by truncating or moving a file and then writing it, and the states in between
/// can be valid fleets. So an edit counts once two readings in a row agree.
struct Edits<T> {
    seen: T,
    settled: bool,
}

impl<T: PartialEq> Edits<T> {
    fn notice(&mut self, reading: T) -> Option<&T> {
        let was_settled = std::mem::replace(&mut self.settled, reading == self.seen);
        self.seen = reading;
        (self.settled && !was_settled).then_some(&self.seen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_half_written_save_is_never_loaded() {
        let mut edits = Edits { seen: "old", settled: true };
        let readings = ["old", "", "ne", "new", "new", "new"];
        let loaded = readings.map(|reading| edits.notice(reading).copied());
        assert_eq!(loaded, [None, None, None, None, Some("new"), None]);
    }
}
