//! A matrix product with its neighbours fused in: a norm or an activation before it, the bias and residual after.

use candle_core::Tensor;

use super::{Norm, from_rows, with_values};
use crate::kernels::float::FloatMatrix;
use crate::kernels::int8::Int8Matrix;
use crate::kernels::rowwise::{self, Activation};
use crate::kernels::{Addends, LazyRows, Rows};
use crate::learning::{Held, LearningLinear, Tape};
use crate::twins::TwinLinear;
use crate::{ModelError, Precision, Result, Runtime};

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
    Twin(TwinLinear),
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
    pub fn new(weights: &dyn Rows, bias: Option<Vec<f32>>, runtime: &Runtime) -> Result<Self> {
        let packed = match (runtime.accelerator(), runtime.precision) {
            (Some(accelerator), _) => {
                let bias = bias.as_deref().map(|bias| Tensor::new(bias, &accelerator.device)).transpose()?;
                Packed::Twin(TwinLinear::new(accelerator.clone(), &accelerator.upload(weights)?, bias, None)?)
            }
            (None, Precision::Int8) => {
                Packed::Int8(Int8Matrix::new(weights).map_err(|error| ModelError::Resources(error.to_string()))?)
            }
            (None, Precision::F32) => Packed::Float(FloatMatrix::new(weights)),
        };
        let (outputs, inputs) = weights.shape();
        Ok(Self { weights: packed, bias, inputs, outputs, damping: None })
    }

    /// As [`Self::new`], for an input that comes from `norm`. A few large weights in a norm make outliers
    /// that the rotation cannot hide, so those inputs are damped and their weights grow to match.
    pub fn after_norm(weights: &dyn Rows, bias: Option<Vec<f32>>, runtime: &Runtime, norm: &Norm) -> Result<Self> {
        if runtime.accelerator().is_some() {
            return Self::new(weights, bias, runtime);
        }
        let usual = norm.weight.iter().map(|weight| weight.abs()).sum::<f32>() / norm.weight.len() as f32;
        let damping: Vec<_> = norm.weight.iter().map(|weight| (usual / weight.abs()).min(1.0)).collect();
        let grown = LazyRows(weights.shape(), |row, out: &mut [f32]| {
            weights.read_row(row, out);
            out.iter_mut().zip(&damping).for_each(|(weight, damping)| *weight /= damping);
        });
        let linear = Self::new(&grown, bias, runtime)?;
        Ok(Self { damping: Some(damping), ..linear })
    }

    /// One product for all `parts`, each a weight and a bias that are being trained.
    pub fn learning(parts: Vec<[Held; 2]>, (outputs, inputs): (usize, usize), runtime: &Runtime) -> Result<Self> {
        let weights = match runtime.accelerator() {
            Some(accelerator) => {
                let [weights, bias] = [0, 1].map(|side| {
                    Tensor::cat(&Vec::from_iter(parts.iter().filter_map(|part| part[side].parameter.variable())), 0)
                });
                Packed::Twin(TwinLinear::new(accelerator, &weights?, Some(bias?), Some(parts[0][0].tape.clone()))?)
            }
            None => Packed::Learning(LearningLinear::new(parts)),
        };
        Ok(Self { weights, bias: None, inputs, outputs, damping: None })
    }

    /// Present while it is being trained.
    pub fn tape(&self) -> Option<&Tape> {
        match &self.weights {
            Packed::Learning(linear) => Some(&linear.tape),
            Packed::Twin(linear) => linear.tape.as_deref(),
            _ => None,
        }
    }

    pub fn forward(&self, input: Input) -> Result<Tensor> {
        self.multiply(input, None)
    }

    pub fn forward_onto(&self, input: Input, residual: &Tensor) -> Result<Tensor> {
        self.multiply(input, Some(residual))
    }

    /// This product, the `activation`, and then the `next` onto `residual`.
    pub fn forward_through(
        &self,
        input: Input,
        activation: Activation,
        next: &Self,
        residual: &Tensor,
    ) -> Result<Tensor> {
        if let (Packed::Int8(first), Packed::Int8(second), None) = (&self.weights, &next.weights, &next.damping)
            && let Some(both) = first.then((self.bias.as_deref(), activation), second)
        {
            return self.fused(input, next, Some(residual), both);
        }
        next.forward_onto(Input::Activated(&self.forward(input)?, activation), residual)
    }

    fn multiply(&self, input: Input, residual: Option<&Tensor>) -> Result<Tensor> {
        match &self.weights {
            Packed::Int8(weights) => self.fused(input, self, residual, |rows, addends| weights.multiply(rows, addends)),
            Packed::Float(weights) => {
                self.fused(input, self, residual, |rows, addends| weights.multiply(rows, addends))
            }
            Packed::Learning(linear) => linear.multiply(input, residual),
            Packed::Twin(linear) => linear.multiply(input, residual),
        }
    }

    /// The `product` starts with this layer's weights and ends with those of the `last`.
    fn fused(
        &self,
        input: Input,
        last: &Self,
        residual: Option<&Tensor>,
        product: impl Fn(&dyn Rows, Addends) -> Vec<f32>,
    ) -> Result<Tensor> {
        let (Input::Plain(tensor) | Input::Normalized(tensor, _) | Input::Activated(tensor, _)) = input;
        let (rows, width) = tensor.dims2()?;
        let multiply = |residual: Option<&[f32]>| {
            with_values(tensor, |values| {
                let finish = |row: usize, out: &mut [f32]| self.finish(input, &values[row * width..][..width], out);
                product(&LazyRows((rows, self.inputs), finish), Addends { bias: last.bias.as_deref(), residual })
            })
        };
        let product =
            residual.map_or_else(|| multiply(None), |residual| with_values(residual, |values| multiply(Some(values)))?);
        from_rows(product?, last.outputs)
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
