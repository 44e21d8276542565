//! Joins a Chat Completions stream into a reply.

use baton_ports::model::{OnText, Reply, Stop, ToolCall};
use serde_json::{Value, json};

use super::think::ThinkFilter;
use super::{OPAQUE, OPAQUE_CALLS};
use crate::failure::Failure;
use crate::format::{Decoder, Progress, append, arguments, openai_usage, push_bounded, say};
use crate::value::{items, text};

#[derive(Default)]
pub struct ChatDecoder {
    progress: Progress,
    reply: Reply,
    think: ThinkFilter,
    calls: Vec<Streamed>,
    /// The field that this server puts reasoning in, and its text.
    reasoning: Option<(&'static str, String)>,
    /// OpenRouter's signed form of the same.
    reasoning_details: Vec<Value>,
}

struct Streamed {
    /// What its fragments carry.
    index: Option<u64>,
    call: ToolCall,
    /// Its `extra_content`, or null.
    extra: Value,
}

impl Decoder for ChatDecoder {
    fn event(&mut self, chunk: Value, on_text: &mut OnText<'_>) -> Result<(), Failure> {
        self.reply.usage =
            openai_usage(&chunk["usage"], "prompt_tokens", "completion_tokens").or(self.reply.usage);
        let choice = &chunk["choices"][0];
        if let Some(delta) = [&choice["delta"], &choice["message"]].into_iter().find(|part| part.is_object())
        {
            self.progress = self.progress.max(Progress::Started);
            self.take_text(delta, on_text);
            self.take_reasoning(delta)?;
            for fragment in items(&delta["tool_calls"]) {
                self.take_call(fragment)?;
            }
        }
        match text(&choice["finish_reason"]) {
            "" => return Ok(()),
            "error" | "abort" | "insufficient_system_resource" => return Err(Failure::broke_off()),
            "length" | "model_length" => self.reply.stop = Stop::Length,
            "content_filter" => self.reply.stop = Stop::Refused,
            _ => {}
        }
        self.progress = Progress::Answered;
        Ok(())
    }

    fn document(&mut self, document: Value, on_text: &mut OnText<'_>) -> Result<(), Failure> {
        if document["choices"][0]["message"].is_object() {
            self.event(document, on_text)?;
            self.done();
        }
        Ok(())
    }

    fn done(&mut self) {
        if self.progress > Progress::Nothing {
            self.progress = Progress::Ended;
        }
    }

    fn progress(&self) -> Progress {
        self.progress
    }

    fn finish(self: Box<Self>, on_text: &mut OnText<'_>) -> Reply {
        let mut reply = self.reply;
        say(&mut reply.text, &self.think.finish(), on_text);
        let extras: Vec<Value>;
        (reply.calls, extras) =
            self.calls.into_iter().map(|streamed| (streamed.call, streamed.extra)).unzip();
        reply.opaque = if self.reasoning_details.is_empty() {
            self.reasoning.map(|(field, thought)| json!({OPAQUE: {field: thought}}))
        } else {
            Some(json!({OPAQUE: {"reasoning_details": self.reasoning_details}}))
        };
        if !extras.iter().all(Value::is_null) {
            reply.opaque.get_or_insert_default()[OPAQUE_CALLS] = extras.into();
        }
        reply
    }
}

impl ChatDecoder {
    fn take_text(&mut self, delta: &Value, on_text: &mut OnText<'_>) {
        let parts = items(&delta["content"]).iter().filter(|part| part["type"] == "text");
        for piece in parts.map(|part| &part["text"]).chain([&delta["content"], &delta["refusal"]]) {
            say(&mut self.reply.text, &self.think.push(text(piece)), on_text);
        }
        if !text(&delta["refusal"]).is_empty() {
            self.reply.stop = Stop::Refused;
        }
    }

    fn take_reasoning(&mut self, delta: &Value) -> Result<(), Failure> {
        // Some servers send the same words in both.
        if let Some(field) =
            ["reasoning_content", "reasoning"].into_iter().find(|f| !text(&delta[f]).is_empty())
        {
            self.reasoning.get_or_insert((field, String::new())).1.push_str(text(&delta[field]));
        }
        for detail in items(&delta["reasoning_details"]) {
            let field = match text(&detail["type"]) {
                "reasoning.text" => Some("text"),
                "reasoning.summary" => Some("summary"),
                _ => None,
            };
            // A block's signature closes it, and covers all of its text, which is streamed in pieces.
            let open = self.reasoning_details.last_mut().filter(|last| {
                last["type"] == detail["type"]
                    && last["index"] == detail["index"]
                    && text(&last["signature"]).is_empty()
            });
            match (open, field) {
                (Some(open), Some(field)) => {
                    append(open, field, text(&detail[field]));
                    for (name, value) in detail.as_object().into_iter().flatten() {
                        if name != field && !value.is_null() {
                            open[name] = value.clone();
                        }
                    }
                }
                _ => push_bounded(&mut self.reasoning_details, detail.clone())?,
            }
        }
        Ok(())
    }

    /// Local servers may give every call index 0 or none, leave out ids, or repeat the name.
    fn take_call(&mut self, fragment: &Value) -> Result<(), Failure> {
        let index = fragment["index"].as_u64();
        let (id, name) = (text(&fragment["id"]), text(&fragment["function"]["name"]));
        let more = arguments(&fragment["function"]["arguments"]);
        let is_another = |call: &ToolCall| {
            let both_named = !name.is_empty() && !call.name.is_empty();
            let other_id = !id.is_empty() && !call.id.is_empty() && id != call.id;
            let same_id = !id.is_empty() && id == call.id;
            let restarts = || (!same_id || !more.is_empty()) && is_whole(&call.arguments);
            both_named && (other_id || name != call.name || restarts())
        };
        let extra = &fragment["extra_content"];
        let latest = self.calls.iter_mut().rev().find(|streamed| index.is_none() || streamed.index == index);
        let Some(Streamed { call, extra: kept, .. }) = latest.filter(|streamed| !is_another(&streamed.call))
        else {
            let call = ToolCall { id: id.into(), name: name.into(), arguments: more };
            return push_bounded(&mut self.calls, Streamed { index, call, extra: extra.clone() });
        };
        if !extra.is_null() {
            *kept = extra.clone();
        }
        for (known, sent) in [(&mut call.id, id), (&mut call.name, name)] {
            if known.is_empty() {
                known.push_str(sent);
            }
        }
        call.arguments.push_str(&more);
        Ok(())
    }
}

fn is_whole(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}') && baton_ports::json::parse::<Value>(arguments).is_ok()
}
