//! Writes one reply. Everything here blocks.

use std::ops::ControlFlow;

use baton_inference::{Event, Generator, Prompt, Written};
use baton_ports::model::{Reply, Request, Stop, Turn, Usage};
use tokio::sync::{mpsc, watch};

use crate::{Error, calls, prompt};

/// A prompt must leave room for an answer of this many tokens.
const MIN_ANSWER: usize = 64;
/// Code says this, because a small model would sooner invent what an image shows.
pub const NO_IMAGES: &str = "(I cannot see images, so this answers the text alone.)\n\n";

pub struct Listeners {
    /// The reply's text as it comes. The work stops once nobody is receiving.
    pub text: mpsc::UnboundedSender<String>,
    pub status: watch::Sender<String>,
}

pub fn answer(
    generator: &mut Generator,
    request: &Request,
    context: usize,
    listeners: &Listeners,
) -> Result<Reply, Error> {
    let context = context.min(generator.network().architecture().max_position_embeddings);
    let max_output = request.max_output as usize;
    let room = context.saturating_sub(max_output.min(MIN_ANSWER));
    let tokens = prompt::tokens(generator.vocabulary(), request, room)?.ok_or(Error::Overflow(context))?;
    let (length, grammar) = (tokens.len(), calls::grammar(&request.tools, &request.choice));
    // A call's arguments must often repeat an address or a figure.
    let (avoids_repeats, max_output) = (grammar.is_none(), max_output.min(context - length));
    let mut prompt = Prompt { tokens, grammar, max_output, avoids_repeats, context };

    let mut draft = write(generator, &prompt, request, listeners)?;
    let Written { is_finished, cached, tokens: mut output } = draft.written;
    // A call fell into a loop, and the same prompt would lead there again.
    if !is_finished && !avoids_repeats && draft.text.is_empty() && output < max_output {
        (prompt.avoids_repeats, prompt.max_output) = (true, max_output - output);
        draft = write(generator, &prompt, request, listeners)?;
        output += draft.written.tokens;
    }
    let Draft { raw, text, written } = draft;

    let usage = Usage {
        input: (length - cached) as u64,
        cached: cached as u64,
        output: output as u64,
        ..Usage::default()
    };
    let stop = if written.is_finished { Stop::Finished } else { Stop::Length };
    // A call that was cut off is dropped, so each that is given fits its schema.
    let call = calls::read(&raw, &request.tools, format!("call{}", request.turns.len()));
    let calls = call.into_iter().filter(|_| written.is_finished).collect();
    Ok(Reply { text, calls, stop, usage: Some(usage), opaque: None })
}

struct Draft {
    raw: String,
    /// What the listeners have been sent.
    text: String,
    written: Written,
}

fn write(
    generator: &mut Generator,
    prompt: &Prompt,
    request: &Request,
    listeners: &Listeners,
) -> Result<Draft, Error> {
    let preface = if asks_about_images(request) { NO_IMAGES } else { "" };
    let (mut raw, mut text) = (String::new(), String::new());
    let written = generator.write(prompt, &mut |event| {
        match event {
            Event::Reading { done, total } => {
                listeners.set_status(format!("reading, {}%", done * 100 / total))
            }
            Event::Text(piece) => {
                listeners.set_status("writing".to_owned());
                raw += &piece;
                let said = if request.tools.is_empty() { &raw } else { calls::text_of(&raw) };
                if !said.is_empty() {
                    let before = std::mem::replace(&mut text, format!("{preface}{said}"));
                    listeners.text.send(text.get(before.len()..).unwrap_or_default().to_owned()).ok();
                }
            }
        }
        if listeners.text.is_closed() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    Ok(Draft { raw, text, written })
}

impl Listeners {
    fn set_status(&self, status: String) {
        self.status.send_if_modified(|told| std::mem::replace(told, status) != *told);
    }
}

fn asks_about_images(request: &Request) -> bool {
    let is_answer = |turn: &Turn| matches!(turn, Turn::Assistant { calls, .. } if calls.is_empty());
    let mut unanswered = request.turns.iter().rev().take_while(|turn| !is_answer(turn));
    unanswered.any(|turn| matches!(turn, Turn::User { images, .. } if !images.is_empty()))
}
