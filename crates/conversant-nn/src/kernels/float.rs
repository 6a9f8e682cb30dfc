//! The f32 matrix product, which is the reference for the int8 one.

use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::Matrix;

use super::{Addends, MIN_TASK, Rows, fill_rows};

/// Products are summed in runs of this length, and the runs in f64. Longer runs round enough to move GPT-2's logits by 1e-3.
const RUN: usize = 64;

/// The weights of each run of inputs.
pub(crate) struct FloatMatrix(Vec<PackedBMatrix<f32>>);

/// Calls `each` with the columns of every run of `matrix`.
fn for_each_run(matrix: &dyn Rows, mut each: impl FnMut(usize, Matrix<f32>)) {
    let (rows, width) = matrix.shape();
    let values = fill_rows(rows, width, |row, out| matrix.read_row(row, out));
    let values = Matrix::from_data([rows, width], &values[..]);
    (0..width).step_by(RUN).for_each(|start| each(start / RUN, values.slice((.., start..width.min(start + RUN)))));
}

impl FloatMatrix {
    pub fn new(weights: &dyn Rows) -> Self {
        let (executor, mut runs) = (GemmExecutor::<f32>::new(), Vec::new());
        for_each_run(weights, |_, run| runs.push(executor.prepack_b(run.transposed())));
        Self(runs)
    }

    /// `[rows, inputs]` in, `[rows, outputs]` out.
    pub fn multiply(&self, input: &dyn Rows, addends: Addends) -> Vec<f32> {
        let (executor, outputs) = (GemmExecutor::<f32>::new(), self.0[0].cols());
        let len = input.shape().0 * outputs;
        let (mut of_run, mut totals) = (vec![0.0; len], vec![0.0; len]);
        for_each_run(input, |index, run| {
            let weights = GemmInputB::Packed(&self.0[index]);
            executor
                .gemm(&mut of_run, GemmInputA::Unpacked(run), weights, GemmOptions::default())
                .expect("the shapes follow from the weights");
            totals
                .par_iter_mut()
                .zip(&of_run)
                .with_min_len(MIN_TASK)
                .for_each(|(total, &sum)| *total += f64::from(sum));
        });
        fill_rows(input.shape().0, outputs, |row, out| {
            out.iter_mut().zip(&totals[row * outputs..]).for_each(|(out, &total)| *out = total as f32);
            addends.add_to(out, row, 0, outputs);
        })
    }
}
