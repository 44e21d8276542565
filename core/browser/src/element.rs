//! Frames and their elements. Our scripts run in an isolated world, which a page can neither see nor alter.

use std::sync::Arc;

use chromiumoxide::cdp::browser_protocol::dom::{BackendNodeId, DescribeNodeParams, ResolveNodeParams};
use chromiumoxide::cdp::browser_protocol::page::CreateIsolatedWorldParams;
use chromiumoxide::cdp::js_protocol::runtime::{
    CallArgument, CallFunctionOnParams, EvaluateParams, ExecutionContextId,
};
use serde_json::{Value, json};

use crate::cdp::{Cdp, string};
use crate::{Failure, Result};

const SCRIPTS: &str = include_str!("element.js");

pub(crate) struct Frame {
    pub cdp: Cdp,
    pub id: String,
    /// The `iframe` that shows it.
    pub owner: Option<Element>,
}

#[derive(Clone)]
pub(crate) struct Element {
    pub frame: Arc<Frame>,
    pub node: i64,
}

impl Frame {
    pub async fn evaluate(&self, expression: &str) -> Result<Value> {
        Ok(self.evaluate_to_object(expression).await?["value"].take())
    }

    /// The node that a click at this point of the screen is meant for.
    pub async fn node_at(&self, (x, y): (f64, f64)) -> Result<Option<i64>> {
        let (left, top) = self.corner().await?;
        let found = self.evaluate_to_object(&format!("({SCRIPTS}).at({}, {})", x - left, y - top)).await?;
        let Some(object) = found["objectId"].as_str() else { return Ok(None) };
        let describe = DescribeNodeParams { object_id: Some(object.to_owned().into()), ..Default::default() };
        Ok(self.cdp.call(describe).await?["node"]["backendNodeId"].as_i64())
    }

    async fn evaluate_to_object(&self, expression: &str) -> Result<Value> {
        let evaluate =
            EvaluateParams { context_id: Some(self.world().await?), ..EvaluateParams::new(expression) };
        Ok(self.cdp.call(evaluate).await?["result"].take())
    }

    async fn world(&self) -> Result<ExecutionContextId> {
        let mut create = CreateIsolatedWorldParams::new(self.id.clone());
        create.world_name = Some("baton".into());
        Ok(ExecutionContextId::new(self.cdp.call(create).await?["executionContextId"].as_i64().unwrap_or(0)))
    }

    /// Where on the screen this frame begins.
    async fn corner(&self) -> Result<(f64, f64)> {
        let (mut sum, mut frame) = ((0.0, 0.0), self);
        while let Some(owner) = &frame.owner {
            let (x, y) = point(&owner.run("corner", json!([])).await?);
            (sum, frame) = ((sum.0 + x, sum.1 + y), &owner.frame);
        }
        Ok(sum)
    }
}

impl Element {
    /// Calls a function of `element.js` with this element and then `arguments`.
    pub async fn run(&self, function: &str, arguments: Value) -> Result<Value> {
        let resolve = ResolveNodeParams {
            backend_node_id: Some(BackendNodeId::new(self.node)),
            execution_context_id: Some(self.frame.world().await?),
            ..Default::default()
        };
        let object = string(&self.frame.cdp.call(resolve).await?["object"]["objectId"]);
        let source = format!("function(rest) {{ return ({SCRIPTS}).{function}(this, ...rest) }}");
        let call = CallFunctionOnParams {
            object_id: Some(object.into()),
            arguments: Some(vec![CallArgument { value: Some(arguments), ..Default::default() }]),
            return_by_value: Some(true),
            await_promise: Some(true),
            ..CallFunctionOnParams::new(source)
        };
        let mut answer = self.frame.cdp.call(call).await?;
        if answer["exceptionDetails"].is_object() {
            return Err(Failure::Invalid("that cannot be done to this element".into()));
        }
        let value = answer["result"]["value"].take();
        match value["problem"].as_str() {
            Some(problem) => Err(Failure::Invalid(problem.into())),
            None => Ok(value),
        }
    }

    /// Scrolls to the element, and gives a point of the screen at which a click reaches it.
    pub async fn aim(&self) -> Result<(f64, f64)> {
        let (x, y) = point(&self.run("aim", json!([])).await?);
        let (left, top) = self.frame.corner().await?;
        Ok((left + x, top + y))
    }

    /// The id of the frame that this element shows.
    pub async fn shown_frame(&self) -> Result<String> {
        let backend_node_id = Some(BackendNodeId::new(self.node));
        let described =
            self.frame.cdp.call(DescribeNodeParams { backend_node_id, ..Default::default() }).await?;
        Ok(string(&described["node"]["frameId"]))
    }
}

fn point(value: &Value) -> (f64, f64) {
    (value["x"].as_f64().unwrap_or_default(), value["y"].as_f64().unwrap_or_default())
}
