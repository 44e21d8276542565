//! Servers word "too long" in many ways, so a request that is rejected for no known reason is tried
//! shorter. If that does not help, the conversation gets back what was left out.

use baton_ports::model::{Request, Turn};
use baton_store::Prefix;
use baton_store::{Result, Window};

use crate::runtime::Step;

/// About 500 tokens. No server finds turns of this length too long.
const SHORT_BYTES: usize = 1500;

pub(super) fn may_be_too_long(request: &Request) -> bool {
    let bytes = |turn: &Turn| match turn {
        Turn::User { text, .. } | Turn::ToolResult { text, .. } => text.len(),
        Turn::Assistant { text, calls, .. } => {
            text.len() + calls.iter().map(|call| call.arguments.len()).sum::<usize>()
        }
    };
    request.turns.iter().map(bytes).sum::<usize>() > SHORT_BYTES
}

/// Notes how much the prompt shows now. The next reply makes whatever is left out final.
pub(super) async fn begin(step: &mut Step<'_>) -> Result<()> {
    let prefix = step.tx.conversation(step.run.conversation).await?.prefix;
    let Prefix { first, clip, images_after, images_skipped, .. } = prefix;
    let window = Window { first, clip, images_after, images_skipped };
    step.run.progress.retry.before_trial.get_or_insert(window);
    Ok(())
}

pub(super) async fn undo(step: &mut Step<'_>) -> Result<()> {
    let retry = &mut step.run.progress.retry;
    let Some(Window { first, clip, images_after, images_skipped }) = retry.before_trial.take() else {
        return Ok(());
    };
    (retry.overflows, retry.shrink, retry.without_images) = (0, false, false);
    let mut conversation = step.tx.conversation(step.run.conversation).await?;
    let prefix = &mut conversation.prefix;
    (prefix.first, prefix.clip, prefix.images_after, prefix.images_skipped) =
        (first, clip, images_after, images_skipped);
    (prefix.compacted, prefix.measured) = (true, None);
    step.tx.save_conversation(&conversation).await
}
