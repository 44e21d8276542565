//! The run behind a coding agent's task. It calls no model: it starts the agent, takes its requests to the gate,
//! and ends with its result. In between it waits, and holds no worker.

use std::sync::Arc;

use async_trait::async_trait;
use baton_config::{Agent, Computer};
use baton_kernel::runtime::{
    Call, CallContext, Callable, Clearance, Ending, Outcome, Permit, Runtime, Step, StepExit,
};
use baton_ports::content::{Content, Origin};
use baton_ports::job::{Assignment, Slot, Unserved};
use baton_ports::outflow::Limits;
use baton_store::{Job, Task, Wait};

use super::{MAX_JOBS, deeds};
use crate::approvals::{CallPolicy, hold};
use crate::{computers, tasks};

const START: &str = "start";

/// Gives the next call, or has the run wait or end.
pub(super) async fn advance(step: &mut Step<'_>, permit: &Permit<'_>, task: Task) -> Result<Call, StepExit> {
    let (snapshot, name) = (step.snapshot.clone(), task.owner.to_string());
    let mut job = step.tx.job(task.id).await?.ok_or_else(|| StepExit::failed("its session is gone"))?;
    if let Some(outcome) = job.state.report.outcome.clone() {
        if !outcome.is_success {
            return Err(StepExit::failed(outcome.text));
        }
        if job.state.steering.messages.is_empty() {
            return Err(StepExit::End(Ending::Result(outcome.text)));
        }
        go_on(&mut job);
    }
    let agent = snapshot.fleet.agents.get(&name).filter(|_| permit.bot.agents.contains(&name));
    let (Some(agent), Some(computer)) = (agent, snapshot.fleet.computers.get(&job.computer)) else {
        return Err(StepExit::failed(format!("{} is no longer granted {name}", permit.bot.name)));
    };
    let before = job.clone();
    heed_holds(step, &task, agent, &mut job).await?;
    let next = match (job.state.steering.is_suspended, job.state.is_started) {
        (true, _) => Err(StepExit::Wait(Wait::Hold, task.deadline)),
        (_, false) => start(step, permit, &task, computer, &mut job).await,
        (_, true) => deeds::answer(step, permit, computer, &mut job)
            .await
            .and_then(|first| first.ok_or(StepExit::Wait(Wait::Agent, task.deadline))),
    };
    if job != before || !job.state.is_started {
        step.tx.save_job(&job).await?;
    }
    next
}

/// A message came as the agent was finishing, so its session is taken up again for it.
fn go_on(job: &mut Job) {
    let state = &mut job.state;
    state.work.prompt = std::mem::take(&mut state.steering).messages.join("\n\n");
    state.work.session = std::mem::take(&mut state.report).session;
    (state.key, state.is_started) = (format!("{:016x}", rand::random::<u64>()), false);
}

/// An agent that does not ask can be held only by keeping all of it still.
async fn heed_holds(
    step: &mut Step<'_>,
    task: &Task,
    agent: &Agent,
    job: &mut Job,
) -> baton_store::Result<()> {
    let policy = CallPolicy::of(step).await?;
    let held_by = policy.hold_on_any(&deeds::TOOLS).filter(|_| !agent.asks);
    let was_suspended = std::mem::replace(&mut job.state.steering.is_suspended, held_by.is_some());
    let Some(held_by) = held_by.filter(|_| !was_suspended) else { return Ok(()) };
    let notice = format!(
        "{} (task {}) is suspended, since it does not ask before it acts: {}. It goes on at !release {}.",
        task.owner,
        task.id,
        hold::describe(held_by),
        held_by.name
    );
    step.notice(&notice).await
}

async fn start(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    task: &Task,
    computer: &Computer,
    job: &mut Job,
) -> Result<Call, StepExit> {
    let runtime = step.tx.runtime.clone();
    if computer.remote.is_some() && !computers::is_present(&runtime, step.tx, &computer.name).await? {
        return Err(StepExit::Wait(Wait::Computer, task.deadline));
    }
    if !job.is_kept && step.tx.count_jobs_on(&computer.name).await? >= MAX_JOBS {
        return Err(StepExit::failed(format!("{} has {MAX_JOBS} jobs, the limit", computer.name)));
    }
    if !step.tx.unread_inputs(step.run.id).await?.is_empty() {
        // Baton does not see what the agent reads, so the run counts as having read outside text from the start.
        let unseen = Content::data(Origin::Other(format!("whatever {} reads", task.owner)), "…");
        step.add_note(tasks::goal(task).and(unseen)).await?;
        step.tx.mark_inputs_read(step.run.id).await?;
    }
    let intent = deeds::of_starting(step, task, computer, &job.state.work).await?;
    let mut limits = match step.clear_deed(permit, START, intent).await? {
        Ok(limits) => limits,
        Err(Clearance::Wait(wait, deadline)) => return Err(StepExit::Wait(wait, deadline)),
        Err(Clearance::After(first)) => return Ok(first),
        Err(Clearance::Refused(reason)) => return Err(StepExit::failed(reason)),
        Err(Clearance::Go) => return Err(StepExit::failed("the gate gave no limits")),
    };
    limits.job = Some(Slot { key: job.state.key.clone(), time: task.deadline.since(step.tx.now()) });
    let mut work = job.state.work.clone();
    for earlier in step.tx.prerequisites(task.id).await?.iter().filter(|_| work.session.is_none()) {
        let result = Content::data(
            Origin::Other(format!("task {}", earlier.id)),
            earlier.result.clone().unwrap_or_default(),
        );
        work.prompt += &format!("\n\n{}", result.render());
    }
    (job.is_kept, job.state.venue) = (true, Some(step.venue()));
    Ok(Box::new(Starting { agent: task.owner.to_string(), work, limits }))
}

struct Starting {
    agent: String,
    work: Assignment,
    limits: Limits,
}

struct Started(Result<(), Unserved>);

#[async_trait]
impl Callable for Starting {
    async fn make(self: Box<Self>, runtime: &Arc<Runtime>, context: &CallContext) -> Box<dyn Outcome> {
        let started = match runtime.snapshot().computers.clone() {
            Some(computers) => {
                computers
                    .start_agent(&self.agent, context.speaker.bot.as_str(), self.work, &self.limits)
                    .await
            }
            None => Err(Unserved::Refused("no coding agent can be started here".to_owned())),
        };
        Box::new(Started(started))
    }
}

#[async_trait]
impl Outcome for Started {
    async fn record(&self, step: &mut Step<'_>, _: &Permit<'_>) -> Result<(), StepExit> {
        let task = tasks::own_task(step).map(|task| task.id).unwrap_or_default();
        match (&self.0, step.tx.job(task).await?) {
            (Ok(()), Some(mut job)) => {
                job.state.is_started = true;
                Ok(step.tx.save_job(&job).await?)
            }
            (Err(Unserved::Refused(reason)), _) => Err(StepExit::failed(reason)),
            _ => Err(StepExit::Wait(Wait::Computer, step.tx.now() + std::time::Duration::from_secs(5))),
        }
    }
}
