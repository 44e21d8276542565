//! A tool call as a way out. Each feature has its say, and then sets the limits that the call is held to.

use async_trait::async_trait;
use baton_ports::outflow::Limits;
use baton_ports::tool::Intent;
use baton_store::ToolCall;
use serde_json::Value;

use crate::gate::WayOut;
use crate::runtime::{Clearance, Permit, ProposedCall, Step, StepExit};

pub(super) struct Proposal<'a> {
    pub permit: &'a Permit<'a>,
    pub call: ToolCall,
    pub arguments: Value,
    pub intent: Intent,
}

pub(super) struct LimitedCall {
    pub call: ToolCall,
    pub arguments: Value,
    pub intent: Intent,
    pub limits: Limits,
}

#[async_trait]
impl<'w> WayOut<Step<'w>> for Proposal<'_> {
    type Passed = LimitedCall;
    /// What a feature said in place of [`Clearance::Go`].
    type Stop = Result<Clearance, StepExit>;

    async fn check(self, step: &mut Step<'w>) -> Result<LimitedCall, Self::Stop> {
        let Self { permit, call, arguments, intent } = self;
        let proposed = ProposedCall { call: &call, arguments: &arguments, intent: &intent };
        for feature in step.snapshot.features {
            match feature.clear(step, permit, proposed).await {
                Ok(Clearance::Go) => {}
                stop => return Err(stop),
            }
        }
        let mut limits = Limits::default();
        for feature in step.snapshot.features {
            feature.limit(step, proposed, &mut limits).await.map_err(|error| Err(error.into()))?;
        }
        Ok(LimitedCall { call, arguments, intent, limits })
    }
}

impl Step<'_> {
    /// Puts to the gate what a coding agent is about to do, as if the run's bot had called for it.
    pub async fn clear_deed(
        &mut self,
        permit: &Permit<'_>,
        id: &str,
        intent: Intent,
    ) -> Result<Result<Limits, Clearance>, StepExit> {
        let (name, arguments) = (intent.tool.clone(), intent.arguments.clone());
        let call = ToolCall { id: id.to_owned(), name, arguments: arguments.to_string() };
        match crate::gate::clear(self, Proposal { permit, call, arguments, intent }).await {
            Ok(cleared) => Ok(Ok(cleared.into_inner().limits)),
            Err(stop) => stop.map(Err),
        }
    }

    /// The deed is done, refused or no longer wanted.
    pub async fn forget_deed(&mut self, id: &str) -> baton_store::Result<()> {
        let call = ToolCall { id: id.to_owned(), name: String::new(), arguments: String::new() };
        for feature in self.snapshot.features {
            feature.on_result(self, &call).await?;
        }
        Ok(())
    }
}
