//! Arithmetic on one row at a time: norms, activation functions and rotary positions.

use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::{ApproxGelu, Gelu, Silu};

#[inline(always)]
pub(crate) fn add(out: &mut [f32], other: &[f32]) {
    for (out, other) in out.iter_mut().zip(other) {
        *out += other;
    }
}

pub(crate) fn multiply(out: &mut [f32], other: &[f32]) {
    for (out, other) in out.iter_mut().zip(other) {
        *out *= other;
    }
}

/// The sum of `term` of each value, in an order that does not depend on the width of the registers, so that every
/// x86 processor gives the same bits.
#[inline(always)]
pub(crate) fn sum<T>(values: &[f32], term: impl Fn(T) -> T) -> T
where
    T: Copy + From<f32> + std::ops::AddAssign + std::iter::Sum,
{
    let (mut sums, (chunks, rest)) = ([T::from(0.0); 16], values.as_chunks::<16>());
    for chunk in chunks {
        for (sum, &value) in sums.iter_mut().zip(chunk) {
            *sum += term(value.into());
        }
    }
    sums.into_iter().chain(rest.iter().map(|&value| term(value.into()))).sum()
}

/// As [`sum`], of the products of two rows.
#[inline(always)]
pub(super) fn dot(left: &[f32], right: &[f32]) -> f32 {
    let (mut sums, (left, left_rest), (right, right_rest)) =
        ([0.0; 16], left.as_chunks::<16>(), right.as_chunks::<16>());
    for (left, right) in left.iter().zip(right) {
        (0..16).for_each(|lane| sums[lane] += left[lane] * right[lane]);
    }
    sums.into_iter().chain(left_rest.iter().zip(right_rest).map(|(left, right)| left * right)).sum()
}

/// Layer norm when there is a `bias`, else RMS norm.
pub(crate) struct NormalizeRow<'a> {
    pub row: &'a mut [f32],
    pub weight: &'a [f32],
    pub bias: Option<&'a [f32]>,
    pub epsilon: f32,
}

impl SimdOp for NormalizeRow<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) {
        let Self { row, weight, bias, epsilon } = self;
        // In f64, because a few huge values would round the others away.
        let len = row.len() as f64;
        let mean = if bias.is_some() { sum(row, |value: f64| value) / len } else { 0.0 };
        let variance = sum(row, |value: f64| (value - mean) * (value - mean)) / len;
        let (mean, scale) = (mean as f32, (variance + f64::from(epsilon)).sqrt().recip() as f32);
        for (value, weight) in row.iter_mut().zip(weight) {
            *value = (*value - mean) * scale * weight;
        }
        add(row, bias.unwrap_or_default());
    }
}

#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Activation {
    Relu,
    Gelu,
    #[serde(alias = "gelu_pytorch_tanh")]
    GeluNew,
    #[serde(alias = "swish")]
    Silu,
}

impl Activation {
    pub fn apply(self, row: &mut [f32]) {
        match self {
            Self::Relu => row.iter_mut().for_each(|value| *value = value.max(0.0)),
            Self::Gelu => Gelu {}.map_mut(row),
            Self::GeluNew => ApproxGelu {}.map_mut(row),
            Self::Silu => Silu {}.map_mut(row),
        }
    }
}

/// Turns each pair of values, one from either half of `head`, by the angle whose sine and cosine are given.
pub(crate) fn rotate_halves(head: &mut [f32], sines: &[f32], cosines: &[f32]) {
    let (low, high) = head.split_at_mut(sines.len());
    for ((low, high), (sine, cosine)) in low.iter_mut().zip(high).zip(sines.iter().zip(cosines)) {
        (*low, *high) = (*low * cosine - *high * sine, *high * cosine + *low * sine);
    }
}
