//! The paper's equations 8 to 11: a gate mixes the vocabulary's distribution with the attention to the source.

use std::ops::Range;

use candle_core::{Device, Tensor};
use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use super::PredictFrom;
use crate::kernels::gradients::{Weigh, through_attention};
use crate::kernels::product::{Factor, View};
use crate::kernels::{change_rows, fill_rows, rowwise};
use crate::layers::{Input, Linear, Norm, from_rows, spans, with_values};
use crate::learning::{Tape, joined};
use crate::{Precision, Result};

/// Keeps the logarithm of a probability finite.
pub(super) const LEAST: f32 = 1e-30;

pub(crate) struct Pointer {
    pub predict_from: PredictFrom,
    pub transform: Linear,
    pub norm: Norm,
    pub vocabulary: Linear,
    pub gate: Option<Linear>,
}

/// The encoder's output for a batch of sources.
pub(super) struct Read<'a> {
    pub sources: &'a [&'a [u32]],
    pub hidden: Tensor,
    pub spans: Vec<Range<usize>>,
    /// Each source's rows as keys and as values.
    factors: Vec<[Factor; 2]>,
}

impl<'a> Read<'a> {
    pub fn new(sources: &'a [&'a [u32]], hidden: Tensor) -> Result<Self> {
        let (spans, width) = (spans(&Vec::from_iter(sources.iter().map(|source| source.len()))), hidden.dim(1)?);
        let factors = with_values(&hidden, |hidden| {
            let views = spans.par_iter().map(|span| rows(hidden, width, span));
            views.map(|view| [view.t(), view].map(|view| Factor::new(view, Precision::F32))).collect()
        })?;
        Ok(Self { sources, hidden, spans, factors })
    }
}

fn rows<'a>(values: &'a [f32], width: usize, span: &Range<usize>) -> View<'a> {
    View::new(values, width).part([span.start, 0], [span.len(), width])
}

/// What may come after each of the decoder's rows.
pub(super) struct Prediction<'a> {
    logits: Tensor,
    gate: Option<Tensor>,
    /// The attention weights of every row, end to end.
    weights: Tensor,
    /// The vocabulary's distribution for each row.
    generated: Vec<f32>,
    pub rows: Vec<Row<'a>>,
}

pub(super) struct Row<'a> {
    pub source: &'a [u32],
    /// One for each token of the source.
    pub weights: Vec<f32>,
    /// The gate's share for the vocabulary.
    pub generating: f32,
}

impl Pointer {
    /// `states` has `counts[i]` rows for source `i`.
    pub(super) fn predict<'a>(&self, read: &Read<'a>, states: &Tensor, counts: &[usize]) -> Result<Prediction<'a>> {
        // A GPU's twins do only the products here.
        let states = &states.to_device(&Device::Cpu)?;
        let (attended, weights) = attend(read, states, counts, self.vocabulary.tape())?;
        let (logits, gate) = self.logits_and_gate(&attended, states)?;

        let (count, words) = logits.dims2()?;
        let generated = with_values(&logits, |logits| {
            fill_rows(count, words, |row, out| {
                out.copy_from_slice(&logits[row * words..][..words]);
                Softmax::new_mut(out).dispatch();
            })
        })?;
        let gates = gate.as_ref().map_or(Ok(vec![f32::INFINITY; count]), |gate| with_values(gate, <[f32]>::to_vec))?;
        let sources = read.sources.iter().zip(counts).flat_map(|(&source, &count)| std::iter::repeat_n(source, count));
        let rows = with_values(&weights, |mut weights| {
            let row = |(source, gate): (&'a [u32], f32)| {
                let weights = weights.split_off(..source.len()).unwrap_or_default().to_vec();
                Row { source, weights, generating: (1.0 + (-gate).exp()).recip() }
            };
            sources.zip(gates).map(row).collect()
        })?;
        Ok(Prediction { logits, gate, weights, generated, rows })
    }

    pub(super) fn logits_and_gate(&self, attended: &Tensor, states: &Tensor) -> Result<(Tensor, Option<Tensor>)> {
        let both = joined([attended, states], self.vocabulary.tape())?;
        let input = match self.predict_from {
            PredictFrom::Attended => attended,
            PredictFrom::State => states,
            PredictFrom::Both => &both,
        };
        let logits =
            self.vocabulary.forward(Input::Normalized(&self.transform.forward(Input::Plain(input))?, &self.norm))?;
        Ok((logits, self.gate.as_ref().map(|gate| gate.forward(Input::Plain(&both))).transpose()?))
    }
}

/// Equation 8: what each row attends to in its source, and the weights.
fn attend(read: &Read, states: &Tensor, counts: &[usize], tape: Option<&Tape>) -> Result<(Tensor, Tensor)> {
    let (width, own) = (states.dim(1)?, spans(counts));
    let scale = (width as f32).sqrt().recip();
    let (attended, weights): (Vec<_>, Vec<_>) = with_values(states, |states| {
        let each = (&own, &read.factors, &read.spans).into_par_iter().map(|(own, [keys, values], span)| {
            if own.is_empty() {
                return (Vec::new(), Vec::new());
            }
            let mut weights = keys.after(rows(states, width, own), None);
            Weigh { scores: &mut weights, keys: span.len(), scale, is_causal: false }.dispatch();
            (values.after(View::new(&weights, span.len()), None), weights)
        });
        each.unzip()
    })?;
    let outputs = (from_rows(attended.concat(), width)?, from_rows(weights.concat(), 1)?);
    let Some(tape) = tape else { return Ok(outputs) };

    let (states, hidden, sources, weights_id) =
        (states.clone(), read.hidden.clone(), read.spans.clone(), outputs.1.id());
    tape.record(&outputs.0, move |gradient, gradients| {
        let (of_weights, places) = (gradients.take(weights_id), spans(&Vec::from_iter(weights.iter().map(Vec::len))));
        let each_source = |states: &[f32], hidden: &[f32]| -> (Vec<_>, Vec<_>) {
            let each = (&own, &sources, &weights, places).into_par_iter().map(|(own, source, weights, place)| {
                let (source, of_weights) =
                    (rows(hidden, width, source), of_weights.as_ref().map_or(&[][..], |all| &all[place]));
                let (inputs, gradient) =
                    ([rows(states, width, own), source, source], (rows(&gradient, width, own), of_weights));
                let [of_states, mut of_source, of_values] =
                    through_attention(inputs, weights, scale, gradient, Precision::F32);
                rowwise::add(&mut of_source, &of_values);
                (of_states, of_source)
            });
            each.unzip()
        };
        let (of_states, of_hidden) =
            with_values(&states, |states| with_values(&hidden, |hidden| each_source(states, hidden)))??;
        gradients.add(states.id(), of_states.concat());
        gradients.add(hidden.id(), of_hidden.concat());
        Ok(())
    });
    Ok(outputs)
}

impl Row<'_> {
    /// Where `token` stands in the source, with the attention that it gets there.
    pub fn places_of(&self, token: u32) -> impl Iterator<Item = (usize, f32)> {
        self.weights.iter().copied().enumerate().filter(move |&(at, _)| self.source[at] == token)
    }
}

impl Prediction<'_> {
    fn generated(&self, row: usize) -> &[f32] {
        let words = self.generated.len() / self.rows.len();
        &self.generated[row * words..][..words]
    }

    /// Equation 11 for one row.
    pub fn distribution(&self, index: usize) -> Vec<f32> {
        let Row { source, weights, generating } = &self.rows[index];
        let mut mixed = Vec::from_iter(self.generated(index).iter().map(|share| generating * share + LEAST));
        source.iter().zip(weights).for_each(|(&token, weight)| mixed[token as usize] += (1.0 - generating) * weight);
        mixed
    }

    /// The two terms of that equation for one `token`: generated, and copied.
    pub fn shares(&self, index: usize, token: u32) -> [f32; 2] {
        let row = &self.rows[index];
        let attention: f32 = row.places_of(token).map(|(_, weight)| weight).sum();
        [row.generating * self.generated(index)[token as usize], (1.0 - row.generating) * attention]
    }

    /// Minus the log-probability of each row's target. A `tape` learns from their sum times `weight`.
    pub fn surprises(self, targets: &[u32], tape: Option<&Tape>, weight: f32) -> Vec<f64> {
        let shares = Vec::from_iter(targets.iter().enumerate().map(|(row, &token)| self.shares(row, token)));
        let totals = Vec::from_iter(shares.iter().map(|[generated, copied]| generated + copied + LEAST));
        let surprises = totals.iter().map(|&total| -f64::from(total).ln()).collect();
        let Some(tape) = tape else { return surprises };

        // The loss reaches each part by how much of the target's probability came from it.
        let credit =
            Vec::from_iter(shares.iter().zip(&totals).map(|([generated, _], total)| (generated + LEAST) / total));
        let Self { logits, gate, weights, generated: mut of_logits, rows } = self;
        let words = of_logits.len() / rows.len();
        change_rows(&mut of_logits, words, |row, gradient| {
            gradient[targets[row] as usize] -= 1.0;
            gradient.iter_mut().for_each(|gradient| *gradient *= weight * credit[row]);
        });
        let of_gate = Vec::from_iter(rows.iter().zip(&credit).map(|(row, credit)| weight * (row.generating - credit)));
        let of_weights = rows.iter().zip(targets).zip(&totals).flat_map(|((row, target), total)| {
            row.source
                .iter()
                .map(move |token| if token == target { weight * (row.generating - 1.0) / total } else { 0.0 })
        });
        let (of_weights, ids) = (Vec::from_iter(of_weights), (logits.id(), gate.map(|gate| gate.id()), weights.id()));
        tape.push(move |gradients| {
            gradients.add(ids.0, of_logits);
            gradients.add(ids.2, of_weights);
            ids.1.into_iter().zip([of_gate]).for_each(|(gate, gradient)| gradients.add(gate, gradient));
            Ok(())
        });
        surprises
    }
}
