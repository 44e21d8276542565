//! Where memory meets the kernel.

use std::sync::Arc;

use async_trait::async_trait;
use baton_config::ModelConfig;
use baton_kernel::runtime::{
    Builtin, Command, EngineTx, Feature, FleetEvent, Instructions, Permit, Runtime, Step,
};
use baton_ports::content::Content;
use baton_store::{Change, Result, Timer};

use super::command::MEMORY;
use super::recall::RECALL;
use super::remember::REMEMBER;
use super::search::index;
use super::{CAVEAT, notes};

pub struct MemoryFeature;

#[async_trait]
impl Feature for MemoryFeature {
    fn tools(&self) -> &'static [Builtin] {
        &[RECALL, REMEMBER]
    }

    fn commands(&self) -> &'static [Command] {
        &[MEMORY]
    }

    fn start(&self, runtime: &Arc<Runtime>) {
        runtime.loops.spawn(index::keep_encoding(runtime.clone()));
    }

    fn on_commit(&self, runtime: &Runtime, changes: &[Change]) {
        index::on_commit(runtime, changes);
    }

    async fn on_timer(&self, tx: &mut EngineTx, timer: &Timer) -> Result<()> {
        if *timer == Timer::Index {
            index::words(tx).await?;
        }
        Ok(())
    }

    async fn on_event(&self, tx: &mut EngineTx, event: FleetEvent<'_>) -> Result<()> {
        // A store that was restored has its index yet to make.
        if matches!(event, FleetEvent::Adopted) {
            index::words(tx).await?;
        }
        Ok(())
    }

    fn instruct(&self, _: &Step<'_>, permit: &Permit<'_>, _: &ModelConfig, instructions: &mut Instructions) {
        if ["recall", "remember"].iter().any(|tool| permit.grant.tools.contains(*tool)) {
            instructions.guidance.push(CAVEAT.to_owned());
        }
    }

    async fn add_context(&self, step: &mut Step<'_>, permit: &Permit<'_>) -> Result<()> {
        notes::catch_up(step, permit).await
    }

    async fn restate_context(&self, step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Content> {
        notes::restated(step, permit).await
    }
}
