//! The Llama network on candle's quantised kernels. candle's own `quantized_llama` cannot cut its
//! KV cache back to a shared prefix, and copies all of that cache for each new token.

mod attention;
mod config;

use candle_core::quantized::{QMatMul, QTensor};
use candle_core::{Device, Module, Result, Tensor};
use candle_nn::ops::rms_norm;

use self::attention::{Attention, Positions};
pub use self::config::Config;

pub const EMBEDDING: &str = "model.embed_tokens.weight";
pub const OUTPUT: &str = "lm_head.weight";
const NORM: &str = "model.norm.weight";

fn layer_tensor(layer: usize, part: &str) -> String {
    format!("model.layers.{layer}.{part}.weight")
}

/// Reads a tensor by its name.
type Read<'a> = dyn FnMut(&str) -> Result<QTensor> + 'a;

pub struct Llama {
    config: Config,
    embedding: QMatMul,
    layers: Vec<Layer>,
    norm: Tensor,
    output: QMatMul,
    /// The tokens whose keys and values every layer holds.
    seen: Vec<u32>,
}

impl Llama {
    pub fn load(config: Config, read: &mut Read<'_>) -> Result<Self> {
        let embedding = QMatMul::from_qtensor(read(EMBEDDING)?)?;
        let output = if config.tie_word_embeddings {
            embedding.clone()
        } else {
            QMatMul::from_qtensor(read(OUTPUT)?)?
        };
        let norm = read(NORM)?.dequantize(&Device::Cpu)?;
        let layers = (0..config.num_hidden_layers)
            .map(|layer| Layer::load(&config, &mut |part| read(&layer_tensor(layer, part))))
            .collect::<Result<_>>()?;
        Ok(Self { config, embedding, layers, norm, output, seen: Vec::new() })
    }

    pub fn context(&self) -> usize {
        self.config.max_position_embeddings
    }

    /// Forgets all but the longest start of `tokens` that it has read, and returns that length.
    pub fn rewind(&mut self, tokens: &[u32]) -> usize {
        let shared = self.seen.iter().zip(tokens).take_while(|(seen, token)| seen == token).count();
        self.seen.truncate(shared);
        shared
    }

    /// Reads on, and returns a score for each token that might come next.
    pub fn read(&mut self, tokens: &[u32]) -> Result<Vec<f32>> {
        let epsilon = self.config.rms_norm_eps;
        let positions = Positions::new(&self.config, self.seen.len(), tokens.len())?;
        let mut x = self.embedding.embedding(&Tensor::new(tokens, &Device::Cpu)?)?;
        for layer in &mut self.layers {
            x = layer.forward(&x, &positions, epsilon)?;
        }
        self.seen.extend(tokens);
        let last = x.narrow(0, tokens.len().saturating_sub(1), 1)?;
        self.output.forward(&rms_norm(&last, &self.norm, epsilon)?)?.squeeze(0)?.to_vec1()
    }
}

struct Layer {
    attention_norm: Tensor,
    attention: Attention,
    mlp_norm: Tensor,
    gate: QMatMul,
    up: QMatMul,
    down: QMatMul,
}

impl Layer {
    fn load(config: &Config, read: &mut Read<'_>) -> Result<Self> {
        Ok(Self {
            attention_norm: read("input_layernorm")?.dequantize(&Device::Cpu)?,
            attention: Attention::load(config, read)?,
            mlp_norm: read("post_attention_layernorm")?.dequantize(&Device::Cpu)?,
            gate: QMatMul::from_qtensor(read("mlp.gate_proj")?)?,
            up: QMatMul::from_qtensor(read("mlp.up_proj")?)?,
            down: QMatMul::from_qtensor(read("mlp.down_proj")?)?,
        })
    }

    /// `x` has a row for each token.
    fn forward(&mut self, x: &Tensor, positions: &Positions, epsilon: f32) -> Result<Tensor> {
        let x = x.add(&self.attention.forward(&rms_norm(x, &self.attention_norm, epsilon)?, positions)?)?;
        let normed = rms_norm(&x, &self.mlp_norm, epsilon)?;
        let inner = self.gate.forward(&normed)?.silu()?.mul(&self.up.forward(&normed)?)?;
        x.add(&self.down.forward(&inner)?)
    }
}
