//! A matrix product with its neighbours fused in: a norm or an activation before it, the bias and residual after.

use candle_core::Tensor;

use super::{Norm, from_rows, with_values};
use crate::kernels::float::FloatMatrix;
use crate::kernels::int8::Int8Matrix;
use crate::kernels::rowwise::{self, Activation};
use crate::kernels::{Addends, LazyRows, Rows};
use crate::learning::{LearningLinear, Tape};
use crate::{ModelError, Precision, Result};

pub(crate) struct Linear {
    weights: Packed,
    bias: Option<Vec<f32>>,
    inputs: usize,
    outputs: usize,
    /// Multiplies each input; the weights have been divided by it.
    damping: Option<Vec<f32>>,
}

enum Packed {
    Int8(Int8Matrix),
    Float(FloatMatrix),
    Learning(LearningLinear),
}

/// A product's input. Each row is finished just before it is rounded, which saves a trip through memory.
#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    Plain(&'a Tensor),
    Normalized(&'a Tensor, &'a Norm),
    /// In a row of twice the width, the second half multiplies the activated first.
    Activated(&'a Tensor, Activation),
}

impl Linear {
    pub fn new(weights: &dyn Rows, bias: Option<Vec<f32>>, precision: Precision) -> Result<Self> {
        let packed = match precision {
            Precision::Int8 => {
                Packed::Int8(Int8Matrix::new(weights).map_err(|error| ModelError::Resources(error.to_string()))?)
            }
            Precision::F32 => Packed::Float(FloatMatrix::new(weights)),
        };
        let (outputs, inputs) = weights.shape();
        Ok(Self { weights: packed, bias, inputs, outputs, damping: None })
    }

    /// As [`Self::new`], for an input that comes from `norm`. A few large weights in a norm make outliers
    /// that the rotation cannot hide, so those inputs are damped and their weights grow to match.
    pub fn after_norm(weights: &dyn Rows, bias: Option<Vec<f32>>, precision: Precision, norm: &Norm) -> Result<Self> {
        let usual = norm.weight.iter().map(|weight| weight.abs()).sum::<f32>() / norm.weight.len() as f32;
        let damping: Vec<_> = norm.weight.iter().map(|weight| (usual / weight.abs()).min(1.0)).collect();
        let grown = LazyRows(weights.shape(), |row, out: &mut [f32]| {
            weights.read_row(row, out);
            out.iter_mut().zip(&damping).for_each(|(weight, damping)| *weight /= damping);
        });
        let linear = Self::new(&grown, bias, precision)?;
        Ok(Self { damping: Some(damping), ..linear })
    }

    pub fn learning(linear: LearningLinear, (outputs, inputs): (usize, usize)) -> Self {
        Self { weights: Packed::Learning(linear), bias: None, inputs, outputs, damping: None }
    }

    /// Present while it is being trained.
    pub fn tape(&self) -> Option<&Tape> {
        if let Packed::Learning(linear) = &self.weights { Some(&linear.tape) } else { None }
    }

    pub fn forward(&self, input: Input) -> Result<Tensor> {
        self.multiply(input, None)
    }

    pub fn forward_onto(&self, input: Input, residual: &Tensor) -> Result<Tensor> {
        self.multiply(input, Some(residual))
    }

    fn multiply(&self, input: Input, residual: Option<&Tensor>) -> Result<Tensor> {
        match &self.weights {
            Packed::Int8(weights) => self.fused(input, residual, |rows, addends| weights.multiply(rows, addends)),
            Packed::Float(weights) => self.fused(input, residual, |rows, addends| weights.multiply(rows, addends)),
            Packed::Learning(linear) => linear.multiply(input, residual),
        }
    }

    fn fused(
        &self,
        input: Input,
        residual: Option<&Tensor>,
        product: impl Fn(&dyn Rows, Addends) -> Vec<f32>,
    ) -> Result<Tensor> {
        let (Input::Plain(tensor) | Input::Normalized(tensor, _) | Input::Activated(tensor, _)) = input;
        let (rows, width) = tensor.dims2()?;
        let multiply = |residual: Option<&[f32]>| {
            with_values(tensor, |values| {
                let finish = |row: usize, out: &mut [f32]| self.finish(input, &values[row * width..][..width], out);
                product(&LazyRows((rows, self.inputs), finish), Addends { bias: self.bias.as_deref(), residual })
            })
        };
        let product =
            residual.map_or_else(|| multiply(None), |residual| with_values(residual, |values| multiply(Some(values)))?);
        from_rows(product?, self.outputs)
    }

    fn finish(&self, input: Input, row: &[f32], out: &mut [f32]) {
        let (row, gated) = row.split_at(self.inputs);
        out.copy_from_slice(row);
        match input {
            Input::Plain(_) => {}
            Input::Normalized(_, norm) => norm.apply(out),
            Input::Activated(_, activation) => {
                activation.apply(out);
                rowwise::multiply(out, gated);
            }
        }
        if let Some(damping) = &self.damping {
            rowwise::multiply(out, damping);
        }
    }
}
