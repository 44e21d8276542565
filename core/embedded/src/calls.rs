//! Tool calls as the embedded model reads and writes them: one JSON object, held to its tool's schema.

use baton_ports::model::{ToolCall, ToolChoice};
use baton_ports::tool::ToolSpec;
use serde_json::{Value, json};

/// Opens a reply that is no call. Without it, the first word of each possible answer would stand alone
/// against the one way to begin a call, and lose.
pub const REPLY: &str = "Reply:";
/// A call inside a text would be one that no schema has checked.
const TEXT: &str = r#"TEXT: / [^\s](.|\n)*/ & ~/(.|\n)*(<tool_call>|\{\s*"name")(.|\n)*/"#;
/// Where a schema sets no limit. A small model would go on adding items.
const MAX_ITEMS: u64 = 4;

/// The start of the instructions. Signatures take a third of the tokens that schemas would.
pub fn introduce(tools: &[ToolSpec]) -> String {
    if tools.is_empty() {
        return String::new();
    }
    let lines: String =
        tools.iter().map(|tool| format!("- {}: {}\n", signature(tool), tool.description)).collect();
    format!(
        "You have these functions. To call one, write only {{\"name\": ..., \"arguments\": {{...}}}}. \
         To answer in the chat, begin with \"{REPLY}\".\n{lines}\n"
    )
}

fn signature(tool: &ToolSpec) -> String {
    let required = tool.parameters["required"].as_array().map_or(&[][..], Vec::as_slice);
    let argument = |(name, schema): (&String, &Value)| {
        let mark = if required.iter().any(|needed| needed == name) { "" } else { "?" };
        let choices = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let choices = choices.collect::<Vec<_>>().join("|");
        match schema["description"].as_str().unwrap_or(&choices) {
            "" => format!("{name}{mark}"),
            about => format!("{name}{mark} <{about}>"),
        }
    };
    let arguments: Vec<_> =
        tool.parameters["properties"].as_object().into_iter().flatten().map(argument).collect();
    format!("{}({})", tool.name, arguments.join(", "))
}

/// An earlier call, as the model would have written it.
pub fn written(call: &ToolCall) -> String {
    format!("{}{}}}", opening(&call.name), call.arguments)
}

fn opening(name: &str) -> String {
    format!("{{\"name\": {}, \"arguments\": ", json!(name))
}

/// What the reply may be, in llguidance's dialect of Lark. `None` if it may be anything.
pub fn grammar(tools: &[ToolSpec], choice: &ToolChoice) -> Option<String> {
    if tools.is_empty() {
        return None;
    }
    let is_chosen = |tool: &&ToolSpec| match choice {
        ToolChoice::Auto | ToolChoice::Required => true,
        ToolChoice::Only(name) => tool.name == *name,
        ToolChoice::None => false,
    };
    let (mut replies, mut rules) = (Vec::new(), String::new());
    for (at, tool) in tools.iter().filter(is_chosen).enumerate() {
        let mut schema = closed(tool.parameters.clone());
        schema["x-guidance"] = json!({
            "whitespace_flexible": false, "item_separator": ", ", "key_separator": ": ", "lenient": true,
        });
        replies.push(format!("{} arguments{at} \"}}\"", json!(opening(&tool.name))));
        rules += &format!("arguments{at}: %json {schema}\n");
    }
    if *choice == ToolChoice::Auto || replies.is_empty() {
        replies.push(format!("{} TEXT", json!(REPLY)));
    }
    Some(format!("start: {}\n{rules}{TEXT}\n", replies.join(" | ")))
}

/// Allows no argument that the schema does not name, and no list without an end.
fn closed(mut schema: Value) -> Value {
    let Some(fields) = schema.as_object_mut() else { return json!({ "type": "object" }) };
    if let Some(properties) = fields.get_mut("properties").and_then(Value::as_object_mut) {
        for property in properties.values_mut().filter(|property| property.is_object()) {
            *property = closed(property.take());
        }
        fields.entry("additionalProperties").or_insert(false.into());
    }
    if let Some(items) = fields.get_mut("items").filter(|items| items.is_object()) {
        *items = closed(items.take());
        fields.entry("maxItems").or_insert(MAX_ITEMS.into());
    }
    schema
}

/// What has been written so far of a reply to a request with tools. It is empty for a call.
pub fn text_of(written: &str) -> &str {
    written.strip_prefix(REPLY).unwrap_or_default().trim_start()
}

/// The call that `text` is, if it is a whole one. `id` must differ from those earlier in its conversation.
pub fn read(text: &str, tools: &[ToolSpec], id: String) -> Option<ToolCall> {
    tools.iter().find_map(|tool| {
        let arguments = text.strip_prefix(&opening(&tool.name))?.strip_suffix('}')?;
        Some(ToolCall { id: id.clone(), name: tool.name.clone(), arguments: arguments.to_owned() })
    })
}
