//! The tool list of a grant. It is the same in thousands of requests, so it is put together once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use baton_store::Grant;
use serde_json::Value;

use crate::crew::Crew;
use crate::grant;
use crate::tool::ToolSpec;

/// A helper may be given any subset of its parent's tools, so grants are not few by themselves.
const MAX_KEPT: usize = 256;

pub(super) struct Toolset {
    pub specs: Arc<Vec<ToolSpec>>,
    pub json: Value,
    /// `json`, written out.
    pub text: String,
}

#[derive(Default)]
pub(crate) struct Toolsets(Mutex<HashMap<Grant, Arc<Toolset>>>);

impl Toolset {
    pub fn of(crew: &Crew, grant: &Grant) -> Arc<Self> {
        let mut kept = crew.toolsets.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = kept.get(grant) {
            return known.clone();
        }
        if kept.len() == MAX_KEPT {
            kept.clear();
        }
        let specs = grant::specs(crew, grant);
        let json = serde_json::to_value(&specs).unwrap_or_default();
        let new = Arc::new(Self { specs: specs.into(), text: json.to_string(), json });
        kept.entry(grant.clone()).or_insert(new).clone()
    }
}
