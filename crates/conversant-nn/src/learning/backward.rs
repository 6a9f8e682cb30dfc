//! How the gradient goes back through embeddings, norms and attention, and through cutting and joining tensors.

use std::ops::Range;
use std::sync::Arc;

use candle_core::Tensor;
use rayon::prelude::*;
use rten_simd::SimdOp;

use super::{Held, Tape};
use crate::Result;
use crate::kernels::attention::Pattern;
use crate::kernels::gradients::{Weigh, sum_over_rows, through_attention, through_layer_norm};
use crate::kernels::product::{View, product};
use crate::kernels::{fill_rows, rowwise};
use crate::layers::{select_rows, spans, with_values};

impl Tape {
    /// Each row of `output` is the sum of one row from each of the `tables`, which come with the index of every one.
    pub fn embedded(&self, output: &Tensor, tables: Vec<(&Held, Vec<usize>)>) {
        let tables = Vec::from_iter(tables.into_iter().map(|(table, rows)| (Arc::clone(&table.parameter), rows)));
        self.record(output, move |gradient, _| {
            for (table, rows) in tables {
                let (width, mut sums) = (table.shape[1], table.gradient());
                gradient
                    .chunks(width)
                    .zip(rows)
                    .for_each(|(gradient, row)| rowwise::add(&mut sums[row * width..], gradient));
            }
            Ok(())
        });
    }

    pub fn normalized(&self, output: &Tensor, input: &Tensor, parts: &[Held; 2], epsilon: f32) {
        let (input, [weight, bias]) = (input.clone(), parts.each_ref().map(|held| Arc::clone(&held.parameter)));
        self.record(output, move |mut gradient, gradients| {
            let width = weight.values.len();
            let sums = with_values(&input, |input| {
                sum_over_rows(&mut gradient, width, 2 * width, |row, gradient, sums| {
                    through_layer_norm(gradient, &input[row * width..][..width], &weight.values, epsilon, sums);
                })
            })?;
            rowwise::add(&mut weight.gradient(), &sums);
            rowwise::add(&mut bias.gradient(), &sums[width..]);
            gradients.add(input.id(), gradient);
            Ok(())
        });
    }

    /// The rows of `queries` start with those, and the rows of `memory` end with the keys and values; the two may be
    /// one tensor. Each comes with its sequences' lengths. The weights are computed again instead of kept.
    pub fn attended(
        &self,
        output: &Tensor,
        pattern: &Pattern,
        queries: (&Tensor, &[usize]),
        memory: (&Tensor, &[usize]),
    ) {
        let (&Pattern { heads, scale, look_back, .. }, precision) = (pattern, self.precision);
        let ([queries, memory], lengths) =
            ([queries.0, memory.0].map(Tensor::clone), [spans(queries.1), spans(memory.1)]);
        self.record(output, move |gradient, gradients| {
            let (width, query_width, memory_width) =
                (gradient.len() / queries.dim(0)?, queries.dim(1)?, memory.dim(1)?);
            let size = width / heads;
            let each_head = |all_queries: &[f32], all_memory: &[f32]| -> Vec<_> {
                let tasks = (0..lengths[0].len() * heads).into_par_iter().map(|task| {
                    let part = |values, width, side: usize, column: usize| {
                        let rows: &Range<usize> = &lengths[side][task / heads];
                        View::new(values, width).part([rows.start, column + task % heads * size], [rows.len(), size])
                    };
                    let [keys, values] =
                        [2, 1].map(|back| part(all_memory, memory_width, 1, memory_width - back * width));
                    let queries = part(all_queries, query_width, 0, 0);
                    let mut weights = product(queries, keys.t(), precision);
                    Weigh { scores: &mut weights, keys: keys.shape()[0], scale, is_causal: look_back.is_some() }
                        .dispatch();
                    through_attention(
                        [queries, keys, values],
                        &weights,
                        scale,
                        (part(&gradient, width, 0, 0), &[]),
                        precision,
                    )
                });
                tasks.collect()
            };
            let of_heads = with_values(&queries, |queries| with_values(&memory, |memory| each_head(queries, memory)))??;
            let gather = |parts: Range<usize>, sequences: &[Range<usize>]| {
                fill_rows(sequences[sequences.len() - 1].end, parts.len() * width, |row, out| {
                    let sequence = sequences.partition_point(|rows| rows.end <= row);
                    for (index, out) in out.chunks_mut(size).enumerate() {
                        let of_head = &of_heads[sequence * heads + index % heads][parts.start + index / heads];
                        out.copy_from_slice(&of_head[(row - sequences[sequence].start) * size..][..size]);
                    }
                })
            };
            if queries.id() == memory.id() {
                gradients.add(queries.id(), gather(0..3, &lengths[0]));
            } else {
                gradients.add(queries.id(), gather(0..1, &lengths[0]));
                gradients.add(memory.id(), gather(1..3, &lengths[1]));
            }
            Ok(())
        });
    }
}

/// The rows of `input` in `spans`, end to end.
pub(crate) fn rows_of(input: &Tensor, spans: Vec<Range<usize>>, tape: Option<&Tape>) -> Result<Tensor> {
    let (id, len, width) = (input.id(), input.elem_count(), input.dim(1)?);
    let output = select_rows(input, spans.iter().cloned().flatten())?;
    let spans = Vec::from_iter(spans.into_iter().map(|rows| rows.start * width..rows.end * width));
    if let Some(tape) = tape {
        tape.record(&output, move |gradient, gradients| {
            let (mut whole, mut rest) = (vec![0.0; len], &gradient[..]);
            for span in spans {
                rowwise::add(&mut whole[span.clone()], rest);
                rest = &rest[span.len()..];
            }
            gradients.add(id, whole);
            Ok(())
        });
    }
    Ok(output)
}

/// Two tensors of one shape, side by side.
pub(crate) fn joined(halves: [&Tensor; 2], tape: Option<&Tape>) -> Result<Tensor> {
    let (output, width, ids) = (Tensor::cat(&halves, 1)?.contiguous()?, halves[0].dim(1)?, halves.map(Tensor::id));
    if let Some(tape) = tape {
        tape.record(&output, move |gradient, gradients| {
            for (half, id) in ids.into_iter().enumerate() {
                gradients.add(id, gradient.chunks(width).skip(half).step_by(2).flatten().copied().collect());
            }
            Ok(())
        });
    }
    Ok(output)
}
