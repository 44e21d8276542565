//! Keeping what the console changed of `fleet.yaml`, as revisions beside those of the bots.

use std::sync::Arc;

use baton_config::{Recipe, SETTINGS, Settings};
use baton_kernel::runtime::{EngineTx, Runtime};
use baton_store::{BotAction, BotRevision, BotRevisionId, InForce, Reader, Result};

pub async fn save(tx: &mut EngineTx, settings: &Settings, actor: &str) -> Result<()> {
    let revision = BotRevision {
        id: BotRevisionId::default(),
        bot: SETTINGS.into(),
        action: BotAction::Edited,
        in_force: InForce::Store,
        yaml: Some(settings.text()),
        base: None,
        restores: None,
        actor: actor.to_owned(),
        proposed_by: None,
        created_at: tx.now(),
    };
    tx.add_bot_revision(&revision).await.map(drop)
}

/// Otherwise a person who is taken out of the file, and later put back, would have their old rights again.
pub(super) async fn forget_lapsed(runtime: &Arc<Runtime>, recipe: &Recipe) -> Result<()> {
    if read(&mut runtime.store.read().await?).await?.forget_lapsed(recipe).is_empty() {
        return Ok(());
    }
    let mut tx = runtime.begin("settings").await?;
    let mut settings = read(&mut tx).await?;
    for entry in settings.forget_lapsed(recipe) {
        tx.audit("setting.changed", SETTINGS, &entry, "the file is in force again").await?;
    }
    save(&mut tx, &settings, SETTINGS).await?;
    tx.commit().await
}

async fn read(reader: &mut Reader) -> Result<Settings> {
    Ok(Settings::of(&BotRevision::stored(&reader.latest_bot_revisions().await?)))
}
