//! Some tokens that the network has read, with the keys and values that each layer made of them.

use candle_core::{DType, Device, Result, Tensor};

use crate::Architecture;

/// Room is added for this many tokens at a time, since a full context takes a gigabyte.
const GROWTH: usize = 256;

#[derive(Default)]
pub struct Sequence {
    tokens: Vec<u32>,
    layers: Vec<Remembered>,
    /// How many tokens the layers have room for.
    room: usize,
}

/// By head, position and value. Positions past the sequence's tokens are stale.
pub(super) struct Remembered {
    pub keys: Tensor,
    pub values: Tensor,
}

impl Sequence {
    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    pub(crate) fn room(&self) -> usize {
        self.room
    }

    /// How many tokens at its start are also at the start of `tokens`.
    pub fn shares(&self, tokens: &[u32]) -> usize {
        self.tokens.iter().zip(tokens).take_while(|(own, other)| own == other).count()
    }

    pub fn truncate(&mut self, length: usize) {
        self.tokens.truncate(length);
    }

    /// A sequence of its own with the first `length` tokens.
    pub(crate) fn copy_start(&self, length: usize) -> Result<Self> {
        let room = length.next_multiple_of(GROWTH);
        let copy = |tensor: &Tensor| tensor.narrow(1, 0, room)?.force_contiguous();
        let layers = self
            .layers
            .iter()
            .map(|Remembered { keys, values }| Ok(Remembered { keys: copy(keys)?, values: copy(values)? }));
        let tokens = self.tokens.iter().take(length).copied().collect();
        Ok(Self { tokens, layers: layers.collect::<Result<_>>()?, room })
    }

    /// The layers, with room for `count` more tokens.
    pub(super) fn make_room(&mut self, architecture: &Architecture, count: usize) -> Result<&[Remembered]> {
        let room = (self.tokens.len() + count).next_multiple_of(GROWTH);
        if room > self.room {
            let shape = (architecture.kv_heads(), room, architecture.head_size());
            let empty = || Tensor::zeros(shape, DType::F32, &Device::Cpu);
            for at in 0..architecture.num_hidden_layers {
                let grown = Remembered { keys: empty()?, values: empty()? };
                match self.layers.get_mut(at) {
                    Some(layer) => {
                        grown.keys.slice_set(&layer.keys, 1, 0)?;
                        grown.values.slice_set(&layer.values, 1, 0)?;
                        *layer = grown;
                    }
                    None => self.layers.push(grown),
                }
            }
            self.room = room;
        }
        Ok(&self.layers)
    }

    pub(super) fn extend(&mut self, tokens: &[u32]) {
        self.tokens.extend(tokens);
    }
}
