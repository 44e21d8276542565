//! Anthropic Messages, with each thinking block bound to everything before it.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::step::{Answer, Stop};
use super::wire::{self, Checked, Rendered, digest, event, identifier, list, only_fields, require, string};
use super::{Call, Request, Tokens, Turn};

const FIELDS: &str = "model system messages tools tool_choice max_tokens stream output_config cache_control \
    thinking metadata";
const UNANSWERED: &str = "`tool_use` ids were found without `tool_result` blocks immediately after";
const REBOUND: &str = "Invalid `signature` in `thinking` block: it is bound to a different conversation";

pub fn read(body: &Value, request: &mut Request) -> Checked {
    let version = request.headers.get("anthropic-version");
    let known = version.is_some_and(|sent| sent == "2023-06-01" || sent == "2026-10-21");
    require(known, "anthropic-version: header is required")?;
    only_fields(body, FIELDS)?;
    request.max_output = body["max_tokens"].as_u64();
    require(request.max_output.is_some_and(|cap| cap > 0), "max_tokens: Field required")?;
    for tool in list(body, "tools")? {
        wire::offer_tool(request, tool, "input_schema")?;
    }
    wire::choose(request, &body["tool_choice"])?;

    let mut marks = usize::from(body.get("cache_control").is_some());
    let mut call_ids = HashSet::new();
    let mut note = |request: &mut Request, role: &str, block: &Value| {
        marks += usize::from(block.get("cache_control").is_some());
        require(marks <= 4, "A maximum of 4 blocks with cache_control may be provided")?;
        let fresh = block["type"] != "tool_use" || call_ids.insert(block["id"].to_string());
        request.prompt.push(json!([role, wire::unmarked(block)]));
        require(fresh, "`tool_use` ids must be unique")
    };
    for block in blocks(body, "system")? {
        request.system.push_str(text(&block)?);
        note(request, "system", &block)?;
    }
    for message in list(body, "messages")? {
        let (role, blocks) = (string(message, "role")?, blocks(message, "content")?);
        let last = blocks.last().ok_or("all messages must have non-empty content")?;
        require(last["type"] != "thinking", "The final block in a message cannot be `thinking`")?;
        require(role == "user" || request.open_calls().is_empty(), UNANSWERED)?;
        let (mut said, mut images) = (String::new(), Vec::new());
        for block in &blocks {
            match (role, string(block, "type")?) {
                ("user", "tool_result") => {
                    require(said.is_empty() && images.is_empty(), UNANSWERED)?;
                    let content = self::blocks(block, "content")?;
                    let (shown, written): (Vec<_>, Vec<_>) =
                        content.iter().partition(|block| block["type"] == "image");
                    let result = written.into_iter().map(text).collect::<Checked<String>>()?;
                    request
                        .push_result(string(block, "tool_use_id")?, result)
                        .ok_or("unexpected `tool_use_id` found in `tool_result` blocks")?;
                    if let Some(Turn::ToolResult(result)) = request.turns.last_mut() {
                        result.images = shown.into_iter().map(image).collect::<Checked<_>>()?;
                    }
                }
                ("user", "text") => said.push_str(text(block)?),
                ("user", "image") => images.push(image(block)?),
                ("assistant", _) => read_assistant(block, request)?,
                (role, kind) => return Err(format!("Unexpected `{kind}` block in role `{role}`")),
            }
            note(request, role, block)?;
        }
        require(role != "user" || request.open_calls().is_empty(), UNANSWERED)?;
        if !said.is_empty() || !images.is_empty() {
            request.turns.push(Turn::User { text: said, images });
        }
    }
    let prefilled = matches!(request.turns.last(), Some(Turn::Assistant { .. }));
    require(!prefilled, "The conversation must end with a user message")
}

fn read_assistant(block: &Value, request: &mut Request) -> Checked {
    match string(block, "type")? {
        "text" => request.push_assistant(text(block)?, None, None),
        "tool_use" => {
            require(block["input"].is_object(), "tool_use.input: Input should be a valid dictionary")?;
            let (id, name) = (identifier(block, "id")?.into(), identifier(block, "name")?.into());
            request.push_assistant("", Some(Call { id, name, arguments: block["input"].clone() }), None);
        }
        "thinking" => {
            only_fields(block, "type thinking signature")?;
            let thought = string(block, "thinking")?;
            // Earlier thinking may have been removed from the start, and then the link is not checked.
            let expected = sign(request, thought);
            let sent = string(block, "signature")?;
            let holds = if expected.ends_with('.') { sent.starts_with(&expected) } else { sent == expected };
            require(holds, REBOUND)?;
            request.push_assistant("", None, Some(thought));
        }
        kind => return Err(format!("Unexpected `{kind}` block in role `assistant`")),
    }
    Ok(())
}

/// A digest of the thought and all before it but thinking, then a link to the latest thinking.
fn sign(request: &Request, thought: &str) -> String {
    let (thinking, rest): (Vec<_>, Vec<_>) =
        request.prompt.iter().partition(|entry| entry[1]["type"] == "thinking");
    format!("{}.{}", digest(&(rest, thought)), thinking.last().map(digest).unwrap_or_default())
}

fn blocks(object: &Value, field: &str) -> Checked<Vec<Value>> {
    match &object[field] {
        Value::String(text) => Ok(vec![json!({"type": "text", "text": text})]),
        _ => list(object, field).map(<[Value]>::to_vec),
    }
}

fn image(block: &Value) -> Checked<(String, Vec<u8>)> {
    wire::image(string(&block["source"], "media_type")?, string(&block["source"], "data")?)
}

fn text(block: &Value) -> Checked<&str> {
    let text = string(block, "text")?;
    require(!text.trim().is_empty(), "text content blocks must be non-empty")?;
    Ok(text)
}

pub fn render(request: &Request, answer: &Answer, tokens: Tokens, serial: usize) -> Rendered {
    let deltas = |kind: &str, field: &str, text: &str| -> Vec<Value> {
        wire::pieces(text).iter().map(|piece| json!({"type": kind, field: piece})).collect()
    };
    // Each block as it starts, its deltas, and as it ends.
    let mut blocks = Vec::new();
    if let Some(thought) = &answer.thought {
        let signature = sign(request, thought);
        let mut deltas = deltas("thinking_delta", "thinking", thought);
        deltas.push(json!({"type": "signature_delta", "signature": signature}));
        let whole = json!({"type": "thinking", "thinking": thought, "signature": signature});
        blocks.push((json!({"type": "thinking", "thinking": "", "signature": ""}), deltas, whole));
    }
    if !answer.text.is_empty() {
        let block = |text: &str| json!({"type": "text", "text": text});
        blocks.push((block(""), deltas("text_delta", "text", &answer.text), block(&answer.text)));
    }
    for (index, (name, arguments)) in answer.calls.iter().enumerate() {
        let id = format!("toolu_{serial}_{index}");
        let block = |input| json!({"type": "tool_use", "id": id, "name": name, "input": input});
        let whole = block(serde_json::from_str(arguments).unwrap_or_else(|_| json!({})));
        blocks.push((block(json!({})), deltas("input_json_delta", "partial_json", arguments), whole));
    }

    let mut message = json!({
        "id": format!("msg_{serial}"), "type": "message", "role": "assistant", "model": request.model,
        "content": [], "stop_reason": null, "stop_sequence": null,
        "usage": {
            "input_tokens": tokens.input, "output_tokens": 1,
            "cache_read_input_tokens": tokens.cached, "cache_creation_input_tokens": tokens.cache_write,
        },
    });
    let mut events = vec![json!({"type": "message_start", "message": message}), json!({"type": "ping"})];
    for (index, (start, deltas, _)) in blocks.iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events.extend(
            deltas.iter().map(|d| json!({"type": "content_block_delta", "index": index, "delta": d})),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let stop = match answer.stop {
        Stop::Finished if answer.calls.is_empty() => "end_turn",
        Stop::Finished => "tool_use",
        Stop::Length => "max_tokens",
        Stop::Refused => "refusal",
    };
    message["content"] = blocks.into_iter().map(|(_, _, whole)| whole).collect();
    message["stop_reason"] = json!(stop);
    message["usage"]["output_tokens"] = json!(tokens.output);
    let totals = json!({
        "type": "message_delta", "delta": {"stop_reason": stop, "stop_sequence": null},
        "usage": {"input_tokens": null, "output_tokens": tokens.output},
    });
    Rendered {
        whole: message,
        events: events.into_iter().map(event).collect(),
        ending: vec![event(totals), event(json!({"type": "message_stop"}))],
        error: event(
            json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
        ),
    }
}
