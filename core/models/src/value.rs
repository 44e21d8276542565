//! Reads a provider's JSON, in which any field may be missing or of another type.

use serde_json::Value;

/// A string field, where absent, null and empty all mean the same.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}
