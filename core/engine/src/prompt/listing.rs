//! The names that tools list for a bot, and its skills. A conversation's instructions keep the list that
//! it began with, and later ones are appended as notes, so that no server can change a prompt's prefix.

use baton_store::{Body, Conversation, EntryId, Listed, Result};

use super::note;
use crate::gate::Pass;
use crate::run::Step;
use crate::tool::Offered;

pub(super) async fn catch_up(
    step: &mut Step<'_>,
    pass: &Pass<'_>,
    conversation: &mut Conversation,
) -> Result<()> {
    let states = if pass.bot.mcp.is_empty() { Vec::new() } else { step.tx.mcp_states().await? };
    let offered: Offered = states.into_iter().filter_map(|state| Some((state.name, state.tools?))).collect();
    let skills = crate::skill::listing(step, pass).await?;
    let tools = pass.grant.tools.iter().filter_map(|name| step.crew.tools.get(name));
    let now = tools
        .filter_map(|tool| tool.listing(pass.bot, &offered))
        .chain(skills)
        .collect::<Vec<_>>()
        .join("\n\n");

    let prefix = &mut conversation.prefix;
    // A list comes and goes with its tool, which starts a new prefix by itself.
    if now.is_empty() || prefix.listed.first.is_empty() || prefix.compacted || conversation.erased {
        prefix.listed = Listed { first: now, ..Listed::default() };
        return Ok(());
    }
    let Listed { first, latest, told_in } = &prefix.listed;
    let known = if *told_in > EntryId::default() && *told_in >= prefix.first { latest } else { first };
    if *known != now {
        let body = Body::User { text: note(&format!("This list has changed. {now}")), images: Vec::new() };
        prefix.listed.told_in = step.tx.add_entry(&step.run, None, &body).await?;
        prefix.listed.latest = now;
    }
    Ok(())
}
