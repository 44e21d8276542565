//! Takes one tool call past rules, holds, the reviewing model and approval. It is done afresh each
//! time that the run wakes, so that nothing decided earlier outlives a later hold or rule.

use std::time::Duration;

use super::outflow::{self, Guard};
use super::ruling::Ground;
use baton_kernel::runtime::{Clearance, Step, StepExit};
use baton_kernel::runtime::{Permit, ProposedCall};
use baton_ports::outflow::{Limits, Outflow, Preview};
use baton_ports::text;
use baton_ports::tool::Effect;
use baton_ports::tool::Intent;
use baton_store::{Hold, Question, Result, Wait};
use baton_store::{Span, Subject};

use super::approval::{self, Answer};
use super::hold;
use super::review::{self, Concern};
use super::ruling::{CallPolicy, Ruling};

/// A call that is still held after this long is refused.
const HOLD_WAIT: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub(super) async fn clear(
    step: &mut Step<'_>,

    permit: &Permit<'_>,
    proposed: ProposedCall<'_>,
) -> Result<Clearance, StepExit> {
    let ProposedCall { call, intent, .. } = proposed;
    // A no stands, even if the reason for asking has gone since.
    if let Some(refusal) = approval::refusal(step, &call.id).await? {
        return Ok(Clearance::Refused(refusal));
    }
    let policy = CallPolicy::of(step).await?;
    let (mut grounds, holds) = match policy.rule(&call.name, intent) {
        Ruling::Deny(rule) => {
            step.tx
                .audit("call.denied", step.run.bot.as_str(), &intent.tool, &format!("by the rule {rule}"))
                .await?;
            let refusal = format!("Not run: the rule {rule} forbids it. Do not try to get round it.");
            return Ok(Clearance::Refused(refusal));
        }
        Ruling::Wait(hold) => return Ok(held(step, &hold, &format!("to use {}", intent.tool)).await?),
        Ruling::Ask { grounds, holds } => (grounds, holds),
        Ruling::Go => Default::default(),
    };
    let (mut preview, mut outside) = (None, None);
    if !grounds.is_empty() || outflow::concerns(proposed) {
        let guard = Guard::of(step, &policy, proposed).await?;
        if intent.outflow == Outflow::Page && (guard.threat.is_some() || !grounds.is_empty()) {
            match step.run.progress.gate.previews.get(&call.id) {
                Some(seen) => preview.clone_from(seen),
                None => return Ok(Clearance::After(super::preview::plan(step, permit, proposed).await?)),
            }
        }
        match guard.grounds(step, proposed, preview.as_ref()).await? {
            Ok(more) => grounds.extend(more),
            Err(refusal) => return Ok(Clearance::Refused(refusal)),
        }
        grounds
            .retain(|ground| ground.subject.as_ref().is_none_or(|subject| !guard.allowed.contains(subject)));
        outside = guard.threat;
    }
    if grounds.is_empty() {
        match review::concern(step, call, intent) {
            Concern::Unread => return review::plan(step, call).await.map(Clearance::After),
            Concern::Raised(reason) => grounds.push(Ground::once(reason)),
            Concern::None => {
                approval::withdraw(step, &call.id, "it is no longer needed").await?;
                return Ok(Clearance::Go);
            }
        }
    }
    let question = Question { holds, outside, ..question(intent, grounds, preview) };
    Ok(match approval::ask(step, &call.id, question).await? {
        Answer::Yes(_) => Clearance::Go,
        Answer::No(refusal) => Clearance::Refused(refusal),
        Answer::NotYet(deadline) => Clearance::Wait(Wait::Approval, deadline),
    })
}

fn question(intent: &Intent, mut grounds: Vec<Ground>, preview: Option<Preview>) -> Question {
    grounds.dedup();
    let subjects: Option<Vec<Subject>> = grounds.iter().map(|ground| ground.subject.clone()).collect();
    let subjects = subjects.unwrap_or_default();
    // Work on a site takes many steps, and nobody could judge each. One address can be judged alone.
    let is_work = |subject: &Subject| match subject {
        Subject::Site(_) => !matches!(intent.outflow, Outflow::Addresses(_)),
        Subject::Channel(_) => true,
        Subject::Caution(_) | Subject::Rule(_) => false,
    };
    let span = if !subjects.is_empty() && subjects.iter().all(is_work) { Span::Task } else { Span::Once };
    let (page, element) = preview.map(|preview| (preview.page, preview.element)).unzip();
    let Intent { tool, arguments, computer, .. } = intent.clone();
    let reasons = grounds.into_iter().map(|ground| ground.reason).collect();
    let element = element.flatten();
    Question { tool, arguments, computer, reasons, subjects, span, page, element, ..Question::default() }
}

pub(super) async fn limit(
    step: &mut Step<'_>,
    proposed: ProposedCall<'_>,
    limits: &mut Limits,
) -> Result<()> {
    if outflow::concerns(proposed) {
        let policy = CallPolicy::of(step).await?;
        Guard::of(step, &policy, proposed).await?.limit(step, proposed, limits).await?;
    }
    let Intent { computer: Some(computer), effect: Effect::Effectful | Effect::Repeatable, .. } =
        proposed.intent
    else {
        return Ok(());
    };
    if proposed.intent.outflow != Outflow::Page && step.label().await?.outside.is_some() {
        step.tx.mark(&outflow::exposed_mark(computer), Duration::MAX).await?;
    }
    Ok(())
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
