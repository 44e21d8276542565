//! What people send besides words: documents, photos, voice notes, and a post's extras.
//!
//! Before a model is shown a message, `read` has each of its files read once, `voice` has a recording
//! transcribed, and `workspace` copies the file to the bot's computer. `show` then gives the model as much as
//! there is room for, and `tool` is its way to the rest.

mod read;
mod show;
mod tool;
mod voice;
mod workspace;

use async_trait::async_trait;
use baton_kernel::runtime::{Builtin, Call, Feature, Permit, ShownFiles, Step, StepExit};
use baton_store::{FileInfo, Result};

pub struct AttachmentsFeature;

#[async_trait]
impl Feature for AttachmentsFeature {
    fn tools(&self) -> &'static [Builtin] {
        &[tool::ATTACHMENT]
    }

    async fn before_files(
        &self,
        step: &mut Step<'_>,
        permit: &Permit<'_>,
        files: &[FileInfo],
    ) -> Result<Option<Call>, StepExit> {
        if let Some(call) = voice::plan(step).await? {
            return Ok(Some(call));
        }
        if let Some(call) = read::plan(step, files) {
            return Ok(Some(call));
        }
        voice::tell_if_unheard(step, files).await?;
        Ok(workspace::plan(step, permit, files).await?)
    }

    async fn show_files(
        &self,
        step: &mut Step<'_>,
        permit: &Permit<'_>,
        shown: &mut ShownFiles<'_>,
    ) -> Result<()> {
        show::all(step, permit, shown).await
    }
}
