//! Skills and their drafts.

use baton_features::skills::{self, DraftView, SkillDetail, Skills, draft};
use baton_kernel::error::{Error, Result};
use baton_store::DraftId;

use crate::engine::Engine;

impl Engine {
    /// A member sees only the drafts that were made for them.
    pub async fn skills(&self) -> Result<Skills> {
        Skills::read(&mut self.runtime.store.read().await?, &self.fleet(), &self.caller).await
    }

    pub async fn skill(&self, name: &str) -> Result<SkillDetail> {
        SkillDetail::read(&mut self.runtime.store.read().await?, &self.fleet(), name).await
    }

    /// One that the bot is granted, for a tool that acts on it.
    pub async fn skill_of(&self, bot: &baton_config::Bot, name: &str) -> Result<baton_config::Skill> {
        let found = skills::of_bot(&mut self.runtime.store.read().await?, &self.fleet(), bot, name).await?;
        found.map_err(Error::Forbidden)
    }

    pub async fn edit_skill(&self, name: &str, text: &str) -> Result<SkillDetail> {
        self.require_admin()?;
        let mut tx = self.runtime.begin("skills").await?;
        draft::revise(&mut tx, &self.caller, name, text).await?;
        tx.commit().await?;
        self.skill(name).await
    }

    /// Gives what was deleted.
    pub async fn delete_skill(&self, name: &str) -> Result<SkillDetail> {
        self.require_admin()?;
        let mut tx = self.runtime.begin("skills").await?;
        let deleted = SkillDetail::read(&mut tx, &self.fleet(), name).await?;
        if tx.skill(name).await?.is_none() {
            return Err(Error::invalid("name", format!("is one of the fleet's files: remove skills/{name}")));
        }
        tx.delete_skill(name).await?;
        tx.audit("skill.deleted", &self.caller.person, name, "").await?;
        tx.commit().await?;
        Ok(deleted)
    }

    pub async fn draft(&self, id: DraftId) -> Result<DraftView> {
        let mut reader = self.runtime.store.read().await?;
        let draft = draft::get(&mut reader, &self.caller, id).await?;
        DraftView::of(&mut reader, draft).await
    }

    /// Gives the draft under a new id.
    pub async fn edit_draft(&self, id: DraftId, text: &str) -> Result<DraftView> {
        let mut tx = self.runtime.begin("skills").await?;
        let draft = draft::edit(&mut tx, &self.caller, id, text).await?;
        let view = DraftView::of(&mut tx, draft).await?;
        tx.commit().await?;
        Ok(view)
    }

    /// Makes a skill of the draft, or of `edited` in its place, and grants it to the draft's bot.
    pub async fn approve_draft(&self, id: DraftId, edited: Option<&str>) -> Result<SkillDetail> {
        let mut tx = self.runtime.begin("skills").await?;
        let approved = draft::approve(&mut tx, &self.caller, id, edited).await?;
        let skill = SkillDetail::read(&mut tx, &self.fleet(), &approved.name).await?;
        tx.commit().await?;
        Ok(skill)
    }

    pub async fn reject_draft(&self, id: DraftId) -> Result<DraftView> {
        let mut tx = self.runtime.begin("skills").await?;
        let draft = draft::reject(&mut tx, &self.caller, id).await?;
        let view = DraftView::of(&mut tx, draft).await?;
        tx.commit().await?;
        Ok(view)
    }
}
