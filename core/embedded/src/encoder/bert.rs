//! One model: BERT, whose tokens are averaged, or XLM-RoBERTa, whose first token stands for the text.

use std::collections::HashMap;
use std::path::Path;

use candle_core::{DType, Device, Tensor};
use candle_nn::ops::softmax_last_dim;
use candle_nn::{LayerNorm, Module};
use serde::Deserialize;
use tokenizers::{Tokenizer, TruncationParams};

use crate::safetensors::read_text;
use crate::source::{CONFIG, TOKENIZER};
use crate::{Error, safetensors};

/// The length that all-MiniLM-L6-v2's own `tokenizer.json` cuts at.
const TOKENS: usize = 128;
/// More than those tokens take up. Cutting first spares the tokenizer the rest.
const TEXT_BYTES: usize = 2000;

const ROBERTA: &str = "xlm-roberta";
/// RoBERTa keeps its first positions for padding.
const SKIPPED: usize = 2;

const WORDS: &str = "embeddings.word_embeddings.weight";
const POSITIONS: &str = "embeddings.position_embeddings.weight";
const SEGMENTS: &str = "embeddings.token_type_embeddings.weight";
const FIRST_NORM: &str = "embeddings.LayerNorm";

pub struct Bert {
    tokenizer: Tokenizer,
    config: Config,
    weights: HashMap<String, Tensor>,
}

/// The part of a text that is read.
pub fn head(text: &str) -> &str {
    let text = text.trim();
    text.get(..text.floor_char_boundary(TEXT_BYTES)).unwrap_or(text)
}

impl Bert {
    pub fn load(folder: &Path) -> Result<Self, Error> {
        let config = Config::parse(&read_text(&folder.join(CONFIG))?)?;
        let mut tokenizer =
            Tokenizer::from_bytes(read_text(&folder.join(TOKENIZER))?).map_err(Error::unusable)?;
        let cut = TruncationParams { max_length: TOKENS, ..TruncationParams::default() };
        tokenizer.with_padding(None).with_truncation(Some(cut)).map_err(Error::unusable)?;
        let mut weights = HashMap::new();
        for stored in safetensors::locate(folder, config.tensors())? {
            // Only a few rows of the largest are used at a time, so it stays as small as it was stored.
            let tensor =
                if stored.name == WORDS { stored.load()? } else { stored.load()?.to_dtype(DType::F32)? };
            weights.insert(stored.name, tensor);
        }
        Ok(Self { tokenizer, config, weights })
    }

    pub fn encode(&self, text: &str) -> Result<Vec<f32>, Error> {
        let is_roberta = self.config.model_type == ROBERTA;
        let tokens = self.tokenizer.encode_fast(head(text), true).map_err(Error::unusable)?;
        let mut state = (self.weight(WORDS)?)
            .index_select(&Tensor::new(tokens.get_ids(), &Device::Cpu)?, 0)?
            .to_dtype(DType::F32)?
            .add(&self.weight(POSITIONS)?.narrow(0, if is_roberta { SKIPPED } else { 0 }, tokens.len())?)?
            .broadcast_add(&self.weight(SEGMENTS)?.get(0)?)?;
        state = self.norm(FIRST_NORM, &state)?;
        for layer in 0..self.config.num_hidden_layers {
            state = self.layer(&format!("encoder.layer.{layer}"), &state)?;
        }
        let sum = if is_roberta { state.get(0)? } else { state.sum(0)? };
        let vector: Vec<f32> = sum.broadcast_div(&sum.sqr()?.sum_all()?.sqrt()?)?.to_vec1()?;
        if !vector.iter().all(|value| value.is_finite()) {
            return Err(Error::unusable("it gives values that are not numbers"));
        }
        Ok(vector)
    }

    /// Whether an English vocabulary has most of its words whole.
    pub fn knows_words_of(&self, text: &str) -> Result<bool, Error> {
        let tokens = self.tokenizer.encode(head(text), false).map_err(Error::unusable)?;
        let words = tokens.get_tokens().iter().filter(|token| token.contains(char::is_alphabetic));
        let strange = words.clone().filter(|it| it.starts_with("##") || !it.is_ascii() || *it == "[UNK]");
        Ok(strange.count() * 10 <= words.count() * 3)
    }

    fn layer(&self, layer: &str, state: &Tensor) -> Result<Tensor, Error> {
        let (tokens, width) = state.dims2()?;
        let head_width = width / self.config.num_attention_heads;
        let heads = |part: &str| -> Result<Tensor, Error> {
            let all = self.linear(&format!("{layer}.attention.self.{part}"), state)?;
            Ok(all.reshape((tokens, (), head_width))?.transpose(0, 1)?.contiguous()?)
        };
        let scores = (heads("query")?.matmul(&heads("key")?.t()?)? / (head_width as f64).sqrt())?;
        let mixed =
            softmax_last_dim(&scores)?.matmul(&heads("value")?)?.transpose(0, 1)?.reshape((tokens, width))?;
        let state = self.add_back(&format!("{layer}.attention.output"), &mixed, state)?;
        let inner = self.linear(&format!("{layer}.intermediate.dense"), &state)?.gelu_erf()?;
        self.add_back(&format!("{layer}.output"), &inner, &state)
    }

    fn add_back(&self, block: &str, result: &Tensor, state: &Tensor) -> Result<Tensor, Error> {
        self.norm(&format!("{block}.LayerNorm"), &self.linear(&format!("{block}.dense"), result)?.add(state)?)
    }

    fn linear(&self, name: &str, input: &Tensor) -> Result<Tensor, Error> {
        let (weight, bias) = self.pair(name)?;
        // In this order the multiplication repacks a few tokens, not the weights, which took half the time.
        Ok(weight.matmul(&input.t()?)?.t()?.contiguous()?.broadcast_add(&bias)?)
    }

    fn norm(&self, name: &str, input: &Tensor) -> Result<Tensor, Error> {
        let (weight, bias) = self.pair(name)?;
        Ok(LayerNorm::new(weight, bias, self.config.layer_norm_eps).forward(input)?)
    }

    fn pair(&self, name: &str) -> Result<(Tensor, Tensor), Error> {
        Ok((self.weight(&format!("{name}.weight"))?.clone(), self.weight(&format!("{name}.bias"))?.clone()))
    }

    fn weight(&self, name: &str) -> Result<&Tensor, Error> {
        self.weights.get(name).ok_or_else(|| Error::unusable(format!("it lacks {name}")))
    }
}

#[derive(Deserialize)]
pub struct Config {
    model_type: String,
    hidden_act: String,
    position_embedding_type: Option<String>,
    vocab_size: usize,
    type_vocab_size: usize,
    max_position_embeddings: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    layer_norm_eps: f64,
}

impl Config {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let broken = |cause| Error::unusable(format!("{CONFIG}: {cause}"));
        let json: serde_json::Value = serde_json::from_str(text).map_err(broken)?;
        let kind = json.get("model_type").unwrap_or(&serde_json::Value::Null);
        if kind != "bert" && kind != ROBERTA {
            return Err(Error::unusable(format!(
                "an encoder is of type \"bert\" or \"{ROBERTA}\", and this is {kind}"
            )));
        }
        let config = Self::deserialize(json).map_err(broken)?;
        let sizes = [config.vocab_size, config.type_vocab_size, config.hidden_size, config.intermediate_size];
        let can_run = config.hidden_act == "gelu"
            && config.position_embedding_type.as_deref().is_none_or(|kind| kind == "absolute")
            && sizes.iter().all(|size| (1..1 << 20).contains(size))
            && (TOKENS + SKIPPED..1 << 20).contains(&config.max_position_embeddings)
            && config.num_hidden_layers <= 48
            && config.hidden_size.is_multiple_of(config.num_attention_heads);
        if !can_run {
            return Err(Error::unusable("an encoder needs GELU, absolute positions, up to 48 layers"));
        }
        Ok(config)
    }

    /// The name and shape of every weight.
    pub fn tensors(&self) -> Vec<(String, Vec<usize>)> {
        let (width, inner) = (self.hidden_size, self.intermediate_size);
        let mut all = vec![
            (WORDS.to_owned(), vec![self.vocab_size, width]),
            (POSITIONS.to_owned(), vec![self.max_position_embeddings, width]),
            (SEGMENTS.to_owned(), vec![self.type_vocab_size, width]),
        ];
        let mut pair = |name: &str, shape: &[usize]| {
            all.push((format!("{name}.weight"), shape.to_vec()));
            all.push((format!("{name}.bias"), shape.iter().copied().take(1).collect()));
        };
        pair(FIRST_NORM, &[width]);
        for layer in 0..self.num_hidden_layers {
            let mut part =
                |name: &str, shape: &[usize]| pair(&format!("encoder.layer.{layer}.{name}"), shape);
            for name in ["self.query", "self.key", "self.value", "output.dense"] {
                part(&format!("attention.{name}"), &[width, width]);
            }
            part("attention.output.LayerNorm", &[width]);
            part("intermediate.dense", &[inner, width]);
            part("output.dense", &[width, inner]);
            part("output.LayerNorm", &[width]);
        }
        all
    }
}
