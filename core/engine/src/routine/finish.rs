//! A routine's run: what it is told, and what follows when it ends.

use baton_config::{Report, RoutineAction};
use baton_store::{Alarm, Cause, Decided, Firing, FiringId, FiringState, Result, RoutineState};
use serde_json::json;

use super::fire::destination;
use super::{Known, control, events};
use crate::gate::Pass;
use crate::run::{Ending, Halt, Step};
use crate::runtime::Work;
use crate::{prompt, skill, text};

/// Failures in a row after which a routine pauses.
const MAX_FAILURES: u32 = 3;

/// Gives the run its prompt, and as data the events that triage has left.
pub(crate) async fn brief(step: &mut Step<'_>, pass: &Pass<'_>) -> Result<(), Halt> {
    let Cause::Routine { firing } = step.run.cause else { return Ok(()) };
    if std::mem::replace(&mut step.run.progress.briefed, true) {
        return Ok(());
    }
    let Some((id, RoutineAction::Prompt(instruction))) =
        step.routine.as_ref().map(|known| (known.id.clone(), known.routine.action.clone()))
    else {
        return Err(Halt::End(Ending::Skipped("the routine has been removed".to_owned())));
    };
    let all = step.tx.decisions_of(firing).await?;
    let events: Vec<_> = all.iter().filter(|event| event.outcome == Decided::Fired).collect();
    if events.is_empty() && !all.is_empty() {
        return Err(Halt::End(Ending::Skipped("triage found it not worth a wake".to_owned())));
    }
    let why = step.tx.firing(firing).await?.map(|firing| firing.why).unwrap_or_default();
    let mut parts = vec![format!(
        "It is {}. Your routine {} has started ({why}):\n{instruction}",
        step.tx.now(),
        id.name
    )];
    if let Some(name) = step.routine.as_ref().and_then(|known| known.routine.skill.as_ref()) {
        let skill = skill::for_routine(step.tx, &step.crew.fleet, pass, name).await?;
        parts.push(
            skill.ok_or_else(|| {
                Halt::failed(format!("there is no skill {name}; `baton skills` lists them"))
            })?,
        );
    }
    let share = prompt::room_for_results(&step.crew, pass.bot) / events.len().max(1);
    for event in events {
        let payload = step.tx.payload(event.payload).await?;
        let (shown, whole) = (text::json_within(&payload.body, share), payload.body.to_string());
        let kind = ["x-github-event", "linear-event", "sentry-hook-resource"]
            .iter()
            .find_map(|name| payload.headers[name].as_str());
        let source = format!(
            "{}{}, {}",
            payload.source,
            kind.map(|kind| format!(" {kind}")).unwrap_or_default(),
            payload.received_at
        );
        parts.push(text::fence(&source, &shown));
        if shown != whole {
            parts.push(format!("In full: read_on {}.", step.tx.add_output(&step.run, &whole).await?));
        }
    }
    Ok(step.tx.add_input(step.run.id, None, Some(&step.crew.scrub(&parts.join("\n")))).await?)
}

pub(crate) async fn ended(step: &mut Step<'_>, firing: FiringId, ending: Ending, reason: &str) -> Result<()> {
    let Some(firing) = step.tx.firing(firing).await? else { return Ok(()) };
    let (state, result) = match ending {
        Ending::Result(result) => {
            let always = step.routine.as_ref().is_some_and(|known| known.routine.report == Report::Always);
            let limit = step.crew.fleet.bots.get(&step.run.bot).map_or(0, |bot| bot.max_reply);
            if always
                && !result.is_empty()
                && !step.run.progress.sent.iter().any(|sent| text::same_words(sent, &result))
            {
                step.say(step.within(&result, limit)).await?;
            }
            let progress = &step.run.progress;
            let spoke = progress.said || step.tx.has_posted_for(step.trigger.id).await?;
            let state = if spoke { FiringState::Reported } else { FiringState::Silent };
            (state, if result.is_empty() { progress.sent.join("\n") } else { result })
        }
        Ending::Failed(_) => {
            step.notice(&format!("The routine {} could not finish: {reason}.", firing.routine)).await?;
            // Waiting out a provider's outage is not the routine's failure.
            let outage = step.run.progress.retry.down_since.is_some();
            if outage && step.run.progress.steps == 0 {
                put_back(step.tx, &firing).await?;
            }
            (if outage { FiringState::Stopped } else { FiringState::Failed }, reason.to_owned())
        }
        Ending::Skipped(_) => (FiringState::Skipped, reason.to_owned()),
        _ => (FiringState::Stopped, reason.to_owned()),
    };
    conclude(step.tx, firing, state, &result).await
}

/// No model has seen these events, so they wait for the next run.
async fn put_back(work: &mut Work, firing: &Firing) -> Result<()> {
    for mut event in work.decisions_of(firing.id).await? {
        if event.outcome == Decided::Fired {
            (event.outcome, event.firing) = (Decided::Waiting, None);
            work.save_decision(&event).await?;
        }
    }
    let state = work.routine(&firing.routine).await?;
    work.save_routine(&RoutineState { backlog: true, ..state }).await
}

/// Records the ending, pauses a routine that keeps failing, and lets the next work go ahead.
pub(super) async fn conclude(
    work: &mut Work,
    mut firing: Firing,
    state: FiringState,
    result: &str,
) -> Result<()> {
    (firing.state, firing.result) = (state, Some(result.to_owned()));
    work.save_firing(&firing).await?;
    let (fleet, now) = (work.crew.fleet.clone(), work.now());
    let Some(mut known) = Known::find(work, &fleet, &firing.routine).await? else { return Ok(()) };
    known.state.failures = match state {
        FiringState::Failed => known.state.failures + 1,
        FiringState::Reported | FiringState::Silent => 0,
        _ => known.state.failures,
    };
    let more = !work.waiting_decisions(known.key(), 1).await?.is_empty();
    known.state.backlog &= more;
    work.save_routine(&known.state).await?;
    if known.state.failures >= MAX_FAILURES && known.state.paused.is_none() {
        control::pause(work, &mut known, &format!("it failed {MAX_FAILURES} times in a row")).await?;
        let id = &known.id;
        let notice = format!(
            "The routine {id} is paused: it failed {MAX_FAILURES} times in a row. Its events are kept. `!routines resume {id}` starts it again."
        );
        destination(work, &known).await?.notice(work, &notice).await?;
    }
    if more {
        work.set_timer(&Alarm::Events(firing.routine.clone()), now).await?;
    }
    let source = format!("routine/{}", firing.routine);
    if state != FiringState::Skipped && events::is_heard(work, &source) {
        let event = work.record_event(&format!("firing/{}/ended", firing.id), "stored").await?;
        let body = json!({ "routine": firing.routine, "state": state, "result": result });
        let payload = work.add_payload(event, &source, json!({}), body).await?;
        events::on_payload(work, &payload).await?;
    }
    Ok(())
}
