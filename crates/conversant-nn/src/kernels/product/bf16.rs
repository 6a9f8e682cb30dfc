//! Products of bfloat16 numbers with f32 sums, on AVX-512. One instruction multiplies a pair of neighbours along the
//! inner dimension, at twice the rate of f32. Each sum is made in one order, whatever the number of threads.

use std::arch::x86_64::*;
use std::mem::{MaybeUninit, transmute};
use std::ops::Range;

use rayon::prelude::*;

use super::View;

const LANES: usize = 16;
/// A tile of sums takes 24 of the 32 registers.
const PANEL: usize = 2 * LANES;
const TILE_ROWS: usize = 12;
/// The rows of the left side that a task rounds at once, and the pairs of each: a panel's then stay in the first cache.
const TASK_ROWS: usize = 96;
const DEPTH: usize = 192;
/// Multiplications below which one thread does it all, and the tasks that a larger product is cut into at least.
const MIN_SHARED: usize = 8 << 20;
const MIN_TASKS: usize = 8;

/// One pair for each column of a panel.
type Line = [__m512i; 2];

/// `[block of DEPTH pairs, panel, pair]`
pub(crate) struct Panels {
    lines: Vec<Line>,
    depth: usize,
    columns: usize,
}

pub(super) fn is_supported() -> bool {
    is_x86_feature_detected!("avx512bf16") && is_x86_feature_detected!("avx512bw")
}

/// Where a product goes. Its tasks write to separate tiles.
#[derive(Clone, Copy)]
struct Out<'a> {
    values: *mut f32,
    /// `None` adds to what is there. Otherwise nothing is there yet, and this bias, which may be empty, comes first.
    start: Option<&'a [f32]>,
}

// SAFETY: no two tasks touch the same value.
unsafe impl Sync for Out<'_> {}

fn mask(len: usize) -> __mmask16 {
    ((1u32 << len.min(LANES)) - 1) as __mmask16
}

/// A register of `values` from `first` on, with zeros past their end.
#[target_feature(enable = "avx512f")]
#[inline]
fn load(values: &[f32], first: usize) -> __m512 {
    match values.get(first..).unwrap_or_default() {
        // A masked load from memory that is not there is safe, but takes hundreds of cycles.
        [] => _mm512_setzero_ps(),
        // SAFETY: a whole register lies within the slice.
        rest if rest.len() >= LANES => unsafe { _mm512_loadu_ps(rest.as_ptr()) },
        // SAFETY: the mask leaves out all that is beyond it.
        rest => unsafe { _mm512_maskz_loadu_ps(mask(rest.len()), rest.as_ptr()) },
    }
}

/// Sixteen pairs of neighbours in `line`, from the pair `first` on.
#[target_feature(enable = "avx512bf16,avx512bw")]
#[inline]
fn pairs_along(line: &[f32], first: usize) -> __m512i {
    // SAFETY: both are 64 bytes of plain numbers.
    unsafe { transmute(_mm512_cvtne2ps_pbh(load(line, 2 * first + LANES), load(line, 2 * first))) }
}

/// Sixteen pairs with one value from each of two lines, from the value `first` on.
#[target_feature(enable = "avx512bf16,avx512bw")]
#[inline]
fn pairs_across([upper, lower]: [&[f32]; 2], first: usize) -> __m512i {
    let order: [u16; 32] = std::array::from_fn(|at| (at / 2 + at % 2 * LANES) as u16);
    // SAFETY: as above.
    let halves = unsafe { transmute::<__m512bh, __m512i>(_mm512_cvtne2ps_pbh(load(lower, first), load(upper, first))) };
    _mm512_permutexvar_epi16(bytemuck::cast(order), halves)
}

/// Writes all of `block`: the panels from `first_panel` on, each with the `pairs` of the right side.
#[target_feature(enable = "avx512bf16,avx512bw")]
fn pack(right: View, first_panel: usize, pairs: Range<usize>, block: &mut [MaybeUninit<Line>]) {
    let count = pairs.len();
    if !right.transposed {
        for (index, pair) in pairs.enumerate() {
            let lines = [right.line(2 * pair), right.line(2 * pair + 1)];
            for (panel, out) in (first_panel..).zip(block[index..].iter_mut().step_by(count)) {
                out.write([pairs_across(lines, panel * PANEL), pairs_across(lines, panel * PANEL + LANES)]);
            }
        }
        return;
    }
    for (panel, block) in (first_panel..).zip(block.chunks_mut(count)) {
        for (first, out) in pairs.clone().step_by(LANES).zip(block.chunks_mut(LANES)) {
            let mut columns = [[0u32; LANES]; PANEL];
            for (column, out) in (panel * PANEL..).zip(&mut columns) {
                *out = bytemuck::cast(pairs_along(right.line(column), first));
            }
            for (pair, out) in (0..LANES).zip(out) {
                out.write(bytemuck::cast::<[u32; PANEL], _>(std::array::from_fn(|column| columns[column][pair])));
            }
        }
    }
}

impl Panels {
    pub(super) fn new(right: View) -> Self {
        const TASK_PANELS: usize = 16;
        assert!(is_supported());
        let [depth, columns] = right.shape();
        let (panels, pairs) = (columns.div_ceil(PANEL), depth.div_ceil(2));
        let mut lines = Vec::with_capacity(panels * pairs);
        let blocks = lines.spare_capacity_mut()[..panels * pairs].par_chunks_mut(panels * DEPTH);
        blocks.enumerate().for_each(|(index, block)| {
            let pairs = index * DEPTH..pairs.min((index + 1) * DEPTH);
            let parts = block.par_chunks_mut(TASK_PANELS * pairs.len()).enumerate();
            // SAFETY: the processor has the instructions.
            parts.for_each(|(part, out)| unsafe { pack(right, part * TASK_PANELS, pairs.clone(), out) });
        });
        // SAFETY: every block has been written.
        unsafe { lines.set_len(panels * pairs) };
        Self { lines, depth, columns }
    }

    pub(super) fn after(&self, left: View, bias: Option<&[f32]>) -> Vec<f32> {
        let len = left.shape()[0] * self.columns;
        let mut out = Vec::with_capacity(len);
        // SAFETY: there is room for the product, which writes every value.
        unsafe {
            self.multiply(left, Out { values: out.as_mut_ptr(), start: Some(bias.unwrap_or_default()) });
            out.set_len(len);
        }
        out
    }

    pub(super) fn add_after(&self, left: View, out: &mut [f32]) {
        assert_eq!(out.len(), left.shape()[0] * self.columns);
        // SAFETY: its length is that of the product.
        unsafe { self.multiply(left, Out { values: out.as_mut_ptr(), start: None }) }
    }

    /// # Safety
    /// `out` must have room for the product.
    unsafe fn multiply(&self, left: View, out: Out) {
        let ([rows, depth], panels) = (left.shape(), self.columns.div_ceil(PANEL));
        assert!(depth == self.depth && depth > 0);
        let (row_tasks, is_shared) = (rows.div_ceil(TASK_ROWS), rows * depth * self.columns >= MIN_SHARED);
        let group = if is_shared { panels.div_ceil(MIN_TASKS.div_ceil(row_tasks)) } else { panels };
        let (groups, out) = (panels.div_ceil(group), &out);
        let tasks = (0..row_tasks * groups).into_par_iter().with_min_len(if is_shared { 1 } else { usize::MAX });
        tasks.for_each(|task| {
            let (row, panel) = (task / groups * TASK_ROWS, task % groups * group);
            let (rows, panels) = (row..rows.min(row + TASK_ROWS), panel..panels.min(panel + group));
            // SAFETY: `Self::new` checked for the instructions, and the tasks divide the product between them.
            unsafe {
                if left.transposed {
                    self.task::<1, TASK_ROWS>(left, rows, panels, *out);
                } else {
                    self.task::<DEPTH, 1>(left, rows, panels, *out);
                }
            }
        });
    }

    /// The rounded left side has a row every `ROW` pairs, and a row's next pair after `PAIR`.
    #[target_feature(enable = "avx512bf16,avx512bw")]
    unsafe fn task<const ROW: usize, const PAIR: usize>(
        &self,
        left: View,
        rows: Range<usize>,
        panels: Range<usize>,
        mut out: Out,
    ) {
        let mut rounded = [const { MaybeUninit::<__m512i>::uninit() }; TASK_ROWS * DEPTH / LANES];
        let (all_panels, padded_rows) = (self.columns.div_ceil(PANEL), rows.len().next_multiple_of(TILE_ROWS));
        for (first, block) in (0..).step_by(DEPTH).zip(self.lines.chunks(all_panels * DEPTH)) {
            let pairs = block.len() / all_panels;
            if left.transposed {
                for (pair, out) in (first..first + pairs).zip(rounded.chunks_mut(TASK_ROWS / LANES)) {
                    let lines = [left.line(2 * pair), left.line(2 * pair + 1)];
                    for (row, out) in (rows.start..).step_by(LANES).zip(out) {
                        out.write(pairs_across(lines, row));
                    }
                }
            } else {
                for (row, out) in (rows.start..rows.start + padded_rows).zip(rounded.chunks_mut(DEPTH / LANES)) {
                    for (pair, out) in (first..first + pairs).step_by(LANES).zip(out) {
                        out.write(pairs_along(left.line(row), pair));
                    }
                }
            }
            for panel in panels.clone() {
                for row in rows.clone().step_by(TILE_ROWS) {
                    let left = rounded.as_ptr().cast::<i32>().wrapping_add((row - rows.start) * ROW);
                    let right = &block[panel * pairs..][..pairs];
                    // SAFETY: whole tiles of rows have been rounded, with as many pairs as the panel has.
                    unsafe { self.tile::<ROW, PAIR>(left, right, row..rows.end, panel * PANEL, out) };
                }
            }
            out.start = None;
        }
    }

    #[target_feature(enable = "avx512bf16,avx512bw")]
    #[inline]
    unsafe fn tile<const ROW: usize, const PAIR: usize>(
        &self,
        left: *const i32,
        right: &[Line],
        rows: Range<usize>,
        column: usize,
        out: Out,
    ) {
        let place = |row: usize, half: usize| {
            out.values.wrapping_add((rows.start + row) * self.columns + column + half * LANES)
        };
        let bias = out.start.unwrap_or_default();
        let mut sums = [[load(bias, column), load(bias, column + LANES)]; TILE_ROWS];
        (0..2 * TILE_ROWS).for_each(|at| _mm_prefetch::<_MM_HINT_T0>(place(at / 2, at % 2).cast()));
        // SAFETY: the caller vouches for `left`, and the masks and the count of rows keep within the product.
        unsafe {
            for (pair, line) in right.iter().enumerate() {
                let [low, high] = transmute::<Line, [__m512bh; 2]>(*line);
                for (row, sums) in sums.iter_mut().enumerate() {
                    let factor = transmute::<__m512i, __m512bh>(_mm512_set1_epi32(*left.add(row * ROW + pair * PAIR)));
                    *sums = [_mm512_dpbf16_ps(sums[0], factor, low), _mm512_dpbf16_ps(sums[1], factor, high)];
                }
            }
            let masks = [0, LANES].map(|first| mask(self.columns.saturating_sub(column + first)));
            let is_whole = rows.len() >= TILE_ROWS && column + PANEL <= self.columns;
            for (row, sums) in sums.into_iter().enumerate() {
                for (half, sum) in sums.into_iter().enumerate() {
                    let (place, mask) = (place(row, half), masks[half]);
                    match (is_whole, out.start) {
                        (true, Some(_)) => _mm512_storeu_ps(place, sum),
                        (true, None) => _mm512_storeu_ps(place, _mm512_add_ps(sum, _mm512_loadu_ps(place))),
                        _ if row >= rows.len() || mask == 0 => {}
                        (_, Some(_)) => _mm512_mask_storeu_ps(place, mask, sum),
                        _ => _mm512_mask_storeu_ps(place, mask, _mm512_add_ps(sum, _mm512_maskz_loadu_ps(mask, place))),
                    }
                }
            }
        }
    }
}
