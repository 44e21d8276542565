//! Where bots meet the kernel.

use baton_kernel::runtime::{EngineTx, FleetEvent};
use baton_store::{Result, Wait};
use std::sync::Arc;

use async_trait::async_trait;
use baton_kernel::runtime::{Builtin, Call, Feature, Permit, Runtime, Step, StepExit};

use super::pause;
use super::tool::CONFIGURE;

pub struct BotsFeature;

#[async_trait]
impl Feature for BotsFeature {
    fn tools(&self) -> &'static [Builtin] {
        &[CONFIGURE]
    }

    fn start(&self, runtime: &Arc<Runtime>) {
        runtime.loops.spawn(super::follow(runtime.clone()));
    }

    async fn on_event(&self, tx: &mut EngineTx, event: FleetEvent<'_>) -> Result<()> {
        // A paused bot may have left the fleet, which its runs have to learn and to tell.
        if matches!(event, FleetEvent::Adopted) {
            for run in tx.runs_waiting_for(Wait::Paused).await? {
                if !tx.snapshot.fleet.bots.contains_key(&run.bot) {
                    tx.wake_run(run.id).await?;
                }
            }
        }
        Ok(())
    }

    async fn before_step(&self, step: &mut Step<'_>, _: &Permit<'_>) -> Result<Option<Call>, StepExit> {
        pause::hold_back(step).await?;
        Ok(None)
    }
}
