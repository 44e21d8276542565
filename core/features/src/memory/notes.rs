//! Core facts in the prompt. They are appended as notes and never written into the instructions, so
//! a change to them breaks no prefix.

use super::edit::CORE_BYTES;
use baton_kernel::runtime::{Permit, Step};
use baton_ports::content::Content;
use baton_store::Audience;
use baton_store::{Memory, Result};

use super::visibility::Visibility;
use super::{CAVEAT, for_model};

/// Tells the conversation how the core facts differ from those that it was last shown.
pub(super) async fn catch_up(step: &mut Step<'_>, permit: &Permit<'_>) -> Result<()> {
    let facts = facts(step, permit).await?;
    let (thread, conversation, now) = (step.thread.id, Some(step.run.conversation), step.now());
    let mut shown = step.tx.shown(thread, conversation).await?;
    let heading = if shown.core.is_empty() { heading() } else { "Your core memory has changed:".to_owned() };
    let mut lines = Content::default();
    for gone in shown.core.extract_if(.., |id| facts.iter().all(|fact| fact.id != *id)) {
        lines.push(format!("Memory {gone} is no longer a core fact."));
    }
    for fact in facts {
        if !shown.core.contains(&fact.id) || shown.versions.get(&fact.id) != Some(&fact.version) {
            lines.push(for_model(&fact, now));
            shown.add(&fact);
            super::vouch(step.tx, thread, &fact).await?;
        }
    }
    if lines.is_empty() {
        return Ok(());
    }
    step.tx.save_shown(thread, conversation, &shown).await?;
    step.add_note(Content::from(heading).and(lines)).await
}

/// All of them, to open a new prefix with, which may leave the notes out.
pub(super) async fn restated(step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Content> {
    let (facts, now) = (facts(step, permit).await?, step.now());
    let lines: Content = facts.iter().map(|fact| for_model(fact, now)).collect();
    Ok(if lines.is_empty() { lines } else { Content::from(heading()).and(lines) })
}

fn heading() -> String {
    format!("Your core memory. {CAVEAT}")
}

async fn facts(step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Vec<Memory>> {
    let visibility = Visibility::of_run(step, permit);
    let mut facts = step.tx.core_facts(&step.run.bot, visibility.readable()).await?;
    facts.retain(Memory::is_in_every_prompt);
    // A person may be in many channels. The newest of their facts share one channel's room, and `recall` finds the rest.
    let mut room = CORE_BYTES;
    facts.reverse();
    facts.retain(|fact| {
        let has_followed =
            matches!(fact.audience, Audience::Channel(_)) && fact.audience != visibility.venue.audience;
        !has_followed || room.checked_sub(fact.text.len()).map(|left| room = left).is_some()
    });
    facts.reverse();
    if facts.iter().any(|fact| fact.audience.is_private()) {
        baton_kernel::venue::make_private(step).await?;
    }
    Ok(facts)
}
