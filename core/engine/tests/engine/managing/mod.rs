//! Managing bots through the store, with files that never change for it.

mod configure;
mod deleting;
mod editing;
mod pausing;

use baton_engine::api::{AuditListing, BotChange, BotEdit, BotView, NewBot, Result, Reversal};
use serde_json::Value;

use crate::harness::*;

async fn managed(files: Files) -> World {
    let world = World::start(files.clone()).await;
    world.give(&files).await.unwrap();
    world
}

impl World {
    async fn give(&self, files: &Files) -> Result<(), String> {
        let loaded = self.engine.load_files(files.recipe()).await.unwrap();
        self.idle().await;
        loaded.map(drop)
    }

    async fn create_bot(&self, yaml: &str) -> Result<BotChange> {
        self.engine.create_bot(&NewBot { yaml: Some(yaml.to_owned()), ..NewBot::default() }).await
    }

    async fn set_keys(&self, bot: &str, set: Value) -> Result<BotChange> {
        self.engine
            .edit_bot(bot, &BotEdit { set: serde_json::from_value(set).unwrap(), ..BotEdit::default() })
            .await
    }

    async fn undo_change(&self, bot: &str) -> Result<BotChange> {
        self.engine.undo_bot(bot, &Reversal::default()).await
    }

    async fn listed(&self, bot: &str) -> BotView {
        self.engine.bot(bot).await.unwrap().bot
    }

    fn instructions_of(&self, bot: &str) -> Option<String> {
        self.engine.fleet().bots.get(bot).map(|bot| bot.instructions.clone())
    }

    /// Oldest first, as `KIND BY SUBJECT`.
    async fn bot_audit(&self) -> Vec<String> {
        let listing = AuditListing { kind: Some("bot".to_owned()), ..AuditListing::default() };
        let trail = self.engine.audit_trail(listing).await.unwrap();
        trail.iter().rev().map(|it| format!("{} {} {}", it.kind, it.by, it.subject)).collect()
    }
}
