//! What code does to keep a small model on course: fewer choices, and a word on what comes next.

use baton_store::{Body, Result, TaskKind};

use crate::builtin::Builtin;
use crate::model::ToolChoice;
use crate::run::Step;
use crate::tool::ToolSpec;

/// Arguments that it would fill with nonsense.
const ADVANCED: [&str; 9] =
    ["after", "choices", "files", "layer", "reaction", "tools", "verifier", "webhook", "when"];
/// It gets nowhere after this many replies, and would go round until `limits.steps`.
const MAX_REPLIES: u32 = 4;

const CONFIRM: &str = "Done. Confirm it to them in a few friendly words, with no number or time.";

pub(super) fn simplify(spec: &mut ToolSpec) {
    if let (Some(_), Some(properties)) =
        (Builtin::named(&spec.name), spec.parameters["properties"].as_object_mut())
    {
        properties.retain(|name, _| !ADVANCED.contains(&name.as_str()));
    }
}

/// Holds it to a reply in words once its work is done, since it would make the same call again.
pub(crate) async fn steer(step: &mut Step<'_>) -> Result<ToolChoice> {
    if step.is_telling() {
        let reminder =
            step.task.as_ref().filter(|task| task.kind == TaskKind::FollowUp && step.run.progress.steps == 0);
        if let Some(note) = reminder.map(|task| task.goal.clone()) {
            step.tell(&format!("The time has come. Remind them now, in one short sentence: {note}")).await?;
        }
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
    let tool = last.and_then(|call| Builtin::named(&call.name));
    if succeeded && matches!(tool, Some(Builtin::Delegate | Builtin::FollowUp | Builtin::Remember)) {
        step.tell(CONFIRM).await?;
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
