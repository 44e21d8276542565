//! A shell command that goes on as a task.

use baton_config::{BotKind, Computer, Role, format_size};
use baton_kernel::runtime::{OutputKind, ProposedCall, Step};
use baton_ports::job::Slot;
use baton_ports::text;
use baton_store::{Job, JobState, Owner, Result, Task, TaskKind};

use super::MAX_JOBS;
use crate::tasks;

/// For a bot's instructions.
pub(super) fn describe(computer: &Computer) -> String {
    let kind = match (&computer.remote, computer.sandbox) {
        (Some(_), false) => "a person's own machine, whose owner may set lower limits",
        (None, false) => "the fleet's own machine",
        (_, true) => "a sandbox",
    };
    let network = if computer.network { "may use the network" } else { "has no network" };
    let then =
        if computer.makes_jobs { "goes on as a task" } else { "is stopped, unless it is in the background" };
    format!(
        "Your computer is {}, {kind}. A command {network}, has {} of memory, and after {} {then}.",
        computer.name,
        format_size(computer.memory),
        text::span(computer.timeout)
    )
}

/// `None` if this run cannot give out a task now.
pub(super) async fn slot(step: &mut Step<'_>, proposed: ProposedCall<'_>) -> Result<Option<Slot>> {
    let is_assistant =
        step.snapshot.fleet.bots.get(&step.run.bot).is_some_and(|bot| bot.kind == BotKind::Assistant);
    let ends_in_text = step.assignment.output.map_or(is_assistant, |output| output == OutputKind::Text);
    let can_be_told = step.role() > Role::Guest && !step.capabilities.one_reply && ends_in_text;
    let (task, computer) = (draft(step, proposed), proposed.intent.computer.as_deref().unwrap_or_default());
    if !can_be_told
        || tasks::may_give_out(step, &task, 1).await?.is_err()
        || step.tx.count_jobs_on(computer).await? >= MAX_JOBS
    {
        return Ok(None);
    }
    let key = crate::computers::call_key(&step.run, proposed.call);
    Ok(Some(Slot { key, time: task.deadline.since(step.tx.now()) }))
}

/// Makes the task, and gives what the model is told.
pub(super) async fn adopt(step: &mut Step<'_>, proposed: ProposedCall<'_>, key: String) -> Result<String> {
    let task = tasks::give_out(step, &draft(step, proposed)).await?;
    let is_deaf = proposed.arguments["background"] != true;
    let state = JobState { key, is_started: true, is_deaf, venue: Some(step.venue()), ..JobState::default() };
    let computer = proposed.intent.computer.clone().unwrap_or_default();
    step.tx.save_job(&Job { task: task.id, computer, is_kept: true, state }).await?;
    Ok(format!(
        "It {} as task {}, until {} at the latest. You are woken when it ends, so do not wait for it. `board` shows its output.",
        if is_deaf { "is still running, and goes on" } else { "runs" },
        task.id,
        step.now().with(task.deadline)
    ))
}

fn draft(step: &Step<'_>, proposed: ProposedCall<'_>) -> Task {
    let command = proposed.arguments["command"].as_str().unwrap_or_default();
    let mut task = tasks::draft_task(step, TaskKind::Job, command, Owner::Bot(step.run.bot.clone()));
    // The receipt names the deadline, so one that cannot be read does not go unnoticed.
    if let Some(Ok(asked)) =
        proposed.arguments["deadline"].as_str().map(|written| tasks::deadline(written, step.now()))
    {
        task.deadline = tasks::own_task(step).map_or(asked, |own| own.deadline.min(asked));
    }
    task
}
