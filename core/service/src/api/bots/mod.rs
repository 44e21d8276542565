//! Creating, changing and pausing bots. Only the listing is open to members.

pub(crate) mod deletion;
pub(crate) mod views;

use baton_config::{Problem, Recipe};
use baton_features::bots::{self, BotChange, BotEdit, BotSources, Draft, NewBot, pause};
use baton_kernel::error::{self, Result};
use baton_kernel::runtime::EngineTx;
use baton_store::BotRevisionId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::views::{BotDetail, BotRevisionView, BotView};
use super::page_size;
use crate::engine::Engine;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reversal {
    /// For an undo: the revision to put in force, in place of the one before the latest change.
    pub to: Option<BotRevisionId>,
    /// If another version is in force, it is a conflict.
    pub version: Option<String>,
    /// Only check it, and show the diff.
    pub dry_run: bool,
}

impl Engine {
    /// By name, the deleted ones too.
    pub async fn bots(&self) -> Result<Vec<BotView>> {
        let mut reader = self.runtime.store.read().await?;
        let (sources, pauses) = (BotSources::read(&self.runtime, &mut reader).await?, reader.pauses().await?);
        let fleet = self.fleet();
        Ok(sources.all().iter().map(|source| BotView::new(&fleet, source, &pauses)).collect())
    }

    pub async fn bot(&self, name: &str) -> Result<BotDetail> {
        self.require_admin()?;
        let mut reader = self.runtime.store.read().await?;
        let source = BotSources::read(&self.runtime, &mut reader).await?.known(name)?;
        Ok(BotDetail::new(&self.runtime.snapshot(), &source, &reader.pauses().await?))
    }

    /// Newest first.
    pub async fn bot_history(
        &self,
        name: &str,
        before: Option<BotRevisionId>,
        limit: Option<u32>,
    ) -> Result<Vec<BotRevisionView>> {
        self.require_admin()?;
        let (limit, mut reader) = (page_size(limit)?, self.runtime.store.read().await?);
        let source = BotSources::read(&self.runtime, &mut reader).await?.known(name)?;
        let before = before.unwrap_or(BotRevisionId(i64::MAX));
        let revisions = reader.bot_revisions(&source.name, before, limit + 1).await?;
        drop(reader);
        let (snapshot, earlier) = (self.runtime.snapshot(), revisions.iter().skip(1).map(Some).chain([None]));
        let views = revisions
            .iter()
            .zip(earlier)
            .map(|(it, earlier)| BotRevisionView::new(&snapshot, &source, it, earlier));
        Ok(views.take(limit as usize).collect())
    }

    pub async fn create_bot(&self, new: &NewBot) -> Result<BotChange> {
        let (tx, sources) = self.begin_managing().await?;
        let draft = Draft::create(&sources, &tx.snapshot, new)?;
        self.carry_out(tx, &sources, draft, new.dry_run).await
    }

    pub async fn edit_bot(&self, name: &str, edit: &BotEdit) -> Result<BotChange> {
        let (tx, sources) = self.begin_managing().await?;
        let draft = Draft::edit(&sources, &tx.snapshot, name, edit)?;
        self.carry_out(tx, &sources, draft, edit.dry_run).await
    }

    /// The copy has the bot's settings, skills and routines, paused. It has no history or memory.
    pub async fn duplicate_bot(&self, name: &str, to: &str) -> Result<BotChange> {
        let (tx, sources) = self.begin_managing().await?;
        let draft = Draft::duplicate(&sources, &tx.snapshot.fleet, name, to)?;
        self.carry_out(tx, &sources, draft, false).await
    }

    pub async fn undo_bot(&self, name: &str, reversal: &Reversal) -> Result<BotChange> {
        let (mut tx, sources) = self.begin_managing().await?;
        let draft = match reversal.to {
            Some(to) => Draft::restore(&mut tx, &sources, name, to).await?,
            None => Draft::undo(&mut tx, &sources, name).await?,
        };
        draft.before.expect(reversal.version.as_deref())?;
        self.carry_out(tx, &sources, draft, reversal.dry_run).await
    }

    /// Puts the bot's file in force again.
    pub async fn reset_bot(&self, name: &str, reversal: &Reversal) -> Result<BotChange> {
        if reversal.to.is_some() {
            return Err(error::Error::invalid("to", "belongs to an undo"));
        }
        let (tx, sources) = self.begin_managing().await?;
        let draft = Draft::reset(&sources, name)?;
        draft.before.expect(reversal.version.as_deref())?;
        self.carry_out(tx, &sources, draft, reversal.dry_run).await
    }

    pub async fn pause_bot(&self, name: &str, paused: bool) -> Result<BotView> {
        let (mut tx, sources) = self.begin_managing().await?;
        let (source, _) = sources.living(name)?;
        if paused {
            pause::pause(&mut tx, &source.name, &self.caller.name).await?
        } else {
            pause::resume(&mut tx, &source.name, &self.caller.name).await?
        }
        let pauses = tx.pauses().await?;
        tx.commit().await?;
        Ok(BotView::new(&self.fleet(), &source, &pauses))
    }

    pub(super) async fn begin_managing(&self) -> Result<(EngineTx, BotSources)> {
        self.require_admin()?;
        let mut tx = self.runtime.begin("bots").await?;
        let sources = BotSources::read(&self.runtime, &mut tx).await?;
        Ok((tx, sources))
    }

    async fn carry_out(
        &self,
        mut tx: EngineTx,
        sources: &BotSources,
        draft: Draft,
        dry_run: bool,
    ) -> Result<BotChange> {
        let (snapshot, checked) = (tx.snapshot.clone(), draft.check(&tx, sources)?);
        let change = if dry_run {
            checked.preview()
        } else {
            let change = checked.commit(&mut tx, &self.caller.name, None).await?;
            tx.commit().await?;
            // So that the caller's next request meets the change. The status shows a refusal.
            bots::lay_over(&self.runtime).await?.ok();
            change
        };
        Ok(BotChange { diff: snapshot.scrub(&change.diff), ..change })
    }
}

impl Engine {
    /// Puts these files in force, beneath the bots in the store, and gives the warnings. If together
    /// they are no valid fleet, the last good one runs on, and the error says why.
    pub async fn load_files(
        &self,
        recipe: Recipe,
    ) -> baton_store::Result<baton_store::Result<Vec<Problem>, String>> {
        bots::load_files(&self.runtime, recipe).await
    }
}
