//! Managing bots without touching their files. A change is a revision in the store, and every
//! process lays the latest revisions over its own copy of the files.
//!
//! The API and the `configure` tool both make a [`Draft`], have it checked, and commit it.

mod commit;
mod draft;
pub(crate) mod pause;
pub(crate) mod removal;
mod standing;

use std::sync::Arc;
use std::time::Duration;

use baton_config::{Problem, Recipe};
use baton_store::{BotRevision, BotRevisionId, Result};

use crate::Engine;
use crate::runtime::Runtime;
use crate::upkeep::pause_after;
pub(crate) use commit::diff;
pub(crate) use draft::Draft;
pub(crate) use standing::{Given, Standing, Standings};

/// On a shared database, in case another replica's news was lost.
const LOOK_AGAIN: Duration = Duration::from_secs(5);

/// The files that this process has been given.
#[derive(Clone, Default)]
pub(crate) struct Recipes {
    latest: Option<Arc<Given>>,
    /// The last that made a valid fleet.
    in_force: Option<Arc<Given>>,
    /// The last revision that was laid over them.
    laid: BotRevisionId,
}

impl Engine {
    /// Puts these files in force, beneath the bots in the store, and gives the warnings. If together
    /// they are no valid fleet, the last good one runs on, and the error says why.
    pub async fn load_files(&self, recipe: Recipe) -> Result<Result<Vec<Problem>, String>> {
        self.runtime.local().recipes.latest = Some(Given::new(recipe));
        self.lay_over().await
    }

    pub(crate) async fn lay_over(&self) -> Result<Result<Vec<Problem>, String>> {
        // Otherwise a slower caller could put older revisions in force.
        let _turn = self.runtime.laying.lock().await;
        let recipes = self.runtime.local().recipes.clone();
        let Some(latest) = recipes.latest else { return Ok(Ok(Vec::new())) };
        let revisions = self.runtime.store.read().await?.latest_bot_revisions().await?;
        self.runtime.local().recipes.laid = revisions.last().map(|revision| revision.id).unwrap_or_default();
        let stored = BotRevision::stored(&revisions);
        Ok(match latest.recipe.load(&stored) {
            Ok(loaded) => {
                self.runtime.local().recipes.in_force = Some(latest);
                self.reload(Ok(loaded.fleet));
                Ok(loaded.warnings)
            }
            Err(problems) => {
                // A half-finished edit of the files must not hold up a change in the store.
                if let Some(Ok(loaded)) = recipes.in_force.map(|given| given.recipe.load(&stored)) {
                    self.put_in_force(loaded.fleet);
                }
                self.reload(Err(problems.to_string()));
                Err(problems.to_string())
            }
        })
    }
}

/// Takes up the changes that a bot or another replica commits.
pub(crate) async fn follow(runtime: Arc<Runtime>) {
    let mut changed = runtime.signals.bots.subscribe();
    let engine = Engine::on(runtime.clone());
    let following = async {
        loop {
            while let Err(error) = catch_up(&engine).await {
                pause_after("the bots in the store", &error).await;
            }
            tokio::select! {
                _ = changed.changed() => {}
                () = tokio::time::sleep(LOOK_AGAIN), if runtime.store.is_shared() => {}
            }
        }
    };
    runtime.stopping.run_until_cancelled(following).await;
}

async fn catch_up(engine: &Engine) -> Result<()> {
    let last = engine.runtime.store.read().await?.last_bot_revision().await?;
    let laid = engine.runtime.local().recipes.laid;
    if last != laid {
        // The status shows a refusal.
        engine.lay_over().await?.ok();
    }
    Ok(())
}
