//! The layers that every architecture is made of. They pass `[tokens, width]` tensors in which the sequences
//! of a batch follow each other without padding.

mod attention;
mod embedding;
mod feed_forward;
mod keys;
mod linear;
mod norm;
mod positions;
mod stack;

use std::ops::Range;

use candle_core::{Device, Storage, Tensor};

pub(crate) use attention::{CrossAttention, SelfAttention};
pub(crate) use embedding::Embedding;
pub(crate) use feed_forward::FeedForward;
pub(crate) use linear::{Input, Linear};
pub(crate) use norm::Norm;
pub(crate) use positions::{Rotary, bias_by_distance};
pub(crate) use stack::{Block, NormOrder, Stack};
pub use stack::{Cache, Step};

use crate::Result;

/// Lends an f32 tensor's values to a kernel, or a copy of them if they lie on a GPU or out of order.
pub(crate) fn with_values<T>(tensor: &Tensor, kernel: impl FnOnce(&[f32]) -> T) -> Result<T> {
    if let (Storage::Cpu(values), Some((start, end))) =
        (&*tensor.storage_and_layout().0, tensor.layout().contiguous_offsets())
    {
        return Ok(kernel(&values.as_slice()?[start..end]));
    }
    Ok(kernel(&tensor.flatten_all()?.to_vec1()?))
}

/// The `rows` of `input`, wherever it lies.
pub(crate) fn select_rows(input: &Tensor, rows: impl IntoIterator<Item = usize>) -> Result<Tensor> {
    let rows = Tensor::from_iter(rows.into_iter().map(|row| row as u32), input.device())?;
    Ok(input.contiguous()?.index_select(&rows, 0)?)
}

pub(crate) fn from_rows(values: Vec<f32>, width: usize) -> Result<Tensor> {
    let rows = values.len() / width;
    Ok(Tensor::from_vec(values, (rows, width), &Device::Cpu)?)
}

/// Makes each row of a result that is `width` wide from the index and values of the same row of `input`.
pub(crate) fn map_rows(input: &Tensor, width: usize, map: impl Fn(usize, &[f32], &mut [f32]) + Sync) -> Result<Tensor> {
    let (rows, input_width) = input.dims2()?;
    let values = with_values(input, |values| {
        crate::kernels::fill_rows(rows, width, |row, out| map(row, &values[row * input_width..][..input_width], out))
    })?;
    from_rows(values, width)
}

/// The rows of each of the sequences with these `lengths`.
pub(crate) fn spans(lengths: &[usize]) -> Vec<Range<usize>> {
    lengths.iter().scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end)).collect()
}
