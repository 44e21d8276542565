//! The tool list of a grant. It is the same in thousands of requests, so it is put together once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use baton_ports::tool::ToolSpec;
use baton_store::Grant;
use serde_json::Value;

use super::snapshot::FleetSnapshot;

/// A helper may be given any subset of its parent's tools, so grants are not few by themselves.
const MAX_KEPT: usize = 256;

pub struct Toolset {
    pub specs: Arc<Vec<ToolSpec>>,
    pub json: Value,
    /// `json`, written out.
    pub text: String,
}

/// For most models, and for small ones.
#[derive(Default)]
pub struct Toolsets(Mutex<[HashMap<Grant, Arc<Toolset>>; 2]>);

impl Toolset {
    pub fn of(snapshot: &FleetSnapshot, grant: &Grant, is_small: bool) -> Arc<Self> {
        let [usual, simple] = &mut *snapshot.toolsets.0.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = if is_small { simple } else { usual };
        if let Some(known) = kept.get(grant) {
            return known.clone();
        }
        if kept.len() == MAX_KEPT {
            kept.clear();
        }
        let specs = specs(snapshot, grant, is_small);
        let json = serde_json::to_value(&specs).unwrap_or_default();
        let new = Arc::new(Self { specs: specs.into(), text: json.to_string(), json });
        kept.entry(grant.clone()).or_insert(new).clone()
    }
}

/// Sorted by name, so that the prompt's prefix is stable.
fn specs(snapshot: &FleetSnapshot, grant: &Grant, is_small: bool) -> Vec<ToolSpec> {
    let spec = |name: &String| match snapshot.builtins.get(name.as_str()) {
        Some(builtin) => Some(builtin.spec(grant, is_small)),
        None => snapshot.tools.get(name).map(|tool| tool.spec()),
    };
    grant.tools.iter().filter_map(spec).collect()
}
