//! What code does to keep a small model on course: a limit on its calls, and a word on what comes next.

use baton_kernel::runtime::Step;
use baton_language::evidence;
use baton_ports::model::ToolChoice;
use baton_store::{Body, Result};

use crate::answers::Question;

/// It gets nowhere after this many replies, and would go round until `limits.steps`.
const MAX_REPLIES: u32 = 4;
/// Left to itself, it answers a greeting by making up a day's work for its team.
const CHAT: &str = "That is small talk. Answer it in one short, friendly sentence, in its language.";
const CONFIRM: &str = "Done. Confirm it to them in a few friendly words, with no number or time.";

/// Holds it to a reply in words once its work is done, since it would make the same call again.
pub(super) async fn steer(step: &mut Step<'_>) -> Result<ToolChoice> {
    if step.assignment.is_relay {
        return Ok(ToolChoice::None);
    }
    if step.run.progress.steps == 0 && opens_with_small_talk(step).await? {
        step.add_note(CHAT).await?;
        return Ok(ToolChoice::None);
    }
    let entries = step.tx.entries_of(&step.run).await?;
    let mut calls = entries.iter().rev().filter_map(|entry| match &entry.body {
        Body::Assistant { calls, .. } => calls.first(),
        _ => None,
    });
    let (last, before) = (calls.next(), calls.next());
    let succeeded =
        matches!(entries.last().map(|entry| &entry.body), Some(Body::ToolResult { is_error: false, .. }));
    if succeeded
        && last.is_some_and(|call| ["delegate", "follow_up", "remember"].contains(&call.name.as_str()))
    {
        step.add_note(CONFIRM).await?;
        return Ok(ToolChoice::None);
    }
    let is_repeated =
        last.zip(before).is_some_and(|(a, b)| (&a.name, &a.arguments) == (&b.name, &b.arguments));
    Ok(if is_repeated || step.run.progress.steps >= MAX_REPLIES {
        ToolChoice::None
    } else {
        ToolChoice::Auto
    })
}

/// Later in a thread, "okay" may be the word to go ahead.
async fn opens_with_small_talk(step: &mut Step<'_>) -> Result<bool> {
    let asked = Question::of(step).await?;
    let names = [step.run.bot.as_str(), &step.trigger.requester.name];
    Ok(!asked.has_material() && evidence::is_small_talk(&asked.text, &names))
}
