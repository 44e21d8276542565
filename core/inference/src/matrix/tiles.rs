//! Q4K weights laid out for the AVX2 kernel, and the tokens' values quantised to meet them.
//!
//! Q4K stores a row in blocks of 256 values, each in 8 groups of 32. A value is
//! `scale × group scale × four bits − floor × group floor`.

use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Result, Tensor};
use half::f16;
use pulp::x86::V3;
use rayon::prelude::*;

use super::avx2;

const BLOCK: usize = 256;
const BLOCK_BYTES: usize = 144;
pub const GROUPS: usize = 8;
/// The rows that one vector has room for.
pub const LANES: usize = 8;
/// The rows that the kernel works on at once.
pub const STRIP: usize = 2 * LANES;

/// One block of each of 8 rows, with the rows side by side.
#[repr(align(32))]
pub struct Tile {
    /// Each word holds 8 values of one row: the first four in its bytes' low halves.
    pub values: [[[u32; LANES]; 4]; GROUPS],
    pub scale: [f32; LANES],
    pub floor: [f32; LANES],
    pub group_scales: [[u8; LANES]; GROUPS],
    /// By pairs of groups.
    pub group_floors: [[[u8; 2]; LANES]; GROUPS / 2],
}

/// 256 of a token's values, as signed bytes.
pub struct Block {
    /// Four bytes to a word.
    pub values: [[i32; 8]; GROUPS],
    pub scale: f32,
    /// Each group's sum in 16 bits, two to a word.
    pub sums: [i32; GROUPS / 2],
}

pub struct Tiled {
    simd: V3,
    /// By strip, then by block.
    tiles: Vec<[Tile; 2]>,
    rows: usize,
    blocks: usize,
}

impl Tiled {
    /// `None` for another format or shape, or a processor without AVX2.
    pub fn new(weights: &QTensor) -> Result<Option<Self>> {
        let (rows, columns) = weights.shape().dims2()?;
        let fits = weights.dtype() == GgmlDType::Q4K && rows.is_multiple_of(STRIP);
        let (true, Some(simd)) = (fits && columns.is_multiple_of(BLOCK), V3::try_new()) else {
            return Ok(None);
        };
        let (data, blocks) = (weights.data()?, columns / BLOCK);
        let (stored, _) = data.as_chunks::<BLOCK_BYTES>();
        let tile = |row: usize, block: usize| {
            Tile::of(std::array::from_fn(|lane| &stored[(row + lane) * blocks + block]))
        };
        let tiles = (0..rows / STRIP * blocks)
            .into_par_iter()
            .map(|at| [0, LANES].map(|half| tile(at / blocks * STRIP + half, at % blocks)))
            .collect();
        Ok(Some(Self { simd, tiles, rows, blocks }))
    }

    pub fn apply(&self, x: &Tensor) -> Result<Tensor> {
        let count = x.dim(0)?;
        let values = x.reshape(count * self.blocks * BLOCK)?.to_vec1::<f32>()?;
        let tokens: Vec<Block> = (values.as_chunks().0.par_iter().with_min_len(64))
            .map(|block| self.simd.vectorize(|| Block::of(block)))
            .collect();

        let mut strips = vec![[0.0; STRIP]; self.rows / STRIP * count];
        (strips.par_chunks_mut(count).zip(self.tiles.par_chunks(self.blocks)))
            .for_each(|(sums, tiles)| avx2::multiply(self.simd, tiles, &tokens, sums));

        let mut product = Vec::with_capacity(count * self.rows);
        for token in 0..count {
            strips.chunks(count).for_each(|strip| product.extend_from_slice(&strip[token]));
        }
        Tensor::from_vec(product, (count, self.rows), &Device::Cpu)
    }
}

impl Tile {
    fn of(rows: [&[u8; BLOCK_BYTES]; LANES]) -> Self {
        let half = |at: usize| rows.map(|row| f16::from_le_bytes([row[at], row[at + 1]]).to_f32());
        let mut tile = Self {
            values: Default::default(),
            scale: half(0),
            floor: half(2),
            group_scales: Default::default(),
            group_floors: Default::default(),
        };
        for (lane, row) in rows.into_iter().enumerate() {
            let (sixes, (words, _)) = (&row[4..16], row[16..].as_chunks::<4>());
            for group in 0..GROUPS {
                let (scale, floor) = scale_and_floor(sixes, group);
                tile.group_scales[group][lane] = scale;
                tile.group_floors[group / 2][lane][group % 2] = floor;
                // Two groups share 32 bytes: the first has their low halves.
                let four = |word: usize| {
                    (u32::from_le_bytes(words[group / 2 * 8 + word]) >> (group % 2 * 4)) & 0x0f0f_0f0f
                };
                for (at, lanes) in tile.values[group].iter_mut().enumerate() {
                    lanes[lane] = four(2 * at) | four(2 * at + 1) << 4;
                }
            }
        }
        tile
    }
}

/// Sixteen numbers of six bits share twelve bytes. The last four groups' top bits sit above the first four's.
fn scale_and_floor(sixes: &[u8], group: usize) -> (u8, u8) {
    match group.checked_sub(4) {
        None => (sixes[group] & 63, sixes[group + 4] & 63),
        Some(at) => {
            let low = sixes[at + 8];
            ((low & 15) | (sixes[at] >> 6) << 4, (low >> 4) | (sixes[at + 4] >> 6) << 4)
        }
    }
}

impl Block {
    #[inline(always)]
    fn of(values: &[f32; BLOCK]) -> Self {
        // Adding this leaves the nearest whole number in a float's low bits, which vectorises as a cast does not.
        const ROUND: f32 = 12_582_912.0;
        let largest = f32::from_bits(values.iter().fold(0, |most, value| value.abs().to_bits().max(most)));
        let step = if largest > 0.0 { 127.0 / largest } else { 0.0 };
        let mut bytes = [[0_i8; 32]; GROUPS];
        for (byte, value) in bytes.as_flattened_mut().iter_mut().zip(values) {
            *byte = (value * step + ROUND).to_bits() as i8;
        }
        let sums = bytes.map(|group| group.iter().map(|&byte| i16::from(byte)).sum::<i16>());
        Self { values: pulp::cast(bytes), scale: largest / 127.0, sums: pulp::cast(sums) }
    }
}
