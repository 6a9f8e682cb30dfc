//! A linear layer whose weights are being learnt.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use candle_core::Tensor;

use super::{Held, Parameter, Tape};
use crate::kernels::gradients::{sum_over_rows, through_activation};
use crate::kernels::product::{Factor, View};
use crate::kernels::{change_rows, rowwise};
use crate::layers::{Input, from_rows, map_rows, with_values};
use crate::{Precision, Result};

pub(crate) struct LearningLinear {
    pub tape: Arc<Tape>,
    weights: Arc<Weights>,
    forward: Factor,
    bias: Vec<f32>,
}

struct Weights {
    /// The weight and bias of each product that is fused into this one.
    parts: Vec<[Arc<Parameter>; 2]>,
    inputs: usize,
    precision: Precision,
    backward: OnceLock<Factor>,
}

impl Weights {
    fn fused(&self) -> Cow<'_, [f32]> {
        match &self.parts[..] {
            [[only, _]] => Cow::from(&only.values),
            parts => Cow::from(Vec::from_iter(parts.iter().map(|[weight, _]| &weight.values[..])).concat()),
        }
    }

    /// Adds to the parameters' gradients, and returns that of the `input`.
    fn learn(&self, input: View, gradient: View, of_bias: &[f32]) -> Vec<f32> {
        let (input, rows, mut first) = (Factor::new(input, self.precision), gradient.shape()[0], 0);
        for [weight, bias] in &self.parts {
            input.add_after(gradient.part([0, first], [rows, bias.values.len()]).t(), &mut weight.gradient());
            rowwise::add(&mut bias.gradient(), &of_bias[first..]);
            first += bias.values.len();
        }
        let weights = self.backward.get_or_init(|| Factor::new(View::new(&self.fused(), self.inputs), self.precision));
        weights.after(gradient, None)
    }
}

impl LearningLinear {
    pub fn new(parts: Vec<[Held; 2]>) -> Self {
        let (tape, inputs) = (Arc::clone(&parts[0][0].tape), parts[0][0].parameter.shape[1]);
        let parts = Vec::from_iter(parts.into_iter().map(|part| part.map(|held| held.parameter)));
        let bias = parts.iter().flat_map(|[_, bias]| &bias.values).copied().collect();
        let weights = Weights { parts, inputs, precision: tape.precision, backward: OnceLock::new() };
        let forward = Factor::new(View::new(&weights.fused(), inputs).t(), tape.precision);
        Self { tape, weights: Arc::new(weights), forward, bias }
    }

    /// What is added to a `residual` goes through dropout first.
    pub fn multiply(&self, input: Input, residual: Option<&Tensor>) -> Result<Tensor> {
        let (input, inputs, outputs) = (self.finished(input)?, self.weights.inputs, self.bias.len());
        let mut product = with_values(&input, |input| self.forward.after(View::new(input, inputs), Some(&self.bias)))?;
        let dropout = residual.and_then(|_| self.tape.dropout());
        if let Some(residual) = residual {
            with_values(residual, |residual| {
                change_rows(&mut product, outputs, |row, out| {
                    dropout.inspect(|dropout| dropout.apply(row, out));
                    rowwise::add(out, &residual[row * outputs..]);
                });
            })?;
        }
        let (output, residual, weights) =
            (from_rows(product, outputs)?, residual.map(Tensor::id), Arc::clone(&self.weights));
        self.tape.record(&output, move |mut gradient, gradients| {
            residual.inspect(|&residual| gradients.add(residual, gradient.clone()));
            let of_bias = sum_over_rows(&mut gradient, outputs, outputs, |row, gradient, sums| {
                dropout.inspect(|dropout| dropout.apply(row, gradient));
                rowwise::add(sums, gradient);
            });
            let gradient = View::new(&gradient, outputs);
            gradients.add(
                input.id(),
                with_values(&input, |input| weights.learn(View::new(input, inputs), gradient, &of_bias))?,
            );
            Ok(())
        });
        Ok(output)
    }

    /// The backward pass needs the input whole, so it is not finished row by row.
    fn finished(&self, input: Input) -> Result<Tensor> {
        let (input, activation, width) = match input {
            Input::Plain(input) => return Ok(input.clone()),
            Input::Normalized(input, norm) => return norm.forward(input),
            Input::Activated(input, activation) => (input.clone(), activation, self.weights.inputs),
        };
        let output = map_rows(&input, width, |_, row, out| {
            out.copy_from_slice(row);
            activation.apply(out);
        })?;
        self.tape.record(&output, move |mut gradient, gradients| {
            with_values(&input, |input| {
                change_rows(&mut gradient, width, |row, out| {
                    through_activation(out, &input[row * width..][..width], activation)
                });
            })?;
            gradients.add(input.id(), gradient);
            Ok(())
        });
        Ok(output)
    }
}
