//! Attention to a sequence's own tokens, and to an encoder's.

use candle_core::Tensor;
use rayon::prelude::*;

use super::{Input, Linear, Norm, from_rows, map_rows, with_values};
use crate::Result;
use crate::kernels::attention::{Pattern, Span, attend};
use crate::kernels::pages::{KvShape, Pages};
use crate::kernels::rowwise::rotate_halves;

/// The sines and cosines of each row's rotary angles; empty for a model without them.
pub(super) type Angles = [(Vec<f32>, Vec<f32>)];

pub(crate) struct SelfAttention {
    /// Queries, keys and values in one product.
    pub projection: Linear,
    /// Of each query head and each key head.
    pub head_norms: Option<[Norm; 2]>,
    pub shape: KvShape,
    pub pattern: Pattern,
    pub output: Linear,
}

pub(crate) struct CrossAttention {
    pub query: Linear,
    /// Keys and values in one product.
    pub source: Linear,
    pub pattern: Pattern,
    pub output: Linear,
}

/// The keys and values of one sequence of an encoder's output.
pub(super) struct Memory {
    pub pages: Pages,
    /// Those of the whole batch as the backward pass needs them, while they are being trained.
    pub projected: Option<Tensor>,
}

impl SelfAttention {
    /// Sequence `i` has `lengths[i]` rows of `input`, whose keys and values are added to `pages[i]`.
    pub(super) fn forward_onto(
        &self,
        input: Input,
        residual: &Tensor,
        lengths: &[usize],
        angles: &Angles,
        mut pages: Vec<&mut Pages>,
    ) -> Result<Tensor> {
        let mut projected = self.projection.forward(input)?;
        if !angles.is_empty() {
            projected = self.place_heads(&projected, angles)?;
        }
        append_all(&projected, lengths, &mut pages)?;
        let mixed = mix(&self.pattern, &projected, lengths, pages.iter().map(|pages| &**pages))?;
        self.output
            .tape()
            .inspect(|tape| tape.attended(&mixed, &self.pattern, (&projected, lengths), (&projected, lengths)));
        self.output.forward_onto(Input::Plain(&mixed), residual)
    }

    fn place_heads(&self, projected: &Tensor, angles: &Angles) -> Result<Tensor> {
        map_rows(projected, projected.dim(1)?, |token, row, out| {
            out.copy_from_slice(row);
            let (sines, cosines) = &angles[token];
            let queries_and_keys = out.chunks_mut(self.shape.head_size).take(self.pattern.heads + self.shape.heads);
            for (index, head) in queries_and_keys.enumerate() {
                if let Some(norms) = &self.head_norms {
                    norms[usize::from(index >= self.pattern.heads)].apply(head);
                }
                rotate_halves(head, sines, cosines);
            }
        })
    }
}

impl CrossAttention {
    /// One for each sequence of the encoder's output. `empty` says how they are kept.
    pub(super) fn read_source(&self, encoded: &Tensor, lengths: &[usize], empty: Pages) -> Result<Vec<Memory>> {
        let (projected, mut pages) = (self.source.forward(Input::Plain(encoded))?, vec![empty; lengths.len()]);
        append_all(&projected, lengths, &mut Vec::from_iter(&mut pages))?;
        let projected = self.source.tape().map(|_| projected);
        Ok(pages.into_iter().map(|pages| Memory { pages, projected: projected.clone() }).collect())
    }

    pub(super) fn forward_onto(
        &self,
        input: Input,
        residual: &Tensor,
        lengths: &[usize],
        memories: &[&Memory],
    ) -> Result<Tensor> {
        let queries = self.query.forward(input)?;
        let mixed = mix(&self.pattern, &queries, lengths, memories.iter().map(|memory| &memory.pages))?;
        if let Some((tape, projected)) = self.output.tape().zip(memories[0].projected.as_ref()) {
            let memory_lengths = Vec::from_iter(memories.iter().map(|memory| memory.pages.len()));
            tape.attended(&mixed, &self.pattern, (&queries, lengths), (projected, &memory_lengths));
        }
        self.output.forward_onto(Input::Plain(&mixed), residual)
    }
}

fn append_all(projected: &Tensor, lengths: &[usize], pages: &mut [&mut Pages]) -> Result<()> {
    let width = projected.dim(1)?;
    with_values(projected, |mut rows| {
        let parts: Vec<_> = lengths.iter().filter_map(|length| rows.split_off(..length * width)).collect();
        pages.par_iter_mut().zip(parts).for_each(|(pages, rows)| pages.append(rows, width));
    })
}

fn mix<'a>(
    pattern: &Pattern,
    queries: &Tensor,
    lengths: &[usize],
    pages: impl Iterator<Item = &'a Pages>,
) -> Result<Tensor> {
    let spans: Vec<_> = lengths.iter().zip(pages).map(|(&tokens, pages)| Span { tokens, pages }).collect();
    let (rows, width) = queries.dims2()?;
    let mixed = with_values(queries, |queries| attend(pattern, &spans, queries, width))?;
    let mixed_width = mixed.len() / rows;
    from_rows(mixed, mixed_width)
}
