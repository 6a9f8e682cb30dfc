//! Rounds rotated rows to int8 so that AVX2 can add sixteen products in a 16-bit lane without overflow.
//!
//! A block is 32 values. One lane sums the products at positions 0 and 1 of every four, the other those at
//! 2 and 3. A lane's sum is at most the length of its activations times the length of its weights, so the scales
//! bound both lengths. Widening once a block, not once a product, nearly halves the multiplications.
//! A block's scale is a whole multiple of its row's, so that widening also applies it and the total stays exact.

use std::arch::x86_64::*;

use super::rotation::{GROUP, rotate_avx2};
use crate::kernels::Rows;

pub(super) const BLOCK: usize = 32;

/// Weights are stored with this added, because the instructions want one operand unsigned.
const ZERO_POINT: i32 = 128;

/// Keeps a row of zeros from being divided by zero.
const SMALLEST_SCALE: f32 = 1e-18;

const ACTIVATION_LENGTH: f32 = 144.0;
const WEIGHT_LENGTH: f32 = 222.0;
/// Rounding sixteen values lengthens them by at most this.
const ROUNDING: f32 = 2.0;
const _: () = assert!((ACTIVATION_LENGTH + ROUNDING) * (WEIGHT_LENGTH + ROUNDING) < i16::MAX as f32);

/// What the multipliers of one row may add up to, so that two full lanes from every block fit 32 bits.
const MULTIPLIERS: usize = i16::MAX as usize;
/// The widest input that leaves a block eight steps of scale on average.
pub(super) const MAX_INPUTS: usize = MULTIPLIERS / 8 * BLOCK;

/// Thirty-two activations with their own scale.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Block {
    /// Four signed bytes each.
    pub quads: [i32; BLOCK / 4],
    /// What cancels the weights' zero point: for two 16-bit lanes, and for one 32-bit lane.
    pub narrow_start: i32,
    pub wide_start: i32,
    /// Twice, so that one broadcast fills every 16-bit lane.
    pub multiplier: [i16; 2],
}

/// For values that are not negative, whose bits sort as they do. Unlike the float maximum it keeps a NaN.
#[target_feature(enable = "avx2")]
#[inline]
fn larger(a: __m256, b: __m256) -> __m256 {
    _mm256_castsi256_ps(_mm256_max_epu32(_mm256_castps_si256(a), _mm256_castps_si256(b)))
}

/// The smallest scale that keeps each value within a byte and each lane within `length`.
#[target_feature(enable = "avx2,fma")]
#[inline]
fn smallest_scale<const BOUND_PAIRS: bool>(block: &[__m256; 4], length: f32) -> f32 {
    let sign = _mm256_set1_ps(-0.0);
    let (mut squares, mut largest) = (_mm256_setzero_ps(), _mm256_setzero_ps());
    for &x in block {
        squares = _mm256_fmadd_ps(x, x, squares);
        largest = larger(largest, _mm256_andnot_ps(sign, x));
        if BOUND_PAIRS {
            largest = larger(largest, _mm256_andnot_ps(sign, _mm256_add_ps(x, _mm256_permute_ps::<0xB1>(x))));
        }
    }
    squares = _mm256_add_ps(squares, _mm256_permute_ps::<0xB1>(squares));
    squares = _mm256_add_ps(squares, _mm256_permute2f128_ps::<1>(squares, squares));
    let by_length = _mm256_mul_ps(_mm256_sqrt_ps(squares), _mm256_set1_ps(1.0 / length));
    let x = larger(by_length, _mm256_mul_ps(largest, _mm256_set1_ps(1.0 / 127.0)));
    let x = larger(x, _mm256_permute2f128_ps::<1>(x, x));
    let x = larger(x, _mm256_permute_ps::<0x4E>(x));
    _mm256_cvtss_f32(larger(x, _mm256_permute_ps::<0xB1>(x)))
}

/// The block over `scale` as 32 signed bytes.
#[target_feature(enable = "avx2")]
#[inline]
fn round(block: &[__m256; 4], scale: f32) -> __m256i {
    let factor = _mm256_set1_ps(scale.recip());
    let whole = |index: usize| _mm256_cvtps_epi32(_mm256_mul_ps(block[index], factor));
    let bytes = _mm256_packs_epi16(_mm256_packs_epi32(whole(0), whole(1)), _mm256_packs_epi32(whole(2), whole(3)));
    // Packing works within each half of the register.
    _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))
}

/// Rounds rows, and keeps its buffers from one to the next.
#[derive(Default)]
pub(super) struct Quantizer {
    /// The row, padded with zeros to whole groups, and once measured, rotated.
    blocks: Vec<[__m256; 4]>,
    scales: Vec<f32>,
}

impl Quantizer {
    /// Reads and rotates a row, and finds the smallest scale of each block.
    #[target_feature(enable = "avx2,fma")]
    fn measure<const BOUND_PAIRS: bool>(&mut self, matrix: &dyn Rows, row: usize, length: f32) {
        let width = matrix.shape().1;
        self.blocks.resize(width.next_multiple_of(GROUP) / BLOCK, [_mm256_setzero_ps(); 4]);
        self.scales.resize(self.blocks.len(), 0.0);
        let (values, padding) = bytemuck::cast_slice_mut(&mut self.blocks).split_at_mut(width);
        matrix.read_row(row, values);
        padding.fill(0.0);
        for group in self.blocks.as_flattened_mut().as_chunks_mut().0 {
            *group = rotate_avx2(*group);
        }
        for (scale, block) in self.scales.iter_mut().zip(&self.blocks) {
            *scale = smallest_scale::<BOUND_PAIRS>(block, length);
        }
    }

    /// Writes the blocks of `row` to every `stride`-th place of `blocks`; returns its scale.
    #[target_feature(enable = "avx2,fma")]
    pub fn activations(&mut self, matrix: &dyn Rows, row: usize, blocks: &mut [Block], stride: usize) -> f32 {
        // `vpmaddubsw` saturates unless the two activations that it adds sum to at most 128.
        self.measure::<true>(matrix, row, ACTIVATION_LENGTH);
        // Each multiplier is rounded up by at most one.
        let unit = self.scales.iter().sum::<f32>() / (MULTIPLIERS - self.scales.len() - 1) as f32 + SMALLEST_SCALE;
        for (index, (block, scale)) in self.blocks.iter().zip(&self.scales).enumerate() {
            let multiplier = (scale * unit.recip()).floor() + 1.0;
            let bytes = round(block, multiplier * unit);
            let pairs = _mm256_maddubs_epi16(_mm256_set1_epi8(1), bytes);
            let sums = _mm_add_epi16(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256::<1>(pairs));
            let sums = _mm_add_epi16(sums, _mm_shuffle_epi32::<0x4E>(sums));
            let sums = _mm_add_epi16(sums, _mm_shuffle_epi32::<0xB1>(sums));
            let factor = _mm_set1_epi16(-ZERO_POINT as i16);
            blocks[index * stride] = Block {
                quads: bytemuck::cast(bytes),
                narrow_start: _mm_cvtsi128_si32(_mm_mullo_epi16(sums, factor)),
                wide_start: _mm_cvtsi128_si32(_mm_madd_epi16(sums, factor)),
                multiplier: [_mm_cvtss_si32(_mm_set_ss(multiplier)) as i16; 2],
            };
        }
        unit
    }

    /// Writes `row` as groups of four unsigned bytes to every `stride`-th place of `quads`; returns its scale.
    #[target_feature(enable = "avx2,fma")]
    pub fn weights(&mut self, matrix: &dyn Rows, row: usize, quads: &mut [u32], stride: usize) -> f32 {
        self.measure::<false>(matrix, row, WEIGHT_LENGTH);
        let scale =
            f32::from_bits(self.scales.iter().fold(0, |bits, scale| scale.to_bits().max(bits))) + SMALLEST_SCALE;
        for (block, quads) in self.blocks.iter().zip(quads.chunks_mut(BLOCK / 4 * stride)) {
            let bytes = _mm256_add_epi8(round(block, scale), _mm256_set1_epi8(ZERO_POINT as i8));
            for (position, quad) in bytemuck::cast::<_, [u32; BLOCK / 4]>(bytes).into_iter().enumerate() {
                quads[position * stride] = quad;
            }
        }
        scale
    }
}
