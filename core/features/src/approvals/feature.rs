//! Where approvals meet the kernel.

use async_trait::async_trait;
use baton_kernel::runtime::{
    Call, Clearance, Command, EngineTx, Feature, FleetEvent, Permit, ProposedCall, Step, StepExit,
};
use baton_ports::model::ToolCall;
use baton_store::{MessageId, Result, Timer};

use super::approve_command::{APPROVE, DENY};
use super::hold_command::{HOLD, RELEASE};
use super::{approval, clearance, hold, question};

pub struct ApprovalsFeature;

#[async_trait]
impl Feature for ApprovalsFeature {
    fn commands(&self) -> &'static [Command] {
        &[APPROVE, DENY, HOLD, RELEASE]
    }

    async fn on_timer(&self, tx: &mut EngineTx, timer: &Timer) -> Result<()> {
        match timer {
            Timer::Approval(id) => approval::expire(tx, *id).await,
            _ => Ok(()),
        }
    }

    async fn on_event(&self, tx: &mut EngineTx, event: FleetEvent<'_>) -> Result<()> {
        match event {
            FleetEvent::Adopted => hold::reconsider(tx).await,
            _ => Ok(()),
        }
    }

    async fn command_for_choice(
        &self,
        tx: &mut EngineTx,
        message: MessageId,
        choice: usize,
    ) -> Result<Option<String>> {
        Ok(tx.approval_asked_in(message).await?.map(|asked| question::command(asked.id, choice)))
    }

    async fn before_step(&self, step: &mut Step<'_>, _: &Permit<'_>) -> Result<Option<Call>, StepExit> {
        clearance::heed_halt(step).await?;
        Ok(None)
    }

    async fn clear(
        &self,
        step: &mut Step<'_>,
        _: &Permit<'_>,
        proposed: ProposedCall<'_>,
    ) -> Result<Clearance, StepExit> {
        clearance::clear(step, proposed.call, proposed.intent).await
    }

    async fn on_result(&self, step: &mut Step<'_>, call: &ToolCall) -> Result<()> {
        approval::forget(step, &call.id).await
    }

    async fn release(&self, step: &mut Step<'_>) -> Result<()> {
        approval::withdraw_all(step).await
    }
}
