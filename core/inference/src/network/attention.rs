use candle_core::{Device, Result, Tensor};
use candle_nn::ops::{rms_norm, softmax_last_dim};
use candle_nn::rotary_emb::{rope, rope_i};
use rayon::prelude::*;

use super::Read;
use super::sequence::Remembered;
use crate::Architecture;
use crate::matrix::Matrix;

pub struct Attention {
    query: Projection,
    key: Projection,
    value: Projection,
    output: Matrix,
    has_positions: bool,
}

/// Makes the queries, the keys or the values.
struct Projection {
    matrix: Matrix,
    bias: Option<Tensor>,
    norm: Option<Tensor>,
}

impl Attention {
    pub fn load(architecture: &Architecture, layer: usize, read: &mut Read<'_>) -> Result<Self> {
        let mut projection = |letter: char, has_norm: bool| {
            let matrix = Matrix::new(read(&format!("self_attn.{letter}_proj.weight"))?)?;
            let mut vector = |is_there: bool, part: &str| -> Result<Option<Tensor>> {
                if !is_there {
                    return Ok(None);
                }
                read(&format!("self_attn.{letter}_{part}"))?.dequantize(&Device::Cpu).map(Some)
            };
            let bias = vector(architecture.has_biases(), "proj.bias")?;
            Result::Ok(Projection { matrix, bias, norm: vector(has_norm, "norm.weight")? })
        };
        Ok(Self {
            query: projection('q', architecture.has_head_norms())?,
            key: projection('k', architecture.has_head_norms())?,
            value: projection('v', false)?,
            output: Matrix::new(read("self_attn.o_proj.weight")?)?,
            has_positions: architecture.has_positions(layer),
        })
    }

    pub fn forward(
        &self,
        x: &Tensor,
        positions: &Positions,
        remembered: &Remembered,
        epsilon: f32,
    ) -> Result<Tensor> {
        let (count, (kv_heads, _, size)) = (x.dim(0)?, remembered.keys.dims3()?);
        let (mut queries, mut keys) =
            (self.query.apply(x, size, epsilon)?, self.key.apply(x, size, epsilon)?);
        if self.has_positions {
            (queries, keys) = (positions.rotate(&queries)?, positions.rotate(&keys)?);
        }
        remembered.keys.slice_set(&keys, 1, positions.start)?;
        remembered.values.slice_set(&self.value.apply(x, size, epsilon)?, 1, positions.start)?;

        // Heads that share their keys are stacked, which spares copying the keys for each.
        let queries = queries.affine((size as f64).sqrt().recip(), 0.0)?.reshape((kv_heads, (), size))?;
        let end = positions.start + count;
        let mix = |head: usize| {
            let seen = |all: &Tensor| all.get(head)?.narrow(0, 0, end);
            let scores = queries.get(head)?.matmul(&seen(&remembered.keys)?.t()?)?;
            let scores = scores.reshape(((), count, end))?.broadcast_add(&positions.mask)?;
            softmax_last_dim(&scores)?.reshape(((), end))?.matmul(&seen(&remembered.values)?)
        };
        let mixed = (0..kv_heads).into_par_iter().map(mix).collect::<Result<Vec<_>>>()?;
        let mixed = Tensor::cat(&mixed, 0)?.reshape(((), count, size))?;
        self.output.apply(&mixed.transpose(0, 1)?.contiguous()?.reshape((count, ()))?)
    }
}

impl Projection {
    /// By head, token and value.
    fn apply(&self, x: &Tensor, head_size: usize, epsilon: f32) -> Result<Tensor> {
        let mut made = self.matrix.apply(x)?;
        if let Some(bias) = &self.bias {
            made = made.broadcast_add(bias)?;
        }
        made = made.reshape((x.dim(0)?, (), head_size))?;
        if let Some(norm) = &self.norm {
            made = rms_norm(&made, norm, epsilon)?;
        }
        made.transpose(0, 1)?.contiguous()
    }
}

/// Where the tokens being read stand, in the forms that every layer needs.
pub struct Positions {
    start: usize,
    cos: Tensor,
    sin: Tensor,
    rotates_neighbours: bool,
    /// Hides from each token those that follow it.
    mask: Tensor,
}

impl Positions {
    pub fn new(architecture: &Architecture, start: usize, count: usize) -> Result<Self> {
        let (end, pairs) = (start + count, architecture.head_size() / 2);
        let speed = |pair: usize| architecture.rope_theta.powf(-(pair as f32) / pairs as f32);
        let angles = (start..end).flat_map(|at| (0..pairs).map(move |pair| at as f32 * speed(pair)));
        let angles = Tensor::from_vec(angles.collect(), (count, pairs), &Device::Cpu)?;
        let hide = |at: usize| (0..end).map(move |other| if other > at { f32::NEG_INFINITY } else { 0.0 });
        let mask = Tensor::from_vec((start..end).flat_map(hide).collect(), (count, end), &Device::Cpu)?;
        let rotates_neighbours = architecture.rotates_neighbours;
        Ok(Self { start, cos: angles.cos()?, sin: angles.sin()?, rotates_neighbours, mask })
    }

    fn rotate(&self, x: &Tensor) -> Result<Tensor> {
        let rotate = if self.rotates_neighbours { rope_i } else { rope };
        rotate(&x.unsqueeze(0)?, &self.cos, &self.sin)?.squeeze(0)
    }
}
