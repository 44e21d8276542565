//! What a routine makes of an event: the filter, then unchanged states, then batching.

use std::time::Duration;

use baton_config::{Changed, Filter, On, Room};
use baton_kernel::runtime::EngineTx;
use baton_ports::text;
use baton_protocol::Post;
use baton_store::{Decided, Decision, EventKind, Payload, Requester, Result, Timer};
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

use super::fire::{destination, fire};
use super::{LoadedRoutine, written};
use crate::webhooks;

/// The most events that one run is given.
const BATCH: u32 = 100;
/// Starts the reason for an error that came after the filter had said yes.
pub const IN_CHANGED: &str = "`changed`: ";
const HOLDS: &str = "holds";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) fn listens_to(on: &On, source: &str) -> bool {
    match on {
        On::Schedule(_) => false,
        On::Webhook(name) => webhooks::source(name) == source,
        On::Messages { room } => source.strip_prefix("messages/") == Some(room.as_str()),
        On::Mailbox(person) => source.strip_prefix("mailbox/") == Some(person),
        On::Holds => source == HOLDS,
        On::After { routines, .. } => routines.iter().any(|id| source == format!("routine/{id}")),
    }
}

pub(super) fn is_heard(tx: &EngineTx, source: &str) -> bool {
    written(&tx.snapshot.fleet).any(|(_, routine)| listens_to(&routine.on, source))
}

/// A person's post in a room is an event for the routines that watch it. To them it is data.
pub(super) async fn on_message(
    tx: &mut EngineTx,
    key: &str,
    room: &Room,
    post: &Post,
    from: &Requester,
) -> Result<()> {
    let source = room_source(room.name.as_str());
    if !is_heard(tx, &source) {
        return Ok(());
    }
    let body = json!({
        "text": tx.snapshot.scrub(&post.text),
        "author": from.name,
        "role": from.role,
        "platform": post.address.platform,
        "channel": post.address.channel,
    });
    let event = tx.record_event(key, EventKind::Received, "stored").await?;
    let payload = tx.add_payload(event, &source, json!({}), body).await?;
    on_payload(tx, &payload).await
}

pub(crate) async fn on_hold(tx: &mut EngineTx, key: &str, body: Value) -> Result<()> {
    if !is_heard(tx, HOLDS) {
        return Ok(());
    }
    let event = tx.record_event(key, EventKind::Received, "stored").await?;
    let payload = tx.add_payload(event, HOLDS, json!({}), body).await?;
    on_payload(tx, &payload).await
}

pub(super) async fn on_payload(tx: &mut EngineTx, payload: &Payload) -> Result<()> {
    let fleet = tx.snapshot.fleet.clone();
    for (id, routine) in written(&fleet).filter(|(_, routine)| listens_to(&routine.on, &payload.source)) {
        offer(tx, id, routine, payload).await?;
    }
    Ok(())
}

pub(super) async fn offer(
    tx: &mut EngineTx,
    id: String,
    routine: &baton_config::Routine,
    payload: &Payload,
) -> Result<()> {
    let (fleet, now) = (tx.snapshot.fleet.clone(), tx.now());
    let (mut outcome, mut why) = filter(routine.when.as_ref(), payload);
    if let (Decided::Waiting, Some(changed)) = (outcome, &routine.changed) {
        match digests(changed, payload) {
            Ok((subject, state)) if tx.watch(&id, &subject, &state).await? => {}
            Ok(_) => (outcome, why) = (Decided::Unchanged, "its state is the same as last time".to_owned()),
            Err(error) => {
                (outcome, why) = (Decided::Error, format!("{IN_CHANGED}{}", text::line(&error, 300)))
            }
        }
    }
    tx.add_decision(&id, payload.id, outcome, &why).await?;
    if outcome == Decided::Waiting {
        tx.set_timer(&Timer::Events(id), now).await?;
    } else if outcome == Decided::Error
        && tx.mark(&format!("told-filter/{id}"), DAY).await?
        && let Some(known) = LoadedRoutine::find(tx, &fleet, &id).await?
    {
        let notice = format!(
            "The routine {id} could not decide on an event, and did not run for it ({why}). The event is \
                 stored, and `baton routines` counts such errors."
        );
        destination(tx, &known).await?.notice(tx, &notice).await?;
    }
    Ok(())
}

/// An error is neither yes nor no: it wakes nobody, and it is counted and shown.
pub fn filter(when: Option<&Filter>, payload: &Payload) -> (Decided, String) {
    match when.map(|when| when.matches(&payload.body, &payload.headers)) {
        None => (Decided::Waiting, "there is no filter".to_owned()),
        Some(Ok(true)) => (Decided::Waiting, "`when` is true".to_owned()),
        Some(Ok(false)) => (Decided::Filtered, "`when` is false".to_owned()),
        Some(Err(error)) => (Decided::Error, format!("`when`: {}", text::line(&error, 300))),
    }
}

fn digests(changed: &Changed, payload: &Payload) -> Result<(String, String), String> {
    let digest = |expression: &Filter| {
        let mut value = expression.value(&payload.body, &payload.headers)?;
        value.sort_all_objects();
        Ok::<_, String>(hex::encode(Sha256::digest(value.to_string())))
    };
    Ok((changed.per.as_ref().map(digest).transpose()?.unwrap_or_default(), digest(&changed.state)?))
}

/// Fires the routine for the events that wait, if it is free and their time has come.
pub(super) async fn take_waiting(tx: &mut EngineTx, id: &str) -> Result<()> {
    let fleet = tx.snapshot.fleet.clone();
    let Some(mut known) = LoadedRoutine::find(tx, &fleet, id).await? else {
        return super::orphans::settle(tx, id).await;
    };
    if known.state.paused.is_some() || tx.pause_of(&known.id.bot).await?.is_some() || tx.is_firing(id).await?
    {
        return Ok(());
    }
    let together = match &known.routine.on {
        On::After { wait, .. } => Some(*wait),
        _ => known.routine.batch,
    };
    let waiting =
        tx.waiting_decisions(id, if together.is_some() || known.state.backlog { BATCH } else { 1 }).await?;
    let full = waiting.len() == BATCH as usize;
    let hurried = known.state.backlog || full;
    if known.state.backlog && !full {
        known.state.backlog = false;
        tx.save_routine(&known.state).await?;
    }
    let Some(first) = waiting.first() else { return Ok(()) };
    let due = first.created_at + together.unwrap_or_default();
    let missing = missing(tx, &known, &waiting).await?;
    let complete = matches!(known.routine.on, On::After { .. }) && missing.is_empty();
    if tx.now() < due && !hurried && !complete {
        return tx.set_timer(&Timer::Events(id.to_owned()), due).await;
    }
    let why = match (&known.routine.on, waiting.len()) {
        (On::After { .. }, _) if complete => "the routines before it have ended".to_owned(),
        (On::After { .. }, _) => format!("it waited in vain for {}", missing.join(", ")),
        (_, 1) => "an event".to_owned(),
        (_, count) => format!("{count} events"),
    };
    fire(tx, &known, &why, waiting).await
}

/// The routines that it follows, and has not heard from.
async fn missing(tx: &mut EngineTx, known: &LoadedRoutine, waiting: &[Decision]) -> Result<Vec<String>> {
    let On::After { routines, .. } = &known.routine.on else { return Ok(Vec::new()) };
    let mut missing: Vec<String> = routines.iter().map(ToString::to_string).collect();
    for decision in waiting {
        let source = tx.payload(decision.payload).await?.source;
        missing.retain(|id| source.strip_prefix("routine/") != Some(id));
    }
    Ok(missing)
}

/// What the payloads of a room's messages are stored under.
pub fn room_source(room: &str) -> String {
    format!("messages/{room}")
}
