//! Takes one tool call past rules, holds, the reviewing model and approval. It is done afresh each
//! time that the run wakes, so that nothing decided earlier outlives a later hold or rule.

use std::time::Duration;

use baton_kernel::runtime::{Clearance, Step, StepExit};
use baton_ports::text;
use baton_ports::tool::Intent;
use baton_store::{Hold, Question, Result, ToolCall, Wait};

use super::approval::{self, Answer};
use super::hold;
use super::review::{self, Concern};
use super::ruling::{CallPolicy, Ruling};

/// A call that is still held after this long is refused.
const HOLD_WAIT: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub(super) async fn clear(
    step: &mut Step<'_>,

    call: &ToolCall,
    intent: &Intent,
) -> Result<Clearance, StepExit> {
    // A no stands, even if the reason for asking has gone since.
    if let Some(refusal) = approval::refusal(step, &call.id).await? {
        return Ok(Clearance::Refused(refusal));
    }
    let (reasons, holds) = match CallPolicy::of(step).await?.rule(&call.name, intent) {
        Ruling::Deny(rule) => {
            step.tx
                .audit("call.denied", step.run.bot.as_str(), &intent.tool, &format!("by the rule {rule}"))
                .await?;
            let refusal = format!("Not run: the rule {rule} forbids it. Do not try to get round it.");
            return Ok(Clearance::Refused(refusal));
        }
        Ruling::Wait(hold) => return Ok(held(step, &hold, &format!("to use {}", intent.tool)).await?),
        Ruling::Ask { reasons, holds } => (reasons, holds),
        Ruling::Go => match review::concern(step, call, intent) {
            Concern::Unread => return review::plan(step, call).await.map(Clearance::After),
            Concern::Raised(reason) => (vec![reason], Vec::new()),
            Concern::None => {
                approval::withdraw(step, &call.id, "it is no longer needed").await?;
                return Ok(Clearance::Go);
            }
        },
    };
    let Intent { tool, arguments, computer, .. } = intent.clone();
    let question = Question { tool, arguments, computer, reasons, holds, ..Question::default() };
    Ok(match approval::ask(step, &call.id, question).await? {
        Answer::Yes(_) => Clearance::Go,
        Answer::No(refusal) => Clearance::Refused(refusal),
        Answer::NotYet(deadline) => Clearance::Wait(Wait::Approval, deadline),
    })
}

/// While the fleet is halted, no run goes on.
pub(super) async fn heed_halt(step: &mut Step<'_>) -> Result<(), StepExit> {
    let Some(halt) = step.tx.holds().await?.into_iter().find(hold::is_halt) else { return Ok(()) };
    Err(match held(step, &halt, "to start").await? {
        Clearance::Wait(wait, deadline) => StepExit::Wait(wait, deadline),
        _ => StepExit::failed(format!("the fleet has been halted for {}", text::span(HOLD_WAIT))),
    })
}

/// The thread hears of each hold that it meets, once.
async fn held(step: &mut Step<'_>, hold: &Hold, purpose: &str) -> Result<Clearance> {
    let now = step.tx.now();
    let since = match step.run.progress.gate.held.iter().find(|(id, _)| *id == hold.id) {
        Some((_, since)) => *since,
        None => {
            step.run.progress.gate.held.push((hold.id, now));
            let (who, name) = (approval::asker(step), &hold.name);
            if !step.run.cause.is_maintenance() {
                let notice = match step.trigger.requester.role {
                    baton_config::Role::Guest => format!("{who} has to wait, as its work is on hold."),
                    _ => format!(
                        "{who} waits {purpose}: {}. It goes on at !release {name}.",
                        hold::describe(hold)
                    ),
                };
                step.notice(&notice).await?;
            }
            now
        }
    };
    Ok(if now < since + HOLD_WAIT {
        Clearance::Wait(Wait::Hold, since + HOLD_WAIT)
    } else {
        Clearance::Refused(format!(
            "Not run: {}, and it was not released within {}.",
            hold::describe(hold),
            text::span(HOLD_WAIT)
        ))
    })
}
