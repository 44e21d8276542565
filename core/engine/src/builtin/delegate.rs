//! `delegate` and `research`: each makes a task, and gives a receipt at once.

use std::collections::BTreeSet;

use baton_config::{Bot, Effort};
use baton_protocol::Name;
use baton_store::{Owner, Task, TaskId, TaskKind};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Done, Refusal, bare_name, files, panel, parse};
use crate::gate::Pass;
use crate::run::Step;
use crate::{grant, people, task};

#[derive(Deserialize)]
struct Arguments {
    goal: String,
    to: Option<String>,
    tools: Option<BTreeSet<String>>,
    deadline: Option<String>,
    #[serde(default)]
    files: Vec<files::Wanted>,
    verifier: Option<String>,
    #[serde(default)]
    after: Vec<TaskId>,
}

pub(super) fn spec() -> (&'static str, Value) {
    let parameters = json!({
        "type": "object",
        "properties": {
            "goal": { "type": "string", "description": "All it will know" },
            "to": { "type": "string", "description": "A bot; else a fresh helper" },
            "tools": { "type": "array", "items": { "type": "string" }, "description": "Yours, for the helper" },
            "deadline": { "type": "string" },
            "files": files::names(),
            "verifier": { "type": "string" },
            "after": { "type": "array", "items": { "type": "integer" } },
        },
        "required": ["goal"],
    });
    ("Start a task. You are woken when it ends.", parameters)
}

pub(super) async fn run(step: &mut Step<'_>, pass: &Pass<'_>, arguments: Value) -> Result<Done, Refusal> {
    let Arguments { goal, to, tools, deadline, files, verifier, after } = parse(arguments)?;
    let crew = step.crew.clone();
    let (mut task, available) = match to {
        Some(to) => {
            let bot = colleague(step, &crew.fleet, &to, "`to` for a helper").await?;
            let mut task = step.draft_task(TaskKind::Assigned, &goal, Owner::Bot(bot.name.clone()));
            task.brief.tools = tools.filter(|tools| !tools.is_empty());
            (task, bot.tools.iter().cloned().collect())
        }
        None => {
            let mut task = step.draft_task(TaskKind::Helper, &goal, Owner::Helper(pass.bot.name.clone()));
            task.brief.tools = Some(tools.unwrap_or_default());
            (task, grant::lendable(&pass.grant))
        }
    };
    if let Some(tool) = task.brief.tools.iter().flatten().find(|tool| !available.contains(*tool)) {
        return Err(
            format!("{} cannot have {tool:?}. Choose from: [{}].", task.owner, list(&available)).into()
        );
    }
    if let Some(verifier) = verifier {
        let verifier = colleague(step, &crew.fleet, &verifier, "`verifier`").await?.name.clone();
        if task.owner == Owner::Bot(verifier.clone()) {
            return Err("A bot cannot verify its own work. Name another, or leave out `verifier`."
                .to_owned()
                .into());
        }
        task.brief.verifier = Some(verifier);
    }
    if let Some(deadline) = deadline {
        task.deadline = task::deadline(&deadline, step.tx.now())?;
    }
    task::check_circle(step.tx, task.parent, &after).await??;
    task::check_same_thread(step.tx, &task, &after).await??;
    let files = files::gather(step, files).await?;
    admit(step, &task).await?;
    task.brief.files = task::attach(step, &files).await?;
    launch(step, &task, &after).await
}

#[derive(Deserialize)]
struct Research {
    question: String,
    effort: Option<String>,
    deadline: Option<String>,
}

pub(super) fn research_spec() -> (&'static str, Value) {
    let parameters = json!({
        "type": "object",
        "properties": {
            "question": { "type": "string" },
            "effort": { "type": "string", "enum": ["low", "medium", "high"] },
            "deadline": { "type": "string" },
        },
        "required": ["question"],
    });
    ("Start a research panel. Its report, with checked sources, is posted here when it is ready.", parameters)
}

pub(super) async fn research(
    step: &mut Step<'_>,
    pass: &Pass<'_>,
    arguments: Value,
) -> Result<Done, Refusal> {
    let Research { question, effort, deadline } = parse(arguments)?;
    let effort = match effort.as_deref() {
        None => pass.bot.effort,
        Some("low") => Effort::Low,
        Some("medium") => Effort::Medium,
        Some("high") => Effort::High,
        Some(_) => return Err("`effort` is low, medium or high.".to_owned().into()),
    };
    let mut task = step.draft_task(TaskKind::Research, &question, Owner::Helper(pass.bot.name.clone()));
    task.brief.panel = panel::size(effort);
    task.brief.tools = Some(panel::tools(step, pass));
    if let Some(deadline) = deadline {
        task.deadline = task::deadline(&deadline, step.tx.now())?;
    }
    admit(step, &task).await?;
    launch(step, &task, &[]).await
}

async fn admit(step: &mut Step<'_>, task: &Task) -> Result<(), Refusal> {
    if task.goal.is_empty() {
        return Err("The task has no goal.".to_owned().into());
    }
    Ok(step.may_give_out(task, 1).await??)
}

async fn launch(step: &mut Step<'_>, task: &Task, after: &[TaskId]) -> Result<Done, Refusal> {
    let mut task = step.give_out(task).await?;
    for prerequisite in after {
        step.tx.add_prerequisite(task.id, *prerequisite).await?;
    }
    task::start(step.tx, &mut task).await?;
    let tools = task
        .brief
        .tools
        .as_ref()
        .map(|tools| format!(", with the tools [{}]", list(tools)))
        .unwrap_or_default();
    Ok(Done::Ok(format!(
        "Task {} is with {}{tools}, due at {}. Do not wait for it.",
        task.id, task.owner, task.deadline
    )))
}

/// A named bot that this run may give work to.
async fn colleague<'a>(
    step: &mut Step<'_>,
    fleet: &'a baton_config::Fleet,
    name: &str,
    optional: &str,
) -> Result<&'a Bot, Refusal> {
    // Each of these waits on this run, so work given to it would wait in a circle.
    let mut upstream: Vec<Name> = vec![step.run.bot.clone()];
    let mut link = step.own_task().cloned();
    while let Some(task) = link {
        upstream.extend(task.waiter);
        link = match task.parent {
            Some(parent) => step.tx.task(parent).await?,
            None => None,
        };
    }
    let role = people::role_now(fleet, &step.trigger.requester);
    let willing = |bot: &&Bot| {
        !upstream.contains(&bot.name)
            && task::accepts(fleet, bot.name.as_str(), Some(&step.run.bot))
            && people::may_talk_to(bot, role)
    };
    let name = bare_name(name);
    fleet.bots.get(name.as_str()).filter(willing).ok_or_else(|| {
        let why = match fleet.bots.get(name.as_str()) {
            None => format!("There is no bot named {name:?}."),
            Some(bot) if bot.name == step.run.bot => "That is you.".to_owned(),
            Some(bot) if upstream.contains(&bot.name) => {
                format!("{name} waits on your task, so this would make a circle.")
            }
            Some(_) => format!("{name} does not take tasks from you."),
        };
        let others: BTreeSet<String> = fleet.bots.values().filter(willing).map(describe).collect();
        format!("{why} Leave out {optional}, or choose from: [{}].", list(&others)).into()
    })
}

fn describe(bot: &Bot) -> String {
    match bot.description.as_str() {
        "" => bot.name.to_string(),
        description => format!("{} ({})", bot.name, crate::text::line(description, 80)),
    }
}

fn list(names: &BTreeSet<String>) -> String {
    names.iter().map(String::as_str).collect::<Vec<_>>().join(", ")
}
