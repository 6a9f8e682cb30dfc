//! Layer norm and RMS norm.

use candle_core::{D, Tensor};

use crate::Result;

pub(crate) struct TwinNorm {
    pub weight: Tensor,
    pub bias: Option<Tensor>,
}

impl TwinNorm {
    /// Over the last dimension.
    pub fn forward(&self, input: &Tensor, epsilon: f32) -> Result<Tensor> {
        let mut input = input.to_device(self.weight.device())?;
        if self.bias.is_some() {
            input = input.broadcast_sub(&input.mean_keepdim(D::Minus1)?)?;
        }
        let spread = (input.sqr()?.mean_keepdim(D::Minus1)? + f64::from(epsilon))?.sqrt()?;
        let output = input.broadcast_div(&spread)?.broadcast_mul(&self.weight)?;
        Ok(self.bias.iter().try_fold(output, |output, bias| output.broadcast_add(bias))?)
    }
}
