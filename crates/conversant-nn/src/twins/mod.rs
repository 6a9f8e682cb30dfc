//! The layers' twins in plain tensor operations. They run on a GPU, and candle's autograd can differentiate them.
//!
//! Only the products of linear layers and the cache are in bfloat16. All else is f32, as T5's sums need.

mod attention;
mod linear;
mod norm;
mod padding;

use candle_core::{D, DType, Device, Tensor};

pub(crate) use attention::{TwinKeys, attend, place_heads};
pub(crate) use linear::TwinLinear;
pub(crate) use norm::TwinNorm;
pub(crate) use padding::Padding;

use crate::Result;
use crate::kernels::{Rows, fill_rows};

/// Where twins run, and in which numbers they multiply.
#[derive(Clone)]
pub(crate) struct Accelerator {
    pub device: Device,
    pub numbers: DType,
}

impl Accelerator {
    pub fn upload(&self, matrix: &dyn Rows) -> Result<Tensor> {
        let (rows, width) = matrix.shape();
        Ok(Tensor::from_vec(fill_rows(rows, width, |row, out| matrix.read_row(row, out)), (rows, width), &self.device)?)
    }

    /// candle cannot multiply bfloat16 on a CPU, so there the rounded values go back to f32.
    fn rounded(&self, values: &Tensor) -> Result<Tensor> {
        let kept = if self.device.is_cpu() { DType::F32 } else { self.numbers };
        Ok(values.to_dtype(self.numbers)?.to_dtype(kept)?)
    }
}

/// Over the last dimension.
pub(crate) fn softmax(scores: &Tensor) -> Result<Tensor> {
    let weights = scores.broadcast_sub(&scores.detach().max_keepdim(D::Minus1)?)?.exp()?;
    Ok(weights.broadcast_div(&weights.sum_keepdim(D::Minus1)?)?)
}

/// What to add to scores so that those where `hidden` is not zero get no weight.
pub(crate) fn hiding(hidden: &Tensor) -> Result<Tensor> {
    Ok((hidden.to_dtype(DType::F32)? * -1e30)?)
}
