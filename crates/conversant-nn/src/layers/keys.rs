//! One layer's keys and values for one sequence: in pages for the CPU's kernel, or as a tensor for its twin.

use candle_core::Tensor;
use rayon::prelude::*;

use super::{from_rows, spans, with_values};
use crate::kernels::attention::{Pattern, Span, attend};
use crate::kernels::pages::{KvShape, Pages};
use crate::twins::{self, TwinKeys};
use crate::{Precision, Result, Runtime};

/// All those of one model are of one kind.
#[derive(Clone)]
pub(super) enum Keys {
    Paged(Pages),
    Twin(TwinKeys),
}

impl Keys {
    pub fn new(shape: KvShape, runtime: &Runtime) -> Self {
        match runtime.accelerator() {
            Some(accelerator) => Self::Twin(TwinKeys::new(shape, &accelerator)),
            None => Self::Paged(Pages::new(shape, runtime.precision == Precision::Int8)),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Paged(pages) => pages.len(),
            Self::Twin(keys) => keys.len,
        }
    }

    pub fn bytes_per_token(&self) -> usize {
        match self {
            Self::Paged(pages) => pages.bytes_per_token(),
            Self::Twin(keys) => keys.bytes_per_token(),
        }
    }

    pub fn truncate(&mut self, len: usize) {
        match self {
            Self::Paged(pages) => pages.truncate(len),
            Self::Twin(keys) => keys.len = keys.len.min(len),
        }
    }

    /// Each of `all` gains so many rows of `projected`, which end with keys and values.
    pub fn append(all: &mut [&mut Self], projected: &Tensor, lengths: &[usize]) -> Result<()> {
        let width = projected.dim(1)?;
        all.par_iter_mut().zip(spans(lengths)).try_for_each(|(keys, span)| match keys {
            Self::Paged(pages) => {
                with_values(projected, |rows| pages.append(&rows[span.start * width..span.end * width], width))
            }
            Self::Twin(keys) => keys.append(&projected.narrow(0, span.start, span.len())?),
        })
    }

    /// Each of `all` is attended to by so many rows of `queries`.
    pub fn mix<'a>(
        all: impl Iterator<Item = &'a Self>,
        pattern: &Pattern,
        queries: &Tensor,
        lengths: &[usize],
    ) -> Result<Tensor> {
        let (mut paged, mut twins) = (Vec::new(), Vec::new());
        for (keys, &tokens) in all.zip(lengths) {
            match keys {
                Self::Paged(pages) => paged.push(Span { tokens, pages }),
                Self::Twin(keys) => twins.push(keys),
            }
        }
        if paged.is_empty() {
            return twins::attend(pattern, queries, lengths, &twins);
        }
        let (rows, width) = queries.dims2()?;
        let mixed = with_values(queries, |queries| attend(pattern, &paged, queries, width))?;
        let mixed_width = mixed.len() / rows;
        from_rows(mixed, mixed_width)
    }
}
