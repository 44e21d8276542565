//! Chat Completions, as strict as OpenAI and the servers that imitate it taken together.

use serde_json::{Value, json};

use super::step::{Answer, Stop};
use super::wire::{self, Checked, Rendered, identifier, list, only_fields, pieces, require, string};
use super::{Dialect, Request, Tokens, Turn};

const FIELDS: &str = "model messages tools tool_choice parallel_tool_calls stream stream_options max_tokens \
    max_completion_tokens reasoning_effort prompt_cache_key response_format user";
const UNANSWERED: &str = "An assistant message with 'tool_calls' must be followed by tool messages";

pub fn read(body: &Value, request: &mut Request) -> Checked {
    only_fields(body, FIELDS)?;
    require(body["stream_options"].is_null() || body["stream"] == true, "'stream_options' needs 'stream'")?;
    request.max_output = body["max_completion_tokens"].as_u64().or(body["max_tokens"].as_u64());
    for tool in list(body, "tools")? {
        require(tool["type"] == "function", "Invalid tool type")?;
        wire::offer_tool(request, &tool["function"], "parameters")?;
    }
    wire::choose(request, &body["tool_choice"])?;
    for (position, message) in list(body, "messages")?.iter().enumerate() {
        request.prompt.push(message.clone());
        let role = string(message, "role")?;
        require(role == "tool" || request.open_calls().is_empty(), UNANSWERED)?;
        let content = wire::content(&message["content"], "text", "image_url")?;
        let calls = list(message, "tool_calls")?;
        let empty = matches!(&content, Turn::User { text, images } if text.is_empty() && images.is_empty());
        require(!empty || !calls.is_empty(), "A message needs 'content' or 'tool_calls'")?;
        match role {
            "system" | "developer" if position == 0 => request.system = content.text().into(),
            "user" => request.turns.push(content),
            "assistant" => {
                request.push_assistant(content.text(), None, message["reasoning_content"].as_str());
                for call in calls {
                    require(call["type"] == "function", "Invalid tool call type")?;
                    let is_signed = request.dialect == Some(Dialect::Gemini);
                    only_fields(
                        call,
                        if is_signed { "id type function extra_content" } else { "id type function" },
                    )?;
                    let call = wire::function_call(identifier(call, "id")?, &call["function"])?;
                    request.push_assistant("", Some(call), None);
                }
            }
            "tool" => request
                .push_result(string(message, "tool_call_id")?, content.text().into())
                .ok_or("A message with role 'tool' must answer a preceding message with 'tool_calls'")?,
            role => return Err(format!("Role '{role}' is not allowed at messages[{position}]")),
        }
    }
    require(request.open_calls().is_empty(), UNANSWERED)
}

pub fn render(request: &Request, answer: &Answer, tokens: Tokens, serial: usize) -> Rendered {
    let envelope = |object: &str, choices: Value, usage: &Value| {
        json!({
            "id": format!("chatcmpl-{serial}"), "object": object, "created": 1, "model": request.model,
            "choices": choices, "usage": usage,
        })
    };
    let chunk = |choices, usage| format!("data: {}\n\n", envelope("chat.completion.chunk", choices, usage));
    let delta = |delta| chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]), &Value::Null);

    let text = Some(&answer.text).filter(|text| !text.is_empty());
    let mut message = json!({"role": "assistant", "content": text, "refusal": null});
    let mut events = vec![delta(json!({"role": "assistant", "content": ""}))];
    if let Some(thought) = &answer.thought {
        message["reasoning_content"] = json!(thought);
        events.extend(pieces(thought).iter().map(|piece| delta(json!({"reasoning_content": piece}))));
    }
    events.extend(pieces(&answer.text).iter().map(|piece| delta(json!({"content": piece}))));
    let mut calls = Vec::new();
    for (index, (name, arguments)) in answer.calls.iter().enumerate() {
        let id = format!("call_{serial}_{index}");
        let mut whole =
            json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
        let function = json!({"name": name, "arguments": ""});
        let mut first = json!({"index": index, "id": id, "type": "function", "function": function});
        if request.dialect == Some(Dialect::Gemini) && index == 0 {
            let extra = json!({"google": {"thought_signature": wire::digest(&id)}});
            (whole["extra_content"], first["extra_content"]) = (extra.clone(), extra);
        }
        calls.push(whole);
        let rest =
            pieces(arguments).into_iter().map(|p| json!({"index": index, "function": {"arguments": p}}));
        events.extend([first].into_iter().chain(rest).map(|call| delta(json!({"tool_calls": [call]}))));
    }
    let finish = match answer.stop {
        Stop::Finished if calls.is_empty() => "stop",
        Stop::Finished => "tool_calls",
        Stop::Length => "length",
        Stop::Refused => "content_filter",
    };
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }

    let prompt = tokens.input + tokens.cached + tokens.cache_write;
    let usage = json!({
        "prompt_tokens": prompt, "completion_tokens": tokens.output, "total_tokens": prompt + tokens.output,
        "prompt_tokens_details": {"cached_tokens": tokens.cached, "cache_write_tokens": tokens.cache_write},
        "completion_tokens_details": {"reasoning_tokens": tokens.output / 2},
    });
    let mut ending = vec![chunk(json!([{"index": 0, "delta": {}, "finish_reason": finish}]), &Value::Null)];
    if request.body["stream_options"]["include_usage"] == true || request.dialect == Some(Dialect::Mistral) {
        ending.push(chunk(json!([]), &usage));
    }
    ending.push("data: [DONE]\n\n".into());
    let choices = json!([{"index": 0, "message": message, "finish_reason": finish}]);
    let error = json!({"error": {"message": "The server had an error", "type": "server_error"}});
    let whole = envelope("chat.completion", choices, &usage);
    Rendered { whole, events, ending, error: format!("data: {error}\n\n") }
}
