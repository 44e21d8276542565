//! Joins an Anthropic Messages stream into a reply.

use baton_ports::model::{OnText, Reply, Stop, ToolCall, Usage};
use serde_json::{Value, json};

use super::OPAQUE;
use crate::failure::Failure;
use crate::format::{Decoder, Progress, append, arguments, push_bounded};
use crate::value::{items, text};

#[derive(Default)]
pub struct AnthropicDecoder {
    progress: Progress,
    blocks: Vec<Block>,
    stop: Stop,
    usage: Usage,
}

struct Block {
    index: Option<u64>,
    content: Value,
    /// A call's input as it is streamed, which may never become JSON.
    arguments: String,
}

impl Decoder for AnthropicDecoder {
    fn event(&mut self, event: Value, on_text: &mut OnText<'_>) -> Result<(), Failure> {
        let index = event["index"].as_u64();
        match text(&event["type"]) {
            "message_start" => self.take_usage(&event["message"]["usage"]),
            "content_block_start" => self.start_block(index, &event["content_block"], on_text)?,
            "content_block_delta" => self.take_delta(index, &event["delta"], on_text)?,
            "message_delta" => {
                self.take_stop(&event["delta"]);
                self.take_usage(&event["usage"]);
            }
            "message_stop" => self.progress = Progress::Ended,
            "ping" => {}
            _ => return Ok(()),
        }
        self.progress = self.progress.max(Progress::Started);
        Ok(())
    }

    fn document(&mut self, message: Value, on_text: &mut OnText<'_>) -> Result<(), Failure> {
        if message["content"].is_array() {
            for block in items(&message["content"]) {
                self.start_block(None, block, on_text)?;
            }
            self.take_stop(&message);
            self.take_usage(&message["usage"]);
            self.progress = Progress::Ended;
        }
        Ok(())
    }

    fn progress(&self) -> Progress {
        self.progress
    }

    fn finish(self: Box<Self>, _: &mut OnText<'_>) -> Reply {
        let Self { blocks, stop, usage, .. } = *self;
        let calls = blocks.iter().filter(|block| block.content["type"] == "tool_use").map(|block| {
            // A streamed call opens with an empty input, which is no answer if it was cut off there.
            let streamed =
                !block.arguments.is_empty() || (stop == Stop::Length && block.content["input"] == json!({}));
            ToolCall {
                id: text(&block.content["id"]).into(),
                name: text(&block.content["name"]).into(),
                arguments: if streamed {
                    block.arguments.clone()
                } else {
                    arguments(&block.content["input"])
                },
            }
        });
        let calls = calls.collect();
        let content: Vec<_> = blocks.into_iter().map(|block| block.content).collect();
        Reply {
            text: answer(&content),
            calls,
            opaque: content.iter().any(is_thinking).then(|| json!({OPAQUE: content})),
            stop,
            usage: Some(usage).filter(|usage| *usage != Usage::default()),
        }
    }
}

impl AnthropicDecoder {
    fn start_block(
        &mut self,
        index: Option<u64>,
        content: &Value,
        on_text: &mut OnText<'_>,
    ) -> Result<(), Failure> {
        if content["type"] == "text" && !text(&content["text"]).is_empty() {
            on_text(text(&content["text"]));
        }
        push_bounded(&mut self.blocks, Block { index, content: content.clone(), arguments: String::new() })
    }

    fn take_delta(
        &mut self,
        index: Option<u64>,
        delta: &Value,
        on_text: &mut OnText<'_>,
    ) -> Result<(), Failure> {
        let block = self.blocks.iter_mut().rfind(|block| block.index == index);
        let block = block.ok_or_else(|| Failure::malformed("continued a block that it had not started"))?;
        match text(&delta["type"]).strip_suffix("_delta") {
            Some("input_json") => block.arguments.push_str(text(&delta["partial_json"])),
            Some(field @ ("text" | "thinking" | "signature")) => {
                let more = text(&delta[field]);
                append(&mut block.content, field, more);
                if field == "text" && block.content["type"] == "text" && !more.is_empty() {
                    on_text(more);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn take_stop(&mut self, holder: &Value) {
        match text(&holder["stop_reason"]) {
            "max_tokens" | "model_context_window_exceeded" => self.stop = Stop::Length,
            "refusal" => self.stop = Stop::Refused,
            _ => {}
        }
    }

    /// The figures are running totals, and an event may leave any of them out.
    fn take_usage(&mut self, usage: &Value) {
        let counts = [
            (&mut self.usage.input, "input_tokens"),
            (&mut self.usage.cached, "cache_read_input_tokens"),
            (&mut self.usage.cache_write, "cache_creation_input_tokens"),
            (&mut self.usage.output, "output_tokens"),
        ];
        for (count, field) in counts {
            *count = usage[field].as_u64().unwrap_or(*count);
        }
    }
}

pub fn answer(blocks: &[Value]) -> String {
    blocks.iter().filter(|block| block["type"] == "text").map(|block| text(&block["text"])).collect()
}

pub fn is_thinking(block: &Value) -> bool {
    matches!(text(&block["type"]), "thinking" | "redacted_thinking")
}
