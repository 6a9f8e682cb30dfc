//! The ways in which attention learns of positions: rotary angles and T5's bias by distance.

use candle_core::Tensor;

use super::from_rows;
use crate::Result;
use crate::kernels::fill_rows;

/// Rotary position embedding.
pub(crate) struct Rotary {
    /// Radians for each step in position, one for each pair of a head's values.
    pub frequencies: Vec<f32>,
}

impl Rotary {
    pub fn new(head_size: usize, base: f32) -> Self {
        let exponents = (0..head_size).step_by(2).map(|index| index as f32 / head_size as f32);
        Self { frequencies: exponents.map(|exponent| base.powf(exponent).recip()).collect() }
    }

    /// The sines and then the cosines for each of the `positions`.
    pub fn angles(&self, positions: &[usize]) -> Result<Tensor> {
        let angles = fill_rows(positions.len(), 2 * self.frequencies.len(), |row, out| {
            let (sines, cosines) = out.split_at_mut(self.frequencies.len());
            for ((sine, cosine), frequency) in sines.iter_mut().zip(cosines).zip(&self.frequencies) {
                (*sine, *cosine) = (positions[row] as f32 * frequency).sin_cos();
            }
        });
        from_rows(angles, 2 * self.frequencies.len())
    }
}

/// Spreads one head's learned `buckets` over the distances from `-reach` to `reach`. Near distances have a
/// bucket each and far ones share them logarithmically; an encoder keeps half the buckets for later keys.
pub(crate) fn bias_by_distance(buckets: &[f32], reach: usize, two_way: bool) -> Vec<f32> {
    let per_side = if two_way { buckets.len() / 2 } else { buckets.len() };
    let exact = per_side / 2;
    let bucket = |distance: usize| {
        if distance < exact {
            return distance;
        }
        let share = (distance as f32 / exact as f32).ln() / (reach as f64 / exact as f64).ln() as f32;
        (exact + (share * (per_side - exact) as f32) as usize).min(per_side - 1)
    };
    let earlier = (0..=reach).rev().map(bucket);
    let later = (1..=reach).map(|distance| if two_way { per_side + bucket(distance) } else { 0 });
    earlier.chain(later).map(|bucket| buckets[bucket]).collect()
}
