//! Tool schemas in the form that every provider takes. One bad schema fails the whole request.

use baton_engine::tool::ToolSpec;
use serde_json::{Map, Value, json};

use crate::format::items;

/// A plain object at the root. Alternatives there are refused, so their properties are offered
/// side by side instead, and the tool is left to check how they are combined.
pub fn parameters(tool: &ToolSpec) -> Value {
    let mut root = tool.parameters.as_object().cloned().unwrap_or_default();
    let mut properties = match root.remove("properties") {
        Some(Value::Object(properties)) => properties,
        _ => Map::new(),
    };
    for branches in ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|word| root.remove(word)) {
        for (name, schema) in items(&branches).iter().filter_map(|b| b["properties"].as_object()).flatten() {
            properties.entry(name).or_insert_with(|| schema.clone());
        }
    }
    root.insert("type".into(), json!("object"));
    root.insert("properties".into(), properties.into());
    root.into()
}
