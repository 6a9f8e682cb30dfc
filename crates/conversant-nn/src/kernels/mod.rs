//! The CPU arithmetic under the layers, on slices. Each fast path is tested against a slow twin.

pub(crate) mod attention;
pub(crate) mod float;
pub(crate) mod gradients;
pub(crate) mod int8;
pub(crate) mod pages;
pub(crate) mod product;
pub(crate) mod rowwise;
mod words;

use rayon::prelude::*;
use rten_simd::{Isa, SimdOp};

/// Elements below which handing work to another thread costs more than it saves.
const MIN_TASK: usize = 16 * 1024;

/// Builds a `[rows, width]` matrix in parallel; `fill` gets each row's index and its zeroed values.
pub(crate) fn fill_rows(rows: usize, width: usize, fill: impl Fn(usize, &mut [f32]) + Sync) -> Vec<f32> {
    let mut values = Vec::with_capacity(rows * width);
    let tasks = values.spare_capacity_mut()[..rows * width].par_chunks_mut(width);
    tasks.with_min_len(MIN_TASK.div_ceil(width)).enumerate().for_each(|(row, out)| {
        // Zeroed here, a row is in the cache when it is filled.
        out.fill(std::mem::MaybeUninit::new(0.0));
        // SAFETY: it has just been written.
        fill(row, unsafe { out.assume_init_mut() });
    });
    // SAFETY: so has every row.
    unsafe { values.set_len(rows * width) };
    values
}

/// Calls `change` on every row in parallel, with the row's index.
pub(crate) fn change_rows(values: &mut [f32], width: usize, change: impl Fn(usize, &mut [f32]) + Sync) {
    let tasks = values.par_chunks_mut(width).with_min_len(MIN_TASK.div_ceil(width));
    tasks.enumerate().for_each(|(row, values)| change(row, values));
}

/// Compiles the plain loops of `work`, which must be `#[inline(always)]`, for the processor's widest registers.
#[inline(always)]
pub(crate) fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    struct Work<F>(F);

    impl<T, F: FnOnce() -> T> SimdOp for Work<F> {
        type Output = T;

        #[inline(always)]
        fn eval<I: Isa>(self, _: I) -> T {
            self.0()
        }
    }
    Work(work).dispatch()
}

/// A matrix that is read one row at a time: `[outputs, inputs]` of weights, or `[tokens, inputs]`.
pub(crate) trait Rows: Sync {
    fn shape(&self) -> (usize, usize);
    fn read_row(&self, row: usize, out: &mut [f32]);
}

/// A shape, and the function that writes a row.
pub(crate) struct LazyRows<F>(pub (usize, usize), pub F);

impl<F: Fn(usize, &mut [f32]) + Sync> Rows for LazyRows<F> {
    fn shape(&self) -> (usize, usize) {
        self.0
    }

    fn read_row(&self, row: usize, out: &mut [f32]) {
        self.1(row, out);
    }
}

/// What a matrix product adds to its result while that is still in registers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Addends<'a> {
    /// `[outputs]`
    pub bias: Option<&'a [f32]>,
    /// `[rows, outputs]`
    pub residual: Option<&'a [f32]>,
}

impl Addends<'_> {
    /// Adds to `out`, which holds the values from `column` on of one `row` that is `width` wide.
    #[inline(always)]
    fn add_to(&self, out: &mut [f32], row: usize, column: usize, width: usize) {
        if let Some(bias) = self.bias {
            rowwise::add(out, &bias[column..][..out.len()]);
        }
        if let Some(residual) = self.residual {
            rowwise::add(out, &residual[row * width + column..][..out.len()]);
        }
    }
}

/// Rows that the register-tiled kernels take at once: twelve accumulators fit AVX2's sixteen registers.
const TILE_ROWS: usize = 6;

/// Evaluates `$call` with `$rows` as a constant equal to `$count`, so that a tile's loops unroll.
macro_rules! with_tile_rows {
    ($count:expr, $rows:ident => $call:expr) => {
        with_tile_rows!(@ $count, $rows, $call, 1 2 3 4 5 6)
    };
    (@ $count:expr, $rows:ident, $call:expr, $($n:literal)*) => {
        match $count {
            $($n => {
                const $rows: usize = $n;
                $call
            })*
            count => unreachable!("a tile of {count} rows"),
        }
    };
}
use with_tile_rows;

#[cfg(test)]
pub(crate) mod testing {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    /// Bell-shaped values with a spread of about one.
    pub fn seeded(seed: u64, len: usize) -> Vec<f32> {
        let mut random = StdRng::seed_from_u64(seed);
        (0..len).map(|_| (0..3).map(|_| random.random_range(-1.0..1.0f32)).sum()).collect()
    }

    /// The length of the difference over the length of `want`.
    pub fn relative_error(got: &[f32], want: &[f32]) -> f32 {
        assert_eq!(got.len(), want.len());
        let error: f32 = got.iter().zip(want).map(|(got, want)| (got - want).powi(2)).sum();
        (error / want.iter().map(|want| want * want).sum::<f32>()).sqrt()
    }

    impl super::Rows for (Vec<f32>, usize) {
        fn shape(&self) -> (usize, usize) {
            (self.0.len() / self.1, self.1)
        }

        fn read_row(&self, row: usize, out: &mut [f32]) {
            out.copy_from_slice(&self.0[row * self.1..][..self.1]);
        }
    }
}
