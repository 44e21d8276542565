//! Lays a request out in ChatML.

use baton_inference::Vocabulary;
use baton_ports::model::{Request, Turn};

use crate::{Error, calls};

/// Text with more bytes than this for each token of room is refused without being tokenised.
const MAX_BYTES_PER_TOKEN: usize = 32;
/// A model that can think answers at once when its turn opens with this.
const NO_THOUGHTS: &str = "<think>\n\n</think>\n";

/// The tokens of `request`, up to where the answer begins. `None` if there are more than `room`.
pub fn tokens(vocabulary: &Vocabulary, request: &Request, room: usize) -> Result<Option<Vec<u32>>, Error> {
    let opening = if vocabulary.has_token("<think>") { NO_THOUGHTS } else { "" };
    // Encoded apart from what follows, so that an answer has the same tokens when it is read back.
    let (assistant, newline) =
        (vocabulary.encode(&format!("assistant\n{opening}"))?, vocabulary.encode("\n")?);
    let mut tokens = Vec::new();
    for (role, text) in messages(request) {
        if text.len() > room.saturating_sub(tokens.len()) * MAX_BYTES_PER_TOKEN {
            return Ok(None);
        }
        tokens.push(vocabulary.start_of_turn);
        if role == "assistant" {
            tokens.extend(&assistant);
            tokens.extend(vocabulary.encode(&text)?);
        } else {
            tokens.extend(vocabulary.encode(&format!("{role}\n{text}"))?);
        }
        tokens.push(vocabulary.end_of_turn);
        tokens.extend(&newline);
    }
    tokens.push(vocabulary.start_of_turn);
    tokens.extend(assistant);
    Ok((tokens.len() <= room).then_some(tokens))
}

/// Roles and their texts.
fn messages(request: &Request) -> impl Iterator<Item = (&'static str, String)> {
    let turns = request.turns.iter().map(|turn| match turn {
        Turn::User { text, images } if images.is_empty() => ("user", text.clone()),
        Turn::User { text, .. } => ("user", format!("{text}\n[An image that you cannot see.]")),
        // It would copy calls that it cannot make.
        Turn::Assistant { text, .. } if request.tools.is_empty() => ("assistant", text.clone()),
        Turn::Assistant { text, calls, .. } => {
            let text = if text.is_empty() { String::new() } else { format!("{} {text}", calls::REPLY) };
            let lines = Some(text).into_iter().chain(calls.iter().map(calls::written));
            ("assistant", lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"))
        }
        Turn::ToolResult { text, is_error: false, .. } => ("user", format!("Result: {text}")),
        Turn::ToolResult { text, .. } => ("user", format!("Error: {text}")),
    });
    let system = ("system", calls::introduce(&request.tools) + &request.system);
    std::iter::once(system).chain(turns).filter(|(role, text)| *role == "user" || !text.is_empty())
}
