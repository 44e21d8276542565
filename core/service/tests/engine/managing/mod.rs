//! Managing bots through the store, with files that never change for it.

mod configure;
mod deleting;
mod editing;
mod pausing;
mod settings;

use baton_service::api::{AuditListing, BotChange, BotEdit, BotView, NewBot, Result, Reversal};
use serde_json::Value;

use crate::harness::*;

async fn managed(files: Files) -> World {
    let world = World::start(files.clone()).await;
    world.give(&files).await.unwrap();
    world
}

impl World {
    async fn give(&self, files: &Files) -> Result<(), String> {
        self.settled(self.engine.load_files(files.recipe())).await.unwrap().map(drop)
    }

    /// The engine adopts a change after it has answered for it.
    async fn settled<T>(&self, change: impl Future<Output = T>) -> T {
        let changed = change.await;
        self.idle().await;
        changed
    }

    async fn create_bot(&self, yaml: &str) -> Result<BotChange> {
        let new = NewBot { yaml: Some(yaml.to_owned()), ..NewBot::default() };
        self.settled(self.engine.create_bot(&new)).await
    }

    async fn set_keys(&self, bot: &str, set: Value) -> Result<BotChange> {
        let edit = BotEdit { set: serde_json::from_value(set).unwrap(), ..BotEdit::default() };
        self.settled(self.engine.edit_bot(bot, &edit)).await
    }

    async fn undo_change(&self, bot: &str) -> Result<BotChange> {
        self.settled(self.engine.undo_bot(bot, &Reversal::default())).await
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
