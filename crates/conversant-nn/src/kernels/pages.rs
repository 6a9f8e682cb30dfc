//! One layer's keys and values for one sequence, in pages that clones share until one of them writes.

use std::sync::Arc;

use rayon::prelude::*;

use super::{MIN_TASK, vectorized};

/// Tokens in a page, and the width of the strips in which values are kept: two AVX-512 registers.
pub(super) const PAGE: usize = 32;

/// A word for each token or each dimension. It is one f32, or two bfloat16 that a product adds up.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Line(pub [f32; PAGE]);

impl Line {
    pub fn flatten(lines: &mut [Self]) -> &mut [f32] {
        // SAFETY: a line is only its words.
        unsafe { std::slice::from_raw_parts_mut(lines.as_mut_ptr().cast(), lines.len() * PAGE) }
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
}

/// Each head has its keys as `[dimension, token]` and then its values as `[strip, token, dimension in strip]`, so that
/// both products of attention read whole lines in order.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub shape: KvShape,
    /// Numbers in a word.
    pub depth: usize,
}

impl Layout {
    pub fn key_lines(self) -> usize {
        self.shape.head_size.div_ceil(self.depth)
    }

    pub fn strip_lines(self) -> usize {
        PAGE / self.depth
    }

    pub fn head_lines(self) -> usize {
        self.key_lines() + self.shape.head_size.div_ceil(PAGE) * self.strip_lines()
    }
}

#[derive(Clone)]
pub(crate) struct Pages {
    pub(super) layout: Layout,
    pub(super) pages: Vec<Arc<[Line]>>,
    len: usize,
}

impl Pages {
    pub fn new(shape: KvShape, half: bool) -> Self {
        Self { layout: Layout { shape, depth: 1 + usize::from(half) }, pages: Vec::new(), len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes_per_token(&self) -> usize {
        self.layout.shape.heads * self.layout.head_lines() * size_of::<Line>() / PAGE
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
        self.pages.truncate(len.div_ceil(PAGE));
    }

    /// Adds a token for each row of `rows`, which is `width` wide and ends with its keys and then its values.
    pub fn append(&mut self, rows: &[f32], width: usize) {
        let (layout, start, end) = (self.layout, self.len, self.len + rows.len() / width);
        let lines = layout.shape.heads * layout.head_lines();
        self.pages.resize_with(end.div_ceil(PAGE), Arc::default);
        let tasks = self.pages.par_iter_mut().enumerate().skip(start / PAGE);
        tasks.with_min_len(MIN_TASK.div_ceil(lines * PAGE)).for_each(|(index, page)| {
            let (first, last) = (start.max(index * PAGE), end.min((index + 1) * PAGE));
            let rows = &rows[(first - start) * width..(last - start) * width];
            vectorized(
                #[inline(always)]
                || {
                    if page.is_empty() {
                        // SAFETY: zeros are numbers.
                        *page = unsafe { Arc::new_zeroed_slice(lines).assume_init() };
                    }
                    match layout.depth {
                        1 => write::<1>(Arc::make_mut(page), layout, first % PAGE, rows, width),
                        _ => write::<2>(Arc::make_mut(page), layout, first % PAGE, rows, width),
                    }
                },
            );
        });
        self.len = end;
    }
}

/// The nearest bfloat16, in the upper half.
#[inline(always)]
fn rounded(value: f32) -> u32 {
    value.to_bits().wrapping_add(0x8000) & 0xFFFF_0000
}

/// At most a line of `values`, with zeros after them.
#[inline(always)]
pub(super) fn padded(values: &[f32]) -> [f32; PAGE] {
    values.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0.0; PAGE];
        padded[..values.len()].copy_from_slice(values);
        padded
    })
}

/// Each two neighbours as one word.
#[inline(always)]
pub(super) fn paired(values: [f32; PAGE]) -> [f32; PAGE / 2] {
    let mut halves = [0; PAGE];
    for (half, value) in halves.iter_mut().zip(values) {
        *half = (rounded(value) >> 16) as u16;
    }
    bytemuck::cast(halves)
}

#[inline(always)]
fn write<const DEPTH: usize>(page: &mut [Line], layout: Layout, first_slot: usize, rows: &[f32], width: usize) {
    let shape = layout.shape;
    for (head, lines) in page.chunks_exact_mut(layout.head_lines()).enumerate() {
        let (key_lines, value_lines) = lines.split_at_mut(layout.key_lines());
        for (slot, row) in (first_slot..PAGE).zip(rows.chunks_exact(width)) {
            let row = &row[width - 2 * shape.width() + head * shape.head_size..];
            for (lines, keys) in key_lines.chunks_mut(PAGE / DEPTH).zip(row[..shape.head_size].chunks(PAGE)) {
                let pairs = paired(padded(keys));
                for (line, &word) in lines.iter_mut().zip(if DEPTH == 1 { keys } else { &pairs }) {
                    line.0[slot] = word;
                }
            }
            for (strip, values) in row[shape.width()..][..shape.head_size].chunks(PAGE).enumerate() {
                for (word, value) in value_lines[(strip * PAGE + slot) / DEPTH].0.iter_mut().zip(padded(values)) {
                    *word = match (DEPTH, slot % 2) {
                        (1, _) => value,
                        (_, 0) => f32::from_bits(rounded(value) >> 16),
                        _ => f32::from_bits(word.to_bits() & 0xFFFF | rounded(value)),
                    };
                }
            }
        }
    }
}
