//! The inner loops of the int8 product on x86: a few rows of blocks times one panel of weights, and where that goes.

use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
use std::ops::Range;

use bytemuck::Zeroable;

use super::blocks::{Block, QUADS, round_groups};
use super::floats::Floats;
use super::lanes::{Kernel, Lanes, Pair};
use super::panels::PanelMatrix;
use super::rotation::GROUP;
use crate::kernels::rowwise::{self, Activation};
use crate::kernels::{Addends, TILE_ROWS, with_tile_rows};

const LINE: usize = 64;
/// Weights are asked for so many bytes before they are needed: from the second-level cache, and from memory.
const NEAR: usize = 2048;
const FAR: usize = 8192;

/// Where tasks write, each to its own places.
pub(super) struct Shared<T>(pub *mut T);

// SAFETY: no two tasks touch the same value.
unsafe impl<T> Sync for Shared<T> {}

/// What a tile prefetches. While several pass the same weights, each also asks for its share of the next weights, so
/// that memory is read during all the arithmetic.
#[derive(Clone, Copy)]
struct Forecast {
    ahead: usize,
    /// From the panel's start.
    share: usize,
    share_per_group: usize,
}

impl Forecast {
    /// The same thread goes on with the weights so many `columns` later.
    #[inline(always)]
    fn new<L: Lanes>(matrix: &PanelMatrix, blocks: &[Block], tile: usize, columns: usize) -> Self {
        let (groups, tiles) = (matrix.groups(), blocks.len().div_ceil(TILE_ROWS * matrix.groups()));
        let share_per_group = size_of::<[Pair<L>; QUADS]>() / tiles;
        match tiles {
            1 => Self { ahead: FAR, share: 0, share_per_group: 0 },
            _ => Self { ahead: NEAR, share: (columns * GROUP + tile * share_per_group) * groups, share_per_group },
        }
    }
}

/// Writes the columns of some `panels` of a product.
pub(super) struct Multiply<'a> {
    pub matrix: &'a PanelMatrix,
    /// `[tile, group, row in tile]`
    pub blocks: &'a [Block],
    pub panels: Range<usize>,
    pub addends: Addends<'a>,
    /// `[rows, outputs]`
    pub out: &'a Shared<f32>,
}

impl Kernel for Multiply<'_> {
    #[inline(always)]
    unsafe fn run<L: Lanes>(self) {
        let (groups, width, outputs) = (self.matrix.groups(), 2 * L::Floats::LANES, self.matrix.outputs);
        for (first_row, blocks) in (0..).step_by(TILE_ROWS).zip(self.blocks.chunks(TILE_ROWS * groups)) {
            let next = Forecast::new::<L>(self.matrix, self.blocks, first_row / TILE_ROWS, self.panels.len() * width);
            for panel in self.panels.clone() {
                let column = panel * width;
                // SAFETY: the caller vouches for the instructions. These columns lie in `out` and belong to this task.
                with_tile_rows!(blocks.len() / groups, ROWS => unsafe {
                    let tile = multiply_tile::<L, ROWS>(self.matrix, panel, blocks.as_chunks().0, next);
                    for (row, values) in (first_row..).zip(tile) {
                        if column + width <= outputs {
                            self.write(values, row, column);
                        } else {
                            self.write_last(bytemuck::cast_slice_mut(&mut { values }), row, column);
                        }
                    }
                });
            }
        }
    }
}

impl Multiply<'_> {
    /// # Safety
    /// As for [`Floats`], and the place of `values` lies in `out` and belongs to this task.
    #[inline(always)]
    unsafe fn write<F: Floats>(&self, mut values: [F; 2], row: usize, column: usize) {
        let place = row * self.matrix.outputs + column;
        // SAFETY: passed on from the caller.
        unsafe {
            for (addends, first) in [(self.addends.bias, column), (self.addends.residual, place)] {
                if let Some(addends) = addends {
                    let [low, high] = two_registers::<F>(&addends[first..]);
                    values = [values[0].add(low), values[1].add(high)];
                }
            }
            self.out.0.add(place).cast::<[F; 2]>().write_unaligned(values);
        }
    }

    /// # Safety
    /// The last panel belongs to this task.
    #[cold]
    unsafe fn write_last(&self, values: &mut [f32], row: usize, column: usize) {
        let values = &mut values[..self.matrix.outputs - column];
        self.addends.add_to(values, row, column, self.matrix.outputs);
        // SAFETY: passed on from the caller.
        unsafe { self.out.0.add(row * self.matrix.outputs + column).copy_from(values.as_ptr(), values.len()) }
    }
}

#[inline(always)]
fn two_registers<F: Floats>(values: &[f32]) -> [F; 2] {
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[..2 * F::LANES]))
}

/// Activates one `group` of a product's columns and rounds it for the next product, so that it never leaves the cache.
pub(super) struct Activate<'a> {
    pub matrix: &'a PanelMatrix,
    pub blocks: &'a [Block],
    pub bias: Option<&'a [f32]>,
    pub activation: Activation,
    pub group: usize,
    /// Of the result. Any further columns of the product multiply the activated ones.
    pub groups: usize,
    /// `[tile, group, row in tile]`
    pub out: &'a Shared<Block>,
}

impl Kernel for Activate<'_> {
    #[inline(always)]
    unsafe fn run<L: Lanes>(self) {
        let (per_row, width) = (self.matrix.groups(), 2 * L::Floats::LANES);
        let mut sides = [[[0.0; GROUP]; TILE_ROWS]; 2];
        for (tile, blocks) in self.blocks.chunks(TILE_ROWS * per_row).enumerate() {
            let (rows, firsts) = (blocks.len() / per_row, self.group * GROUP..self.matrix.outputs);
            let next = Forecast::new::<L>(self.matrix, self.blocks, tile, GROUP);
            for (side, first) in sides.iter_mut().zip(firsts.step_by(self.groups * GROUP)) {
                for column in (0..GROUP).step_by(width) {
                    // SAFETY: passed on from the caller.
                    with_tile_rows!(rows, ROWS => unsafe {
                        let tile = multiply_tile::<L, ROWS>(self.matrix, (first + column) / width, blocks.as_chunks().0, next);
                        for (out, values) in side.iter_mut().zip(tile) {
                            out[column..][..width].copy_from_slice(bytemuck::cast_slice(&values));
                        }
                    });
                }
                if let Some(bias) = self.bias {
                    for values in &mut side[..rows] {
                        rowwise::add(values, &bias[first..][..GROUP]);
                    }
                }
            }
            let [activated, gated] = &mut sides;
            self.activation.apply_roughly(activated[..rows].as_flattened_mut());
            if self.matrix.outputs > self.groups * GROUP {
                rowwise::multiply(activated[..rows].as_flattened_mut(), gated.as_flattened());
            }
            // SAFETY: the caller vouches for the instructions, and this group of the tile belongs to this task.
            unsafe {
                let out = self.out.0.add(tile * TILE_ROWS * self.groups + self.group * rows);
                round_groups::<L::Floats>(&mut activated[..rows], |row, block| out.add(row).write(block));
            }
        }
    }
}

/// # Safety
/// The processor has the instructions of `L`, for which the matrix was laid out.
#[inline(always)]
unsafe fn multiply_tile<L: Lanes, const ROWS: usize>(
    matrix: &PanelMatrix,
    panel: usize,
    blocks: &[[Block; ROWS]],
    next: Forecast,
) -> [[L::Floats; 2]; ROWS] {
    let weights = &bytemuck::cast_slice::<_, [Pair<L>; QUADS]>(&matrix.weights)[panel * blocks.len()..];
    let mut later = weights.as_ptr().cast::<i8>().wrapping_add(next.share);
    let mut totals = [[L::Floats::zeroed(); 2]; ROWS];
    // SAFETY: the caller vouches for the instructions, and a prefetch may name any address.
    unsafe {
        for (weights, blocks) in weights.iter().zip(blocks) {
            let [mut whole, mut sums] = [[Pair::<L>::zeroed(); ROWS]; 2];
            // Written out, because the compiler will not unroll a loop of this size and it costs a tenth.
            macro_rules! add_half {
                ($half:literal: $($quad:literal)*) => {
                    for (sums, block) in sums.iter_mut().zip(blocks) {
                        *sums = [L::start(sums[0], block, $half), L::start(sums[1], block, $half)];
                    }
                    $(
                        if $quad * LINE < size_of::<[Pair<L>; QUADS]>() / 2 {
                            _mm_prefetch::<_MM_HINT_T1>(later.wrapping_add($quad * LINE));
                        }
                        for line in (0..size_of::<Pair<L>>()).step_by(LINE) {
                            _mm_prefetch::<_MM_HINT_T0>(weights[$quad].as_ptr().cast::<i8>().wrapping_add(next.ahead + line));
                        }
                        for (sums, block) in sums.iter_mut().zip(blocks) {
                            *sums = L::dot(*sums, weights[$quad], block.quads[$quad]);
                        }
                    )*
                    for (whole, sums) in whole.iter_mut().zip(&sums) {
                        *whole = [L::widen(whole[0], sums[0]), L::widen(whole[1], sums[1])];
                    }
                };
            }
            add_half!(0: 0 1 2 3 4 5 6 7);
            add_half!(1: 8 9 10 11 12 13 14 15);
            later = later.wrapping_add(next.share_per_group);
            for ((totals, whole), block) in totals.iter_mut().zip(&whole).zip(blocks) {
                for side in 0..2 {
                    totals[side] = L::to_floats(whole[side]).mul_add(L::Floats::splat(block.scale), totals[side]);
                }
            }
        }
        let scales = two_registers::<L::Floats>(&matrix.scales[panel * 2 * L::Floats::LANES..]);
        for totals in &mut totals {
            *totals = [totals[0].mul(scales[0]), totals[1].mul(scales[1])];
        }
    }
    totals
}
