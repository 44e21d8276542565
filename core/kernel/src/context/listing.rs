//! The names that features list for a bot. A conversation's instructions keep the list that
//! it began with, and later ones are appended as notes, so that no server can change a prompt's prefix.

use baton_ports::content::Content;
use baton_store::{Body, Conversation, EntryId, Listed, Result};

use crate::runtime::{Permit, Step};

pub(super) async fn catch_up(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    conversation: &mut Conversation,
) -> Result<()> {
    let mut lists = Vec::new();
    for feature in step.snapshot.features {
        lists.extend(feature.listing(step, permit).await?);
    }
    let now = lists.join("\n\n");

    let prefix = &mut conversation.prefix;
    // A list comes and goes with its tool, which starts a new prefix by itself.
    if now.is_empty() || prefix.listed.first.is_empty() || prefix.compacted || conversation.erased {
        prefix.listed = Listed { first: now, ..Listed::default() };
        return Ok(());
    }
    let Listed { first, latest, told_in } = &prefix.listed;
    let known = if *told_in > EntryId::default() && *told_in >= prefix.first { latest } else { first };
    if *known != now {
        let body = Body::user(Content::note(format!("This list has changed. {now}")));
        prefix.listed.told_in = step.tx.add_entry(&step.run, None, &body).await?;
        prefix.listed.latest = now;
    }
    Ok(())
}
