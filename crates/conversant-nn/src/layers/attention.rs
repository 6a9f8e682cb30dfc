//! Attention to a sequence's own tokens, and to an encoder's.

use candle_core::Tensor;

use super::keys::Keys;
use super::{Input, Linear, Norm, map_rows, with_values};
use crate::kernels::attention::Pattern;
use crate::kernels::pages::KvShape;
use crate::kernels::rowwise::rotate_halves;
use crate::{Result, twins};

pub(crate) struct SelfAttention {
    /// Queries, keys and values in one product.
    pub projection: Linear,
    /// Of each query head and each key head.
    pub head_norms: Option<[Norm; 2]>,
    /// Whether this layer applies the stack's rotary positions.
    pub rotates: bool,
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
    pub keys: Keys,
    /// Those of the whole batch as the backward pass needs them, while they are being trained.
    pub projected: Option<Tensor>,
}

impl SelfAttention {
    /// Sequence `i` has `lengths[i]` rows of `input`, whose keys and values are added to `keys[i]`. A row of
    /// `angles` has the sines and then the cosines of its rotary angles.
    pub(super) fn forward_onto(
        &self,
        input: Input,
        residual: &Tensor,
        lengths: &[usize],
        angles: Option<&Tensor>,
        mut keys: Vec<&mut Keys>,
    ) -> Result<Tensor> {
        let mut projected = self.projection.forward(input)?;
        if let Some(angles) = angles.filter(|_| self.rotates) {
            let heads = [self.pattern.heads, self.shape.heads];
            projected = match keys[0] {
                Keys::Paged(_) => with_values(angles, |angles| self.place_heads(&projected, angles))?,
                Keys::Twin(_) => twins::place_heads(&projected, angles, heads, self.head_norms.as_ref()),
            }?;
        }
        Keys::append(&mut keys, &projected, lengths)?;
        let mixed = Keys::mix(keys.iter().map(|keys| &**keys), &self.pattern, &projected, lengths)?;
        self.output
            .tape()
            .inspect(|tape| tape.attended(&mixed, &self.pattern, (&projected, lengths), (&projected, lengths)));
        self.output.forward_onto(Input::Plain(&mixed), residual)
    }

    fn place_heads(&self, projected: &Tensor, angles: &[f32]) -> Result<Tensor> {
        map_rows(projected, projected.dim(1)?, |token, row, out| {
            out.copy_from_slice(row);
            let (sines, cosines) =
                angles[token * self.shape.head_size..][..self.shape.head_size].split_at(self.shape.head_size / 2);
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
    pub(super) fn read_source(&self, encoded: &Tensor, lengths: &[usize], empty: Keys) -> Result<Vec<Memory>> {
        let (projected, mut keys) = (self.source.forward(Input::Plain(encoded))?, vec![empty; lengths.len()]);
        Keys::append(&mut Vec::from_iter(&mut keys), &projected, lengths)?;
        let projected = self.source.tape().map(|_| projected);
        Ok(keys.into_iter().map(|keys| Memory { keys, projected: projected.clone() }).collect())
    }

    pub(super) fn forward_onto(
        &self,
        input: Input,
        residual: &Tensor,
        lengths: &[usize],
        memories: &[&Memory],
    ) -> Result<Tensor> {
        let queries = self.query.forward(input)?;
        let mixed = Keys::mix(memories.iter().map(|memory| &memory.keys), &self.pattern, &queries, lengths)?;
        if let Some((tape, projected)) = self.output.tape().zip(memories[0].projected.as_ref()) {
            let memory_lengths = Vec::from_iter(memories.iter().map(|memory| memory.keys.len()));
            tape.attended(&mixed, &self.pattern, (&queries, lengths), (projected, &memory_lengths));
        }
        self.output.forward_onto(Input::Plain(&mixed), residual)
    }
}
