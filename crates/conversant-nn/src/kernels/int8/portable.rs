//! The int8 product for processors without AVX2, on rten-gemm, with one scale for each row.

use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_tensor::Matrix;

use super::rotation::{GROUP, rotate};
use crate::kernels::{Addends, Rows, fill_rows};

const ZERO_POINT: u8 = 128;

pub(crate) struct PortableMatrix {
    packed: PackedBMatrix<i8>,
    scales: Vec<f32>,
}

pub(super) fn executor() -> GemmExecutor<u8, i8, i32> {
    GemmExecutor::new()
}

/// Unlike the floats' own maximum, it keeps a NaN.
fn larger(a: f32, b: f32) -> f32 {
    std::cmp::max_by(a, b, f32::total_cmp)
}

/// Rotates and rounds the rows to at most `limit`; returns them padded, and their scales.
fn quantize(matrix: &dyn Rows, limit: f32) -> (Vec<i8>, Vec<f32>) {
    let (rows, width) = matrix.shape();
    let padded = width.next_multiple_of(GROUP);
    let mut rounded = vec![0; rows * padded];
    let scales = rounded.par_chunks_mut(padded).enumerate().map(|(row, rounded)| {
        let mut values = vec![0.0; padded];
        matrix.read_row(row, &mut values[..width]);
        rotate(&mut values);
        let scale = values.iter().map(|value| value.abs()).fold(f32::MIN_POSITIVE, larger) / limit;
        for (rounded, value) in rounded.iter_mut().zip(values) {
            *rounded = (value / scale).round_ties_even() as i8;
        }
        scale
    });
    let scales = scales.collect();
    (rounded, scales)
}

impl PortableMatrix {
    pub fn new(weights: &dyn Rows) -> Self {
        let outputs = weights.shape().0;
        let executor = executor();
        let limit = if executor.may_saturate() { 63.0 } else { 127.0 };
        let (rounded, scales) = quantize(weights, limit);
        let matrix = Matrix::from_data([outputs, rounded.len() / outputs], &rounded[..]);
        Self { packed: executor.prepack_b(rten_tensor::AsView::transposed(&matrix)), scales }
    }

    pub fn multiply(&self, input: &dyn Rows, addends: Addends) -> Vec<f32> {
        let (rows, outputs) = (input.shape().0, self.scales.len());
        let (rounded, row_scales) = quantize(input, 127.0);
        let unsigned: Vec<u8> = rounded.into_iter().map(|value| ZERO_POINT.wrapping_add_signed(value)).collect();
        let input = GemmInputA::Unpacked(Matrix::from_data([rows, self.packed.rows()], &unsigned[..]));
        let zero_points = vec![ZERO_POINT; rows];
        let options = GemmOptions { a_quant: Some(QuantParams { zero_point: &zero_points }), ..Default::default() };
        let mut sums = vec![0; rows * outputs];
        executor()
            .gemm(&mut sums, input, GemmInputB::Packed(&self.packed), options)
            .expect("the shapes follow from the packed matrix");
        fill_rows(rows, outputs, |row, out| {
            for ((out, &sum), scale) in out.iter_mut().zip(&sums[row * outputs..]).zip(&self.scales) {
                *out = sum as f32 * scale * row_scales[row];
            }
            addends.add_to(out, row, 0, outputs);
        })
    }
}
