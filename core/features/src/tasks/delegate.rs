//! `delegate`: makes a task, and gives a receipt at once.

use std::collections::BTreeSet;

use baton_config::Bot;
use baton_kernel::people;
use baton_kernel::runtime::builtin::{bare_name, leave_out, parse};
use baton_kernel::runtime::{Builtin, Done, Permit, Refusal, Step};
use baton_ports::text;
use baton_protocol::Name;
use baton_store::{Owner, Task, TaskId, TaskKind};
use serde::Deserialize;
use serde_json::{Value, json};

use super::files::{self, Wanted};
use super::{lending, owner};

pub(super) const DELEGATE: Builtin = Builtin {
    brings_news: false,
    widen: files::take_either,
    simplify: |schema| leave_out(schema, &["tools", "files", "verifier", "after"]),
    ..Builtin::new(
        "delegate",
        spec,
        |it| it.may_promise() && it.lists("delegate"),
        |step, permit, _, arguments| Box::pin(run(step, permit, arguments)),
    )
};

#[derive(Deserialize)]
struct Arguments {
    goal: String,
    to: Option<String>,
    tools: Option<BTreeSet<String>>,
    deadline: Option<String>,
    #[serde(default)]
    files: Vec<Wanted>,
    verifier: Option<String>,
    dir: Option<String>,
    #[serde(default)]
    after: Vec<TaskId>,
}

fn spec(grant: &baton_store::Grant) -> (&'static str, Value) {
    let mut parameters = json!({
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
    if grant.agents {
        parameters["properties"]["to"]["description"] = "A bot or a coding agent; else a fresh helper".into();
        parameters["properties"]["dir"] =
            json!({ "type": "string", "description": "For an agent: a folder in the workspace" });
    }
    ("Start a task. You are woken when it ends.", parameters)
}

async fn run(step: &mut Step<'_>, permit: &Permit<'_>, arguments: Value) -> Result<Done, Refusal> {
    let Arguments { goal, to, tools, deadline, files, verifier, dir, after } = parse(arguments)?;
    let snapshot = step.snapshot.clone();
    let agent =
        to.as_deref().map(bare_name).filter(|name| permit.grant.agents && permit.bot.agents.contains(name));
    let (mut task, available) = match to {
        _ if agent.is_some() && !files.is_empty() => {
            return Err("A coding agent takes no `files`. Name their paths in its workspace."
                .to_owned()
                .into());
        }
        _ if let Some(agent) = agent => {
            (super::draft_task(step, TaskKind::Agent, &goal, Owner::Agent(agent)), BTreeSet::new())
        }
        Some(to) => {
            let bot = colleague(step, &snapshot.fleet, &to, "`to` for a helper").await?;
            let mut task = super::draft_task(step, TaskKind::Assigned, &goal, Owner::Bot(bot.name.clone()));
            task.brief.tools = tools.filter(|tools| !tools.is_empty());
            (task, bot.tools.iter().cloned().collect())
        }
        None => {
            let mut task =
                super::draft_task(step, TaskKind::Helper, &goal, Owner::Helper(permit.bot.name.clone()));
            task.brief.tools = Some(tools.unwrap_or_default());
            (task, lending::lendable(&step.snapshot, &permit.grant))
        }
    };
    if let Some(tool) = task.brief.tools.iter().flatten().find(|tool| !available.contains(*tool)) {
        return Err(
            format!("{} cannot have {tool:?}. Choose from: [{}].", task.owner, list(&available)).into()
        );
    }
    if let Some(verifier) = verifier {
        let verifier = colleague(step, &snapshot.fleet, &verifier, "`verifier`").await?.name.clone();
        if task.owner == Owner::Bot(verifier.clone()) {
            return Err("A bot cannot verify its own work. Name another, or leave out `verifier`."
                .to_owned()
                .into());
        }
        task.brief.verifier = Some(verifier);
    }
    if let Some(deadline) = deadline {
        task.deadline = super::deadline(&deadline, step.now())?;
    }
    super::check_circle(step.tx, task.parent, &after).await??;
    super::check_same_thread(step.tx, &task, &after).await??;
    let files = files::gather(step, files).await?;
    admit(step, &task).await?;
    task.brief.files = owner::attach(step, &files).await?;
    launch_in(step, &task, &after, dir.unwrap_or_default()).await
}

pub(crate) async fn admit(step: &mut Step<'_>, task: &Task) -> Result<(), Refusal> {
    if task.goal.is_empty() {
        return Err("The task has no goal.".to_owned().into());
    }
    Ok(super::may_give_out(step, task, 1).await??)
}

pub(crate) async fn launch(step: &mut Step<'_>, task: &Task, after: &[TaskId]) -> Result<Done, Refusal> {
    launch_in(step, task, after, String::new()).await
}

async fn launch_in(step: &mut Step<'_>, task: &Task, after: &[TaskId], dir: String) -> Result<Done, Refusal> {
    let mut task = super::give_out(step, task).await?;
    if task.kind == TaskKind::Agent {
        let work = baton_ports::job::Assignment { prompt: task.goal.clone(), dir, ..Default::default() };
        super::agents::assign(step.tx, &task, work).await?;
    }
    for prerequisite in after {
        step.tx.add_prerequisite(task.id, *prerequisite).await?;
    }
    owner::start(step.tx, &mut task).await?;
    let tools = task
        .brief
        .tools
        .as_ref()
        .map(|tools| format!(", with the tools [{}]", list(tools)))
        .unwrap_or_default();
    Ok(Done::ok(format!(
        "Task {} is with {}{tools}, due at {}. Do not wait for it.",
        task.id,
        task.owner,
        step.now().with(task.deadline)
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
    let mut link = super::own_task(step).cloned();
    while let Some(task) = link {
        upstream.extend(task.waiter);
        link = match task.parent {
            Some(parent) => step.tx.task(parent).await?,
            None => None,
        };
    }
    let role = step.role();
    let willing = |bot: &&Bot| {
        !upstream.contains(&bot.name)
            && super::accepts(fleet, bot.name.as_str(), Some(&step.run.bot))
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
        description => format!("{} ({})", bot.name, text::line(description, 80)),
    }
}

fn list(names: &BTreeSet<String>) -> String {
    names.iter().map(String::as_str).collect::<Vec<_>>().join(", ")
}
