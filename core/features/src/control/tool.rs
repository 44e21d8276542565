//! `fleet`: what `!status`, `!spend` and `!hold` do, for a bot and within its asker's rights. It never releases a
//! hold or approves a call.

use baton_config::Role;
use baton_kernel::ledger::Period;
use baton_kernel::runtime::builtin::{leave_out, parse};
use baton_kernel::runtime::{Builtin, Done, Recipient, Refusal, Step};
use baton_kernel::{baton, venue};
use baton_ports::content::{Content, Origin};
use baton_ports::text;
use baton_store::{Cause, Run};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Spend, Status};
use crate::approvals::{self, NewHold, hold};

/// Of one bot.
const RUNS_SHOWN: usize = 5;

pub(super) const FLEET: Builtin = Builtin {
    simplify: |schema| leave_out(schema, &["rule"]),
    ..Builtin::new(
        "fleet",
        |_| spec(),
        |it| it.is_member() && it.kind.recipient != Recipient::Parent && it.lists("fleet"),
        |step, _, _, arguments| Box::pin(run(step, arguments)),
    )
};

#[derive(Deserialize)]
struct Arguments {
    action: String,
    #[serde(default)]
    reason: String,
    bot: Option<String>,
    rule: Option<String>,
}

fn spec() -> (&'static str, Value) {
    let text = json!({ "type": "string" });
    let properties = json!({ "action": { "enum": ["status", "spend", "hold"] }, "reason": text, "bot": text, "rule": text });
    (
        "What all bots do and cost, or hold work back.",
        json!({ "type": "object", "properties": properties, "required": ["action"] }),
    )
}

async fn run(step: &mut Step<'_>, arguments: Value) -> Result<Done, Refusal> {
    let Arguments { action, reason, bot, rule } = parse(arguments)?;
    match action.as_str() {
        "hold" => place_hold(step, NewHold { reason, bot, rule, ..NewHold::default() }).await,
        "status" | "spend" if !step.venue().is_for_members() => {
            Err("Guests may read here. Have the person ask in a DM.".to_owned().into())
        }
        "status" => status(step).await,
        "spend" => {
            let (fleet, now, person) =
                (step.snapshot.fleet.clone(), step.tx.now(), step.trigger.requester.person.clone());
            Ok(Done::ok(if step.role() == Role::Admin {
                Spend::read(&fleet, step.tx, Period::Day, now).await?.to_string()
            } else {
                format!(
                    "Their own spending. {}",
                    Spend::of_person(&fleet, step.tx, &person, Period::Day, now).await?
                )
            }))
        }
        _ => Err("`action` is status, spend or hold. Only a person can release a hold, with !release."
            .to_owned()
            .into()),
    }
}

async fn place_hold(step: &mut Step<'_>, new: NewHold) -> Result<Done, Refusal> {
    if !baton::is_turn(&step.run) || step.trigger.routine.is_some() {
        return Err("A hold is placed only when a person asks for it. Tell them, with `send`."
            .to_owned()
            .into());
    }
    let placed = approvals::confirmation(&hold::place(step.tx, &step.trigger.requester, new).await?);
    // Code says it, so that the person sees what is in force and not what the model meant.
    step.notice(&placed).await?;
    step.run.progress.promised = true;
    Ok(Done::ok(format!("The thread has been told: {placed}")))
}

async fn status(step: &mut Step<'_>) -> Result<Done, Refusal> {
    let (runtime, fleet) = (step.tx.runtime.clone(), step.snapshot.fleet.clone());
    let mut status = Status::read(&runtime, step.tx).await?;
    if step.role() < Role::Admin {
        status.keep_from_member(&step.trigger.requester.person);
    }
    let (mut lines, mut is_outside) = (vec![status.to_string()], false);
    for bot in fleet.bots.keys() {
        let mut runs = step.tx.open_runs_of_bot(bot).await?;
        runs.retain(|run| run.id != step.run.id && !run.cause.is_maintenance());
        for run in runs.iter().take(RUNS_SHOWN) {
            let (work, is_from_outside) = work_of(step, run).await?.unwrap_or_default();
            lines.push(format!("{bot} is {}{work}.", run.doing()));
            is_outside |= is_from_outside;
        }
        lines.extend(
            (runs.len() > RUNS_SHOWN).then(|| format!("{bot} has {} more runs.", runs.len() - RUNS_SHOWN)),
        );
        lines.extend((runs.is_empty() && *bot != step.run.bot).then(|| format!("{bot} is idle.")));
    }
    Ok(Done::ok(Content::quoted(Origin::Tool("the fleet".to_owned()), lines.join("\n"), is_outside)))
}

/// What a run is about, and whether outside text went into that. `None` unless it may be shown here.
async fn work_of(step: &mut Step<'_>, run: &Run) -> baton_store::Result<Option<(String, bool)>> {
    let (trigger, address) =
        (step.tx.trigger(run.trigger_id).await?, step.tx.thread(run.thread).await?.address);
    let there = venue::at(step.tx, &step.snapshot.fleet, &address, &trigger.requester).await?;
    let is_theirs = step.role() == Role::Admin || trigger.requester.person == step.trigger.requester.person;
    if !is_theirs || !step.venue().shows(&there.audience) {
        return Ok(None);
    }
    Ok(match (&run.cause, trigger.message) {
        (Cause::Task { task } | Cause::Verify { task } | Cause::TaskEnded { task }, _) => {
            let task = step.tx.task(*task).await?;
            task.map(|it| {
                (format!(", on task {}: {}", it.id, text::line(&it.goal, 150)), it.brief.outside.is_some())
            })
        }
        (_, Some(message)) => {
            let asked = step.tx.message(message).await?;
            step.tx.note_quoted(message, step.thread.id).await?;
            Some((
                format!(", for {}: {}", asked.author, text::line(&asked.text, 150)),
                asked.outside.is_some(),
            ))
        }
        _ => trigger.routine.map(|routine| (format!(", on the routine {routine}"), false)),
    })
}
