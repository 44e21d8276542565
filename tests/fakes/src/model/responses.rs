//! Responses, with nothing stored: an item's id ties it to the reasoning that it came with.

use serde_json::{Value, json};

use super::step::{Answer, Stop};
use super::wire::{self, Checked, Rendered, digest, identifier, list, only_fields, pieces, require, string};
use super::{Request, Tokens};

const FIELDS: &str = "model input tools tool_choice parallel_tool_calls stream store include reasoning \
    max_output_tokens prompt_cache_key text";
const UNANSWERED: &str = "No tool output found for function call";

pub fn read(body: &Value, request: &mut Request) -> Checked {
    only_fields(body, FIELDS)?;
    request.max_output = body["max_output_tokens"].as_u64();
    require(request.max_output.is_none_or(|cap| cap >= 16), "'max_output_tokens' is below 16")?;
    let is_multi_agent = request.model.contains("multi-agent");
    require(
        !is_multi_agent || request.max_output.is_none(),
        "Multi-agent models do not support an output cap",
    )?;
    for tool in list(body, "tools")? {
        if is_multi_agent {
            let is_hosted = tool["type"] == "web_search" || tool["type"] == "x_search";
            require(is_hosted, "Client-side tools are not supported for multi-agent models")?;
            continue;
        }
        require(
            tool["type"] == "function" && tool["strict"].is_boolean(),
            "A tool needs 'type' and 'strict'",
        )?;
        wire::offer_tool(request, tool, "parameters")?;
    }
    wire::choose(request, &body["tool_choice"])?;
    let input = list(body, "input")?;
    check_reasoning(input)?;
    for item in input {
        request.prompt.push(item.clone());
        match (item["type"].as_str().unwrap_or("message"), item["role"].as_str()) {
            ("message", Some("assistant")) => {
                request.push_assistant(
                    wire::content(&item["content"], "output_text", "")?.text(),
                    None,
                    None,
                );
            }
            ("message", Some(role @ ("system" | "developer" | "user"))) => {
                require(request.open_calls().is_empty(), UNANSWERED)?;
                let content = wire::content(&item["content"], "input_text", "input_image")?;
                match role {
                    "user" => request.turns.push(content),
                    _ => request.system.push_str(content.text()),
                }
            }
            ("reasoning", _) => request.push_assistant("", None, item["summary"][0]["text"].as_str()),
            ("function_call", _) => {
                require(request.new_results().is_empty() || request.open_calls().is_empty(), UNANSWERED)?;
                let call = wire::function_call(identifier(item, "call_id")?, item)?;
                request.push_assistant("", Some(call), None);
            }
            ("function_call_output", _) => request
                .push_result(string(item, "call_id")?, string(item, "output")?.into())
                .ok_or("No tool call found for function call output")?,
            (kind, _) => return Err(format!("Invalid input item of type '{kind}'")),
        }
    }
    require(request.open_calls().is_empty(), UNANSWERED)
}

/// The items that follow reasoning item `rs_7` have ids that end in `_rs_7`.
fn check_reasoning(input: &[Value]) -> Checked {
    let mut latest = "";
    for (position, item) in input.iter().enumerate() {
        let id = item["id"].as_str().unwrap_or_default();
        if item["type"] == "reasoning" {
            let intact = item["encrypted_content"] == seal(id, &item["summary"]);
            require(intact, "The encrypted content of a reasoning item could not be verified")?;
            let next = input.get(position + 1).and_then(|next| next["id"].as_str()).unwrap_or_default();
            require(next.ends_with(id), "A reasoning item was provided without its required following item")?;
            latest = id;
        } else if id.contains("_rs_") {
            let paired = !latest.is_empty() && id.ends_with(latest);
            require(paired, "An item was provided without its required 'reasoning' item")?;
        }
    }
    Ok(())
}

fn seal(id: &str, summary: &Value) -> String {
    digest(&(id, summary))
}

pub fn render(request: &Request, answer: &Answer, tokens: Tokens, serial: usize) -> Rendered {
    let output = output(request, answer, serial);
    let mut response = json!({
        "id": format!("resp_{serial}"), "object": "response", "created_at": 1, "model": request.model,
        "status": "in_progress", "output": [], "usage": null, "error": null, "incomplete_details": null,
        "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
    });
    let mut events = vec![json!({"type": "response.created", "response": response})];
    for (index, item) in output.iter().enumerate() {
        events.extend(item_events(item).into_iter().map(|mut event| {
            event["output_index"] = json!(index);
            event
        }));
    }

    let (status, reason) = match answer.stop {
        Stop::Finished => ("completed", None),
        Stop::Length => ("incomplete", Some("max_output_tokens")),
        Stop::Refused => ("incomplete", Some("content_filter")),
    };
    let input = tokens.input + tokens.cached + tokens.cache_write;
    let mut failed = response.clone();
    failed["status"] = json!("failed");
    failed["error"] = json!({"code": "server_error", "message": "The server had an error"});
    response["status"] = json!(status);
    response["incomplete_details"] = json!(reason.map(|reason| json!({"reason": reason})));
    response["output"] = output.into();
    response["usage"] = json!({
        "input_tokens": input, "output_tokens": tokens.output, "total_tokens": input + tokens.output,
        "input_tokens_details": {"cached_tokens": tokens.cached, "cache_write_tokens": tokens.cache_write},
        "output_tokens_details": {"reasoning_tokens": tokens.output / 2},
    });

    let numbered = |(number, mut event): (usize, Value)| {
        event["sequence_number"] = json!(number);
        wire::event(event)
    };
    let last = events.len();
    Rendered {
        events: events.into_iter().enumerate().map(numbered).collect(),
        ending: vec![numbered((last, json!({"type": format!("response.{status}"), "response": response})))],
        error: numbered((last, json!({"type": "response.failed", "response": failed}))),
        whole: response,
    }
}

fn output(request: &Request, answer: &Answer, serial: usize) -> Vec<Value> {
    let mut output = Vec::new();
    let mut tie = serial.to_string();
    if let Some(thought) = &answer.thought {
        tie = format!("rs_{serial}");
        let summary = json!([{"type": "summary_text", "text": thought}]);
        let asked = request.body["include"][0] == "reasoning.encrypted_content";
        let sealed = asked.then(|| seal(&tie, &summary));
        output.push(json!({"type": "reasoning", "id": tie, "summary": summary, "encrypted_content": sealed}));
    }
    if !answer.text.is_empty() {
        output.push(json!({
            "type": "message", "id": format!("msg_{tie}"), "role": "assistant", "status": "completed",
            "phase": if answer.calls.is_empty() { "final_answer" } else { "commentary" },
            "content": [{"type": "output_text", "text": answer.text, "annotations": []}],
        }));
    }
    output.extend(answer.calls.iter().enumerate().map(|(index, (name, arguments))| {
        json!({
            "type": "function_call", "id": format!("fc_{index}_{tie}"), "status": "completed",
            "call_id": format!("call_{serial}_{index}"), "name": name, "arguments": arguments,
        })
    }));
    output
}

fn item_events(item: &Value) -> Vec<Value> {
    let deltas = |kind: &'static str, text: &Value| {
        let pieces = pieces(text.as_str().unwrap_or_default()).into_iter();
        pieces.map(move |piece| json!({"type": kind, "item_id": item["id"], "delta": piece}))
    };
    let (mut added, mut events) = (item.clone(), Vec::new());
    if item["type"] == "message" {
        added["content"] = json!([]);
        let part = json!({"type": "output_text", "text": "", "annotations": []});
        events.push(json!({"type": "response.content_part.added", "item_id": item["id"], "part": part}));
        events.extend(deltas("response.output_text.delta", &item["content"][0]["text"]));
        events.iter_mut().for_each(|event| event["content_index"] = json!(0));
        events.iter_mut().skip(1).for_each(|event| event["logprobs"] = json!([]));
    } else if item["type"] == "function_call" {
        added["arguments"] = json!("");
        events.extend(deltas("response.function_call_arguments.delta", &item["arguments"]));
    } else {
        added["encrypted_content"] = json!("cut short");
        events.extend(deltas("response.reasoning_summary_text.delta", &item["summary"][0]["text"]));
        events.iter_mut().for_each(|event| event["summary_index"] = json!(0));
    }
    events.insert(0, json!({"type": "response.output_item.added", "item": added}));
    events.push(json!({"type": "response.output_item.done", "item": item}));
    events
}
