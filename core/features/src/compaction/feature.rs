//! Where compaction meets the kernel.

use async_trait::async_trait;
use baton_config::ModelConfig;
use baton_kernel::run;
use baton_kernel::runtime::{Call, Ending, EngineTx, Feature, Permit, Recipient, Step, StepExit};
use baton_store::{Result, Timer, Wait};

pub struct CompactionFeature;

#[async_trait]
impl Feature for CompactionFeature {
    async fn on_timer(&self, tx: &mut EngineTx, timer: &Timer) -> Result<()> {
        match timer {
            Timer::Compact(conversation) => super::on_quiet(tx, *conversation).await,
            _ => Ok(()),
        }
    }

    async fn before_step(&self, step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Option<Call>, StepExit> {
        if !step.run.cause.is_maintenance() {
            return Ok(None);
        }
        if super::is_within_turn(step).await? {
            return Err(StepExit::End(Ending::Skipped("the next turn has begun".to_owned())));
        }
        run::plan_view(step, permit, super::adapt).await.map(Some)
    }

    async fn on_wait(&self, step: &mut Step<'_>, wait: Wait) -> Result<Option<Ending>> {
        // It is not worth holding up a conversation for.
        let skip = || Ending::Skipped(format!("it would have had to wait: {}", wait.word()));
        Ok(step.run.cause.is_maintenance().then(skip))
    }

    fn on_request(&self, step: &mut Step<'_>, permit: &Permit<'_>, model: &ModelConfig, tokens: u64) {
        if permit.kind.recipient == Recipient::Person {
            step.run.progress.compact_after = super::compact_after(step, model, tokens);
        }
    }

    async fn release(&self, step: &mut Step<'_>) -> Result<()> {
        super::after_turn(step).await
    }

    async fn report_ending(&self, step: &mut Step<'_>, _: &Ending, _: &str) -> Result<bool> {
        Ok(step.run.cause.is_maintenance())
    }
}
