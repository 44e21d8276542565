//! The transformer: Llama's, with the small differences of SmolLM3 and Qwen.

mod attention;
mod sequence;

use candle_core::quantized::{QMatMul, QTensor};
use candle_core::{Device, Module, Result, Tensor};
use candle_nn::ops::rms_norm;
use rayon::prelude::*;

use self::attention::{Attention, Positions};
use self::sequence::Remembered;
pub use self::sequence::Sequence;
use crate::architecture::{Architecture, EMBEDDING, NORM, OUTPUT, layer_tensor};
use crate::matrix::Matrix;

/// Reads a tensor by its name.
type Read<'a> = dyn FnMut(&str) -> Result<QTensor> + 'a;

pub struct Network {
    architecture: Architecture,
    embedding: QMatMul,
    layers: Vec<Layer>,
    norm: Tensor,
    output: QMatMul,
}

impl Network {
    pub(crate) fn load(architecture: Architecture, read: &mut Read<'_>) -> Result<Self> {
        let embedding = QMatMul::from_qtensor(read(EMBEDDING)?)?;
        let output = if architecture.tie_word_embeddings {
            embedding.clone()
        } else {
            QMatMul::from_qtensor(read(OUTPUT)?)?
        };
        let norm = read(NORM)?.dequantize(&Device::Cpu)?;
        let layers = (0..architecture.num_hidden_layers)
            .map(|layer| Layer::load(&architecture, layer, &mut |part| read(&layer_tensor(layer, part))))
            .collect::<Result<_>>()?;
        Ok(Self { architecture, embedding, layers, norm, output })
    }

    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// Adds `tokens` to `sequence`. Gives the state after the last of them, for [`Self::scores`].
    pub fn read(&self, sequence: &mut Sequence, tokens: &[u32]) -> Result<Tensor> {
        // On one of the pool's own threads, each of the many small parallel steps starts sooner.
        candle_core::utils::with_threadpool(|| {
            let positions = Positions::new(&self.architecture, sequence.tokens().len(), tokens.len())?;
            let mut x = self.embedding.embedding(&Tensor::new(tokens, &Device::Cpu)?)?;
            let remembered = sequence.make_room(&self.architecture, tokens.len())?;
            for (layer, remembered) in self.layers.iter().zip(remembered) {
                x = layer.forward(&x, &positions, remembered, self.architecture.rms_norm_eps)?;
            }
            sequence.extend(tokens);
            x.narrow(0, tokens.len().saturating_sub(1), 1)
        })
    }

    /// A score for each token that might come next.
    pub fn scores(&self, state: &Tensor) -> Result<Vec<f32>> {
        let normed = rms_norm(state, &self.norm, self.architecture.rms_norm_eps)?;
        self.output.forward(&normed)?.squeeze(0)?.to_vec1()
    }
}

struct Layer {
    attention_norm: Tensor,
    attention: Attention,
    mlp_norm: Tensor,
    gate: Matrix,
    up: Matrix,
    down: Matrix,
}

impl Layer {
    fn load(architecture: &Architecture, layer: usize, read: &mut Read<'_>) -> Result<Self> {
        Ok(Self {
            attention_norm: read("input_layernorm.weight")?.dequantize(&Device::Cpu)?,
            attention: Attention::load(architecture, layer, read)?,
            mlp_norm: read("post_attention_layernorm.weight")?.dequantize(&Device::Cpu)?,
            gate: Matrix::new(read("mlp.gate_proj.weight")?)?,
            up: Matrix::new(read("mlp.up_proj.weight")?)?,
            down: Matrix::new(read("mlp.down_proj.weight")?)?,
        })
    }

    /// `x` has a row for each token.
    fn forward(
        &self,
        x: &Tensor,
        positions: &Positions,
        remembered: &Remembered,
        epsilon: f32,
    ) -> Result<Tensor> {
        let normed = rms_norm(x, &self.attention_norm, epsilon)?;
        let x = x.add(&self.attention.forward(&normed, positions, remembered, epsilon)?)?;
        let normed = rms_norm(&x, &self.mlp_norm, epsilon)?;
        x.add(&self.down.apply(&gated(&self.gate.apply(&normed)?, &self.up.apply(&normed)?)?)?)
    }
}

/// `silu(gate) × up`, which candle would work out on one thread.
fn gated(gate: &Tensor, up: &Tensor) -> Result<Tensor> {
    let (mut values, up) = (gate.flatten_all()?.to_vec1::<f32>()?, up.flatten_all()?.to_vec1::<f32>()?);
    (values.par_iter_mut().zip(up).with_min_len(4096))
        .for_each(|(value, up)| *value *= up / (1.0 + (-*value).exp()));
    Tensor::from_vec(values, gate.shape(), &Device::Cpu)
}
