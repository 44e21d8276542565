//! How a run enters the queue, and what happens when its turn comes.

use baton_config::Role;
use baton_ports::text;
use baton_protocol::Name;
use baton_store::Venue;
use baton_store::{
    Cause, ConnectionId, ConversationId, Grant, NewRun, Result, Run, RunState, Thread, Trigger, Wait,
};

use crate::baton::{self, holds_baton, takes_baton};
use crate::policy::grant;
use crate::runtime::{Ending, EngineTx, GrantFacts, Recipient, RunKind, Step, StepExit, lease};
use crate::{outbox, people};

pub async fn enqueue(
    tx: &mut EngineTx,
    trigger: &Trigger,
    thread: &Thread,
    bot: &Name,
    cause: Cause,
) -> Result<Run> {
    let Placement { conversation, members, connection, granted } =
        place(tx, trigger, thread, bot, &cause, None).await?;
    let in_room = tx.snapshot.room_at(&thread.address).is_some();
    // In a room the whole thread takes turns, since only one bot can hold its baton.
    let lane = if in_room { format!("thread/{}", thread.id) } else { format!("conversation/{members}") };
    let priority = people::priority(trigger);
    let (trigger, thread) = (trigger.id, thread.id);
    let run = tx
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
        tx.give_baton(thread, bot).await?;
    }
    Ok(run)
}

/// What follows from which bot takes a run.
struct Placement {
    conversation: ConversationId,
    /// The same, unless guests may read the reply. Such runs take their turns in its lane.
    members: ConversationId,
    connection: Option<ConnectionId>,
    granted: Grant,
}

async fn place(
    tx: &mut EngineTx,
    trigger: &Trigger,
    thread: &Thread,
    bot: &Name,
    cause: &Cause,
    venue: Option<&Venue>,
) -> Result<Placement> {
    let snapshot = tx.snapshot.clone();
    let connection = outbox::voice(tx, &thread.address, bot, trigger.connection.as_ref()).await?;
    let owns = |room| {
        takes_baton(cause)
            || (*cause != Cause::AlsoNamed && baton::holder(room, thread.owner.as_ref()) == bot)
    };
    let holds_baton = snapshot.room_at(&thread.address).is_some_and(owns);
    let one_reply = lease::capabilities(tx, connection.as_ref()).await?.one_reply;
    let granted = snapshot.fleet.bots.get(bot).map(|bot| {
        let (role, kind) = (trigger.requester.role, RunKind::new(Recipient::Person, bot));
        grant::grant(&GrantFacts { snapshot: &snapshot, bot, role, kind, holds_baton, one_reply })
    });
    let granted = granted.unwrap_or_default();
    let members = tx.open_conversation(thread, bot, &chat_scope(thread)).await?;
    let conversation = match other_scope(trigger, thread, venue) {
        Some(scope) => tx.open_conversation(thread, bot, &scope).await?,
        None => members,
    };
    Ok(Placement { conversation, members, connection, granted })
}

/// A guest must not read what members' turns looked up, nor instruct a later turn that has their tools.
fn other_scope(trigger: &Trigger, thread: &Thread, venue: Option<&Venue>) -> Option<String> {
    if trigger.requester.role == Role::Guest {
        return Some(format!("guests/{}", thread.floor));
    }
    venue.filter(|venue| !venue.is_for_members()).map(|_| format!("overheard/{}", thread.floor))
}

pub(super) async fn begin(step: &mut Step<'_>) -> Result<(), StepExit> {
    take_posting_slot(step).await?;
    let is_chat = baton::is_turn(&step.run) || matches!(step.run.cause, Cause::TaskEnded { .. });
    if is_chat && let Some(scope) = other_scope(&step.trigger, &step.thread, Some(&step.venue())) {
        step.run.conversation = step.tx.open_conversation(&step.thread, &step.run.bot, &scope).await?;
        step.tx.save_run(&step.run).await?;
    }
    let snapshot = step.snapshot.clone();
    if let Some(room) = snapshot.room_at(&step.thread.address)
        && holds_baton(&step.run)
    {
        // The baton may have moved while this run stood behind others.
        let holder = baton::holder(room, step.thread.owner.as_ref());
        let bot = if step.run.cause == Cause::ToOwner { holder } else { &step.run.bot };
        pass_to(step, bot.clone()).await?;
    }
    step.run.progress.begun = true;
    Ok(())
}

/// Gives the baton to `bot`, and with it a run that no model has worked on yet.
pub async fn pass_to(step: &mut Step<'_>, bot: Name) -> Result<()> {
    if bot != step.run.bot {
        let venue = step.venue();
        let Placement { conversation, connection, granted, .. } =
            place(step.tx, &step.trigger, &step.thread, &bot, &step.run.cause, Some(&venue)).await?;
        step.run = Run { bot: bot.clone(), conversation, connection, granted, ..step.run.clone() };
    }
    step.tx.give_baton(step.thread.id, &bot).await?;
    step.thread.owner = Some(bot);
    Ok(())
}

/// `!new` moves the floor, and so starts another conversation.
pub fn chat_scope(thread: &Thread) -> String {
    format!("chat/{}", thread.floor)
}

/// On a viral thread, a model is paid only for a reply that can be posted, and is still timely.
async fn take_posting_slot(step: &mut Step<'_>) -> Result<(), StepExit> {
    let mut too_late = None;
    if let (Some(max_age), Some(message)) = (step.capabilities.max_age, step.trigger.message) {
        let deadline = step.tx.message(message).await?.sent_at + max_age;
        if step.tx.now() >= deadline {
            return Err(StepExit::End(Ending::Skipped(format!(
                "the post is over {} old",
                text::span(max_age)
            ))));
        }
        too_late = Some(deadline);
    }
    if let (Some(limit), Some(connection)) = (step.capabilities.posting_limit, &step.run.connection)
        && let Err(free) = step.tx.take_posting_slot(connection, limit).await?
    {
        return Err(StepExit::Wait(Wait::PostingSlot, too_late.map_or(free, |deadline| deadline.min(free))));
    }
    Ok(())
}
