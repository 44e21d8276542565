//! A prefetch as a way out. It opens only what the run could have opened itself, unasked.

use std::sync::Arc;

use async_trait::async_trait;
use baton_kernel::gate::{Cleared, WayOut};
use baton_kernel::runtime::{Permit, Step};
use baton_ports::tool::Tool;
use baton_store::{Error, Result};
use serde_json::json;

use crate::approvals::CallPolicy;

const BROWSE: &str = "browse";

pub(super) struct Prefetch<'a> {
    pub permit: &'a Permit<'a>,
    pub addresses: &'a [String],
}

/// `None` for a run that cannot browse.
type Fetches = Option<(Arc<dyn Tool>, Vec<String>)>;

#[async_trait]
impl<'w> WayOut<Step<'w>> for Prefetch<'_> {
    type Passed = Fetches;
    type Stop = Error;

    async fn check(self, step: &mut Step<'w>) -> Result<Fetches> {
        let browse = step.snapshot.tools.get(BROWSE).filter(|_| self.permit.grant.tools.contains(BROWSE));
        let Some(browse) = browse.cloned() else { return Ok(None) };
        let policy = CallPolicy::of(step).await?;
        let is_free = |address: &&String| {
            policy.objection(&browse.intent(&json!({ "urls": [address] }), self.permit.bot)).is_none()
        };
        let addresses = self.addresses.iter().filter(is_free).cloned().collect();
        Ok(Some((browse, addresses)))
    }
}

pub(super) fn start(cleared: Cleared<Fetches>) {
    if let Some((browse, addresses)) = cleared.into_inner() {
        browse.prefetch(&addresses);
    }
}
