use serde::Deserialize;
use serde_json::Value;

use super::{EMBEDDING, NORM, OUTPUT, layer_tensor};
use crate::Error;

/// Far above any real model, and low enough that no product of two sizes overflows.
const MAX_SIZE: usize = 1 << 20;
const MAX_LAYERS: usize = 256;

/// What we use of a repository's `config.json`.
#[derive(Clone, Deserialize)]
pub struct Config {
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub vocab_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    pub max_position_embeddings: usize,
    pub rms_norm_eps: f32,
    pub rope_theta: f32,
    #[serde(default)]
    pub tie_word_embeddings: bool,
}

impl Config {
    pub fn parse(json: &str) -> Result<Self, Error> {
        let wrong = |why: String| Error::unusable(format!("config.json: {why}"));
        let all: Value = serde_json::from_str(json).map_err(|cause| wrong(cause.to_string()))?;
        let kind = all.get("model_type").unwrap_or(&Value::Null);
        if kind != "llama" {
            return Err(wrong(format!("model_type is {kind}, and only \"llama\" is supported")));
        }
        // Ignoring one of these would give fluent nonsense instead of an error.
        for option in ["rope_scaling", "rope_interleaved", "attention_bias", "mlp_bias"] {
            if !matches!(all.get(option), None | Some(Value::Null | Value::Bool(false))) {
                return Err(wrong(format!("{option} is not supported")));
            }
        }
        let config = Self::deserialize(&all).map_err(|cause| wrong(cause.to_string()))?;
        if config.is_sound() { Ok(config) } else { Err(wrong("its sizes do not fit together".to_owned())) }
    }

    fn is_sound(&self) -> bool {
        let heads = self.num_attention_heads;
        [self.hidden_size, self.intermediate_size, self.vocab_size, self.max_position_embeddings, heads]
            .iter()
            .all(|size| (1..=MAX_SIZE).contains(size))
            && (1..=MAX_LAYERS).contains(&self.num_hidden_layers)
            && self.hidden_size.is_multiple_of(2 * heads)
            && heads.is_multiple_of(self.kv_heads())
    }

    pub fn kv_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub fn head_size(&self) -> usize {
        self.hidden_size / self.num_attention_heads
    }

    /// The name and shape of every tensor that the model needs.
    pub fn tensors(&self) -> Vec<(String, Vec<usize>)> {
        let (width, inner, kv) =
            (self.hidden_size, self.intermediate_size, self.kv_heads() * self.head_size());
        let mut all =
            vec![(EMBEDDING.to_owned(), vec![self.vocab_size, width]), (NORM.to_owned(), vec![width])];
        if !self.tie_word_embeddings {
            all.push((OUTPUT.to_owned(), vec![self.vocab_size, width]));
        }
        for layer in 0..self.num_hidden_layers {
            let parts = [
                ("input_layernorm", vec![width]),
                ("self_attn.q_proj", vec![width, width]),
                ("self_attn.k_proj", vec![kv, width]),
                ("self_attn.v_proj", vec![kv, width]),
                ("self_attn.o_proj", vec![width, width]),
                ("post_attention_layernorm", vec![width]),
                ("mlp.gate_proj", vec![inner, width]),
                ("mlp.up_proj", vec![inner, width]),
                ("mlp.down_proj", vec![width, inner]),
            ];
            all.extend(parts.map(|(part, shape)| (layer_tensor(layer, part), shape)));
        }
        all
    }
}
