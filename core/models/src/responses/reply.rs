//! Joins a Responses stream into a reply.

use baton_ports::model::{OnText, Reply, Stop, ToolCall, Usage};
use serde_json::{Value, json};

use super::OPAQUE;
use crate::failure::Failure;
use crate::format::{Decoder, Progress, arguments, openai_usage, push_bounded, say};
use crate::value::{items, text};

/// Between two messages of one reply.
const BREAK: &str = "\n\n";

#[derive(Default)]
pub struct ResponsesDecoder {
    progress: Progress,
    streamed: String,
    /// The output index of the message being streamed.
    speaking: Option<u64>,
    /// Finished items only: the copy that opens an item may be cut short.
    output: Vec<Value>,
    stop: Stop,
    usage: Option<Usage>,
}

impl Decoder for ResponsesDecoder {
    fn event(&mut self, event: Value, on_text: &mut OnText<'_>) -> Result<(), Failure> {
        let Some(kind) = text(&event["type"]).strip_prefix("response.") else { return Ok(()) };
        self.progress = Progress::Started;
        match kind {
            "output_text.delta" | "refusal.delta" if !text(&event["delta"]).is_empty() => {
                let index = event["output_index"].as_u64().unwrap_or(0);
                if self.speaking.replace(index).is_some_and(|earlier| earlier != index) {
                    say(&mut self.streamed, BREAK, on_text);
                }
                say(&mut self.streamed, text(&event["delta"]), on_text);
            }
            "output_item.done" if event["item"].is_object() => {
                push_bounded(&mut self.output, event["item"].clone())?
            }
            "completed" | "incomplete" | "failed" | "cancelled" => self.end(kind, &event["response"])?,
            _ => {}
        }
        Ok(())
    }

    fn document(&mut self, response: Value, _: &mut OnText<'_>) -> Result<(), Failure> {
        if !response["output"].is_array() {
            return Ok(());
        }
        self.end(response["status"].as_str().unwrap_or("completed"), &response)
    }

    fn progress(&self) -> Progress {
        self.progress
    }

    fn finish(self: Box<Self>, on_text: &mut OnText<'_>) -> Reply {
        let Self { mut streamed, mut output, stop, usage, .. } = *self;
        let whole = answer(&output);
        if let Some(rest) = whole.strip_prefix(&streamed) {
            say(&mut streamed, rest, on_text);
        }
        let refused =
            output.iter().flat_map(|item| items(&item["content"])).any(|part| part["type"] == "refusal");
        // Other calls, such as xAI's searches, are work that the server has already done.
        let calls = output.iter().filter(|item| item["type"] == "function_call").map(|item| ToolCall {
            id: text(&item["call_id"]).into(),
            name: text(&item["name"]).into(),
            arguments: arguments(&item["arguments"]),
        });
        let calls = calls.collect();
        // Reasoning is refused without the item that it led to.
        while output.pop_if(|item| item["type"] == "reasoning").is_some() {}
        Reply {
            text: if whole.is_empty() { streamed } else { whole },
            calls,
            opaque: worth_replaying(&output).then(|| json!({OPAQUE: output})),
            stop: if refused { Stop::Refused } else { stop },
            usage,
        }
    }
}

impl ResponsesDecoder {
    fn end(&mut self, status: &str, response: &Value) -> Result<(), Failure> {
        self.stop = match status {
            "completed" => Stop::Finished,
            "incomplete" if response["incomplete_details"]["reason"] == "content_filter" => Stop::Refused,
            "incomplete" => Stop::Length,
            _ => return Err(Failure::broke_off()),
        };
        // The closing copy adds what was never streamed, or never finished.
        for item in items(&response["output"]).iter().skip(self.output.len()) {
            push_bounded(&mut self.output, item.clone())?;
        }
        self.usage = openai_usage(&response["usage"], "input_tokens", "output_tokens");
        self.progress = Progress::Ended;
        Ok(())
    }
}

pub fn answer(output: &[Value]) -> String {
    let message = |item: &Value| -> String {
        items(&item["content"])
            .iter()
            .flat_map(|part| [text(&part["text"]), text(&part["refusal"])])
            .collect()
    };
    let messages = output.iter().filter(|item| item["type"] == "message").map(message);
    messages.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(BREAK)
}

/// Whether the items hold more than text and calls, and can stand without the provider's store.
fn worth_replaying(output: &[Value]) -> bool {
    let plain =
        |item: &Value| matches!(text(&item["type"]), "message" | "function_call") && item["phase"].is_null();
    let only_a_reference = |item: &Value| {
        item["type"] == "reasoning"
            && text(&item["encrypted_content"]).is_empty()
            && items(&item["content"]).is_empty()
    };
    !output.iter().all(plain) && !output.iter().any(only_a_reference)
}
