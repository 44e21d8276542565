//! Joins Ollama's stream into a reply. Each line says what a chunk of Chat Completions would.

use baton_ports::model::{OnText, Reply};
use serde_json::{Value, json};

use crate::chat::ChatDecoder;
use crate::failure::Failure;
use crate::format::{Decoder, Progress};

#[derive(Default)]
pub struct OllamaDecoder(ChatDecoder);

impl Decoder for OllamaDecoder {
    fn event(&mut self, line: Value, on_text: &mut OnText<'_>) -> Result<(), Failure> {
        let Some(done) = line["done"].as_bool() else { return Ok(()) };
        let message = &line["message"];
        let delta = json!({"content": message["content"], "reasoning": message["thinking"], "tool_calls": message["tool_calls"]});
        let usage =
            json!({"prompt_tokens": line["prompt_eval_count"], "completion_tokens": line["eval_count"]});
        let chunk =
            json!({"choices": [{"delta": delta, "finish_reason": line["done_reason"]}], "usage": usage});
        self.0.event(chunk, on_text)?;
        if done {
            self.0.done();
        }
        Ok(())
    }

    fn document(&mut self, document: Value, on_text: &mut OnText<'_>) -> Result<(), Failure> {
        self.event(document, on_text)
    }

    fn progress(&self) -> Progress {
        self.0.progress()
    }

    fn finish(self: Box<Self>, on_text: &mut OnText<'_>) -> Reply {
        Box::new(self.0).finish(on_text)
    }
}
