//! Asks the Ollama servers that a fleet depends on for their models.

use baton_config::{Recipe, Stored};
use futures::future::join_all;

/// Blocks until they have answered. What was known of a server that is silent now stays.
pub fn survey(recipe: &mut Recipe, stored: &Stored) {
    let servers = recipe.ollama_servers(stored);
    if servers.is_empty() {
        return;
    }
    let ask = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
        let asked = servers.iter().map(|(url, key)| async move {
            Some((url.clone(), baton_models::ollama_models(url, key.as_ref()).await?))
        });
        Some(runtime.block_on(join_all(asked)))
    };
    // On a thread of its own, since the caller's may already be driving a runtime.
    let answers =
        std::thread::scope(|scope| std::thread::Builder::new().spawn_scoped(scope, ask).ok()?.join().ok()?);
    recipe.environment.served.extend(answers.into_iter().flatten().flatten());
}
