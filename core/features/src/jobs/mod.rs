//! Tasks whose worker is a process on a computer.
//!
//! `command` makes a task of a shell command, and `agent` is the run behind a coding agent's task. `tending`
//! keeps each computer's jobs in line with the store, and stores what they report.

mod agent;
mod command;
mod deeds;
mod tending;

use std::sync::Arc;

use async_trait::async_trait;
use baton_config::ModelConfig;
use baton_kernel::runtime::{Call, Feature, Instructions, Permit, ProposedCall, Runtime, Step, StepExit};
use baton_ports::outflow::Limits;
use baton_ports::tool::ToolOutput;
use baton_store::{Cause, Result, TaskKind};

use crate::tasks;

/// On one computer.
const MAX_JOBS: u32 = 250;

pub struct JobsFeature;

#[async_trait]
impl Feature for JobsFeature {
    fn start(&self, runtime: &Arc<Runtime>) {
        runtime.loops.spawn(tending::all(runtime.clone()));
    }

    async fn before_step(&self, step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Option<Call>, StepExit> {
        match agents_task(step) {
            Some(task) => agent::advance(step, permit, task).await.map(Some),
            None => Ok(None),
        }
    }

    fn instruct(
        &self,
        step: &Step<'_>,
        permit: &Permit<'_>,
        _: &ModelConfig,
        instructions: &mut Instructions,
    ) {
        let computer = step.snapshot.fleet.computer_of(permit.bot.name.as_str());
        let runs_programs = ["shell", "desktop"].iter().any(|tool| permit.grant.tools.contains(*tool));
        instructions.guidance.extend(computer.filter(|_| runs_programs).map(command::describe));
    }

    async fn limit(
        &self,
        step: &mut Step<'_>,
        proposed: ProposedCall<'_>,
        limits: &mut Limits,
    ) -> Result<()> {
        if proposed.call.name == "shell" && agents_task(step).is_none() {
            limits.job = command::slot(step, proposed).await?;
        }
        Ok(())
    }

    async fn on_output(
        &self,
        step: &mut Step<'_>,
        _: &Permit<'_>,
        proposed: ProposedCall<'_>,
        output: &mut ToolOutput,
    ) -> Result<bool, StepExit> {
        if let Some(key) = output.trace.job.take() {
            output.text = format!("{}\n{}", command::adopt(step, proposed, key).await?, output.text)
                .trim_end()
                .to_owned();
        }
        Ok(false)
    }
}

fn agents_task(step: &Step<'_>) -> Option<baton_store::Task> {
    let own = tasks::own_task(step).filter(|_| matches!(step.run.cause, Cause::Task { .. }));
    own.filter(|task| task.kind == TaskKind::Agent).cloned()
}
