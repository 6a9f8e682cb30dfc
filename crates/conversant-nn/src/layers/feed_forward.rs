//! The feed-forward layer, plain or gated.

use candle_core::Tensor;

use super::{Input, Linear};
use crate::Result;
use crate::kernels::rowwise::Activation;

pub(crate) struct FeedForward {
    /// When gated, the gate's outputs and then as many that it multiplies.
    pub up: Linear,
    pub activation: Activation,
    pub down: Linear,
}

impl FeedForward {
    pub fn forward_onto(&self, input: Input, residual: &Tensor) -> Result<Tensor> {
        self.up.forward_through(input, self.activation, &self.down, residual)
    }
}
