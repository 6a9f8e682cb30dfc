//! The int8 product on x86: weights lie in panels two registers wide, in the order that a tile reads them.

use std::mem::MaybeUninit;
use std::ops::Range;

use rayon::prelude::*;

use super::blocks::{Block, round_groups, round_weights};
use super::lanes::{Instructions, Kernel, Lanes};
use super::rotation::GROUP;
use super::slabs::Part;
use super::tiles::{Activate, Multiply, Shared};
use crate::kernels::rowwise::Activation;
use crate::kernels::{Addends, MIN_TASK, Rows, TILE_ROWS};

/// Weight bytes in one task: they stay in the second-level cache while every tile of rows passes them.
const TASK_BYTES: usize = 64 * 1024;
/// With so many rows to itself a core uses each weight often enough, and need not read what another has written.
const BAND_ROWS: usize = 96;

pub(crate) struct PanelMatrix {
    instructions: Instructions,
    /// `[panel, inputs / 4, column in panel, 4]`
    pub(super) weights: Part,
    /// One for each output, padded to whole panels.
    pub(super) scales: Vec<f32>,
    inputs: usize,
    pub(super) outputs: usize,
}

impl PanelMatrix {
    pub(super) fn new(instructions: Instructions, source: &dyn Rows) -> std::io::Result<Self> {
        let ((outputs, inputs), width) = (source.shape(), instructions.panel_width());
        let mut scales = vec![0.0; outputs.next_multiple_of(width)];
        let depth = inputs.next_multiple_of(GROUP);
        let mut weights = Part::new(scales.len() * depth)?;
        let panels = weights.par_chunks_mut(width * depth).zip(scales.par_chunks_mut(width)).enumerate();
        panels.for_each(|(panel, (weights, scales))| {
            instructions.run(RoundPanel { source, first: panel * width, weights, scales });
        });
        Ok(Self { instructions, weights, scales, inputs, outputs })
    }

    pub(super) fn groups(&self) -> usize {
        self.inputs.div_ceil(GROUP)
    }

    pub fn multiply(&self, input: &dyn Rows, addends: Addends) -> Vec<f32> {
        self.in_bands(input.shape().0, addends, |band| self.rounded(input, band))
    }

    /// Whether [`Self::multiply_twice`] can feed `next`.
    pub fn feeds(&self, next: &Self) -> bool {
        next.inputs.is_multiple_of(GROUP) && [next.inputs, 2 * next.inputs].contains(&self.outputs)
    }

    /// This product with its `bias`, activated, and then the `next`.
    pub fn multiply_twice(
        &self,
        input: &dyn Rows,
        (bias, activation): (Option<&[f32]>, Activation),
        next: &Self,
        addends: Addends,
    ) -> Vec<f32> {
        assert!(self.feeds(next));
        next.in_bands(input.shape().0, addends, |band| {
            let (len, groups, blocks) = (band.len() * next.groups(), next.groups(), &self.rounded(input, band));
            let mut activated = Vec::with_capacity(len);
            let out = &Shared(activated.as_mut_ptr());
            (0..groups).into_par_iter().for_each(|group| {
                self.instructions.run(Activate { matrix: self, blocks, bias, activation, group, groups, out });
            });
            // SAFETY: the tasks covered every group of every row.
            unsafe { activated.set_len(len) };
            activated
        })
    }

    /// The blocks of a `band` of rows, as `[tile, group, row in tile]`.
    fn rounded(&self, input: &dyn Rows, band: Range<usize>) -> Vec<Block> {
        let len = band.len() * self.groups();
        let mut blocks = Vec::with_capacity(len);
        let tiles = blocks.spare_capacity_mut()[..len].par_chunks_mut(TILE_ROWS * self.groups()).enumerate();
        tiles.with_min_len(MIN_TASK.div_ceil(TILE_ROWS * self.inputs)).for_each_init(
            || vec![[0.0; GROUP]; self.groups()],
            |row, (tile, out)| {
                self.instructions.run(RoundTile { input, first: band.start + tile * TILE_ROWS, row, out })
            },
        );
        // SAFETY: every tile has been written.
        unsafe { blocks.set_len(len) };
        blocks
    }

    /// Multiplies the `blocks` of each band of the `rows`. Idle threads take over some of a band's columns.
    fn in_bands(&self, rows: usize, addends: Addends, blocks: impl Fn(Range<usize>) -> Vec<Block> + Sync) -> Vec<f32> {
        let band_rows = rows.div_ceil((rows / BAND_ROWS).max(1)).next_multiple_of(TILE_ROWS).max(1);
        let all_panels = self.scales.len() / self.instructions.panel_width();
        let per_task = TASK_BYTES.div_ceil(self.weights.len() / all_panels);
        let mut product = Vec::with_capacity(rows * self.outputs);
        let bands = product.spare_capacity_mut()[..rows * self.outputs].par_chunks_mut(band_rows * self.outputs);
        bands.enumerate().for_each(|(band, out)| {
            let first = band * band_rows;
            let (blocks, out) = (&blocks(first..rows.min(first + band_rows)), &Shared(out.as_mut_ptr().cast()));
            let addends = Addends { residual: addends.residual.map(|rows| &rows[first * self.outputs..]), ..addends };
            (0..all_panels.div_ceil(per_task)).into_par_iter().with_max_len(2).for_each(|task| {
                let panels = task * per_task..all_panels.min((task + 1) * per_task);
                self.instructions.run(Multiply { matrix: self, blocks, panels, addends, out });
            });
        });
        // SAFETY: the tasks covered every panel of every band.
        unsafe { product.set_len(rows * self.outputs) };
        product
    }
}

#[inline(always)]
fn read_padded(matrix: &dyn Rows, row: usize, groups: &mut [[f32; GROUP]]) {
    let (values, padding) = groups.as_flattened_mut().split_at_mut(matrix.shape().1);
    matrix.read_row(row, values);
    padding.iter_mut().for_each(|value| *value = 0.0);
}

struct RoundPanel<'a> {
    source: &'a dyn Rows,
    first: usize,
    weights: &'a mut [u8],
    scales: &'a mut [f32],
}

impl Kernel for RoundPanel<'_> {
    #[inline(always)]
    unsafe fn run<L: Lanes>(self) {
        let ((outputs, inputs), width) = (self.source.shape(), self.scales.len());
        let (quads, mut row) = (bytemuck::cast_slice_mut(self.weights), vec![[0.0; GROUP]; inputs.div_ceil(GROUP)]);
        for (column, output) in (self.first..outputs).take(width).enumerate() {
            read_padded(self.source, output, &mut row);
            // SAFETY: passed on from the caller.
            self.scales[column] = unsafe { round_weights::<L::Floats>(&mut row, &mut quads[column..], width) };
        }
    }
}

struct RoundTile<'a> {
    input: &'a dyn Rows,
    first: usize,
    row: &'a mut [[f32; GROUP]],
    out: &'a mut [MaybeUninit<Block>],
}

impl Kernel for RoundTile<'_> {
    #[inline(always)]
    unsafe fn run<L: Lanes>(self) {
        let rows = self.out.len() / self.row.len();
        for index in 0..rows {
            read_padded(self.input, self.first + index, self.row);
            let keep = |group: usize, block| _ = self.out[group * rows + index].write(block);
            // SAFETY: passed on from the caller.
            unsafe { round_groups::<L::Floats>(self.row, keep) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::int8::blocks::QUADS;
    use crate::kernels::testing::seeded;

    /// One output for a row of `blocks`, with no 16-bit sums and no wrapping.
    fn plain_sum(matrix: &PanelMatrix, blocks: &[Block], output: usize) -> f32 {
        let (width, quads) = (matrix.instructions.panel_width(), matrix.weights.as_chunks::<4>().0);
        let mut weights = quads[output / width * width * blocks.len() * QUADS + output % width..].iter().step_by(width);
        let total = blocks.iter().fold(0.0, |total, block| {
            let pairs = block
                .quads
                .iter()
                .zip(&mut weights)
                .flat_map(|(quad, weights)| quad.to_le_bytes().into_iter().zip(*weights));
            let sum: i32 = pairs.map(|(input, weight)| i32::from(input as i8) * (i32::from(weight) - 128)).sum();
            (sum as f32).mul_add(block.scale, total)
        });
        total * matrix.scales[output]
    }

    #[test]
    fn every_instruction_set_gives_the_bits_of_plain_integer_sums() {
        for (seed, instructions) in (0..20).flat_map(|seed| Instructions::supported().map(move |set| (seed, set))) {
            // Cubes have outliers, and a matrix times itself has the largest sums that its lengths allow.
            let inputs = 40 + 23 * seed as usize;
            let weights = (seeded(seed, 37 * inputs).iter().map(|x| x.powi(1 + seed as i32 % 3)).collect(), inputs);
            let matrix = PanelMatrix::new(instructions, &weights).unwrap();
            let rows = Vec::from_iter((0..37).map(|row| matrix.rounded(&weights, row..row + 1)));
            let want = Vec::from_iter((0..37 * 37).map(|at| plain_sum(&matrix, &rows[at / 37], at % 37)));
            assert_eq!(matrix.multiply(&weights, Addends::default()), want, "{instructions:?}, seed {seed}");
        }
    }
}
