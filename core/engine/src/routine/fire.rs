//! Sets a routine off: a run in a fresh context, or a template, which needs no model.

use baton_config::{RoutineAction, Template};
use baton_store::{Cause, Decided, Decision, Firing, FiringState, NewRun, NewTrigger, Priority, Result};
use serde_json::json;

use super::finish::conclude;
use super::{Known, check_in};
use crate::grant::{self, Job, Standing};
use crate::outbox::{self, ReplyTo, Speech};
use crate::people;
use crate::runtime::Work;

pub(super) async fn fire(work: &mut Work, known: &Known, why: &str, mut events: Vec<Decision>) -> Result<()> {
    let crew = work.crew.clone();
    let Some(bot) = crew.fleet.bots.get(&known.id.bot) else { return Ok(()) };
    let mut firing = work.add_firing(known.key(), why, FiringState::Running, None).await?;
    for event in &mut events {
        (event.outcome, event.firing) = (Decided::Fired, Some(firing.id));
        work.save_decision(event).await?;
    }
    let report_to = destination(work, known).await?;
    if let RoutineAction::Template(template) = &known.routine.action {
        return post(work, known, firing, template, &report_to, &events).await;
    }
    check_in::ask_if_alone(work, &bot.name).await?;

    let (thread, arrived) = report_to.place();
    let requester = known.state.made.as_ref().map_or_else(people::admin, |made| made.creator.clone());
    let event = work.record_event(&format!("firing/{}", firing.id), why).await?;
    let (connection, routine) = (arrived, Some(known.key()));
    let new =
        NewTrigger { event, thread: thread.id, message: None, requester: &requester, connection, routine };
    let trigger = work.add_trigger(new).await?;

    let cause = Cause::Routine { firing: firing.id };
    let standing = Standing {
        role: requester.role,
        job: Job::of(&cause, None, bot),
        holds_baton: false,
        one_reply: false,
    };
    let conversation = work.open_conversation(thread, &bot.name, &format!("routine/{}", firing.id)).await?;
    let new = NewRun {
        trigger: trigger.id,
        thread: thread.id,
        conversation,
        bot: &bot.name,
        parent: None,
        cause,
        granted: grant::for_routine(grant::grant(&crew, bot, &standing), Some(known)),
        lane: format!("conversation/{conversation}"),
        priority: Priority::Background,
        connection: outbox::voice(work, &thread.address, &bot.name, arrived).await?,
    };
    firing.run = Some(work.add_run(new).await?.id);
    work.save_firing(&firing).await
}

async fn post(
    work: &mut Work,
    known: &Known,
    firing: Firing,
    template: &Template,
    report_to: &ReplyTo,
    events: &[Decision],
) -> Result<()> {
    let mut rendered = Vec::new();
    for event in events {
        let payload = work.payload(event.payload).await?;
        rendered.push(template.render(&payload.body, &payload.headers));
    }
    if events.is_empty() {
        rendered.push(template.render(&json!({}), &json!({})));
    }
    // One odd event must not cost a batch its other lines.
    let limit = work.crew.fleet.bots.get(&known.id.bot).map_or(0, |bot| bot.max_reply);
    let lines: Vec<String> =
        rendered.iter().flatten().map(|line| outbox::with_ellipsis(line.trim(), limit)).collect();
    let text = lines.join("\n").trim().to_owned();
    if !text.is_empty() {
        // Plain, since an event's text is in it.
        report_to.post_as(work, &known.id.bot, Speech::plain(text.clone())).await?;
    }
    match rendered.into_iter().find_map(Result::err) {
        Some(error) => {
            let reason = format!("its template could not be filled in: {error}");
            report_to.notice(work, &format!("The routine {} failed: {reason}", known.id)).await?;
            conclude(work, firing, FiringState::Failed, &reason).await
        }
        None if text.is_empty() => conclude(work, firing, FiringState::Silent, "").await,
        None => conclude(work, firing, FiringState::Reported, &text).await,
    }
}

/// Where a routine reports. It is worked out from its settings alone, never from what happened last.
pub(super) async fn destination(work: &mut Work, known: &Known) -> Result<ReplyTo> {
    if let Some(made) = &known.state.made {
        return Ok(ReplyTo::at(work.thread(made.thread).await?, made.connection.clone()));
    }
    if let Some(name) = &known.routine.report_to {
        match outbox::destination(work, &known.id.bot, name).await? {
            Ok(found) => return Ok(found),
            Err(problem) => tracing::warn!(routine = %known.id, %problem, "reporting to the admin instead"),
        }
    }
    outbox::to_admin(work, &known.id.bot).await
}
