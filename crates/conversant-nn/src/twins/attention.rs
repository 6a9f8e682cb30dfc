//! Attention over keys and values that are kept as tensors, and rotary positions.

use candle_core::{DType, Tensor};

use super::{Accelerator, Padding, hiding, softmax};
use crate::Result;
use crate::kernels::attention::Pattern;
use crate::kernels::pages::KvShape;
use crate::layers::Norm;

/// Sequences are padded into one batch while it has at most so many scores and so many keys and values.
const BATCH_VALUES: usize = 32 << 20;

/// One layer's keys and values for one sequence. Tensors never change, so clones share them.
#[derive(Clone)]
pub(crate) struct TwinKeys {
    shape: KvShape,
    numbers: DType,
    /// `[tokens, keys | values]`, of which the first `len` count.
    rows: Option<Tensor>,
    pub len: usize,
}

impl TwinKeys {
    pub fn new(shape: KvShape, accelerator: &Accelerator) -> Self {
        Self { shape, numbers: accelerator.numbers, rows: None, len: 0 }
    }

    pub fn bytes_per_token(&self) -> usize {
        2 * self.shape.width() * self.numbers.size_in_bytes()
    }

    fn kept(&self) -> Option<candle_core::Result<Tensor>> {
        self.rows.as_ref().filter(|_| self.len > 0).map(|rows| rows.narrow(0, 0, self.len))
    }

    /// Adds a token for each of the `rows`, which end with its keys and then its values.
    pub fn append(&mut self, rows: &Tensor) -> Result<()> {
        let width = 2 * self.shape.width();
        let new = rows.narrow(1, rows.dim(1)? - width, width)?.to_dtype(self.numbers)?.contiguous();
        let all = Tensor::cat(&self.kept().into_iter().chain([new]).collect::<candle_core::Result<Vec<_>>>()?, 0)?;
        (self.len, self.rows) = (all.dim(0)?, Some(all));
        Ok(())
    }
}

/// Sequence `i` has `lengths[i]` rows of `queries`, which start with the heads.
pub(crate) fn attend(pattern: &Pattern, queries: &Tensor, lengths: &[usize], keys: &[&TwinKeys]) -> Result<Tensor> {
    let (mut batches, mut first, mut first_row) = (Vec::new(), 0, 0);
    while first < keys.len() {
        let (mut end, mut most_queries, mut most_keys) = (first, 0, 0);
        while let Some(next) = keys.get(end) {
            (most_queries, most_keys) = (most_queries.max(lengths[end]), most_keys.max(next.len));
            let per_key = (most_queries * pattern.heads).max(2 * next.shape.width());
            if end > first && (end + 1 - first) * most_keys * per_key > BATCH_VALUES {
                break;
            }
            end += 1;
        }
        let rows = queries.narrow(0, first_row, lengths[first..end].iter().sum())?;
        batches.push(attend_batch(pattern, &rows, Padding(&lengths[first..end]), &keys[first..end])?);
        (first, first_row) = (end, first_row + rows.dim(0)?);
    }
    Ok(Tensor::cat(&batches, 0)?)
}

fn attend_batch(pattern: &Pattern, queries: &Tensor, own: Padding, keys: &[&TwinKeys]) -> Result<Tensor> {
    let (shape, lengths) = (keys[0].shape, Vec::from_iter(keys.iter().map(|keys| keys.len)));
    let (batch, size, count) = (keys.len(), shape.head_size, Padding(&lengths).longest());
    let kept = keys.iter().filter_map(|keys| keys.kept()).collect::<candle_core::Result<Vec<_>>>()?;
    let kept = Padding(&lengths).pad(&Tensor::cat(&kept, 0)?)?.to_dtype(DType::F32)?;
    // [batch, key heads, rows, size], with the rows of all the query heads that share one.
    let by_head = |rows: &Tensor, first: usize, heads: usize| {
        let rows = rows.narrow(2, first, heads * size)?.reshape((batch, (), heads, size))?;
        rows.transpose(1, 2)?.contiguous()?.reshape((batch, shape.heads, (), size))
    };
    let scores = by_head(&own.pad(queries)?, 0, pattern.heads)?.matmul(&by_head(&kept, 0, shape.heads)?.t()?)?;
    let scores = (scores.reshape((batch, pattern.heads, (), count))? * f64::from(pattern.scale))?;
    let weights = softmax(&scores.broadcast_add(&added(pattern, own, &lengths, queries.device())?)?)?;
    let mixed =
        weights.reshape((batch, shape.heads, (), count))?.matmul(&by_head(&kept, shape.width(), shape.heads)?)?;
    own.unpad(&mixed.reshape((batch, pattern.heads, (), size))?.transpose(1, 2)?.flatten_from(2)?)
}

/// The mask and the bias by distance, as `[batch, 1 or heads, queries, keys]`.
fn added(pattern: &Pattern, own: Padding, lengths: &[usize], device: &candle_core::Device) -> Result<Tensor> {
    let places = own.places().flat_map(|(sequence, row)| {
        let position = lengths[sequence].saturating_sub(own.0[sequence]) + row;
        let visible = pattern.visible(position, lengths[sequence]);
        [position, visible.start, visible.end].map(|place| place as f32)
    });
    let places = Tensor::from_iter(places, device)?.reshape((lengths.len(), 1, (), 3))?;
    let keys = Tensor::arange(0.0, Padding(lengths).longest() as f32, device)?;
    let from = |place: usize| keys.broadcast_sub(&places.narrow(3, place, 1)?);
    let mask = (hiding(&from(1)?.lt(0.0)?)? + hiding(&from(2)?.ge(0.0)?)?)?;
    let Some(bias) = &pattern.distance_bias else { return Ok(mask) };
    let reach = (bias[0].len() / 2) as f64;
    let columns = (from(0)?.clamp(-reach, reach)? + reach)?.to_dtype(DType::U32)?.flatten_all()?;
    let bias = Tensor::from_vec(bias.concat(), (bias.len(), ()), device)?.index_select(&columns, 1)?;
    Ok(bias.reshape((pattern.heads, lengths.len(), own.longest(), ()))?.transpose(0, 1)?.broadcast_add(&mask)?)
}

/// Normalizes and turns the first `heads`, of queries and of keys. A row of `angles` has sines and then cosines.
pub(crate) fn place_heads(
    projected: &Tensor,
    angles: &Tensor,
    heads: [usize; 2],
    norms: Option<&[Norm; 2]>,
) -> Result<Tensor> {
    let ((rows, size), mut parts, mut first) = (angles.dims2()?, Vec::new(), 0);
    let halves =
        |values: &Tensor| -> Result<_> { Ok([values.narrow(2, 0, size / 2)?, values.narrow(2, size / 2, size / 2)?]) };
    let [sines, cosines] = halves(&angles.unsqueeze(1)?)?;
    for (kind, count) in heads.into_iter().enumerate() {
        let part = projected.narrow(1, first, count * size)?.reshape((rows, count, size))?;
        let [low, high] = halves(&norms.map_or(Ok(part.clone()), |norms| norms[kind].forward(&part))?)?;
        let turned = [
            (low.broadcast_mul(&cosines)? - high.broadcast_mul(&sines)?)?,
            (high.broadcast_mul(&cosines)? + low.broadcast_mul(&sines)?)?,
        ];
        parts.push(Tensor::cat(&turned, 2)?.flatten_from(1)?);
        first += count * size;
    }
    parts.push(projected.narrow(1, first, projected.dim(1)? - first)?);
    Ok(Tensor::cat(&parts, 1)?)
}
