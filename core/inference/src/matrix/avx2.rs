//! The product of 16 rows of weights with some tokens, in AVX2. `pulp` makes the instructions safe to call.

use std::arch::x86_64::{__m256, __m256i};

use pulp::cast;
use pulp::x86::V3;

use super::tiles::{Block, GROUPS, STRIP, Tile};

/// With more tokens at once, their sums would not stay in the 16 registers.
const TOKENS: usize = 4;

/// `tokens` has as many blocks for each token as `tiles` has pairs, and `sums` an entry for each token.
pub fn multiply(simd: V3, tiles: &[[Tile; 2]], tokens: &[Block], sums: &mut [[f32; STRIP]]) {
    for (sums, tokens) in sums.chunks_mut(TOKENS).zip(tokens.chunks(TOKENS * tiles.len())) {
        match sums.len() {
            1 => simd.vectorize(Product::<1> { simd, tiles, tokens, sums }),
            2 => simd.vectorize(Product::<2> { simd, tiles, tokens, sums }),
            3 => simd.vectorize(Product::<3> { simd, tiles, tokens, sums }),
            _ => simd.vectorize(Product::<TOKENS> { simd, tiles, tokens, sums }),
        }
    }
}

/// Not a closure, since the instructions are quick only where all is inlined.
struct Product<'a, const N: usize> {
    simd: V3,
    tiles: &'a [[Tile; 2]],
    tokens: &'a [Block],
    sums: &'a mut [[f32; STRIP]],
}

impl<const N: usize> pulp::NullaryFnOnce for Product<'_, N> {
    type Output = ();

    #[inline(always)]
    fn call(self) {
        let Self { simd, tiles, tokens, sums } = self;
        let V3 { avx, fma, .. } = simd;
        let mut totals: [[__m256; 2]; N] = [[avx._mm256_setzero_ps(); 2]; N];
        for (at, pair) in tiles.iter().enumerate() {
            let blocks: [&Block; N] = std::array::from_fn(|token| &tokens[token * tiles.len() + at]);
            for (half, tile) in pair.iter().enumerate() {
                let scaled = scaled_products(simd, tile, blocks);
                for ((total, block), scaled) in totals.iter_mut().zip(blocks).zip(scaled) {
                    let floors = avx._mm256_mul_ps(floor_products(simd, tile, block), cast(tile.floor));
                    let sum = fma._mm256_fmsub_ps(avx._mm256_cvtepi32_ps(scaled), cast(tile.scale), floors);
                    total[half] = fma._mm256_fmadd_ps(sum, avx._mm256_set1_ps(block.scale), total[half]);
                }
            }
        }
        for (sum, total) in sums.iter_mut().zip(totals) {
            *sum = cast(total);
        }
    }
}

/// For each token and row: the sum over the groups of `group scale × four bits × token's byte`.
#[inline(always)]
fn scaled_products<const N: usize>(simd: V3, tile: &Tile, blocks: [&Block; N]) -> [__m256i; N] {
    let V3 { avx, avx2, .. } = simd;
    let (zero, low_half) = (avx._mm256_setzero_si256(), avx._mm256_set1_epi8(15));
    // Spreads 8 bytes over both halves of 8 words.
    let spread: [[i8; 4]; 8] = std::array::from_fn(|lane| [lane as i8, -1, lane as i8, -1]);
    let mut scaled = [zero; N];
    for group in 0..GROUPS {
        // Each half of a word gathers 16 products of at most 15 × 127, which 16 bits can hold.
        let mut products = [zero; N];
        for (at, &packed) in tile.values[group].iter().enumerate() {
            let first = avx2._mm256_and_si256(cast(packed), low_half);
            let second = avx2._mm256_and_si256(avx2._mm256_srli_epi16::<4>(cast(packed)), low_half);
            for (sum, block) in products.iter_mut().zip(blocks) {
                let words = &block.values[group];
                let first = avx2._mm256_maddubs_epi16(first, avx._mm256_set1_epi32(words[2 * at]));
                let second = avx2._mm256_maddubs_epi16(second, avx._mm256_set1_epi32(words[2 * at + 1]));
                *sum = avx2._mm256_add_epi16(avx2._mm256_add_epi16(*sum, first), second);
            }
        }
        let scales = avx._mm256_set1_epi64x(cast(tile.group_scales[group]));
        let scales = avx2._mm256_shuffle_epi8(scales, cast(spread));
        for (scaled, sum) in scaled.iter_mut().zip(products) {
            *scaled = avx2._mm256_add_epi32(*scaled, avx2._mm256_madd_epi16(sum, scales));
        }
    }
    scaled
}

/// For each row: the sum over the groups of `group floor × the sum of the token's bytes`.
#[inline(always)]
fn floor_products(simd: V3, tile: &Tile, block: &Block) -> __m256 {
    let V3 { avx, avx2, .. } = simd;
    let mut total = avx._mm256_setzero_si256();
    for (&floors, &sums) in tile.group_floors.iter().zip(&block.sums) {
        let floors = avx2._mm256_cvtepu8_epi16(cast(floors));
        total = avx2._mm256_add_epi32(total, avx2._mm256_madd_epi16(floors, avx._mm256_set1_epi32(sums)));
    }
    avx._mm256_cvtepi32_ps(total)
}
