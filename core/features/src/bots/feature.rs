//! Where bots meet the kernel.

use std::sync::Arc;

use async_trait::async_trait;
use baton_kernel::runtime::{Builtin, Call, Feature, Permit, Runtime, Step, StepExit};
use baton_store::Result;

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

    async fn before_step(&self, step: &mut Step<'_>, _: &Permit<'_>) -> Result<Option<Call>, StepExit> {
        pause::hold_back(step).await?;
        Ok(None)
    }
}
