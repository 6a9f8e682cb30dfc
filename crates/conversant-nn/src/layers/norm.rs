//! Layer norm and RMS norm.

use candle_core::Tensor;
use rten_simd::SimdOp;

use super::map_rows;
use crate::Result;
use crate::kernels::rowwise::NormalizeRow;
use crate::learning::Held;
use crate::twins::TwinNorm;

pub(crate) struct Norm {
    pub weight: Vec<f32>,
    /// Layer norm has one and centres its input; RMS norm does neither.
    pub bias: Option<Vec<f32>>,
    pub epsilon: f32,
    /// The weight and the bias, while they are being trained.
    pub learning: Option<[Held; 2]>,
    pub twin: Option<TwinNorm>,
}

impl Norm {
    pub fn forward(&self, input: &Tensor) -> Result<Tensor> {
        if let Some(twin) = &self.twin {
            return twin.forward(input, self.epsilon);
        }
        let output = map_rows(input, self.weight.len(), |_, row, out| {
            out.copy_from_slice(row);
            self.apply(out);
        })?;
        self.learning.as_ref().inspect(|parts| parts[0].tape.normalized(&output, input, parts, self.epsilon));
        Ok(output)
    }

    /// Multiplies the weights by `factor`.
    pub fn scale(&mut self, factor: f32) -> Result<()> {
        self.weight.iter_mut().for_each(|weight| *weight *= factor);
        if let Some(TwinNorm { weight, .. }) = &mut self.twin {
            *weight = (&*weight * f64::from(factor))?;
        }
        Ok(())
    }

    pub fn apply(&self, row: &mut [f32]) {
        NormalizeRow { row, weight: &self.weight, bias: self.bias.as_deref(), epsilon: self.epsilon }.dispatch();
    }
}
