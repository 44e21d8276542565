//! A routine's run: what it is told, and what follows when it ends.

use baton_config::{Report, RoutineAction};
use baton_kernel::context;
use baton_kernel::gate::addresses;
use baton_kernel::runtime::{Ending, EngineTx, Permit, Step, StepExit};
use baton_ports::content::{Content, Origin};
use baton_ports::text;
use baton_store::Voucher;
use baton_store::{Cause, Decided, EventKind, Firing, FiringId, FiringState, Result, RoutineState, Timer};
use serde_json::json;

use super::fire::destination;
use super::{LoadedRoutine, control, events};
use crate::skills;

/// Failures in a row after which a routine pauses.
const MAX_FAILURES: u32 = 3;

/// Gives the run its prompt, and as data the events that triage has left.
pub(super) async fn brief(step: &mut Step<'_>, permit: &Permit<'_>) -> Result<(), StepExit> {
    let Cause::Routine { firing } = step.run.cause else { return Ok(()) };
    if std::mem::replace(&mut step.run.progress.briefed, true) {
        return Ok(());
    }
    let Some((id, RoutineAction::Prompt(instruction))) =
        super::of(step).map(|known| (known.id.clone(), known.routine.action.clone()))
    else {
        return Err(StepExit::End(Ending::Skipped("the routine has been removed".to_owned())));
    };
    let all = step.tx.decisions_of(firing).await?;
    let events: Vec<_> = all.iter().filter(|event| event.outcome == Decided::Fired).collect();
    if events.is_empty() && !all.is_empty() {
        return Err(StepExit::End(Ending::Skipped("triage found it not worth a wake".to_owned())));
    }
    let why = step.tx.firing(firing).await?.map(|firing| firing.why).unwrap_or_default();
    let made = super::of(step).and_then(|known| known.state.made.clone());
    if made.is_none() {
        addresses::vouch_in(step.tx, step.thread.id, &instruction, Voucher::Given).await?;
    }
    let outside = made.and_then(|made| made.outside);
    let mut brief = Content::from(format!(
        "It is {}. Your routine {} has started ({why}):",
        step.now().in_full(),
        id.name
    ))
    .and(Content::written_by(id.bot.as_str(), outside.as_deref(), instruction));
    if let Some(name) = super::of(step).and_then(|known| known.routine.skill.clone()) {
        let skill = skills::for_routine(step.tx, &step.snapshot.fleet, permit, &name).await?;
        let missing = || StepExit::failed(format!("there is no skill {name}; `baton skills` lists them"));
        let skill = skill.ok_or_else(missing)?;
        addresses::vouch_in(step.tx, step.thread.id, &skill, Voucher::Given).await?;
        brief.push(skill);
    }
    let share = context::room_for_results(&step.snapshot, permit.bot) / events.len().max(1);
    for event in events {
        let payload = step.tx.payload(event.payload).await?;
        let (shown, whole) = (text::json_within(&payload.body, share), payload.body.to_string());
        let kind = ["x-github-event", "linear-event", "sentry-hook-resource"]
            .iter()
            .find_map(|name| payload.headers[name].as_str());
        let name = format!("{}{}", payload.source, kind.map(|kind| format!(" {kind}")).unwrap_or_default());
        // Another routine's result is a model's words.
        if !payload.source.starts_with("routine/") {
            addresses::vouch_in(step.tx, step.thread.id, &shown, Voucher::Linked).await?;
        }
        brief.push(Content::data(Origin::Sender { name, at: payload.received_at }, &shown));
        if shown != whole {
            brief.push(format!("In full: read_on {}.", step.tx.add_output(&step.run, &whole).await?));
        }
    }
    Ok(step.tx.add_input(&step.run, None, Some(brief.map_text(|text| step.snapshot.scrub(text)))).await?)
}

pub(super) async fn ended(
    step: &mut Step<'_>,
    firing: FiringId,
    ending: &Ending,
    reason: &str,
) -> Result<()> {
    let Some(firing) = step.tx.firing(firing).await? else { return Ok(()) };
    let (state, result) = match ending {
        Ending::Result(result) => {
            // Once its routine is gone, nothing says that the result is only for the log.
            let always = super::of(step).is_none_or(|known| known.routine.report == Report::Always);
            let limit = step.snapshot.fleet.bots.get(&step.run.bot).map_or(0, |bot| bot.max_reply);
            if always
                && !result.is_empty()
                && !step.run.progress.sent.iter().any(|sent| text::same_words(sent, result))
            {
                let mut speech = step.within(result, limit);
                for message in step.run.progress.fetched.clone() {
                    for file in step.tx.files_of(message).await? {
                        speech.files.extend(step.tx.file(file.id).await?);
                    }
                }
                step.say(speech).await?;
            }
            let progress = &step.run.progress;
            let spoke = progress.said || step.tx.has_posted_for(step.trigger.id).await?;
            let state = if spoke { FiringState::Reported } else { FiringState::Silent };
            (state, if result.is_empty() { progress.sent.join("\n") } else { result.clone() })
        }
        Ending::Failed(_) => {
            step.notice(&format!("The routine {} could not finish: {reason}.", firing.routine)).await?;
            // Waiting out a provider's outage is not the routine's failure.
            let outage = step.run.progress.retry.down_since.is_some();
            if (outage || super::of(step).is_none()) && step.run.progress.steps == 0 {
                put_back(step.tx, &firing).await?;
            }
            (if outage { FiringState::Stopped } else { FiringState::Failed }, reason.to_owned())
        }
        Ending::Skipped(_) => {
            if super::of(step).is_none() {
                put_back(step.tx, &firing).await?;
            }
            (FiringState::Skipped, reason.to_owned())
        }
        _ => (FiringState::Stopped, reason.to_owned()),
    };
    conclude(step.tx, firing, state, &result).await
}

/// No model has seen these events, so they wait for the next run.
async fn put_back(tx: &mut EngineTx, firing: &Firing) -> Result<()> {
    for mut event in tx.decisions_of(firing.id).await? {
        if event.outcome == Decided::Fired {
            (event.outcome, event.firing) = (Decided::Waiting, None);
            tx.save_decision(&event).await?;
        }
    }
    let state = tx.routine(&firing.routine).await?;
    tx.save_routine(&RoutineState { backlog: true, ..state }).await
}

/// Records the ending, pauses a routine that keeps failing, and lets the next work go ahead.
pub(super) async fn conclude(
    tx: &mut EngineTx,
    mut firing: Firing,
    state: FiringState,
    result: &str,
) -> Result<()> {
    (firing.state, firing.result) = (state, Some(result.to_owned()));
    tx.save_firing(&firing).await?;
    let (fleet, now) = (tx.snapshot.fleet.clone(), tx.now());
    let Some(mut known) = LoadedRoutine::find(tx, &fleet, &firing.routine).await? else {
        return tx.set_timer(&Timer::Events(firing.routine), now).await;
    };
    known.state.failures = match state {
        FiringState::Failed => known.state.failures + 1,
        FiringState::Reported | FiringState::Silent => 0,
        _ => known.state.failures,
    };
    let more = !tx.waiting_decisions(known.key(), 1).await?.is_empty();
    known.state.backlog &= more;
    tx.save_routine(&known.state).await?;
    if known.state.failures >= MAX_FAILURES && known.state.paused.is_none() {
        control::pause(tx, &mut known, &format!("it failed {MAX_FAILURES} times in a row")).await?;
        let id = &known.id;
        let notice = format!(
            "The routine {id} is paused: it failed {MAX_FAILURES} times in a row. Its events are kept. `!routines resume {id}` starts it again."
        );
        destination(tx, &known).await?.notice(tx, &notice).await?;
    }
    if more {
        tx.set_timer(&Timer::Events(firing.routine.clone()), now).await?;
    }
    let source = format!("routine/{}", firing.routine);
    if state != FiringState::Skipped && events::is_heard(tx, &source) {
        let event = tx.record_event(&format!("firing/{}/ended", firing.id), EventKind::Own, "stored").await?;
        let body = json!({ "routine": firing.routine, "state": state, "result": result });
        let payload = tx.add_payload(event, &source, json!({}), body).await?;
        events::on_payload(tx, &payload).await?;
    }
    Ok(())
}
