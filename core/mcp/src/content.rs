//! A tool's result, as a model takes it.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use baton_ports::tool::{Image, ToolOutput};
use rmcp::model::CallToolResult;
use serde_json::{Value, json};

pub(crate) fn output(result: &CallToolResult) -> ToolOutput {
    let mut output = ToolOutput { is_error: result.is_error == Some(true), ..ToolOutput::default() };
    // As JSON, so that a kind of content that is new is named rather than lost.
    let blocks: Vec<Value> = result.content.iter().map(|block| json!(block)).collect();
    let mut parts: Vec<String> = blocks.iter().map(|block| part(block, &mut output.images)).collect();
    // Servers are to repeat it as text, but many write only a summary there.
    let is_new = |data: &&Value| {
        !blocks.iter().filter_map(|block| block["text"].as_str()).any(|text| repeats(text, data))
    };
    parts.extend(result.structured_content.as_ref().filter(is_new).map(Value::to_string));
    output.text = if parts.is_empty() { "(no content)".to_owned() } else { parts.join("\n") };
    output
}

/// The usual libraries wrap a result that is no object in one with a single field.
fn repeats(text: &str, data: &Value) -> bool {
    let inner = data.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
    let parsed = baton_ports::json::parse::<Value>(text).ok();
    [Some(data), inner].into_iter().flatten().any(|data| data == text || parsed.as_ref() == Some(data))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn structured_content_is_added_unless_the_text_repeats_it() {
        for (text, data, shown) in [
            ("Found 1.", json!({"id": 7}), "Found 1.\n{\"id\":7}"),
            ("{ \"b\": 2, \"a\": 1 }", json!({"a": 1, "b": 2}), "{ \"b\": 2, \"a\": 1 }"),
            ("Noon", json!({"result": "Noon"}), "Noon"),
        ] {
            let result = json!({"content": [{"type": "text", "text": text}], "structuredContent": data});
            assert_eq!(output(&serde_json::from_value(result).unwrap()).text, shown);
        }
    }
}
