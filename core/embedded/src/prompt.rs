//! Between text and tokens, in the ChatML layout that SmolLM2 was trained on.

use std::borrow::Cow;

use baton_engine::model::{Request, Turn};
use tokenizers::Tokenizer;

use crate::Error;

/// Text with more bytes than this for each token of room is refused without being tokenised.
const MAX_BYTES_PER_TOKEN: usize = 32;

pub struct Vocabulary {
    tokenizer: Tokenizer,
    start: u32,
    end: u32,
    special: Vec<u32>,
}

impl Vocabulary {
    pub fn parse(json: &str) -> Result<Self, Error> {
        let wrong = |why: String| Error::unusable(format!("tokenizer.json: {why}"));
        let mut tokenizer = Tokenizer::from_bytes(json).map_err(|cause| wrong(cause.to_string()))?;
        // A marker that someone types is then spelt out like any other text, so it cannot end a turn.
        tokenizer.set_encode_special_tokens(true);
        tokenizer.with_padding(None).with_truncation(None).map_err(|cause| wrong(cause.to_string()))?;
        let mut special = tokenizer.get_added_tokens_decoder();
        special.retain(|_, token| token.special);
        let marker = |name: &str| {
            let found = special.iter().find(|(_, token)| token.content == name).map(|(&id, _)| id);
            found.ok_or_else(|| wrong(format!("{name} is not a special token, so this is no ChatML model")))
        };
        let (start, end) = (marker("<|im_start|>")?, marker("<|im_end|>")?);
        Ok(Self { tokenizer, start, end, special: special.into_keys().collect() })
    }

    /// The tokens of `request`, up to where the answer begins. `None` if there are more than `room`.
    pub fn prompt(&self, request: &Request, room: usize) -> Result<Option<Vec<u32>>, Error> {
        let newline = self.encode("\n")?;
        let mut tokens = Vec::new();
        for (role, text) in messages(request) {
            if text.len() > room.saturating_sub(tokens.len()) * MAX_BYTES_PER_TOKEN {
                return Ok(None);
            }
            tokens.push(self.start);
            tokens.extend(self.encode(&format!("{role}\n{text}"))?);
            tokens.push(self.end);
            tokens.extend(&newline);
        }
        tokens.push(self.start);
        tokens.extend(self.encode("assistant\n")?);
        Ok((tokens.len() <= room).then_some(tokens))
    }

    fn encode(&self, text: &str) -> Result<Vec<u32>, Error> {
        Ok(self.tokenizer.encode_fast(text, false).map_err(Error::unusable)?.get_ids().to_vec())
    }

    /// Any special token ends an answer, so that the model cannot go on to speak for the user.
    pub fn ends_answer(&self, token: u32) -> bool {
        self.special.contains(&token)
    }

    /// Turns tokens into text one at a time, holding back a character until its last byte comes.
    pub fn decoder(&self) -> impl FnMut(u32) -> Result<Option<String>, Error> {
        let mut stream = self.tokenizer.decode_stream(true);
        move |token| stream.step(token).map_err(Error::unusable)
    }
}

/// Roles and their texts. Tools are left out, but results of another model's calls are kept as text.
fn messages(request: &Request) -> impl Iterator<Item = (&'static str, Cow<'_, str>)> {
    let turns = request.turns.iter().map(|turn| match turn {
        Turn::User { text, images } if images.is_empty() => ("user", text.into()),
        Turn::User { text, .. } => ("user", format!("{text}\n[An image that you cannot see.]").into()),
        Turn::Assistant { text, .. } => ("assistant", text.into()),
        Turn::ToolResult { text, .. } => ("user", format!("[A tool returned:]\n{text}").into()),
    });
    let system = ("system", Cow::from(&request.system));
    std::iter::once(system).chain(turns).filter(|(role, text)| *role == "user" || !text.is_empty())
}
