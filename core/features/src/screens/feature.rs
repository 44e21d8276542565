//! Where screens meet the kernel.

use async_trait::async_trait;
use baton_kernel::runtime::{Clearance, Feature, Permit, ProposedCall, Step, StepExit};
use baton_ports::screen;
use baton_store::Result;

use super::turn;

pub struct ScreensFeature;

#[async_trait]
impl Feature for ScreensFeature {
    async fn clear(
        &self,
        step: &mut Step<'_>,
        permit: &Permit<'_>,
        proposed: ProposedCall<'_>,
    ) -> Result<Clearance, StepExit> {
        if ![screen::TOOL, screen::DESKTOP].contains(&proposed.call.name.as_str()) {
            return Ok(Clearance::Go);
        }
        Ok(turn::clear(step, permit, proposed.call, proposed.arguments).await?)
    }

    async fn release(&self, step: &mut Step<'_>) -> Result<()> {
        turn::release(step.tx, &step.run.bot, step.run.id).await
    }
}
