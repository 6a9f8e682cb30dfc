//! The layers that every architecture is made of. They pass `[tokens, width]` tensors in which the sequences
//! of a batch follow each other without padding.

mod attention;
mod feed_forward;
mod linear;
mod norm;
mod positions;
mod stack;

use std::ops::Range;

use candle_core::{Device, Storage, Tensor};

pub(crate) use attention::{CrossAttention, SelfAttention};
pub(crate) use feed_forward::FeedForward;
pub(crate) use linear::{Input, Linear};
pub(crate) use norm::Norm;
pub(crate) use positions::{Rotary, bias_by_distance};
pub(crate) use stack::{Block, Embedding, NormOrder, Stack, in_passes};
pub use stack::{Cache, Step};

use crate::Result;

/// Lends a contiguous f32 tensor's values to a kernel.
pub(crate) fn with_values<T>(tensor: &Tensor, kernel: impl FnOnce(&[f32]) -> T) -> Result<T> {
    let (storage, layout) = tensor.storage_and_layout();
    match (&*storage, layout.contiguous_offsets()) {
        (Storage::Cpu(values), Some((start, end))) => Ok(kernel(&values.as_slice()?[start..end])),
        _ => Err(candle_core::Error::RequiresContiguous { op: "a CPU kernel" }.into()),
    }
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
