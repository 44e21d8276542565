//! Managing bots without touching their files. A change is a revision in the store, and every
//! process lays the latest revisions over its own copy of the files.
//!
//! The API and the `configure` tool both make a [`Draft`], have it checked, and commit it.

mod changes;
mod commit;
mod draft;
mod feature;
pub mod pause;
mod removal;
pub mod settings;
mod sources;
mod tool;

use std::sync::Arc;
use std::time::Duration;

use baton_config::{Problem, Recipe};
use baton_kernel::backoff::pause_after;
use baton_kernel::lifecycle;
use baton_kernel::runtime::Runtime;
use baton_store::{BotRevision, BotRevisionId, Result};

pub use self::changes::{BotChange, BotEdit, NewBot};
pub use self::commit::diff;
pub use self::draft::Draft;
pub use self::feature::BotsFeature;
pub use self::sources::{BotSource, BotSources, FleetFiles};

/// On a shared database, in case another replica's news was lost.
const LOOK_AGAIN: Duration = Duration::from_secs(5);

/// The files that this process has been given.
#[derive(Clone, Default)]
pub struct Recipes {
    latest: Option<Arc<FleetFiles>>,
    /// The last that made a valid fleet.
    in_force: Option<Arc<FleetFiles>>,
    /// The last revision that was laid over them.
    laid: BotRevisionId,
    /// Held while that is done.
    turn: Arc<tokio::sync::Mutex<()>>,
}

/// Takes up the changes that a bot or another replica commits.
async fn follow(runtime: Arc<Runtime>) {
    let mut changed = runtime.signals.bots.subscribe();

    let following = async {
        loop {
            while let Err(error) = catch_up(&runtime).await {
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

async fn catch_up(runtime: &Arc<Runtime>) -> Result<()> {
    let last = runtime.store.read().await?.last_bot_revision().await?;
    let laid = runtime.local().of::<Recipes>().laid;
    if last != laid {
        // The status shows a refusal.
        lay_over(runtime).await?.ok();
    }
    Ok(())
}

pub async fn load_files(runtime: &Arc<Runtime>, recipe: Recipe) -> Result<Result<Vec<Problem>, String>> {
    let files = FleetFiles::new(recipe);
    runtime.local().of::<Recipes>().latest = Some(files.clone());
    let loaded = lay_over(runtime).await?;
    if loaded.is_ok() {
        settings::forget_lapsed(runtime, &files.recipe).await?;
    }
    Ok(loaded)
}

pub async fn lay_over(runtime: &Arc<Runtime>) -> Result<Result<Vec<Problem>, String>> {
    // Otherwise a slower caller could put older revisions in force.
    let turn = runtime.local().of::<Recipes>().turn.clone();
    let _turn = turn.lock().await;
    let recipes = runtime.local().of::<Recipes>().clone();
    let Some(latest) = recipes.latest else { return Ok(Ok(Vec::new())) };
    let revisions = runtime.store.read().await?.latest_bot_revisions().await?;
    runtime.local().of::<Recipes>().laid = revisions.last().map(|revision| revision.id).unwrap_or_default();
    let stored = BotRevision::stored(&revisions);
    Ok(match latest.recipe.load(&stored) {
        Ok(loaded) => {
            runtime.local().of::<Recipes>().in_force = Some(latest);
            lifecycle::reload(runtime, Ok(loaded.fleet));
            Ok(loaded.warnings)
        }
        Err(problems) => {
            // A half-finished edit of the files must not hold up a change in the store.
            if let Some(Ok(loaded)) = recipes.in_force.map(|given| given.recipe.load(&stored)) {
                lifecycle::put_in_force(runtime, loaded.fleet);
            }
            lifecycle::reload(runtime, Err(problems.to_string()));
            Err(problems.to_string())
        }
    })
}
