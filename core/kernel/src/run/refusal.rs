//! A model that declines a turn goes on declining for as long as that turn is in its prompt.

use baton_store::Result;

use crate::runtime::Step;

/// Notes the refusal. True if the run has moved to a fallback, which is to be asked the same.
pub(super) fn try_fallback(step: &mut Step<'_>, first: &str) -> bool {
    let (models, progress) = (step.snapshot.chain(first).count(), &mut step.run.progress);
    progress.refusals += 1;
    let fallback = progress.retry.fallbacks.entry(first.to_owned()).or_default();
    // The count ends the round where an outage further down leads back to the first model.
    let has_next = *fallback + 1 < models && progress.refusals < models;
    if has_next {
        *fallback += 1;
    }
    has_next
}

/// At the run's end, whether or not a fallback answered.
pub(super) async fn leave_out(step: &mut Step<'_>) -> Result<()> {
    if step.run.progress.refusals == 0 {
        return Ok(());
    }
    let mut conversation = step.tx.conversation(step.run.conversation).await?;
    let prefix = &mut conversation.prefix;
    prefix.declined.push(step.run.id);
    (prefix.compacted, prefix.measured) = (true, None);
    step.tx.save_conversation(&conversation).await
}
