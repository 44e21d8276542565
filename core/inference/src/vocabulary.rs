//! Between text and tokens, for a model that chats in ChatML.

use std::collections::HashSet;

use candle_core::quantized::gguf_file::{Content, Value};
use candle_core::quantized::tokenizer::TokenizerFromGguf as _;
use serde_json::json;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::{AddedToken, Tokenizer};

use crate::Error;

pub const START_OF_TURN: &str = "<|im_start|>";
pub const END_OF_TURN: &str = "<|im_end|>";
/// GGUF's numbers for an ordinary token, and for one such as `<tool_call>` that was added but is text.
const ORDINARY: i32 = 1;
const ADDED: i32 = 4;

pub struct Vocabulary {
    tokenizer: Tokenizer,
    pub start_of_turn: u32,
    pub end_of_turn: u32,
    special: HashSet<u32>,
}

impl Vocabulary {
    /// From the text of a `tokenizer.json`.
    pub fn parse(json: &str) -> Result<Self, Error> {
        let parsed = Tokenizer::from_bytes(json).map_err(Error::unusable);
        parsed.and_then(Self::new).map_err(|why| Error::unusable(format!("tokenizer.json: {why}")))
    }

    pub(crate) fn of_gguf(content: &mut Content) -> Result<Self, Error> {
        let added = take_added_tokens(content);
        // candle knows the two ways of splitting words by only some of their names.
        let key = "tokenizer.ggml.pre";
        let splitting = match content.metadata.get(key).and_then(|name| name.to_string().ok()) {
            Some(name) if ["llama3", "llama-bpe", "smaug-bpe"].contains(&name.as_str()) => "llama3",
            Some(name) if name.starts_with("qwen") => "qwen2",
            _ => "gpt2",
        };
        content.metadata.insert(key.to_owned(), Value::String(splitting.to_owned()));
        let mut tokenizer = Tokenizer::from_gguf(content)?;
        if splitting == "gpt2" {
            tokenizer.with_pre_tokenizer(Some(ByteLevel::default().add_prefix_space(false)));
        }
        tokenizer.add_tokens(added).map_err(Error::unusable)?;
        Self::new(tokenizer)
    }

    fn new(mut tokenizer: Tokenizer) -> Result<Self, Error> {
        // A marker that someone types is then spelt out like any other text, so it cannot end a turn.
        tokenizer.set_encode_special_tokens(true);
        tokenizer.with_padding(None).with_truncation(None).map_err(Error::unusable)?;
        let mut special = tokenizer.get_added_tokens_decoder();
        special.retain(|_, token| token.special);
        let marker = |name: &str| {
            let found = special.iter().find(|(_, token)| token.content == name).map(|(&id, _)| id);
            found.ok_or_else(|| {
                Error::Unusable(format!("{name} is not a special token, so this is no ChatML model"))
            })
        };
        let (start_of_turn, end_of_turn) = (marker(START_OF_TURN)?, marker(END_OF_TURN)?);
        Ok(Self { tokenizer, start_of_turn, end_of_turn, special: special.into_keys().collect() })
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u32>, Error> {
        Ok(self.tokenizer.encode_fast(text, false).map_err(Error::unusable)?.get_ids().to_vec())
    }

    /// Whether `text` is one token, as a tag is that the model was trained on.
    pub fn has_token(&self, text: &str) -> bool {
        self.tokenizer.token_to_id(text).is_some()
    }

    /// Any special token ends an answer, so that the model cannot go on to speak for the user.
    pub(crate) fn ends_answer(&self, token: u32) -> bool {
        self.special.contains(&token)
    }

    /// Turns tokens into text one at a time, holding back a character until its last byte comes.
    pub fn decoder(&self) -> impl FnMut(u32) -> Result<Option<String>, Error> {
        let mut stream = self.tokenizer.decode_stream(true);
        move |token| stream.step(token).map_err(Error::unusable)
    }

    /// The bytes of each token, as llguidance wants them.
    pub(crate) fn bytes(&self) -> Result<Vec<Vec<u8>>, Error> {
        let added: Vec<_> = (self.tokenizer.get_added_tokens_decoder().into_iter())
            .map(|(id, token)| json!({ "id": id, "content": token.content, "special": token.special }))
            .collect();
        let described = json!({
            "added_tokens": added,
            "decoder": self.tokenizer.get_decoder(),
            "model": { "vocab": self.tokenizer.get_vocab(false) },
        });
        llguidance::token_bytes_from_tokenizer_json(&described).map_err(Error::unusable)
    }
}

/// candle would take these for special tokens, which the model may not write.
fn take_added_tokens(content: &mut Content) -> Vec<AddedToken> {
    let mut ids = Vec::new();
    if let Some(Value::Array(kinds)) = content.metadata.get_mut("tokenizer.ggml.token_type") {
        for (id, kind) in kinds.iter_mut().enumerate().filter(|(_, kind)| matches!(kind, Value::I32(ADDED))) {
            *kind = Value::I32(ORDINARY);
            ids.push(id);
        }
    }
    let texts = content.metadata.get("tokenizer.ggml.tokens").and_then(|tokens| tokens.to_vec().ok());
    let text = |id: usize| texts?.get(id)?.to_string().ok();
    ids.into_iter().filter_map(text).map(|text| AddedToken::from(text.clone(), false)).collect()
}
