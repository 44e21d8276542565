use candle_core::quantized::QMatMul;
use candle_core::{DType, Device, Module, Result, Tensor};
use candle_nn::ops::softmax_last_dim;
use candle_nn::rotary_emb::rope;

use super::{Config, Read};

/// The KV cache grows by this many tokens, since a full context of it takes gigabytes.
const GROWTH: usize = 256;

pub struct Attention {
    query: QMatMul,
    key: QMatMul,
    value: QMatMul,
    output: QMatMul,
    /// The KV cache, by head, position and value. Positions past the tokens seen are stale.
    keys: Tensor,
    values: Tensor,
}

impl Attention {
    pub fn load(config: &Config, read: &mut Read<'_>) -> Result<Self> {
        let empty =
            || Tensor::zeros((config.kv_heads(), GROWTH, config.head_size()), DType::F32, &Device::Cpu);
        Ok(Self {
            query: QMatMul::from_qtensor(read("self_attn.q_proj")?)?,
            key: QMatMul::from_qtensor(read("self_attn.k_proj")?)?,
            value: QMatMul::from_qtensor(read("self_attn.v_proj")?)?,
            output: QMatMul::from_qtensor(read("self_attn.o_proj")?)?,
            keys: empty()?,
            values: empty()?,
        })
    }

    pub fn forward(&mut self, x: &Tensor, positions: &Positions) -> Result<Tensor> {
        let (count, width) = x.dims2()?;
        let (kv_heads, _, size) = self.keys.dims3()?;
        let heads = width / size;
        let by_head = |x: Tensor| x.reshape((count, (), size))?.transpose(0, 1)?.contiguous();

        let queries = positions.rotate(&by_head(self.query.forward(x)?)?)?;
        let keys = positions.rotate(&by_head(self.key.forward(x)?)?)?;
        let keys = store(&mut self.keys, &keys, positions.start)?;
        let values = store(&mut self.values, &by_head(self.value.forward(x)?)?, positions.start)?;

        // Heads that share their keys are stacked, which spares copying the cache for each.
        let queries = queries.affine((size as f64).sqrt().recip(), 0.0)?.reshape((kv_heads, (), size))?;
        let scores =
            queries.matmul(&keys.t()?)?.reshape((heads, count, ()))?.broadcast_add(&positions.mask)?;
        let weights = softmax_last_dim(&scores)?.reshape((kv_heads, (), positions.start + count))?;
        let mixed = weights.matmul(&values)?.reshape((heads, count, size))?;
        self.output.forward(&mixed.transpose(0, 1)?.contiguous()?.reshape((count, width))?)
    }
}

/// Writes `new` into `cache` at `start`, and returns a view of everything up to its end.
fn store(cache: &mut Tensor, new: &Tensor, start: usize) -> Result<Tensor> {
    let (room, end) = (cache.dim(1)?, start + new.dim(1)?);
    if end > room {
        *cache = cache.pad_with_zeros(1, 0, end.next_multiple_of(GROWTH) - room)?;
    }
    cache.slice_set(new, 1, start)?;
    cache.narrow(1, 0, end)
}

/// Where the tokens being read stand, in the forms that every layer needs.
pub struct Positions {
    start: usize,
    cos: Tensor,
    sin: Tensor,
    /// Hides from each token those that follow it.
    mask: Tensor,
}

impl Positions {
    pub fn new(config: &Config, start: usize, count: usize) -> Result<Self> {
        let (end, pairs) = (start + count, config.head_size() / 2);
        let speed = |pair: usize| config.rope_theta.powf(-(pair as f32) / pairs as f32);
        let angles = (start..end).flat_map(|at| (0..pairs).map(move |pair| at as f32 * speed(pair)));
        let angles = Tensor::from_vec(angles.collect(), (count, pairs), &Device::Cpu)?;
        let hide = |at: usize| (0..end).map(move |other| if other > at { f32::NEG_INFINITY } else { 0.0 });
        let mask = Tensor::from_vec((start..end).flat_map(hide).collect(), (count, end), &Device::Cpu)?;
        Ok(Self { start, cos: angles.cos()?, sin: angles.sin()?, mask })
    }

    /// Safetensors weights pair each value with the one half a head away. llama.cpp's pair
    /// neighbours, and would need `rope_i`.
    fn rotate(&self, x: &Tensor) -> Result<Tensor> {
        rope(&x.unsqueeze(0)?, &self.cos, &self.sin)?.squeeze(0)
    }
}
