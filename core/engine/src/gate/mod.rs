//! The one check before every model call and tool call. A stopped run never gets this far: its
//! fence has moved, so the step's transaction does not open.

pub(crate) mod approval;
mod clearance;
pub(crate) mod hold;
pub(crate) mod question;
pub(crate) mod review;
mod ruling;

use std::time::Duration;

use baton_config::Bot;
use baton_protocol::{Money, Time};
use baton_store::{ChargeId, Grant, Owner, Priority, Wait};

use crate::budget::{self, Keep, Purchase, Shortfall};
use crate::crew::Crew;
use crate::grant::{self, Job, Standing};
use crate::run::{self, Ending, Halt, Step};
use crate::{outbox, people, route, task};
pub(crate) use approval::{Ask, consent};
pub(crate) use clearance::{Clearance, clear};
pub(crate) use ruling::Judge;

/// A run that waits for reservations is woken when one settles. This is only a backstop.
const RESERVATION_WAIT: Duration = Duration::from_secs(10);

/// What the gate lets a run use in this step.
pub(crate) struct Pass<'a> {
    pub bot: &'a Bot,
    pub job: Job,
    pub grant: Grant,
}

/// Checks that the bot still exists, may still work for this person, and still has the baton.
pub(crate) fn pass<'a>(crew: &'a Crew, step: &Step<'_>) -> Result<Pass<'a>, Halt> {
    let bot =
        crew.fleet.bots.get(&step.run.bot).ok_or_else(|| Halt::failed("it is no longer in the fleet"))?;
    let role = people::role_now(&crew.fleet, &step.trigger.requester);
    if !people::may_talk_to(bot, role) {
        return Err(Halt::failed("it works for members only"));
    }
    let giver = step
        .own_task()
        .filter(|task| task.owner == Owner::Bot(bot.name.clone()))
        .and_then(|task| task.brief.assigned_by.as_ref());
    if let Some(giver) = giver
        .filter(|giver| **giver != bot.name && !task::accepts(&crew.fleet, bot.name.as_str(), Some(giver)))
    {
        return Err(Halt::failed(format!("it no longer takes tasks from {giver}")));
    }
    let holder =
        crew.room_at(&step.thread.address).map(|room| route::holder(room, step.thread.owner.as_ref()));
    if let Some(holder) = holder.filter(|holder| run::holds_baton(&step.run) && **holder != bot.name) {
        return Err(Halt::End(Ending::Superseded(holder.clone())));
    }
    let holds_baton =
        holder == Some(&bot.name) && (run::holds_baton(&step.run) || run::may_keep_baton(&step.run.cause));
    let job = Job::of(&step.run.cause, step.task.as_ref(), bot);
    let standing = Standing { role, job, holds_baton, one_reply: step.capabilities.one_reply };
    // A helper is an instance of its parent's bot, so whatever narrows the parent narrows it here.
    let mut grant = grant::intersect(&step.run.granted, &grant::grant(crew, bot, &standing));
    if step.trigger.routine.as_ref().is_some_and(|id| id.split('/').next() == Some(bot.name.as_str())) {
        grant = grant::for_routine(grant, step.routine.as_ref());
    }
    Ok(Pass { bot, job, grant })
}

/// Holds a run back while the fleet is halted, this process is leaving or its bot is paused.
pub(crate) async fn may_go_on(step: &mut Step<'_>) -> Result<(), Halt> {
    clearance::heed_halt(step).await?;
    if step.tx.runtime.draining.is_cancelled() {
        // Its next call is for another replica to make, or for the next start.
        return Err(Halt::Wait(Wait::Retry, step.tx.now()));
    }
    crate::manage::pause::hold_back(step).await
}

/// Reserves the most that a call can cost. `estimate` is charged if its real cost never comes.
pub(crate) async fn reserve(
    step: &mut Step<'_>,
    item: &str,
    most: Money,
    estimate: Money,
) -> Result<ChargeId, Halt> {
    let tags = step.tags();
    let keep = Keep {
        for_posting: step.capabilities.reply_fee,
        for_report: step.own_task().map(|task| task.brief.keep).unwrap_or_default(),
    };
    let chore = run::is_chore(&step.run.cause);
    let priority = if chore { Priority::Background } else { people::priority(&step.trigger) };
    let purchase = Purchase { item, most, estimate, tags: &tags, priority, keep };
    Err(match budget::reserve(step.tx, purchase).await? {
        Ok(charge) => return Ok(charge),
        Err(Shortfall::Reserved) => Halt::Wait(Wait::Reservations, step.tx.now() + RESERVATION_WAIT),
        Err(Shortfall::Spent { reason, renews: Some((renews, account)) })
            if priority == Priority::Background && !chore && !step.is_telling() =>
        {
            hold_back(step, &reason, renews, &account).await?;
            Halt::Wait(Wait::Budget, renews)
        }
        // The fleet's spending is none of a guest's business.
        Err(Shortfall::Spent { .. }) if priority == Priority::Guest => {
            Halt::failed("the budget for guests is used up for now")
        }
        Err(Shortfall::Spent { reason, .. }) => Halt::failed(reason),
    })
}

/// Background work waits for money and loses nothing. The admin hears of it once per budget.
async fn hold_back(step: &mut Step<'_>, reason: &str, until: Time, account: &str) -> baton_store::Result<()> {
    if let Some(mut state) = step.routine.as_ref().map(|known| known.state.clone()) {
        state.backlog = true;
        step.tx.save_routine(&state).await?;
    }
    let meanwhile = until.since(step.tx.now());
    if step.tx.mark(&format!("held-back/{account}"), meanwhile).await? {
        let notice = format!("Background work is waiting, and its events are kept: {reason}");
        outbox::to_admin(step.tx, &step.run.bot).await?.notice(step.tx, &notice).await?;
    }
    Ok(())
}
