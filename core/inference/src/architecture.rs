//! The sizes of a network, and the ways in which the families that we run differ from Llama.

use std::collections::HashMap;

use candle_core::quantized::gguf_file;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::Error;

const FAMILIES: [&str; 4] = ["llama", "smollm3", "qwen2", "qwen3"];
/// Far above any real model, and low enough that no product of two sizes overflows.
const MAX_SIZE: usize = 1 << 20;
const MAX_LAYERS: usize = 256;
/// SmolLM3 gives every fourth layer no positions. Its GGUF files do not say so.
const SMOLLM3_PLAIN_LAYER: usize = 4;

pub const EMBEDDING: &str = "model.embed_tokens.weight";
pub const OUTPUT: &str = "lm_head.weight";
pub const NORM: &str = "model.norm.weight";

/// The keys of `config.json`, and what llama.cpp calls them.
const GGUF_KEYS: [(&str, &str); 9] = [
    ("hidden_size", "embedding_length"),
    ("intermediate_size", "feed_forward_length"),
    ("num_hidden_layers", "block_count"),
    ("num_attention_heads", "attention.head_count"),
    ("num_key_value_heads", "attention.head_count_kv"),
    ("head_dim", "attention.key_length"),
    ("max_position_embeddings", "context_length"),
    ("rms_norm_eps", "attention.layer_norm_rms_epsilon"),
    ("rope_theta", "rope.freq_base"),
];

/// What we use of a repository's `config.json`.
#[derive(Clone, Deserialize)]
pub struct Architecture {
    model_type: String,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub vocab_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    pub max_position_embeddings: usize,
    pub rms_norm_eps: f32,
    pub rope_theta: f32,
    #[serde(default)]
    pub tie_word_embeddings: bool,
    no_rope_layer_interval: Option<usize>,
    /// Positions turn neighbouring values together, and not those half a head apart.
    #[serde(skip)]
    pub rotates_neighbours: bool,
}

impl Architecture {
    /// From the text of a `config.json`.
    pub fn parse(json: &str) -> Result<Self, Error> {
        let parsed = serde_json::from_str(json).map_err(|cause| cause.to_string());
        parsed.and_then(|all| Self::read(&all)).map_err(|why| Error::unusable(format!("config.json: {why}")))
    }

    /// From a file that llama.cpp's tools wrote.
    pub(crate) fn of_gguf(content: &gguf_file::Content) -> Result<Self, Error> {
        let metadata = &content.metadata;
        let text = |key: &str| metadata.get(key).and_then(|value| value.to_string().ok()).cloned();
        let family = text("general.architecture").unwrap_or_default();
        let mut all: Map<String, Value> = GGUF_KEYS
            .iter()
            .filter_map(|(key, theirs)| {
                Some(((*key).to_owned(), number(metadata, &format!("{family}.{theirs}"))?))
            })
            .collect();
        let rows = content.tensor_infos.get("token_embd.weight").and_then(|info| info.shape.dims().first());
        let scaled = content.tensor_infos.contains_key("rope_freqs.weight")
            || text(&format!("{family}.rope.scaling.type")).is_some_and(|kind| kind != "none");
        all.insert("vocab_size".into(), rows.copied().into());
        all.insert("rope_scaling".into(), scaled.into());
        all.insert(
            "tie_word_embeddings".into(),
            (!content.tensor_infos.contains_key("output.weight")).into(),
        );
        all.insert("model_type".into(), family.clone().into());
        let read = Self::read(&all.into()).map_err(|why| Error::unusable(format!("its metadata: {why}")))?;
        // llama.cpp reorders the rows of these two families when it converts them.
        Ok(Self { rotates_neighbours: ["llama", "smollm3"].contains(&family.as_str()), ..read })
    }

    fn read(all: &Value) -> Result<Self, String> {
        let family = all.get("model_type").unwrap_or(&Value::Null);
        if !FAMILIES.iter().any(|known| family == known) {
            return Err(format!("model_type is {family}, and only {} are supported", FAMILIES.join(", ")));
        }
        // Ignoring one of these would give fluent nonsense instead of an error.
        for option in ["rope_scaling", "rope_interleaved", "attention_bias", "mlp_bias", "use_sliding_window"]
        {
            if !matches!(all.get(option), None | Some(Value::Null | Value::Bool(false))) {
                return Err(format!("{option} is not supported"));
            }
        }
        let read = Self::deserialize(all).map_err(|cause| cause.to_string())?;
        if read.is_sound() { Ok(read) } else { Err("its sizes do not fit together".to_owned()) }
    }

    fn is_sound(&self) -> bool {
        let heads = self.num_attention_heads;
        let is_size = |size: &usize| (1..=MAX_SIZE).contains(size);
        [self.hidden_size, self.intermediate_size, self.vocab_size, self.max_position_embeddings, heads]
            .iter()
            .all(is_size)
            && (1..=MAX_LAYERS).contains(&self.num_hidden_layers)
            && is_size(&heads.saturating_mul(self.head_size()))
            && self.head_size().is_multiple_of(2)
            && heads.is_multiple_of(self.kv_heads())
    }

    pub(crate) fn kv_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub(crate) fn head_size(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads)
    }

    pub(crate) fn has_biases(&self) -> bool {
        self.model_type == "qwen2"
    }

    pub(crate) fn has_head_norms(&self) -> bool {
        self.model_type == "qwen3"
    }

    pub(crate) fn has_positions(&self, layer: usize) -> bool {
        let interval = self.no_rope_layer_interval.unwrap_or(SMOLLM3_PLAIN_LAYER);
        self.model_type != "smollm3" || !(layer + 1).is_multiple_of(interval)
    }

    /// The name and shape of every tensor that the model needs, the largest first.
    pub fn tensors(&self) -> Vec<(String, Vec<usize>)> {
        let (width, inner, head) = (self.hidden_size, self.intermediate_size, self.head_size());
        let (queries, keys) = (self.num_attention_heads * head, self.kv_heads() * head);
        let mut parts = vec![
            ("input_layernorm.weight", vec![width]),
            ("self_attn.q_proj.weight", vec![queries, width]),
            ("self_attn.k_proj.weight", vec![keys, width]),
            ("self_attn.v_proj.weight", vec![keys, width]),
            ("self_attn.o_proj.weight", vec![width, queries]),
            ("post_attention_layernorm.weight", vec![width]),
            ("mlp.gate_proj.weight", vec![inner, width]),
            ("mlp.up_proj.weight", vec![inner, width]),
            ("mlp.down_proj.weight", vec![width, inner]),
        ];
        if self.has_biases() {
            parts.push(("self_attn.q_proj.bias", vec![queries]));
            parts.push(("self_attn.k_proj.bias", vec![keys]));
            parts.push(("self_attn.v_proj.bias", vec![keys]));
        }
        if self.has_head_norms() {
            parts.push(("self_attn.q_norm.weight", vec![head]));
            parts.push(("self_attn.k_norm.weight", vec![head]));
        }

        let mut all =
            vec![(EMBEDDING.to_owned(), vec![self.vocab_size, width]), (NORM.to_owned(), vec![width])];
        if !self.tie_word_embeddings {
            all.push((OUTPUT.to_owned(), vec![self.vocab_size, width]));
        }
        for layer in 0..self.num_hidden_layers {
            all.extend(parts.iter().map(|(part, shape)| (layer_tensor(layer, part), shape.clone())));
        }
        all
    }
}

pub fn layer_tensor(layer: usize, part: &str) -> String {
    format!("model.layers.{layer}.{part}")
}

fn number(metadata: &HashMap<String, gguf_file::Value>, key: &str) -> Option<Value> {
    let value = metadata.get(key)?;
    value.to_u64().map(Value::from).or_else(|_| value.to_f32().map(Value::from)).ok()
}
