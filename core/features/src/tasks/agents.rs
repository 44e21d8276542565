//! Tasks for coding agents: the first of a session, and those that go on with it.

use baton_config::{Bot, Fleet};
use baton_kernel::error::{Error, Result};
use baton_kernel::runtime::EngineTx;
use baton_ports::job::Assignment;
use baton_ports::text;
use baton_store::{Brief, Job, JobState, Owner, Task, TaskKind};

use super::owner::start;

/// Stores what the task's agent is to work on. The task's run starts it.
pub(super) async fn assign(tx: &mut EngineTx, task: &Task, mut work: Assignment) -> baton_store::Result<()> {
    let agent = tx.snapshot.fleet.agents.get(&task.owner.to_string());
    let computer = agent.map(|agent| agent.computer.clone()).unwrap_or_default();
    // Another fleet, or this one before a restore, may have used the same task's id on that computer.
    let unique = rand::random::<u64>();
    if work.worktree.is_empty() {
        work.worktree = format!("task-{}-{:04x}", task.id, unique as u16);
    }
    let state = JobState { key: format!("{unique:016x}"), work, ..JobState::default() };
    tx.save_job(&Job { task: task.id, computer, is_kept: false, state }).await
}

/// The session's task that is open, if one is.
pub(super) async fn open_in_session(tx: &mut EngineTx, ended: &Task) -> baton_store::Result<Option<Task>> {
    let first = ended.brief.continues.or(Some(ended.id));
    let tasks = tx.tasks_of(ended.trigger_id).await?;
    Ok(tasks.into_iter().find(|task| task.ending.is_none() && task.brief.continues == first))
}

/// A new task in an ended one's session and worktree. It is told where that one was.
pub(super) async fn go_on(
    tx: &mut EngineTx,
    ended: &Task,
    goal: &str,
    outside: Option<String>,
) -> Result<Task> {
    let most = tx.snapshot.fleet.limits.tasks;
    if tx.count_tasks_of(ended.trigger_id).await? >= most {
        return Err(Error::Conflict(format!(
            "One request may lead to {most} tasks. Give the agent a new one"
        )));
    }
    let trigger = tx.trigger(ended.trigger_id).await?;
    let Brief { assigned_by, continues, .. } = ended.brief.clone();
    let task = Task {
        creator: ended.creator,
        waiter: ended.waiter.clone(),
        brief: Brief { assigned_by, outside, continues: continues.or(Some(ended.id)), ..Brief::default() },
        ..super::draft(tx, &trigger, TaskKind::Agent, goal, ended.owner.clone())
    };
    let mut task = tx.add_task(&task).await?;
    let JobState { work, report, .. } = tx.job(ended.id).await?.map(|job| job.state).unwrap_or_default();
    let work = match report.session.or(work.session.clone()) {
        None => Assignment { prompt: format!("{}\n\n{}", work.prompt, task.goal), ..work },
        session => Assignment { prompt: task.goal.clone(), session, ..work },
    };
    assign(tx, &task, work).await?;
    start(tx, &mut task).await?;
    Ok(task)
}

pub(super) fn is_granted(fleet: &Fleet, bot: &str, owner: &Owner) -> bool {
    fleet.bots.get(bot).is_some_and(|bot| matches!(owner, Owner::Agent(agent) if bot.agents.contains(agent)))
}

/// For a bot's instructions.
pub(super) fn introduce(fleet: &Fleet, bot: &Bot) -> String {
    let line = |name: &String| {
        let agent = fleet.agents.get(name)?;
        Some(format!(
            "\n- {name}, on the computer {}. {}",
            agent.computer,
            text::line(&agent.description, 200)
        ))
    };
    let lines: String = bot.agents.iter().filter_map(line).map(|line| line.trim_end().to_owned()).collect();
    format!(
        "Coding agents that you can delegate to, with the repository as `dir`. A `board` message steers such a task, \
         or goes on with its session after it has ended.{lines}"
    )
}
