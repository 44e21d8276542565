//! `routines`: a bot's hand on its own routines. One that it makes has no more than this run has.

use baton_config::{RoutineId, Schedule, parse_duration};
use baton_kernel::runtime::builtin::{leave_out, parse};
use baton_kernel::runtime::{Builtin, Done, Permit, Recipient, Refusal, Step};
use baton_ports::text;
use baton_store::Made;
use serde::Deserialize;
use serde_json::{Value, json};

use super::LoadedRoutine;
use super::control::{self, RoutineOrder};
use crate::tasks::lending;

const PROMPT_BYTES: usize = 8 * 1024;
pub(super) const ROUTINES_TOOL: Builtin = Builtin {
    brings_news: false,
    simplify: |schema| leave_out(schema, &["tools"]),
    ..Builtin::new(
        "routines",
        |_| spec(),
        |it| it.may_promise() && it.kind.recipient == Recipient::Person && it.lists("routines"),
        |step, permit, _, arguments| Box::pin(run(step, permit, arguments)),
    )
};

#[derive(Deserialize)]
struct Arguments {
    action: String,
    #[serde(default)]
    name: String,
    prompt: Option<String>,
    cron: Option<String>,
    every: Option<String>,
    at: Option<String>,
    timezone: Option<String>,
    tools: Option<Vec<String>>,
}

fn spec() -> (&'static str, Value) {
    let parameters = json!({
        "type": "object",
        "properties": {
            "action": { "enum": ["create", "list", "pause", "resume", "run", "delete"] },
            "name": { "type": "string" },
            "prompt": { "type": "string", "description": "All that each run will know" },
            "cron": { "type": "string", "description": "Five fields" },
            "every": { "type": "string", "description": "Or an interval: 30m" },
            "at": { "type": "string", "description": "Or once: 2027-01-31T09:00" },
            "timezone": { "type": "string", "description": "Only if not the person's own" },
            "tools": { "type": "array", "items": { "type": "string" } },
        },
        "required": ["action"],
    });
    ("Your scheduled work. A routine that you create reports in this thread.", parameters)
}

async fn run(step: &mut Step<'_>, permit: &Permit<'_>, arguments: Value) -> Result<Done, Refusal> {
    let arguments: Arguments = parse(arguments)?;
    let name = arguments.name.trim().rsplit('/').next().unwrap_or_default().to_lowercase().replace(' ', "-");
    let id = RoutineId { bot: permit.bot.name.clone(), name };
    match arguments.action.as_str() {
        "create" => create(step, permit, &id, arguments).await,
        "list" => {
            let (venue, thread, now) = (step.venue(), step.thread.id, step.now());
            let mut views = super::listed(step.tx, &venue, thread, now).await?;
            views.retain(|view| view.bot == id.bot);
            let lines: Vec<String> = views.iter().map(ToString::to_string).collect();
            Ok(Done::ok(if lines.is_empty() { "You have no routines.".to_owned() } else { lines.join("\n") }))
        }
        action => {
            let order: RoutineOrder = serde_json::from_value(action.into())
                .map_err(|_| "`action` is create, list, pause, resume, run or delete.".to_owned())?;
            control::order(step.tx, &step.trigger.requester, order, &id.to_string()).await?;
            Ok(Done::ok("Done."))
        }
    }
}

async fn create(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    id: &RoutineId,
    arguments: Arguments,
) -> Result<Done, Refusal> {
    let Arguments { prompt, cron, every, at, timezone, tools, .. } = arguments;
    let now = step.now();
    let timezone = timezone.or(Some(now.zone.name().to_owned()));
    let schedule = match (cron, every, at) {
        (Some(cron), None, None) => Schedule::cron(&cron, timezone.as_deref())?,
        (None, Some(every), None) => Schedule::every(
            parse_duration(&every).map_err(|_| "`every` is a duration such as 30m.".to_owned())?,
        )?,
        (None, None, Some(at)) => Schedule::once(&at, timezone.as_deref())?,
        _ => return Err("Give exactly one of `cron`, `every` and `at`.".to_owned().into()),
    };
    let prompt = prompt.filter(|prompt| !prompt.trim().is_empty() && prompt.len() <= PROMPT_BYTES);
    let prompt = prompt.ok_or_else(|| format!("Give a `prompt` of at most {PROMPT_BYTES} bytes."))?;
    let available = lending::lendable(&step.snapshot, &permit.grant);
    let tools = tools.unwrap_or_else(|| available.iter().cloned().collect());
    if let Some(tool) = tools.iter().find(|tool| !available.contains(*tool)) {
        return Err(format!("A routine cannot have {tool:?}. Choose from: {available:?}.").into());
    }
    let (creator, thread, connection) =
        (step.trigger.requester.clone(), step.thread.id, step.trigger.connection.clone());
    let made = Made {
        schedule: schedule.clone(),
        prompt: prompt.clone(),
        outside: None,
        tools,
        creator,
        thread,
        connection,
    };
    let made = baton_kernel::gate::clear(step, control::NewRoutine(made)).await?;
    let LoadedRoutine { id, .. } = control::create(step.tx, id, made).await?;
    // Code shows it back, so that the person sees what was stored and not what the model recalls.
    let next = std::iter::successors(schedule.next_after(step.tx.now()), |time| schedule.next_after(*time));
    let next: Vec<String> = next.take(3).map(|time| now.with(time).to_string()).collect();
    let shown =
        format!("New routine {id}, {schedule}: {}\nNext: {}", text::line(&prompt, 200), next.join(", "));
    step.notice(&shown).await?;
    step.run.progress.promised = true;
    Ok(Done::ok(format!("The thread has been shown this:\n{shown}")))
}
