//! Creating, changing and pausing bots. Only the listing is open to members.

mod deletion;
mod views;

use baton_store::BotRevisionId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::deletion::{Deletion, Removal};
pub use self::views::{BotChange, BotDetail, BotRevisionView, BotView, Paused, definition_notes};
use super::{Result, page_size};
use crate::Engine;
use crate::manage::{Draft, Standings, pause};
use crate::runtime::Work;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewBot {
    /// What a bot's file would hold.
    pub yaml: Option<String>,
    /// Keys of a bot's file, in place of `yaml` or on top of it.
    pub set: Map<String, Value>,
    /// The variables that its connections may send as credentials.
    pub allow: Vec<String>,
    /// Only check it, and show the diff.
    pub dry_run: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BotEdit {
    /// The whole new definition. It needs `version`.
    pub yaml: Option<String>,
    /// Keys to set. A null removes one.
    pub set: Map<String, Value>,
    /// The version that the edit was made to. If another is in force, it is a conflict.
    pub version: Option<String>,
    /// The credentials that may go somewhere new.
    pub allow: Vec<String>,
    /// The change of the file beneath has been seen, and the store's definition is to stay.
    pub keep: bool,
    /// Only check it, and show the diff.
    pub dry_run: bool,
}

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
        let (standings, pauses) =
            (Standings::read(&self.runtime, &mut reader).await?, reader.pauses().await?);
        let fleet = self.fleet();
        Ok(standings.all().iter().map(|standing| BotView::new(&fleet, standing, &pauses)).collect())
    }

    pub async fn bot(&self, name: &str) -> Result<BotDetail> {
        self.require_admin()?;
        let mut reader = self.runtime.store.read().await?;
        let standing = Standings::read(&self.runtime, &mut reader).await?.known(name)?;
        Ok(BotDetail::new(&self.runtime.crew(), &standing, &reader.pauses().await?))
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
        let standing = Standings::read(&self.runtime, &mut reader).await?.known(name)?;
        let before = before.unwrap_or(BotRevisionId(i64::MAX));
        let revisions = reader.bot_revisions(&standing.name, before, limit + 1).await?;
        drop(reader);
        let (crew, earlier) = (self.runtime.crew(), revisions.iter().skip(1).map(Some).chain([None]));
        let views = revisions
            .iter()
            .zip(earlier)
            .map(|(it, earlier)| BotRevisionView::new(&crew, &standing, it, earlier));
        Ok(views.take(limit as usize).collect())
    }

    pub async fn create_bot(&self, new: &NewBot) -> Result<BotChange> {
        let (work, standings) = self.begin_managing().await?;
        let draft = Draft::create(&standings, &work.crew, new)?;
        self.carry_out(work, &standings, draft, new.dry_run).await
    }

    pub async fn edit_bot(&self, name: &str, edit: &BotEdit) -> Result<BotChange> {
        let (work, standings) = self.begin_managing().await?;
        let draft = Draft::edit(&standings, &work.crew, name, edit)?;
        self.carry_out(work, &standings, draft, edit.dry_run).await
    }

    /// The copy has the bot's settings, skills and routines, paused. It has no history or memory.
    pub async fn duplicate_bot(&self, name: &str, to: &str) -> Result<BotChange> {
        let (work, standings) = self.begin_managing().await?;
        let draft = Draft::duplicate(&standings, &work.crew.fleet, name, to)?;
        self.carry_out(work, &standings, draft, false).await
    }

    pub async fn undo_bot(&self, name: &str, reversal: &Reversal) -> Result<BotChange> {
        let (mut work, standings) = self.begin_managing().await?;
        let draft = match reversal.to {
            Some(to) => Draft::restore(&mut work, &standings, name, to).await?,
            None => Draft::undo(&mut work, &standings, name).await?,
        };
        draft.before.expect(reversal.version.as_deref())?;
        self.carry_out(work, &standings, draft, reversal.dry_run).await
    }

    /// Puts the bot's file in force again.
    pub async fn reset_bot(&self, name: &str, reversal: &Reversal) -> Result<BotChange> {
        if reversal.to.is_some() {
            return Err(super::Error::invalid("to", "belongs to an undo"));
        }
        let (work, standings) = self.begin_managing().await?;
        let draft = Draft::reset(&standings, name)?;
        draft.before.expect(reversal.version.as_deref())?;
        self.carry_out(work, &standings, draft, reversal.dry_run).await
    }

    pub async fn pause_bot(&self, name: &str, paused: bool) -> Result<BotView> {
        let (mut work, standings) = self.begin_managing().await?;
        let (standing, _) = standings.living(name)?;
        match paused {
            true => pause::pause(&mut work, &standing.name, &self.caller.name).await?,
            false => pause::resume(&mut work, &standing.name, &self.caller.name).await?,
        }
        let pauses = work.pauses().await?;
        work.commit().await?;
        Ok(BotView::new(&self.fleet(), &standing, &pauses))
    }

    async fn begin_managing(&self) -> Result<(Work, Standings)> {
        self.require_admin()?;
        let mut work = self.runtime.begin("bots").await?;
        let standings = Standings::read(&self.runtime, &mut work).await?;
        Ok((work, standings))
    }

    async fn carry_out(
        &self,
        mut work: Work,
        standings: &Standings,
        draft: Draft,
        dry_run: bool,
    ) -> Result<BotChange> {
        let (crew, checked) = (work.crew.clone(), draft.check(&work, standings)?);
        let change = match dry_run {
            true => checked.preview(),
            false => {
                let change = checked.commit(&mut work, &self.caller.name, None).await?;
                work.commit().await?;
                // So that the caller's next request meets the change. The status shows a refusal.
                self.lay_over().await?.ok();
                change
            }
        };
        Ok(BotChange { diff: crew.scrub(&change.diff), ..change })
    }
}
