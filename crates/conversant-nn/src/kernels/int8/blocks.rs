//! Rounds rotated groups to int8 so that AVX2 can add sixteen products in a 16-bit lane without overflow.
//!
//! In each half of a group, one lane sums the products at positions 0 and 1 of every four, the other those at 2 and 3.
//! A lane's sum is at most the length of its activations times the length of its weights, so the scales bound both
//! lengths. Widening twice a group, not once a product, nearly halves the multiplications.

use std::arch::x86_64::*;

use super::floats::Floats;
use super::rotation::{GROUP, rotate_in_registers};

/// Groups of four bytes in a block.
pub(super) const QUADS: usize = GROUP / 4;

/// Weights are stored with this added, because the instructions want one operand unsigned.
const ZERO_POINT: i16 = 128;

/// Keeps a row of zeros from being divided by zero.
const SMALLEST_SCALE: f32 = 1e-18;

const ACTIVATION_LENGTH: f32 = 144.0;
const WEIGHT_LENGTH: f32 = 222.0;
/// Rounding sixteen values lengthens them by at most this.
const ROUNDING: f32 = 2.0;
const _: () = assert!((ACTIVATION_LENGTH + ROUNDING) * (WEIGHT_LENGTH + ROUNDING) < i16::MAX as f32);

/// One group of activations, with its own scale.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Block {
    /// Four signed bytes each.
    pub quads: [i32; QUADS],
    /// What cancels the weights' zero point: for the two 16-bit lanes of each half, and for one 32-bit lane.
    pub narrow_starts: [i32; 2],
    pub wide_start: i32,
    pub scale: f32,
}

/// Hands each group's index and block to `keep`.
///
/// # Safety
/// As for [`Floats`].
#[inline(always)]
pub(super) unsafe fn round_groups<F: Floats>(groups: &mut [[f32; GROUP]], mut keep: impl FnMut(usize, Block)) {
    // Each step waits long for its result, so it is taken for several groups before the next.
    const AT_ONCE: usize = 8;
    for (first, groups) in (0..).step_by(AT_ONCE).zip(groups.chunks_mut(AT_ONCE)) {
        let mut scales = [0.0; AT_ONCE];
        // SAFETY: passed on from the caller, and every `F` implies AVX2.
        unsafe {
            for values in groups.iter_mut() {
                rotate_in_registers::<F>(values);
            }
            for (scale, values) in scales.iter_mut().zip(&*groups) {
                // `vpmaddubsw` saturates unless the two activations that it adds sum to at most 128.
                *scale = squared_length::<F, true>(values, ACTIVATION_LENGTH);
            }
            let mut factors = [0.0; AT_ONCE];
            for (scale, factor) in scales.iter_mut().zip(&mut factors) {
                *scale = scale.sqrt() * ACTIVATION_LENGTH.recip() + SMALLEST_SCALE;
                *factor = scale.recip();
            }
            for (index, values) in groups.iter().enumerate() {
                let halves = F::to_bytes(&bytemuck::cast(*values), factors[index]);
                let (narrow_starts, wide_start) = starts(halves);
                keep(
                    first + index,
                    Block { quads: bytemuck::cast(halves), narrow_starts, wide_start, scale: scales[index] },
                );
            }
        }
    }
}

#[target_feature(enable = "avx2")]
#[inline]
fn starts([first, second]: [__m256i; 2]) -> ([i32; 2], i32) {
    let pairs = |bytes| _mm256_maddubs_epi16(_mm256_set1_epi8(1), bytes);
    let (first, second) = (pairs(first), pairs(second));
    let sums = _mm256_add_epi16(_mm256_unpacklo_epi32(first, second), _mm256_unpackhi_epi32(first, second));
    let sums = _mm_add_epi16(_mm256_castsi256_si128(sums), _mm256_extracti128_si256::<1>(sums));
    let sums = _mm_add_epi16(sums, _mm_shuffle_epi32::<0x4E>(sums));
    let factor = _mm_set1_epi16(-ZERO_POINT);
    let [narrow, wide]: [[i32; 4]; 2] = bytemuck::cast([_mm_mullo_epi16(sums, factor), _mm_madd_epi16(sums, factor)]);
    ([narrow[0], narrow[1]], wide[0] + wide[1])
}

/// The square of what must be scaled to `length`, so that each lane is within that and each value, or each pair, within
/// a byte. A group with a NaN is all NaN once it is rotated, and so is this.
///
/// # Safety
/// As for [`Floats`].
#[inline(always)]
unsafe fn squared_length<F: Floats, const BOUND_PAIRS: bool>(values: &[f32; GROUP], length: f32) -> f32 {
    let group: F::Group = bytemuck::cast(*values);
    // SAFETY: passed on from the caller.
    unsafe {
        let (mut longest, mut largest) = (F::zeroed(), F::zeroed());
        for half in group.as_ref().chunks(GROUP / 2 / F::LANES) {
            let mut squares = F::zeroed();
            for &x in half {
                squares = x.mul_add(x, squares);
                largest = largest.max(if BOUND_PAIRS { x.abs().add(x.abs().swapped(1)) } else { x.abs() });
            }
            for distance in [1, 4, 8] {
                squares = if distance < F::LANES { squares.add(squares.swapped(distance)) } else { squares };
            }
            longest = longest.max(squares);
        }
        let mut squared = longest.max(largest.mul(largest).mul(F::splat((length / 127.0).powi(2))));
        for distance in [1, 2, 4, 8] {
            squared = if distance < F::LANES { squared.max(squared.swapped(distance)) } else { squared };
        }
        bytemuck::cast_slice::<_, f32>(&[squared])[0]
    }
}

/// Writes a row of weights as groups of four unsigned bytes to every `stride`-th place of `quads`; returns its scale.
///
/// # Safety
/// As for [`Floats`].
#[inline(always)]
pub(super) unsafe fn round_weights<F: Floats>(row: &mut [[f32; GROUP]], quads: &mut [u32], stride: usize) -> f32 {
    // SAFETY: passed on from the caller.
    unsafe {
        for values in row.iter_mut() {
            rotate_in_registers::<F>(values);
        }
        // Unlike the floats' maximum, that of their bits keeps a NaN.
        let mut longest = 0;
        for values in &*row {
            longest = longest.max(squared_length::<F, false>(values, WEIGHT_LENGTH).to_bits());
        }
        let scale = f32::from_bits(longest).sqrt() / WEIGHT_LENGTH + SMALLEST_SCALE;
        for (values, quads) in row.iter().zip(quads.chunks_mut(QUADS * stride)) {
            let bytes = F::to_bytes(&bytemuck::cast(*values), scale.recip());
            for (position, quad) in bytemuck::cast::<_, [u32; QUADS]>(bytes).into_iter().enumerate() {
                quads[position * stride] = quad ^ u32::from_ne_bytes([ZERO_POINT as u8; 4]);
            }
        }
        scale
    }
}
