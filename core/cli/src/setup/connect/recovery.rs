//! `baton connect matrix BOT --show-recovery-key`.

use std::process::ExitCode;

use anyhow::{Context as _, Result, bail};

use crate::flags::Flags;
use crate::wiring;

/// It reads the store itself, since the HTTP API gives out no secret.
pub async fn show(flags: &Flags, bot: &str) -> Result<ExitCode> {
    let fleet = flags.seeing_store().await.fleet.load_without_keys()?;
    let name = fleet.bots.get(bot).with_context(|| format!("no bot is named {bot:?}"))?.name.clone();
    let store = match flags.open_store().await {
        Err(baton_store::Error::InUse(_)) => {
            bail!("the running fleet holds the store, and its API gives out no secret. Stop it for a moment")
        }
        store => store?,
    };
    let engine = wiring::engine(flags, store, fleet);
    let key = baton_matrix::recovery_key(&*engine.connection_state("matrix", name.as_str())).await;
    engine.shutdown().await;
    let key = key?.with_context(|| {
        format!("the store has no recovery key for {name}: it has not connected yet, or its account had one")
    })?;
    say!("{}", key.expose());
    Ok(ExitCode::SUCCESS)
}
