//! Small typed decisions that come before a wake. Triage advises and code decides: it grants nothing.

mod consult;
mod first_step;
mod prompted;
pub mod questions;

use async_trait::async_trait;
use baton_kernel::runtime::{Call, Feature, Permit, Step, StepExit};
use baton_store::Result;

pub use self::consult::{Payer, consult};

pub struct TriageFeature;

#[async_trait]
impl Feature for TriageFeature {
    async fn before_step(&self, step: &mut Step<'_>, _: &Permit<'_>) -> Result<Option<Call>, StepExit> {
        first_step::plan(step).await
    }
}
