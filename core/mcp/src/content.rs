//! A tool's result, as a model takes it.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use baton_engine::model::Image;
use baton_engine::tool::ToolOutput;
use rmcp::model::CallToolResult;
use serde_json::{Value, json};

pub(crate) fn output(result: &CallToolResult) -> ToolOutput {
    let mut output = ToolOutput { is_error: result.is_error == Some(true), ..ToolOutput::default() };
    // As JSON, so that a kind of content that is new is named rather than lost.
    let blocks: Vec<Value> = result.content.iter().map(|block| json!(block)).collect();
    let mut parts: Vec<String> = blocks.iter().map(|block| part(block, &mut output.images)).collect();
    // Servers are to repeat it as text, but not all do.
    if !blocks.iter().any(|block| block["type"] == "text") {
        parts.extend(result.structured_content.as_ref().map(Value::to_string));
    }
    output.text = if parts.is_empty() { "(no content)".to_owned() } else { parts.join("\n") };
    output
}

fn part(block: &Value, images: &mut Vec<Image>) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let resource = &block["resource"];
    match block["type"].as_str().unwrap_or_default() {
        "text" => text(&block["text"]),
        "image" => match BASE64_STANDARD.decode(text(&block["data"])) {
            Ok(bytes) => {
                images.push(Image { media_type: text(&block["mimeType"]), bytes: bytes.into() });
                "(an image)".to_owned()
            }
            Err(_) => "(an image that is damaged)".to_owned(),
        },
        "resource_link" => format!("(a link to {}: {})", text(&block["name"]), text(&block["uri"])),
        "resource" if resource["text"].is_string() => {
            format!("{}:\n{}", text(&resource["uri"]), text(&resource["text"]))
        }
        "resource" => format!("({} is binary, and is left out)", text(&resource["uri"])),
        kind => format!("(content of the kind {kind} is left out)"),
    }
}
