//! The f32 matrix product, which is the reference for the int8 one.

use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::Matrix;

use super::{Addends, Rows, fill_rows};

pub(crate) struct FloatMatrix(PackedBMatrix<f32>);

impl FloatMatrix {
    pub fn new(weights: &dyn Rows) -> Self {
        let (outputs, inputs) = weights.shape();
        let values = fill_rows(outputs, inputs, |row, out| weights.read_row(row, out));
        let matrix = Matrix::from_data([outputs, inputs], &values[..]);
        Self(GemmExecutor::<f32>::new().prepack_b(rten_tensor::AsView::transposed(&matrix)))
    }

    /// `[rows, inputs]` in, `[rows, outputs]` out.
    pub fn multiply(&self, input: &dyn Rows, addends: Addends) -> Vec<f32> {
        let (inputs, outputs) = (self.0.rows(), self.0.cols());
        let rows = input.shape().0;
        let input = fill_rows(rows, inputs, |row, out| input.read_row(row, out));
        let mut out = vec![0.0; rows * outputs];
        let input = GemmInputA::Unpacked(Matrix::from_data([rows, inputs], &input[..]));
        GemmExecutor::<f32>::new()
            .gemm(&mut out, input, GemmInputB::Packed(&self.0), GemmOptions::default())
            .expect("the shapes follow from the packed matrix");
        out.par_chunks_mut(outputs).enumerate().for_each(|(row, out)| addends.add_to(out, row, 0, outputs));
        out
    }
}
