//! The real code on tiny models with seeded random weights, in files laid out as llama.cpp's tools do.

mod families;
mod writing;

use std::io::Cursor;

use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::json;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;

use crate::file::llama_cpp_name;
use crate::{Architecture, END_OF_TURN, Error, Generator, START_OF_TURN};

/// A token for each byte, the two markers, and one that was added but is text.
const TOKENS: usize = 259;
const WIDTH: usize = 64;

struct Gguf {
    metadata: Vec<(String, Value)>,
    tensors: Vec<(String, QTensor)>,
}

impl Gguf {
    fn of(family: &str) -> Self {
        let sizes = [
            ("vocab_size", "vocab_size", TOKENS),
            ("hidden_size", "embedding_length", WIDTH),
            ("intermediate_size", "feed_forward_length", 96),
            ("num_hidden_layers", "block_count", 4),
            ("num_attention_heads", "attention.head_count", 4),
            ("num_key_value_heads", "attention.head_count_kv", 2),
            // Qwen3's heads together are wider than the model.
            ("head_dim", "attention.key_length", if family == "qwen3" { 32 } else { 16 }),
            ("head_dim", "rope.dimension_count", if family == "qwen3" { 32 } else { 16 }),
            ("max_position_embeddings", "context_length", 2048),
        ];
        let mut config = json!({ "model_type": family, "rms_norm_eps": 1e-5, "rope_theta": 1000 });
        config["tie_word_embeddings"] = (family == "smollm3").into();
        let mut metadata = vocabulary();
        metadata.push(("general.architecture".into(), Value::String(family.into())));
        // Without this, candle's Qwen3 works out positions at half precision.
        metadata.push(("general.dtype".into(), Value::U32(0)));
        metadata.push((format!("{family}.attention.layer_norm_rms_epsilon"), Value::F32(1e-5)));
        metadata.push((format!("{family}.rope.freq_base"), Value::F32(1000.0)));
        for (key, theirs, size) in sizes {
            config[key] = size.into();
            metadata.push((format!("{family}.{theirs}"), Value::U32(size as u32)));
        }
        let mut dice = StdRng::seed_from_u64(1);
        let tensor = |(name, shape): (String, Vec<usize>)| {
            let range = if name.contains("norm") { 0.5..1.5 } else { -0.25..0.25 };
            let values = random(&mut dice, range, &shape);
            (llama_cpp_name(&name), QTensor::quantize(&values, GgmlDType::F32).unwrap())
        };
        let tensors =
            Architecture::parse(&config.to_string()).unwrap().tensors().into_iter().map(tensor).collect();
        Self { metadata, tensors }
    }

    fn bytes(&self) -> Cursor<Vec<u8>> {
        let metadata: Vec<_> = self.metadata.iter().map(|(key, value)| (key.as_str(), value)).collect();
        let tensors: Vec<_> = self.tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
        let mut file = Cursor::new(Vec::new());
        gguf_file::write(&mut file, &metadata, &tensors).unwrap();
        Cursor::new(file.into_inner())
    }

    fn load(&self) -> Result<Generator, Error> {
        Generator::load(&mut self.bytes())
    }
}

fn vocabulary() -> Vec<(String, Value)> {
    let mut alphabet: Vec<_> = ByteLevel::alphabet().into_iter().map(String::from).collect();
    alphabet.sort_unstable();
    let tokens = alphabet.into_iter().chain([START_OF_TURN, END_OF_TURN, "<think>"].map(String::from));
    let kinds = [1; 256].into_iter().chain([3, 3, 4]);
    let entries = [
        ("model", Value::String("gpt2".into())),
        ("pre", Value::String("smollm".into())),
        ("tokens", Value::Array(tokens.map(Value::String).collect())),
        ("token_type", Value::Array(kinds.map(Value::I32).collect())),
        ("merges", Value::Array(Vec::new())),
    ];
    entries.map(|(key, value)| (format!("tokenizer.ggml.{key}"), value)).into()
}

fn random(dice: &mut StdRng, range: std::ops::Range<f32>, shape: &[usize]) -> Tensor {
    let values: Vec<f32> = (0..shape.iter().product()).map(|_| dice.random_range(range.clone())).collect();
    Tensor::from_vec(values, shape, &Device::Cpu).unwrap()
}

fn relative_error(found: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(found.len(), expected.len());
    let error: f32 = found.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    (error / expected.iter().map(|b| b * b).sum::<f32>()).sqrt()
}
