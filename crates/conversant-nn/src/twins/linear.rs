//! A matrix product, with the norm or activation before it and the bias, dropout and residual after.

use std::sync::Arc;

use candle_core::{DType, Tensor};

use super::Accelerator;
use crate::Result;
use crate::kernels::LazyRows;
use crate::kernels::rowwise::Activation;
use crate::layers::Input;
use crate::learning::Tape;

pub(crate) struct TwinLinear {
    accelerator: Accelerator,
    /// `[outputs, inputs]`
    weights: Tensor,
    bias: Option<Tensor>,
    /// Present while it is being trained.
    pub tape: Option<Arc<Tape>>,
}

impl TwinLinear {
    pub fn new(
        accelerator: Accelerator,
        weights: &Tensor,
        bias: Option<Tensor>,
        tape: Option<Arc<Tape>>,
    ) -> Result<Self> {
        Ok(Self { weights: accelerator.rounded(weights)?, accelerator, bias, tape })
    }

    pub fn multiply(&self, input: Input, residual: Option<&Tensor>) -> Result<Tensor> {
        let input = match input {
            Input::Plain(input) => input.to_device(&self.accelerator.device)?,
            Input::Normalized(input, norm) => norm.forward(input)?,
            Input::Activated(input, activation) => activated(input, activation, self.weights.dim(1)?)?,
        };
        let product = self.accelerator.rounded(&input)?.contiguous()?.matmul(&self.weights.t()?)?;
        let product = self.accelerator.rounded(&product)?.to_dtype(DType::F32)?;
        let mut product = self.bias.iter().try_fold(product, |product, bias| product.broadcast_add(bias))?;
        let Some(residual) = residual else { return Ok(product) };
        if let Some(dropout) = self.tape.as_ref().and_then(|tape| tape.dropout()) {
            // The CPU's own mask, so that a run is the same on either.
            let mask = LazyRows(product.dims2()?, |row, out: &mut [f32]| {
                out.fill(1.0);
                dropout.apply(row, out);
            });
            product = (product * self.accelerator.upload(&mask)?)?;
        }
        Ok((product + residual)?)
    }
}

fn activated(input: &Tensor, activation: Activation, width: usize) -> Result<Tensor> {
    let first = input.narrow(1, 0, width)?;
    let first = match activation {
        Activation::Relu => first.relu(),
        Activation::Gelu => first.gelu_erf(),
        Activation::GeluNew => first.gelu(),
        Activation::Silu => first.silu(),
    }?;
    Ok(if input.dim(1)? > width { (first * input.narrow(1, width, width)?)? } else { first })
}
