//! Arithmetic on one row at a time: norms, activation functions and rotary positions.

use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{ApproxGelu, Gelu, Normalize, NormalizeOptions, Silu, Sum, SumSquareSub};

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

/// Layer norm when there is a `bias`, else RMS norm.
pub(crate) fn normalize(row: &mut [f32], weight: &[f32], bias: Option<&[f32]>, epsilon: f32) {
    let len = row.len() as f32;
    let mean = if bias.is_some() { Sum::new(row).dispatch() / len } else { 0.0 };
    let scale = (SumSquareSub::new(row, mean).dispatch() / len + epsilon).sqrt().recip();
    let options =
        NormalizeOptions { pre_scale_bias: mean, scale, element_scale: Some(weight), bias: 0.0, element_bias: bias };
    Normalize::new_mut(row, options).dispatch();
}

#[derive(Clone, Copy, Debug, serde::Deserialize)]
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
