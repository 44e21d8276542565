//! Where approvals meet the kernel.

use async_trait::async_trait;
use baton_kernel::runtime::{
    Call, Clearance, Command, EngineTx, Feature, FleetEvent, Permit, ProposedCall, Step, StepExit,
};
use baton_ports::model::ToolCall;
use baton_ports::outflow::Limits;
use baton_ports::tool::ToolOutput;
use baton_protocol::AgendaItem;
use baton_store::Requester;
use baton_store::{MessageId, Result, Timer};

use super::approve_command::{APPROVE, DENY};
use super::hold_command::{HOLD, RELEASE};
use super::{approval, clearance, hold, question};

pub struct ApprovalsFeature;

#[async_trait]
impl Feature for ApprovalsFeature {
    fn commands(&self) -> &'static [Command] {
        &[APPROVE, DENY, super::allowance::ALLOWANCES, HOLD, RELEASE]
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
        Ok(tx.approval_asked_in(message).await?.map(|asked| question::command(&asked, choice)))
    }

    async fn agenda(&self, tx: &mut EngineTx, person: &Requester) -> Result<Vec<AgendaItem>> {
        let mut pending = tx.pending_approvals().await?;
        pending.retain(|asked| approval::is_entitled(&tx.snapshot.fleet, person, asked.question.admins_only));
        Ok(pending.iter().map(|asked| question::agenda_item(asked, tx.now())).collect())
    }

    async fn before_step(&self, step: &mut Step<'_>, _: &Permit<'_>) -> Result<Option<Call>, StepExit> {
        clearance::heed_halt(step).await?;
        Ok(None)
    }

    async fn clear(
        &self,
        step: &mut Step<'_>,
        permit: &Permit<'_>,
        proposed: ProposedCall<'_>,
    ) -> Result<Clearance, StepExit> {
        clearance::clear(step, permit, proposed).await
    }

    async fn limit(
        &self,
        step: &mut Step<'_>,
        proposed: ProposedCall<'_>,
        limits: &mut Limits,
    ) -> Result<()> {
        clearance::limit(step, proposed, limits).await
    }

    async fn on_output(
        &self,
        step: &mut Step<'_>,
        _: &Permit<'_>,
        proposed: ProposedCall<'_>,
        output: &mut ToolOutput,
    ) -> Result<bool, StepExit> {
        if !output.trace.unreached.is_empty() {
            let note = super::outflow::note_unreached(step, proposed, &output.trace.unreached);
            output.text = format!("{note}\n{}", output.text).trim_end().to_owned();
        }
        Ok(false)
    }

    async fn on_result(&self, step: &mut Step<'_>, call: &ToolCall) -> Result<()> {
        approval::forget(step, &call.id).await
    }

    async fn release(&self, step: &mut Step<'_>) -> Result<()> {
        approval::withdraw_all(step).await
    }
}
