//! A Llama of two layers with seeded random weights, whose tokens are single bytes.

use std::collections::HashMap;
use std::fs;

use baton_inference::Architecture;
use candle_core::{Device, Tensor};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::{Map, Value, json};
use tempfile::TempDir;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;

use crate::safetensors::WEIGHTS;
use crate::source::{CONFIG, TOKENIZER};

pub const START: u32 = 256;
pub const END: u32 = 257;

/// No quantised format fits this width, so the model keeps its full precision.
pub fn folder() -> TempDir {
    folder_of_width(24)
}

pub fn folder_of_width(width: usize) -> TempDir {
    let config = json!({
        "model_type": "llama", "hidden_size": width, "intermediate_size": width, "vocab_size": 258,
        "num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2,
        "max_position_embeddings": 1024, "rms_norm_eps": 1e-5, "rope_theta": 1000,
    })
    .to_string();
    let mut random = StdRng::seed_from_u64(1);
    let mut tensors = HashMap::new();
    for (name, shape) in Architecture::parse(&config).unwrap().tensors() {
        let spread = 2.0 / (width as f32).sqrt();
        let range = if shape.len() == 1 { 0.5..1.5 } else { -spread..spread };
        let mut values: Vec<f32> =
            (0..shape.iter().product()).map(|_| random.random_range(range.clone())).collect();
        if name == "lm_head.weight" {
            // The markers never win, so the model writes until it is stopped.
            values[START as usize * width..].fill(0.0);
        }
        tensors.insert(name, Tensor::from_vec(values, shape, &Device::Cpu).unwrap());
    }
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(CONFIG), config).unwrap();
    fs::write(folder.path().join(TOKENIZER), tokenizer()).unwrap();
    candle_core::safetensors::save(&tensors, folder.path().join(WEIGHTS)).unwrap();
    folder
}

pub fn tokenizer() -> String {
    let mut alphabet: Vec<_> = ByteLevel::alphabet().into_iter().collect();
    alphabet.sort_unstable();
    let vocab: Map<_, _> =
        alphabet.iter().zip(0..).map(|(byte, id)| (byte.to_string(), Value::from(id))).collect();
    let bytes = json!({ "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true });
    let marker = |id, content| {
        json!({
            "id": id, "content": content, "special": true,
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
        })
    };
    json!({
        "added_tokens": [marker(START, "<|im_start|>"), marker(END, "<|im_end|>")],
        "pre_tokenizer": bytes,
        "decoder": bytes,
        "model": { "type": "BPE", "vocab": vocab, "merges": [] },
    })
    .to_string()
}
