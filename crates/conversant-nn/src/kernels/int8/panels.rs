//! The int8 product on x86: weights lie in panels two registers wide, in the order that a tile reads them.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use std::mem::MaybeUninit;
use std::ops::Range;

use bytemuck::Zeroable;
use memmap2::MmapMut;
use rayon::prelude::*;

use super::blocks::{BLOCK, Block, Quantizer};
use super::lanes::{Avx2, Avx512Vnni, AvxVnni, Instructions, Lanes, Pair};
use super::rotation::GROUP;
use crate::kernels::{Addends, MIN_TASK, Rows, TILE_ROWS, with_tile_rows};

/// Weight bytes in one task: they stay in the second-level cache while every tile of rows passes them.
const TASK_BYTES: usize = 64 * 1024;
const MAX_PANEL_WIDTH: usize = 32;
const LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

pub(crate) struct PanelMatrix {
    instructions: Instructions,
    /// `[panel, inputs / 4, column in panel, 4]`
    weights: MmapMut,
    /// One for each output, padded to whole panels.
    scales: Vec<f32>,
    inputs: usize,
    outputs: usize,
    panel_width: usize,
}

/// One product in progress, shared by the tasks that each write their own columns.
struct Product<'a> {
    matrix: &'a PanelMatrix,
    /// `[tile, block, row in tile]`
    blocks: &'a [Block],
    row_scales: &'a [f32],
    addends: Addends<'a>,
    /// `[rows, outputs]`
    out: *mut MaybeUninit<f32>,
}

// SAFETY: tasks write disjoint columns of `out` and only read the rest.
unsafe impl Sync for Product<'_> {}

impl PanelMatrix {
    pub(super) fn new(instructions: Instructions, weights: &dyn Rows) -> std::io::Result<Self> {
        Self::with_panel_width(instructions, 2 * instructions.columns(), weights)
    }

    fn with_panel_width(instructions: Instructions, width: usize, source: &dyn Rows) -> std::io::Result<Self> {
        let (outputs, inputs) = source.shape();
        let mut scales = vec![0.0; outputs.next_multiple_of(width)];
        let depth = inputs.next_multiple_of(GROUP);
        let mut weights = MmapMut::map_anon(scales.len() * depth)?;
        #[cfg(target_os = "linux")]
        if weights.len() >= HUGE_PAGE {
            // Only a hint: without huge pages the product is a little slower.
            let _ = weights.advise(memmap2::Advice::HugePage);
        }
        let panels = weights.par_chunks_mut(width * depth).zip(scales.par_chunks_mut(width)).enumerate();
        panels.for_each_init(Quantizer::default, |quantizer, (panel, (weights, scales))| {
            let quads: &mut [u32] = bytemuck::cast_slice_mut(weights);
            for (column, output) in (panel * width..outputs).take(width).enumerate() {
                // SAFETY: every value of `Instructions` implies AVX2 and FMA.
                scales[column] = unsafe { quantizer.weights(source, output, &mut quads[column..], width) };
            }
        });
        Ok(Self { instructions, weights, scales, inputs, outputs, panel_width: width })
    }

    fn blocks_per_row(&self) -> usize {
        self.inputs.next_multiple_of(GROUP) / BLOCK
    }

    pub fn multiply(&self, input: &dyn Rows, addends: Addends) -> Vec<f32> {
        // SAFETY: `instructions` is supported, and the panels were laid out for its registers.
        self.multiply_with(input, addends, |product, panels| unsafe {
            match self.instructions {
                Instructions::Avx512Vnni => product.on_avx512_vnni(panels),
                Instructions::AvxVnni => product.on_avx_vnni(panels),
                Instructions::Avx2 => product.on_avx2(panels),
            }
        })
    }

    fn multiply_with(
        &self,
        input: &dyn Rows,
        addends: Addends,
        run: impl Fn(&Product, Range<usize>) + Sync,
    ) -> Vec<f32> {
        let (rows, per_row) = (input.shape().0, self.blocks_per_row());
        let mut blocks = vec![Block::default(); rows * per_row];
        let mut row_scales = vec![0.0; rows];
        let tiles = blocks.par_chunks_mut(TILE_ROWS * per_row).zip(row_scales.par_chunks_mut(TILE_ROWS)).enumerate();
        let tiles = tiles.with_min_len(MIN_TASK.div_ceil(TILE_ROWS * self.inputs));
        tiles.for_each_init(Quantizer::default, |quantizer, (tile, (blocks, scales))| {
            let stride = scales.len();
            for (index, scale) in scales.iter_mut().enumerate() {
                // SAFETY: every value of `Instructions` implies AVX2 and FMA.
                *scale =
                    unsafe { quantizer.activations(input, tile * TILE_ROWS + index, &mut blocks[index..], stride) };
            }
        });

        let mut out = Vec::with_capacity(rows * self.outputs);
        let product = Product {
            matrix: self,
            blocks: &blocks,
            row_scales: &row_scales,
            addends,
            out: out.spare_capacity_mut().as_mut_ptr(),
        };
        let panels = self.scales.len() / self.panel_width;
        let per_task = TASK_BYTES.div_ceil(self.weights.len() / panels);
        (0..panels)
            .into_par_iter()
            .step_by(per_task)
            .for_each(|first| run(&product, first..panels.min(first + per_task)));
        // SAFETY: the tasks covered every panel and so wrote every element.
        unsafe { out.set_len(rows * self.outputs) };
        out
    }
}

impl Product<'_> {
    #[target_feature(enable = "avx512f,avx512vnni")]
    unsafe fn on_avx512_vnni(&self, panels: Range<usize>) {
        // SAFETY: the features are enabled here, and the caller vouches for the rest.
        unsafe { self.compute::<Avx512Vnni>(panels) }
    }

    #[target_feature(enable = "avxvnni")]
    unsafe fn on_avx_vnni(&self, panels: Range<usize>) {
        // SAFETY: as above.
        unsafe { self.compute::<AvxVnni>(panels) }
    }

    #[target_feature(enable = "avx2")]
    unsafe fn on_avx2(&self, panels: Range<usize>) {
        // SAFETY: as above.
        unsafe { self.compute::<Avx2>(panels) }
    }

    /// # Safety
    /// The processor has the instructions of `L`, and no other task has any of `panels`.
    #[inline(always)]
    unsafe fn compute<L: Lanes>(&self, panels: Range<usize>) {
        let per_row = self.matrix.blocks_per_row();
        let weights: &[[Pair<L>; BLOCK / 4]] = bytemuck::cast_slice(&self.matrix.weights);
        for (tile, blocks) in self.blocks.chunks(TILE_ROWS * per_row).enumerate() {
            for panel in panels.clone() {
                let weights = &weights[panel * per_row..][..per_row];
                // SAFETY: passed on from the caller.
                with_tile_rows!(blocks.len() / per_row, ROWS => unsafe {
                    let totals = multiply_tile::<L, ROWS>(weights, blocks.as_chunks().0);
                    self.store::<L>(&totals, tile * TILE_ROWS, panel)
                });
            }
        }
    }

    /// # Safety
    /// The rows exist, and no other task has `panel`.
    #[inline(always)]
    unsafe fn store<L: Lanes>(&self, totals: &[Pair<L>], first_row: usize, panel: usize) {
        let (width, outputs) = (size_of::<Pair<L>>() / 4, self.matrix.outputs);
        let column = panel * width;
        for (row, totals) in (first_row..).zip(totals) {
            let totals: &[i32] = bytemuck::cast_slice(totals);
            // SAFETY: these columns of this row are inside `out` and belong to this task.
            let out = |len| unsafe { std::slice::from_raw_parts_mut(self.out.add(row * outputs + column), len) };
            // Two calls, so that the usual one has a constant length.
            if column + width <= outputs {
                self.write(totals, row, column, out(width));
            } else {
                self.write(totals, row, column, out(outputs - column));
            }
        }
    }

    #[inline(always)]
    fn write(&self, totals: &[i32], row: usize, column: usize, out: &mut [MaybeUninit<f32>]) {
        let (row_scale, scales) = (self.row_scales[row], &self.matrix.scales[column..][..totals.len()]);
        let mut values = [0.0; MAX_PANEL_WIDTH];
        for ((value, &total), scale) in values.iter_mut().zip(totals).zip(scales) {
            *value = total as f32 * (row_scale * scale);
        }
        self.addends.add_to(&mut values[..out.len()], row, column, self.matrix.outputs);
        out.write_copy_of_slice(&values[..out.len()]);
    }
}

/// # Safety
/// The processor has the instructions of `L`.
#[inline(always)]
unsafe fn multiply_tile<L: Lanes, const ROWS: usize>(
    weights: &[[Pair<L>; BLOCK / 4]],
    blocks: &[[Block; ROWS]],
) -> [Pair<L>; ROWS] {
    let mut totals = [Pair::<L>::zeroed(); ROWS];
    for (weights, blocks) in weights.iter().zip(blocks) {
        // SAFETY: the caller vouches for the instructions, and a prefetch may name any address.
        unsafe {
            let mut sums = [Pair::<L>::zeroed(); ROWS];
            for (sums, block) in sums.iter_mut().zip(blocks) {
                *sums = [L::start(block); 2];
            }
            // Written out, because the compiler will not unroll a loop of this size and it costs a tenth.
            macro_rules! add_quads {
                ($($quad:literal)*) => {$(
                    // Decoding is bound by memory, so ask for the next block's weights now.
                    let ahead = weights.as_ptr().wrapping_add(weights.len() + $quad).cast::<i8>();
                    for line in (0..size_of::<Pair<L>>()).step_by(LINE) {
                        _mm_prefetch::<_MM_HINT_T0>(ahead.wrapping_add(line));
                    }
                    for (sums, block) in sums.iter_mut().zip(blocks) {
                        *sums = L::dot(*sums, weights[$quad], block.quads[$quad]);
                    }
                )*};
            }
            add_quads!(0 1 2 3 4 5 6 7);
            for ((totals, sums), block) in totals.iter_mut().zip(sums).zip(blocks) {
                *totals = [L::gather(totals[0], sums[0], block), L::gather(totals[1], sums[1], block)];
            }
        }
    }
    totals
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::int8::lanes::Plain;
    use crate::kernels::testing::seeded;

    #[test]
    fn every_instruction_set_gives_the_bits_of_plain_integer_sums() {
        for (seed, instructions) in (0..20).flat_map(|seed| Instructions::supported().map(move |set| (seed, set))) {
            // Cubes have outliers, and a matrix times itself has the largest sums that its lengths allow.
            let inputs = 40 + 23 * seed as usize;
            let weights = (seeded(seed, 37 * inputs).iter().map(|x| x.powi(1 + seed as i32 % 3)).collect(), inputs);
            let twin = PanelMatrix::with_panel_width(instructions, 32, &weights).unwrap();
            // SAFETY: `Plain` needs no instructions, and each range goes to one task.
            let want = twin.multiply_with(&weights, Addends::default(), |product, panels| unsafe {
                product.compute::<Plain>(panels)
            });
            let got = PanelMatrix::new(instructions, &weights).unwrap().multiply(&weights, Addends::default());
            assert_eq!(got, want, "{instructions:?}, seed {seed}");
        }
    }
}
