//! The one check before every model call and tool call. A stopped run never gets this far: its
//! fence has moved, so the step's transaction does not open.

use std::time::Duration;

use baton_config::Bot;
use baton_protocol::Money;
use baton_store::{ChargeId, Grant, Wait};

use crate::budget::{self, Purchase, Shortfall};
use crate::crew::Crew;
use crate::grant::{self, Standing};
use crate::run::{self, Ending, Halt, Step};
use crate::{people, route};

/// A run that waits for reservations is woken when one settles. This is only a backstop.
const RESERVATION_WAIT: Duration = Duration::from_secs(10);

/// What the gate lets a run use in this step.
pub(crate) struct Pass<'a> {
    pub bot: &'a Bot,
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
    let room = crew.room_at(&step.thread.address).filter(|_| run::holds_baton(&step.run));
    let holder = room.map(|room| route::holder(room, step.thread.owner.as_ref()));
    if let Some(holder) = holder.filter(|holder| **holder != bot.name) {
        return Err(Halt::End(Ending::Superseded(holder.clone())));
    }
    let standing = Standing { role, holds_baton: room.is_some(), one_reply: step.capabilities.one_reply };
    Ok(Pass { bot, grant: grant::intersect(&step.run.granted, &grant::grant(crew, bot, &standing)) })
}

/// Reserves the most that a call can cost. `estimate` is charged if its real cost never comes.
pub(crate) async fn reserve(
    step: &mut Step<'_>,
    item: &str,
    most: Money,
    estimate: Money,
) -> Result<ChargeId, Halt> {
    let tags = step.tags();
    let purchase = Purchase {
        item,
        most,
        estimate,
        tags: &tags,
        priority: step.run.priority,
        keep: step.capabilities.reply_fee,
    };
    budget::reserve(step.tx, purchase).await?.map_err(|shortfall| match shortfall {
        Shortfall::Reserved => Halt::Wait(Wait::Reservations, step.tx.now() + RESERVATION_WAIT),
        Shortfall::Spent(reason) => Halt::failed(reason),
    })
}
