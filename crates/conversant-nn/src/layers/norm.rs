//! Layer norm and RMS norm.

use candle_core::Tensor;
use rten_simd::SimdOp;

use super::map_rows;
use crate::Result;
use crate::kernels::rowwise::NormalizeRow;

pub(crate) struct Norm {
    pub weight: Vec<f32>,
    /// Layer norm has one and centres its input; RMS norm does neither.
    pub bias: Option<Vec<f32>>,
    pub epsilon: f32,
}

impl Norm {
    pub fn forward(&self, input: &Tensor) -> Result<Tensor> {
        map_rows(input, self.weight.len(), |_, row, out| {
            out.copy_from_slice(row);
            self.apply(out);
        })
    }

    pub fn apply(&self, row: &mut [f32]) {
        NormalizeRow { row, weight: &self.weight, bias: self.bias.as_deref(), epsilon: self.epsilon }.dispatch();
    }
}
