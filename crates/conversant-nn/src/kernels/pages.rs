//! One layer's keys and values for one sequence, in pages that clones share until one of them writes.

use std::sync::Arc;

use rayon::prelude::*;
use rten_simd::ops::{BitOps, Extend, NarrowSaturate};
use rten_simd::{Isa, SimdOp, f16};

use super::MIN_TASK;

/// Tokens in a page, and the width of the strips in which values are kept: two AVX-512 registers.
pub(super) const PAGE: usize = 32;

/// A number as the cache keeps it.
pub(super) trait Stored: Copy + Default + Send + Sync {
    /// The first two registers of `values`.
    fn load<I: Isa>(isa: I, values: &[Self]) -> [I::F32; 2];
    fn store<I: Isa>(isa: I, registers: [I::F32; 2], out: &mut [Self]);
}

impl Stored for f32 {
    #[inline(always)]
    fn load<I: Isa>(isa: I, values: &[f32]) -> [I::F32; 2] {
        [isa.f32().load(values), isa.f32().load(&values[isa.f32().len()..])]
    }

    #[inline(always)]
    fn store<I: Isa>(isa: I, [low, high]: [I::F32; 2], out: &mut [f32]) {
        isa.f32().store(low, out);
        isa.f32().store(high, &mut out[isa.f32().len()..]);
    }
}

impl Stored for f16 {
    #[inline(always)]
    fn load<I: Isa>(isa: I, values: &[f16]) -> [I::F32; 2] {
        let halves = isa.f16().load(values);
        [isa.f16().extend_low(halves), isa.f16().extend_high(halves)]
    }

    #[inline(always)]
    fn store<I: Isa>(isa: I, [low, high]: [I::F32; 2], out: &mut [f16]) {
        isa.f16().store(isa.f32().narrow_saturate(low, high), out);
    }
}

/// The key and value heads of a layer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KvShape {
    pub heads: usize,
    pub head_size: usize,
}

impl KvShape {
    pub fn width(self) -> usize {
        self.heads * self.head_size
    }

    pub(super) fn strips(self) -> usize {
        self.head_size.div_ceil(PAGE)
    }

    /// Lines of a page that one head takes: keys as `[dimension, token]`, then values as
    /// `[strip, token, dimension in strip]`. Both products of attention then read whole lines in order.
    pub(super) fn lines_per_head(self) -> usize {
        self.head_size + self.strips() * PAGE
    }
}

pub(super) type Page<T> = Arc<[[T; PAGE]]>;

#[derive(Clone)]
pub(super) enum Storage {
    Full(Vec<Page<f32>>),
    Half(Vec<Page<f16>>),
}

#[derive(Clone)]
pub(crate) struct Pages {
    pub(super) shape: KvShape,
    pub(super) storage: Storage,
    len: usize,
}

impl Pages {
    pub fn new(shape: KvShape, half: bool) -> Self {
        Self { shape, storage: if half { Storage::Half(Vec::new()) } else { Storage::Full(Vec::new()) }, len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes_per_token(&self) -> usize {
        let element = if matches!(self.storage, Storage::Half(_)) { 2 } else { 4 };
        self.shape.heads * self.shape.lines_per_head() * element
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
        match &mut self.storage {
            Storage::Full(pages) => pages.truncate(len.div_ceil(PAGE)),
            Storage::Half(pages) => pages.truncate(len.div_ceil(PAGE)),
        }
    }

    /// Adds a token for each row of `rows`, which is `width` wide and ends with its keys and then its values.
    pub fn append(&mut self, rows: &[f32], width: usize) {
        match &mut self.storage {
            Storage::Full(pages) => append(pages, self.shape, self.len, rows, width),
            Storage::Half(pages) => append(pages, self.shape, self.len, rows, width),
        }
        self.len += rows.len() / width;
    }
}

fn append<T: Stored>(pages: &mut Vec<Page<T>>, shape: KvShape, start: usize, rows: &[f32], width: usize) {
    let end = start + rows.len() / width;
    let lines = shape.heads * shape.lines_per_head();
    pages.resize_with(end.div_ceil(PAGE), || std::iter::repeat_n([T::default(); PAGE], lines).collect());
    let tasks = pages.par_iter_mut().enumerate().skip(start / PAGE).with_min_len(MIN_TASK.div_ceil(lines * PAGE));
    tasks.for_each(|(index, page)| {
        let (first, last) = (start.max(index * PAGE), end.min((index + 1) * PAGE));
        let rows = &rows[(first - start) * width..(last - start) * width];
        WritePage { page: Arc::make_mut(page), shape, first_slot: first % PAGE, rows, width }.dispatch();
    });
}

struct WritePage<'a, T> {
    page: &'a mut [[T; PAGE]],
    shape: KvShape,
    first_slot: usize,
    rows: &'a [f32],
    width: usize,
}

#[inline(always)]
fn to_line<T: Stored, I: Isa>(isa: I, values: &[f32]) -> [T; PAGE] {
    let padded = values.try_into().unwrap_or_else(|_| {
        let mut padded = [0.0; PAGE];
        padded[..values.len()].copy_from_slice(values);
        padded
    });
    let mut line = [T::default(); PAGE];
    for column in (0..PAGE).step_by(2 * isa.f32().len()) {
        T::store(isa, f32::load(isa, &padded[column..]), &mut line[column..]);
    }
    line
}

impl<T: Stored> SimdOp for WritePage<'_, T> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { page, shape, first_slot, rows, width } = self;
        for (head, lines) in page.chunks_exact_mut(shape.lines_per_head()).enumerate() {
            let (key_lines, value_lines) = lines.split_at_mut(shape.head_size);
            for (slot, row) in (first_slot..PAGE).zip(rows.chunks_exact(width)) {
                let row = &row[width - 2 * shape.width() + head * shape.head_size..];
                for (lines, keys) in key_lines.chunks_mut(PAGE).zip(row[..shape.head_size].chunks(PAGE)) {
                    for (line, key) in lines.iter_mut().zip(to_line::<T, I>(isa, keys)) {
                        line[slot] = key;
                    }
                }
                for (strip, values) in row[shape.width()..][..shape.head_size].chunks(PAGE).enumerate() {
                    value_lines[strip * PAGE + slot] = to_line(isa, values);
                }
            }
        }
    }
}
