//! How a run enters the queue, and what happens when its turn comes.

use baton_protocol::Name;
use baton_store::{
    Cause, ConnectionId, ConversationId, Grant, NewRun, Result, Run, RunState, Thread, Trigger, Wait,
};

use super::{Ending, Halt, Step};
use crate::grant::{self, Job, Standing};
use crate::runtime::Work;
use crate::{outbox, people, route, text};

/// Whether the run answers a person directly, and so can be redirected by them.
pub(crate) fn is_turn(run: &Run) -> bool {
    matches!(run.cause, Cause::Addressed | Cause::ToOwner | Cause::AlsoNamed | Cause::Handoff { .. })
}

/// Whether the run, if it is in a room, works as the thread's owner.
pub(crate) fn holds_baton(run: &Run) -> bool {
    takes_baton(&run.cause)
}

fn takes_baton(cause: &Cause) -> bool {
    matches!(cause, Cause::Addressed | Cause::ToOwner | Cause::Handoff { .. })
}

/// Such a run does not take the baton, but may hand it on if its bot still has it.
pub(crate) fn may_keep_baton(cause: &Cause) -> bool {
    matches!(cause, Cause::TaskEnded { .. } | Cause::Compact | Cause::Warm)
}

pub(crate) async fn enqueue(
    work: &mut Work,
    trigger: &Trigger,
    thread: &Thread,
    bot: &Name,
    cause: Cause,
) -> Result<Run> {
    let Seat { conversation, connection, granted } = seat(work, trigger, thread, bot, &cause).await?;
    let in_room = work.crew.room_at(&thread.address).is_some();
    // In a room the whole thread takes turns, since only one bot can hold its baton.
    let lane = if in_room { format!("thread/{}", thread.id) } else { format!("conversation/{conversation}") };
    let priority = people::priority(trigger);
    let (trigger, thread) = (trigger.id, thread.id);
    let run = work
        .add_run(NewRun {
            trigger,
            thread,
            conversation,
            bot,
            parent: None,
            cause,
            granted,
            lane,
            priority,
            connection,
        })
        .await?;
    if in_room && holds_baton(&run) && run.state == RunState::Queued {
        work.give_baton(thread, bot).await?;
    }
    Ok(run)
}

/// What follows from which bot takes a run.
struct Seat {
    conversation: ConversationId,
    connection: Option<ConnectionId>,
    granted: Grant,
}

async fn seat(
    work: &mut Work,
    trigger: &Trigger,
    thread: &Thread,
    bot: &Name,
    cause: &Cause,
) -> Result<Seat> {
    let crew = work.crew.clone();
    let connection = outbox::voice(work, &thread.address, bot, trigger.connection.as_ref()).await?;
    let owns = |room| {
        takes_baton(cause) || (may_keep_baton(cause) && route::holder(room, thread.owner.as_ref()) == bot)
    };
    let holds_baton = crew.room_at(&thread.address).is_some_and(owns);
    let one_reply = outbox::capabilities(work, connection.as_ref()).await?.one_reply;
    let granted = crew.fleet.bots.get(bot).map(|bot| {
        let (role, job) = (trigger.requester.role, Job::of(cause, None, bot));
        grant::grant(&crew, bot, &Standing { role, job, holds_baton, one_reply })
    });
    let granted = granted.unwrap_or_default();
    let conversation = work.open_conversation(thread, bot, &chat_scope(thread)).await?;
    Ok(Seat { conversation, connection, granted })
}

pub(super) async fn begin(step: &mut Step<'_>) -> Result<(), Halt> {
    take_posting_slot(step).await?;
    let crew = step.crew.clone();
    if let Some(room) = crew.room_at(&step.thread.address).filter(|_| holds_baton(&step.run)) {
        // The baton may have moved while this run stood behind others.
        let holder = route::holder(room, step.thread.owner.as_ref());
        let bot = if step.run.cause == Cause::ToOwner { holder } else { &step.run.bot };
        pass_to(step, bot.clone()).await?;
    }
    step.run.progress.begun = true;
    Ok(())
}

/// Gives the baton to `bot`, and with it a run that no model has worked on yet.
pub(super) async fn pass_to(step: &mut Step<'_>, bot: Name) -> Result<()> {
    if bot != step.run.bot {
        let Seat { conversation, connection, granted } =
            seat(step.tx, &step.trigger, &step.thread, &bot, &step.run.cause).await?;
        step.run = Run { bot: bot.clone(), conversation, connection, granted, ..step.run.clone() };
    }
    step.tx.give_baton(step.thread.id, &bot).await?;
    step.thread.owner = Some(bot);
    Ok(())
}

/// `!new` moves the floor, and so starts another conversation.
pub(super) fn chat_scope(thread: &Thread) -> String {
    format!("chat/{}", thread.floor)
}

/// On a viral thread, a model is paid only for a reply that can be posted, and is still timely.
async fn take_posting_slot(step: &mut Step<'_>) -> Result<(), Halt> {
    let mut too_late = None;
    if let (Some(max_age), Some(message)) = (step.capabilities.max_age, step.trigger.message) {
        let deadline = step.tx.message(message).await?.sent_at + max_age;
        if step.tx.now() >= deadline {
            return Err(Halt::End(Ending::Skipped(format!("the post is over {} old", text::span(max_age)))));
        }
        too_late = Some(deadline);
    }
    if let (Some(limit), Some(connection)) = (step.capabilities.posting_limit, &step.run.connection)
        && let Err(free) = step.tx.take_posting_slot(connection, limit).await?
    {
        return Err(Halt::Wait(Wait::PostingSlot, too_late.map_or(free, |deadline| deadline.min(free))));
    }
    Ok(())
}
