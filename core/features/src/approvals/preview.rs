//! Looks at what an action on a page would touch, before the gate or a person judges it.

use std::sync::Arc;

use async_trait::async_trait;
use baton_kernel::runtime::{
    Call, CallContext, Callable, Outcome, Permit, ProposedCall, Runtime, Step, StepExit,
};
use baton_ports::outflow::Preview;
use baton_ports::tool::ToolContext;
use baton_store::{Result, ToolCall};
use serde_json::Value;

struct Look {
    call: ToolCall,
    arguments: Value,
    context: ToolContext,
    seen: Result<Option<Preview>, String>,
}

pub(super) async fn plan(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    proposed: ProposedCall<'_>,
) -> Result<Call> {
    let (call, arguments) = (proposed.call.clone(), proposed.arguments.clone());
    Ok(Box::new(Look { call, arguments, context: step.tool_context(permit, 0).await?, seen: Ok(None) }))
}

#[async_trait]
impl Callable for Look {
    async fn make(mut self: Box<Self>, runtime: &Arc<Runtime>, _: &CallContext) -> Box<dyn Outcome> {
        if let Some(tool) = runtime.snapshot().tools.get(&self.call.name) {
            self.seen = tool.preview(&self.arguments, &self.context).await;
        }
        self
    }
}

#[async_trait]
impl Outcome for Look {
    async fn record(&self, step: &mut Step<'_>, _: &Permit<'_>) -> Result<(), StepExit> {
        let scrub = |text: String| step.snapshot.scrub(&text);
        match self.seen.clone() {
            Ok(seen) => {
                let seen =
                    seen.map(|it| Preview { page: scrub(it.page), element: it.element.map(scrub), ..it });
                step.run.progress.gate.previews.insert(self.call.id.clone(), seen);
            }
            Err(problem) => step.refuse(&self.call, problem).await?,
        }
        Ok(())
    }
}
