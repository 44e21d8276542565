//! Where skills meet the kernel.

use async_trait::async_trait;
use baton_kernel::runtime::{Builtin, Command, Feature, Permit, Step};
use baton_store::Result;

use super::command::SKILLS;
use super::tools::{DRAFT_SKILL, SKILL};

pub struct SkillsFeature;

#[async_trait]
impl Feature for SkillsFeature {
    fn tools(&self) -> &'static [Builtin] {
        &[SKILL, DRAFT_SKILL]
    }

    fn commands(&self) -> &'static [Command] {
        &[SKILLS]
    }

    async fn listing(&self, step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Vec<String>> {
        Ok(Vec::from_iter(super::listing(step, permit).await?))
    }
}
