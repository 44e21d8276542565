//! What a run may use, and whether it has the money for its next call. A stopped run never gets this far: its
//! fence has moved, so the step's transaction does not open.

pub mod grant;

use std::time::Duration;

use baton_protocol::{Money, Time};
use baton_store::{Cause, ChargeId, Priority, Wait};

use crate::ledger::{self, Keep, Purchase, Shortfall};
use crate::runtime::{
    Assignment, Ending, FleetSnapshot, GrantFacts, Permit, Recipient, RunKind, Step, StepExit,
};
use crate::{baton, outbox, people};

/// A run that waits for reservations is woken when enough have settled. This is only a backstop.
const RESERVATION_WAIT: Duration = Duration::from_secs(30);

/// Checks that the bot still exists, may still work for this person, and still has the baton.
pub(crate) fn permit<'a>(snapshot: &'a FleetSnapshot, step: &Step<'_>) -> Result<Permit<'a>, StepExit> {
    let bot = snapshot
        .fleet
        .bots
        .get(&step.run.bot)
        .ok_or_else(|| StepExit::failed("it is no longer in the fleet"))?;
    let role = step.role();
    if !people::may_talk_to(bot, role) {
        return Err(StepExit::failed("it works for members only"));
    }

    let holder =
        snapshot.room_at(&step.thread.address).map(|room| baton::holder(room, step.thread.owner.as_ref()));
    if let Some(holder) = holder.filter(|holder| baton::holds_baton(&step.run) && **holder != bot.name) {
        return Err(StepExit::End(Ending::Superseded(holder.clone())));
    }
    let Assignment { recipient, output, .. } = step.assignment;
    let mut kind = RunKind::new(recipient, bot);
    kind.output = output.unwrap_or(kind.output);
    // A run that did not take the baton may still hand it on, if its bot has it.
    let has_baton =
        holder == Some(&bot.name) && recipient == Recipient::Person && step.run.cause != Cause::AlsoNamed;
    // A summary repeats the last turn's prompt, though that turn may have handed the baton on.
    let holds_baton = has_baton || (holder.is_some() && step.run.cause.is_maintenance());
    let facts = GrantFacts { snapshot, bot, role, kind, holds_baton, one_reply: step.capabilities.one_reply };
    // A helper is an instance of its parent's bot, so whatever narrows the parent narrows it here.
    let mut permit = Permit { bot, kind, grant: grant::intersect(&step.run.granted, &grant::grant(&facts)) };
    permit.grant.tools.extend(step.run.progress.added_tools.iter().cloned());
    for feature in snapshot.features {
        feature.restrict(step, &mut permit)?;
    }
    Ok(permit)
}

/// Reserves the most that a call can cost. `estimate` is charged if its real cost never comes.
pub async fn reserve(
    step: &mut Step<'_>,
    item: &str,
    most: Money,
    estimate: Money,
) -> Result<ChargeId, StepExit> {
    let tags = step.tags();
    let keep = Keep { for_posting: step.capabilities.reply_fee, for_report: step.assignment.keep };
    let chore = step.run.cause.is_maintenance();
    let priority = if chore { Priority::Background } else { people::priority(&step.trigger) };
    let purchase = Purchase { item, most, estimate, tags: &tags, priority, keep };
    Err(match ledger::reserve(step.tx, purchase).await? {
        Ok(charge) => {
            step.run.progress.wanted = None;
            return Ok(charge);
        }
        Err(Shortfall::Reserved(wanted)) => {
            step.run.progress.wanted = Some(wanted);
            StepExit::Wait(Wait::Reservations, step.tx.now() + RESERVATION_WAIT)
        }
        Err(Shortfall::Spent { reason, renews: Some((renews, account)) })
            if priority == Priority::Background && !chore && !step.assignment.is_relay =>
        {
            hold_back(step, &reason, renews, &account).await?;
            StepExit::Wait(Wait::Budget, renews)
        }
        // The fleet's spending is none of a guest's business.
        Err(Shortfall::Spent { .. }) if priority == Priority::Guest => {
            StepExit::failed("the budget for guests is used up for now")
        }
        Err(Shortfall::Spent { reason, .. }) => StepExit::failed(reason),
    })
}

/// Background work waits for money and loses nothing. The admin hears of it once per budget.
async fn hold_back(step: &mut Step<'_>, reason: &str, until: Time, account: &str) -> baton_store::Result<()> {
    let meanwhile = until.since(step.tx.now());
    if step.tx.mark(&format!("held-back/{account}"), meanwhile).await? {
        let notice = format!("Background work is waiting, and its events are kept: {reason}");
        outbox::to_admin(step.tx, &step.run.bot).await?.notice(step.tx, &notice).await?;
    }
    Ok(())
}
