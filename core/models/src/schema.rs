//! Tool schemas in the form that every provider takes. One bad schema fails the whole request.

use baton_ports::tool::ToolSpec;
use serde_json::{Map, Value, json};

use crate::value::items;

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

/// Whether a provider's strict mode takes limits on numbers, lengths and counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bounds {
    Taken,
    Refused,
}

/// Whether strict mode can hold a call to the schema as it is. Any other would have to be changed,
/// such as by making its optional arguments required.
pub fn is_strict(tool: &ToolSpec, bounds: Bounds) -> bool {
    tool.parameters["type"] == "object"
        && tool.parameters["anyOf"].is_null()
        && is_closed(&tool.parameters, bounds)
}

fn is_closed(schema: &Value, bounds: Bounds) -> bool {
    let Some(keywords) = schema.as_object() else { return false };
    let is = |kind: &str| schema["type"] == kind || items(&schema["type"]).iter().any(|one| one == kind);
    let is_required = |name: &String| items(&schema["required"]).iter().any(|required| required == name);
    let is_whole = schema["additionalProperties"] == false && schema["properties"].is_object();
    (keywords.contains_key("type") || keywords.contains_key("anyOf"))
        && (!is("object") || is_whole)
        && (!is("array") || keywords.contains_key("items"))
        && keywords.iter().all(|(keyword, value)| match keyword.as_str() {
            "type" | "title" | "description" | "enum" | "const" | "required" | "additionalProperties" => true,
            "properties" => value
                .as_object()
                .into_iter()
                .flatten()
                .all(|(name, property)| is_required(name) && is_closed(property, bounds)),
            "items" => is_closed(value, bounds),
            "anyOf" => items(value).iter().all(|branch| is_closed(branch, bounds)),
            "minimum" | "maximum" | "minLength" | "maxLength" | "minItems" | "maxItems" | "pattern" => {
                bounds == Bounds::Taken
            }
            _ => false,
        })
}
