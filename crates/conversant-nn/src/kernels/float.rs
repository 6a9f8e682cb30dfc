//! The f32 matrix product, which is the reference for the int8 one.

use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::Matrix;

use super::{Addends, Rows, fill_rows};

/// Products are summed in runs of this length. Longer runs round enough to move GPT-2's logits by 1e-3.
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
        let mut out = vec![0.0; input.shape().0 * outputs];
        for_each_run(input, |index, run| {
            let (weights, adding) =
                (GemmInputB::Packed(&self.0[index]), GemmOptions { beta: 1.0, ..Default::default() });
            executor
                .gemm(&mut out, GemmInputA::Unpacked(run), weights, adding)
                .expect("the shapes follow from the weights");
        });
        out.par_chunks_mut(outputs).enumerate().for_each(|(row, out)| addends.add_to(out, row, 0, outputs));
        out
    }
}
