//! Where computers meet the kernel.

use std::sync::Arc;

use async_trait::async_trait;
use baton_kernel::ledger;
use baton_kernel::runtime::{
    Call, Clearance, Command, Ending, EngineTx, Feature, FleetEvent, Permit, ProposedCall, Runtime, Step,
    StepExit,
};
use baton_ports::outflow::Limits;
use baton_ports::tool::{Effect, ToolOutput};
use baton_store::{Result, ToolCall, Wait};

use super::{away, call_key, cut_off, private, trace, turn};

pub struct ComputersFeature;

#[async_trait]
impl Feature for ComputersFeature {
    fn commands(&self) -> &'static [Command] {
        &[private::FILES]
    }

    fn start(&self, runtime: &Arc<Runtime>) {
        runtime.loops.spawn(cut_off::label_all(runtime.clone()));
    }

    async fn clear(
        &self,
        step: &mut Step<'_>,
        _: &Permit<'_>,
        proposed: ProposedCall<'_>,
    ) -> Result<Clearance, StepExit> {
        // A coding agent's deed is not among the calls. It is part of a job, and jobs are paused instead.
        let is_call = step.run.progress.calls.iter().any(|open| open.id == proposed.call.id);
        if proposed.intent.computer.is_none() || !is_call {
            return Ok(Clearance::Go);
        }
        let later = turn::take(step, proposed.call).await?;
        Ok(later.map_or(Clearance::Go, |later| Clearance::Wait(Wait::Workspace, later)))
    }

    async fn limit(
        &self,
        step: &mut Step<'_>,
        proposed: ProposedCall<'_>,
        limits: &mut Limits,
    ) -> Result<()> {
        if proposed.intent.computer.is_some() {
            private::hide(step, limits).await?;
            limits.writes_key = limits.writes_for.is_some().then(|| call_key(&step.run, proposed.call));
            if proposed.intent.effect == Effect::Effectful {
                turn::set_writes_key(step, proposed.call, limits.writes_key.clone());
            }
            let audience = step.venue().audience;
            limits.private_to = audience.is_private().then(|| format!("{audience:?}"));
        }
        Ok(())
    }

    async fn on_event(&self, tx: &mut EngineTx, event: FleetEvent<'_>) -> Result<()> {
        match event {
            // A bot may have been given another computer.
            FleetEvent::Adopted => ledger::wake(tx, Wait::Computer).await,
            _ => Ok(()),
        }
    }

    async fn before_step(&self, step: &mut Step<'_>, _: &Permit<'_>) -> Result<Option<Call>, StepExit> {
        away::await_return(step).await?;
        Ok(None)
    }

    async fn on_output(
        &self,
        step: &mut Step<'_>,
        _: &Permit<'_>,
        proposed: ProposedCall<'_>,
        output: &mut ToolOutput,
    ) -> Result<bool, StepExit> {
        if !output.is_error || output.trace.is_complete || output.trace.away {
            turn::set_writes_key(step, proposed.call, None);
        }
        if let Some(note) = private::record(step, &output.trace).await? {
            output.text += &format!("\n{note}");
        }
        Ok(trace::record(step, proposed.call, &output.trace).await?)
    }

    async fn on_result(&self, step: &mut Step<'_>, call: &ToolCall) -> Result<()> {
        let is_inside = step.run.progress.in_workspace.as_ref().is_some_and(|inside| inside.call == call.id);
        if is_inside { turn::leave(step).await } else { Ok(()) }
    }

    async fn on_wait(&self, step: &mut Step<'_>, _: Wait) -> Result<Option<Ending>> {
        turn::leave(step).await?;
        Ok(None)
    }

    async fn release(&self, step: &mut Step<'_>) -> Result<()> {
        turn::leave(step).await?;
        away::stop_waiting(step, "The run that waited has ended.").await
    }
}
