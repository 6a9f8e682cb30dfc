//! The arithmetic of the backward pass. Each function takes the gradient of a result and gives that of its inputs.

use rayon::prelude::*;
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::{Erf, Exp, Sigmoid};

use super::attention::exponentiate;
use super::product::{View, product};
use super::rowwise::{self, Activation, dot, sum};
use super::vectorized;
use crate::Precision;

/// Calls `change` on every row, with `len` sums to add to, and returns those. Rows are summed in blocks of a fixed
/// size, so that the result does not depend on the threads.
pub(crate) fn sum_over_rows(
    values: &mut [f32],
    width: usize,
    len: usize,
    change: impl Fn(usize, &mut [f32], &mut [f32]) + Sync,
) -> Vec<f32> {
    const BLOCK: usize = 32;
    let blocks = values.par_chunks_mut(BLOCK * width).enumerate().map(|(block, rows)| {
        let mut sums = vec![0.0; len];
        (block * BLOCK..).zip(rows.chunks_mut(width)).for_each(|(row, values)| change(row, values, &mut sums));
        sums
    });
    let mut sums = vec![0.0; len];
    blocks.collect::<Vec<_>>().iter().for_each(|block| rowwise::add(&mut sums, block));
    sums
}

/// Turns `gradient` into that of the norm's `input`, and adds those of its weight and then its bias to `sums`.
pub(crate) fn through_layer_norm(gradient: &mut [f32], input: &[f32], weight: &[f32], epsilon: f32, sums: &mut [f32]) {
    vectorized(
        #[inline(always)]
        || {
            let (len, (of_weight, of_bias)) = (input.len() as f32, sums.split_at_mut(input.len()));
            let mean = sum(input, |value: f32| value) / len;
            let scale = (sum(input, |value: f32| (value - mean) * (value - mean)) / len + epsilon).sqrt().recip();
            rowwise::add(of_bias, gradient);
            for (((gradient, value), weight), of_weight) in gradient.iter_mut().zip(input).zip(weight).zip(of_weight) {
                *of_weight += *gradient * (value - mean) * scale;
                *gradient *= weight;
            }
            let shift = sum(gradient, |gradient: f32| gradient) / len;
            let tilt = (dot(gradient, input) / len - shift * mean) * scale * scale;
            for (gradient, value) in gradient.iter_mut().zip(input) {
                *gradient = (*gradient - shift - (value - mean) * tilt) * scale;
            }
        },
    );
}

/// Multiplies `gradient` by the slope of `activation` at `input`.
pub(crate) fn through_activation(gradient: &mut [f32], input: &[f32], activation: Activation) {
    /// Of the sigmoid's argument in the approximate GELU: `LINEAR * x + CUBIC * x³`.
    const LINEAR: f32 = 1.595_769;
    const CUBIC: f32 = LINEAR * 0.044_715;
    const NORMAL_PEAK: f32 = 0.398_942_3;
    vectorized(
        #[inline(always)]
        || {
            for (gradient, input) in gradient.chunks_mut(256).zip(input.chunks(256)) {
                let (mut first, mut second) = ([0.0; 256], [0.0; 256]);
                let both = first.iter_mut().zip(&mut second).zip(input);
                // Each of them is x times a gate, whose value goes into `first` and whose slope into `second`.
                match activation {
                    Activation::Relu => both.for_each(|((gate, _), &x)| *gate = f32::from(x > 0.0)),
                    Activation::Gelu => {
                        both.for_each(|((a, b), x)| (*a, *b) = (x * 0.5f32.sqrt(), (-0.5 * x * x).max(-40.0)));
                        Erf {}.map_mut(&mut first);
                        Exp {}.map_mut(&mut second);
                        first
                            .iter_mut()
                            .zip(&mut second)
                            .for_each(|(a, b)| (*a, *b) = (0.5 + 0.5 * *a, NORMAL_PEAK * *b));
                    }
                    Activation::GeluNew | Activation::Silu => {
                        let (linear, cubic) =
                            if matches!(activation, Activation::Silu) { (1.0, 0.0) } else { (LINEAR, CUBIC) };
                        both.for_each(|((a, b), x)| {
                            (*a, *b) = (x * (linear + cubic * x * x), linear + 3.0 * cubic * x * x)
                        });
                        Sigmoid {}.map_mut(&mut first);
                        first.iter().zip(&mut second).for_each(|(gate, slope)| *slope *= gate * (1.0 - gate));
                    }
                }
                for (((gradient, x), gate), slope) in gradient.iter_mut().zip(input).zip(&first).zip(&second) {
                    *gradient *= gate + x * slope;
                }
            }
        },
    );
}

/// Turns rows of `keys` scores into attention weights. When `is_causal`, a row sees only as far as its own place.
pub(crate) struct Weigh<'a> {
    pub scores: &'a mut [f32],
    pub keys: usize,
    pub scale: f32,
    pub is_causal: bool,
}

impl SimdOp for Weigh<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let len = self.keys.next_multiple_of(16);
        let mut padded = vec![0.0; len];
        for (row, scores) in self.scores.chunks_mut(self.keys).enumerate() {
            padded.iter_mut().zip(&*scores).for_each(|(out, score)| *out = score * self.scale);
            padded[if self.is_causal { row + 1 } else { self.keys }..].fill(f32::NEG_INFINITY);
            let [share] = exponentiate(isa, &mut padded, len, len);
            scores.iter_mut().zip(&padded).for_each(|(out, weight)| *out = weight * share);
        }
    }
}

/// The gradients of one head's queries, keys and values, from that of its output and perhaps that `of_weights`.
pub(crate) fn through_attention(
    [queries, keys, values]: [View; 3],
    weights: &[f32],
    scale: f32,
    (gradient, of_weights): (View, &[f32]),
    precision: Precision,
) -> [Vec<f32>; 3] {
    let (len, mut of_scores) = (keys.shape()[0], product(gradient, values.t(), precision));
    vectorized(
        #[inline(always)]
        || {
            rowwise::add(&mut of_scores, of_weights);
            for (of_scores, weights) in of_scores.chunks_mut(len).zip(weights.chunks(len)) {
                let mean = dot(of_scores, weights);
                of_scores.iter_mut().zip(weights).for_each(|(out, weight)| *out = (*out - mean) * weight * scale);
            }
        },
    );
    let (of_scores, weights) = (View::new(&of_scores, len), View::new(weights, len));
    [(of_scores, keys), (of_scores.t(), queries), (weights.t(), gradient)]
        .map(|(left, right)| product(left, right, precision))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::testing::{relative_error, seeded};

    #[test]
    fn each_slope_is_the_difference_of_its_activation() {
        for activation in [Activation::Relu, Activation::Gelu, Activation::GeluNew, Activation::Silu] {
            let input = Vec::from_iter(seeded(1, 300).into_iter().map(|x| 2.0 * x).filter(|x| x.abs() > 0.01));
            let [above, below] = [0.01, -0.01].map(|step| {
                let mut moved = Vec::from_iter(input.iter().map(|x| x + step));
                activation.apply(&mut moved);
                moved
            });
            let mut got = vec![0.02; input.len()];
            through_activation(&mut got, &input, activation);
            let want = Vec::from_iter(above.iter().zip(below).map(|(above, below)| above - below));
            assert!(relative_error(&got, &want) < 1e-3, "{activation:?}");
        }
    }
}
