//! Saves a new connection of a bot that was made or edited in a chat or the console, and so lives in the store.

use std::time::Duration;

use anyhow::{Result, ensure};
use baton_service::api::BotEdit;
use reqwest::Method;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::folder::Draft;
use crate::bots;
use crate::flags::Flags;

/// For a running fleet to read the variables that have just been written.
const RELOAD_TIME: Duration = Duration::from_secs(15);

/// `before` is the definition that the draft was made of.
pub async fn save(flags: &Flags, bot: &str, before: &str, draft: &Draft) -> Result<()> {
    bots::with(flags, async |access| {
        let known = bots::detail(access, bot).await?;
        ensure!(known.yaml.as_deref() == Some(before), "{bot} has been changed meanwhile; run this again");
        let (yaml, version) = (Some(draft.file.text.clone()), Some(known.bot.version));
        let edit = BotEdit { yaml, version, allow: draft.variables.clone(), ..BotEdit::default() };
        let (path, deadline) = (bots::path(bot, ""), Instant::now() + RELOAD_TIME);
        loop {
            match access
                .send(Method::PATCH, &path, json!(edit), async |engine| engine.edit_bot(bot, &edit).await)
                .await
            {
                Err(_) if Instant::now() < deadline => sleep(Duration::from_millis(500)).await,
                saved => return saved.map(drop),
            }
        }
    })
    .await
}
