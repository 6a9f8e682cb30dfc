//! Arithmetic on one row at a time: norms, activation functions and rotary positions.

use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::{ApproxGelu, Gelu, Silu};

#[inline(always)]
pub(crate) fn add(out: &mut [f32], other: &[f32]) {
    for (out, other) in out.iter_mut().zip(other) {
        *out += other;
    }
}

#[inline(always)]
pub(crate) fn multiply(out: &mut [f32], other: &[f32]) {
    for (out, other) in out.iter_mut().zip(other) {
        *out *= other;
    }
}

/// The sum of `term` of each value, in sixteen lanes.
#[inline(always)]
pub(crate) fn sum<T>(values: &[f32], term: impl Fn(T) -> T) -> T
where
    T: Copy + From<f32> + std::ops::AddAssign + std::ops::Add<Output = T>,
{
    let (mut sums, (chunks, rest)) = ([T::from(0.0); 16], values.as_chunks::<16>());
    for chunk in chunks {
        for (sum, &value) in sums.iter_mut().zip(chunk) {
            *sum += term(value.into());
        }
    }
    rest.iter().fold(by_halves(&mut sums, |a, b| a + b), |total, &value| total + term(value.into()))
}

/// Joins a register's `lanes`, which takes four steps where a loop would take sixteen.
#[inline(always)]
pub(super) fn by_halves<T: Copy>(lanes: &mut [T], join: impl Fn(T, T) -> T) -> T {
    for half in [8, 4, 2, 1] {
        for lane in 0..half.min(lanes.len().saturating_sub(half)) {
            lanes[lane] = join(lanes[lane], lanes[lane + half]);
        }
    }
    lanes[0]
}

/// As [`sum`], of the products of two rows.
#[inline(always)]
pub(super) fn dot(left: &[f32], right: &[f32]) -> f32 {
    let (mut sums, (left, left_rest), (right, right_rest)) =
        ([0.0; 16], left.as_chunks::<16>(), right.as_chunks::<16>());
    for (left, right) in left.iter().zip(right) {
        (0..16).for_each(|lane| sums[lane] += left[lane] * right[lane]);
    }
    left_rest
        .iter()
        .zip(right_rest)
        .fold(by_halves(&mut sums, |a, b| a + b), |total, (left, right)| total + left * right)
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
        // In f64, because a few huge values would round the others away. Then neither sum need wait for the other.
        let len = row.len() as f64;
        let mean = if bias.is_some() { sum(row, |value: f64| value) / len } else { 0.0 };
        let variance = (sum(row, |value: f64| value * value) / len - mean * mean).abs();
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

    /// As [`Self::apply`], for values that are rounded to eight bits next. It needs a processor with FMA.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub(super) fn apply_roughly(self, row: &mut [f32]) {
        /// Of the odd powers in the normal distribution function up to `REACH`, highest first.
        const COEFFICIENTS: [f32; 7] =
            [2.16572e-08, -1.536858e-06, 4.663038e-05, -8.000374e-04, 8.697945e-03, -6.439128e-02, 3.977363e-01];
        const REACH: f32 = 4.0;
        let Self::Gelu = self else { return self.apply(row) };
        for value in row {
            let x = value.clamp(-REACH, REACH);
            let mut sum = COEFFICIENTS[0];
            for coefficient in &COEFFICIENTS[1..] {
                sum = sum.mul_add(x * x, *coefficient);
            }
            *value *= if *value < -REACH { 0.0 } else { x.mul_add(sum, 0.5) };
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
