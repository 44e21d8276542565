//! Sets a routine off: a run in a fresh context, or a template, which needs no model.

use baton_config::{RoutineAction, Template};
use baton_kernel::outbox::{self, ReplyTo, Speech};
use baton_kernel::people;
use baton_kernel::policy::grant;
use baton_kernel::runtime::{EngineTx, FleetSnapshot, GrantFacts, Recipient, RunKind};
use baton_store::{
    Cause, Decided, Decision, EventKind, Firing, FiringState, Grant, NewRun, NewTrigger, Priority, Result,
};
use serde_json::json;

use super::finish::conclude;
use super::{LoadedRoutine, check_in};
use crate::tasks::lending::narrow;

pub(super) async fn fire(
    tx: &mut EngineTx,
    known: &LoadedRoutine,
    why: &str,
    mut events: Vec<Decision>,
) -> Result<()> {
    let snapshot = tx.snapshot.clone();
    let Some(bot) = snapshot.fleet.bots.get(&known.id.bot) else { return Ok(()) };
    let mut firing = tx.add_firing(known.key(), why, FiringState::Running, None).await?;
    for event in &mut events {
        (event.outcome, event.firing) = (Decided::Fired, Some(firing.id));
        tx.save_decision(event).await?;
    }
    let report_to = destination(tx, known).await?;
    if let RoutineAction::Template(template) = &known.routine.action {
        return post(tx, known, firing, template, &report_to, &events).await;
    }
    check_in::ask_if_alone(tx, &bot.name).await?;

    let (thread, arrived) = report_to.place();
    let requester = match (&known.state.made, &known.routine.private_to) {
        (Some(made), _) => made.creator.clone(),
        (None, Some(person)) => people::listed(&snapshot.fleet, person),
        (None, None) => people::admin(),
    };
    let event = tx.record_event(&format!("firing/{}", firing.id), EventKind::Own, why).await?;
    let (connection, routine) = (arrived, Some(known.key()));
    let new =
        NewTrigger { event, thread: thread.id, message: None, requester: &requester, connection, routine };
    let trigger = tx.add_trigger(new).await?;

    let cause = Cause::Routine { firing: firing.id };
    let facts = GrantFacts {
        snapshot: &snapshot,
        bot,
        role: requester.role,
        kind: RunKind::new(Recipient::Log, bot),
        holds_baton: false,
        one_reply: false,
    };
    let conversation = tx.open_conversation(thread, &bot.name, &format!("routine/{}", firing.id)).await?;
    let new = NewRun {
        trigger: trigger.id,
        thread: thread.id,
        conversation,
        bot: &bot.name,
        parent: None,
        cause,
        granted: for_routine(&snapshot, grant::grant(&facts), Some(known)),
        lane: format!("conversation/{conversation}"),
        priority: Priority::Background,
        connection: outbox::voice(tx, &thread.address, &bot.name, arrived).await?,
    };
    firing.run = Some(tx.add_run(new).await?.id);
    tx.save_firing(&firing).await
}

async fn post(
    tx: &mut EngineTx,
    known: &LoadedRoutine,
    firing: Firing,
    template: &Template,
    report_to: &ReplyTo,
    events: &[Decision],
) -> Result<()> {
    let mut rendered = Vec::new();
    for event in events {
        let payload = tx.payload(event.payload).await?;
        rendered.push(template.render(&payload.body, &payload.headers));
    }
    if events.is_empty() {
        rendered.push(template.render(&json!({}), &json!({})));
    }
    // One odd event must not cost a batch its other lines.
    let limit = tx.snapshot.fleet.bots.get(&known.id.bot).map_or(0, |bot| bot.max_reply);
    let lines: Vec<String> =
        rendered.iter().flatten().map(|line| outbox::with_ellipsis(line.trim(), limit)).collect();
    let text = lines.join("\n").trim().to_owned();
    if !text.is_empty() {
        // Plain, since an event's text is in it.
        report_to.post_as(tx, &known.id.bot, Speech::plain(text.clone())).await?;
    }
    match rendered.into_iter().find_map(Result::err) {
        Some(error) => {
            let reason = format!("its template could not be filled in: {error}");
            report_to.notice(tx, &format!("The routine {} failed: {reason}", known.id)).await?;
            conclude(tx, firing, FiringState::Failed, &reason).await
        }
        None if text.is_empty() => conclude(tx, firing, FiringState::Silent, "").await,
        None => conclude(tx, firing, FiringState::Reported, &text).await,
    }
}

/// Where a routine reports. It is worked out from its settings alone, never from what happened last.
pub(super) async fn destination(tx: &mut EngineTx, known: &LoadedRoutine) -> Result<ReplyTo> {
    if let Some(made) = &known.state.made {
        let has_account =
            made.connection.as_ref().is_none_or(|id| tx.snapshot.fleet.has_account(&id.bot, &id.platform));
        if !has_account
            && let Some(found) = outbox::to_person(tx, &known.id.bot, &made.creator.person).await?
        {
            return Ok(found);
        }
        let there = ReplyTo::at(tx.thread(made.thread).await?, made.connection.clone());
        return Ok(there.for_people(vec![made.creator.person.clone()]));
    }
    if let Some(person) = &known.routine.private_to {
        return outbox::in_private(tx, &known.id.bot, person).await;
    }
    if let Some(name) = &known.routine.report_to {
        match outbox::destination(tx, &known.id.bot, name).await? {
            Ok(found) => return Ok(found.for_people(people::told_by(&tx.snapshot.fleet, &known.id))),
            Err(problem) => tracing::warn!(routine = %known.id, %problem, "reporting to the admin instead"),
        }
    }
    outbox::to_admin(tx, &known.id.bot).await
}

/// A routine narrows all that its own bot does in the chain. One that is gone leaves it nothing.
pub(super) fn for_routine(snapshot: &FleetSnapshot, grant: Grant, routine: Option<&LoadedRoutine>) -> Grant {
    // Its events may be too long, whatever its tools.
    let read_on = grant.tools.get("read_on").cloned();
    let mut grant = match routine.map_or(Some(&Vec::new()), |known| known.routine.tools.as_ref()) {
        Some(tools) => narrow(snapshot, grant, &tools.iter().cloned().collect()),
        None => grant,
    };
    grant.tools.remove("routines");
    grant.tools.extend(read_on);
    grant
}
