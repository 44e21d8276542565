//! The history of memory: each version, and how its text differs from the one before.

use baton_features::memory::RevisionView;
use baton_kernel::error::Result;
use baton_store::RevisionId;

use super::page_size;
use crate::engine::Engine;

impl Engine {
    /// The latest revisions of all entries, newest first.
    pub async fn memory_changes(
        &self,
        bot: Option<&str>,
        before: Option<i64>,
        limit: Option<u32>,
    ) -> Result<Vec<RevisionView>> {
        let venue = self.own_venue().await?;
        let (readable, bot, limit) =
            (self.editor(&venue).readable, self.remembering(bot).await?, page_size(limit)?);
        let mut reader = self.runtime.store.read().await?;
        let mut views = Vec::new();
        for revision in
            reader.revisions(bot.as_ref(), readable, RevisionId(before.unwrap_or(i64::MAX)), limit).await?
        {
            let before = reader.revision(revision.memory, revision.version.saturating_sub(1)).await?;
            let before = before.filter(|before| readable.covers(&before.audience));
            views.push(RevisionView::of(revision, before.as_ref()));
        }
        Ok(views)
    }
}
