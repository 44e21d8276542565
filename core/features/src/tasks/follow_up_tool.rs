//! `follow_up`: a task that waits for a time, or for a webhook.

use baton_config::Filter;
use baton_kernel::runtime::builtin::{leave_out, parse};
use baton_kernel::runtime::{Builtin, Done, Refusal, Step};
use baton_store::{Owner, TaskKind};
use serde::Deserialize;
use serde_json::{Value, json};

use super::follow_up;
use crate::webhooks;

pub(super) const FOLLOW_UP: Builtin = Builtin {
    brings_news: false,
    simplify: |schema| leave_out(schema, &["webhook", "when"]),
    ..Builtin::new(
        "follow_up",
        |_| spec(),
        |it| it.may_promise() && it.lists("follow_up"),
        |step, _, _, arguments| Box::pin(run(step, arguments)),
    )
};

#[derive(Deserialize)]
struct Arguments {
    note: String,
    deadline: Option<String>,
    webhook: Option<String>,
    when: Option<String>,
}

fn spec() -> (&'static str, Value) {
    let parameters = json!({
        "type": "object",
        "properties": {
            "note": { "type": "string" },
            "deadline": { "type": "string", "description": "10m, 2h or local 2027-01-31T09:00" },
            "webhook": { "type": "string" },
            "when": { "type": "string", "description": "CEL over event, the webhook's JSON" },
        },
        "required": ["note", "deadline"],
    });
    ("Be woken with your note at the deadline, or sooner by a webhook.", parameters)
}

async fn run(step: &mut Step<'_>, arguments: Value) -> Result<Done, Refusal> {
    let Arguments { note, deadline, webhook, when } = parse(arguments)?;
    let mut task = super::draft_task(step, TaskKind::FollowUp, &note, Owner::Bot(step.run.bot.clone()));
    if let Some(deadline) = deadline {
        task.deadline = super::deadline(&deadline, step.now())?;
    }
    let webhooks = &step.snapshot.fleet.webhooks;
    match (&webhook, &when) {
        (Some(name), _) if !webhooks.contains_key(name) => {
            let names: Vec<&str> = webhooks.keys().map(String::as_str).collect();
            return Err(format!(
                "There is no webhook {name:?}. Leave it out, or choose from: [{}].",
                names.join(", ")
            )
            .into());
        }
        (None, Some(_)) => return Err("`when` needs a `webhook`.".to_owned().into()),
        (_, Some(when)) => {
            drop(Filter::parse(when).map_err(|error| format!("`when` is not valid CEL: {error}"))?)
        }
        _ => {}
    }
    (task.webhook, task.brief.when) = (webhook.as_deref().map(webhooks::source), when);
    super::may_give_out(step, &task, 1).await??;
    let mut task = super::give_out(step, &task).await?;
    follow_up::look_back(step.tx, &mut task, step.trigger.event).await?;
    let sooner = if webhook.is_some() { ", or when the webhook matches" } else { "" };
    Ok(Done::ok(format!(
        "Task {}: you will be woken at {}{sooner}. Do not wait for it.",
        task.id,
        step.now().with(task.deadline)
    )))
}
