//! The matrix products of training, where either side may be transposed and the weights change at every step.

#[cfg(target_arch = "x86_64")]
mod bf16;

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, GemmUninitOptions, PackedBMatrix};
use rten_tensor::Matrix;

use crate::Precision;

/// A matrix among the values of another.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    values: &'a [f32],
    /// Runs of `len` values, each `stride` after the last. They are the rows, or if `transposed` the columns.
    lines: usize,
    len: usize,
    stride: usize,
    transposed: bool,
}

impl<'a> View<'a> {
    pub fn new(values: &'a [f32], width: usize) -> Self {
        Self { values, lines: values.len() / width, len: width, stride: width, transposed: false }
    }

    /// So many `rows` and `columns`, from the `first` of each.
    pub fn part(self, first: [usize; 2], [rows, columns]: [usize; 2]) -> Self {
        assert!(!self.transposed && first[0] + rows <= self.lines && first[1] + columns <= self.len);
        Self { values: &self.values[first[0] * self.stride + first[1]..], lines: rows, len: columns, ..self }
    }

    pub fn t(self) -> Self {
        Self { transposed: !self.transposed, ..self }
    }

    pub fn shape(self) -> [usize; 2] {
        if self.transposed { [self.len, self.lines] } else { [self.lines, self.len] }
    }

    /// Empty past the last.
    #[inline(always)]
    fn line(self, index: usize) -> &'a [f32] {
        if index < self.lines { &self.values[index * self.stride..][..self.len] } else { &[] }
    }

    fn matrix(self) -> Matrix<'a, f32> {
        let lines = Matrix::from_slice_with_strides([self.lines, self.len], self.values, [self.stride, 1]);
        let lines = lines.expect("the lines lie within the values");
        if self.transposed { lines.transposed() } else { lines }
    }
}

/// The right-hand side of a product, packed for the kernel.
pub(crate) enum Factor {
    #[cfg(target_arch = "x86_64")]
    Bf16(bf16::Panels),
    F32(PackedBMatrix<f32>),
}

const SHAPES: &str = "the inner sizes agree";

impl Factor {
    /// Short of [`Precision::F32`], both sides are rounded to bfloat16 where the processor can multiply that.
    pub fn new(right: View, precision: Precision) -> Self {
        match precision {
            #[cfg(target_arch = "x86_64")]
            Precision::Int8 if bf16::is_supported() => Self::Bf16(bf16::Panels::new(right)),
            _ => Self::F32(GemmExecutor::<f32>::new().prepack_b(right.matrix())),
        }
    }

    /// `left` times this, with `bias` added to each row.
    pub fn after(&self, left: View, bias: Option<&[f32]>) -> Vec<f32> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Bf16(right) => right.after(left, bias),
            Self::F32(right) => {
                let len = left.shape()[0] * right.cols();
                let mut out = Vec::with_capacity(len);
                let (left, right) = (GemmInputA::Unpacked(left.matrix()), GemmInputB::Packed(right));
                let options = GemmUninitOptions { bias: bias.map(BiasVector::Row), ..Default::default() };
                let executor = GemmExecutor::<f32>::new();
                executor.gemm_uninit(&mut out.spare_capacity_mut()[..len], left, right, options).expect(SHAPES);
                // SAFETY: the product has written all of them.
                unsafe { out.set_len(len) };
                out
            }
        }
    }

    /// Adds `left` times this to `out`.
    pub fn add_after(&self, left: View, out: &mut [f32]) {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Bf16(right) => right.add_after(left, out),
            Self::F32(right) => {
                let (left, right) = (GemmInputA::Unpacked(left.matrix()), GemmInputB::Packed(right));
                let adding = GemmOptions { beta: 1.0, ..Default::default() };
                GemmExecutor::<f32>::new().gemm(out, left, right, adding).expect(SHAPES);
            }
        }
    }
}

/// For a right-hand side that is used once.
pub(crate) fn product(left: View, right: View, precision: Precision) -> Vec<f32> {
    Factor::new(right, precision).after(left, None)
}

pub(crate) fn multiplies_bf16() -> bool {
    !matches!(Factor::new(View::new(&[0.0], 1), Precision::Int8), Factor::F32(_))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::testing::{relative_error, seeded};

    fn at(view: View, row: usize, column: usize) -> f32 {
        if view.transposed { view.line(column)[row] } else { view.line(row)[column] }
    }

    /// Inside a wider matrix, so that a read past its edge would show.
    fn inner(values: &[f32], [rows, columns]: [usize; 2], transposed: bool) -> View<'_> {
        let shape = if transposed { [columns, rows] } else { [rows, columns] };
        let view = View::new(values, shape[1] + 3).part([1, 2], shape);
        if transposed { view.t() } else { view }
    }

    #[test]
    fn products_match_plain_sums_at_ragged_shapes_with_either_side_transposed() {
        for [rows, depth, columns] in [[1, 1, 1], [13, 33, 17], [97, 385, 70], [5, 801, 300], [200, 31, 33]] {
            let (left, right) = (seeded(1, (rows + 4) * (depth + 4)), seeded(2, (columns + 4) * (depth + 4)));
            let bias = seeded(3, columns);
            for (flips, precision) in (0..4).flat_map(|flips| [(flips, Precision::F32), (flips, Precision::Int8)]) {
                let (left, right) =
                    (inner(&left, [rows, depth], flips & 1 > 0), inner(&right, [depth, columns], flips > 1));
                let sum = |row, column| (0..depth).map(|k| at(left, row, k) * at(right, k, column)).sum::<f32>();
                let want = (0..rows * columns).map(|i| 2.0 * sum(i / columns, i % columns) + bias[i % columns]);
                let factor = Factor::new(right, precision);
                let mut got = factor.after(left, Some(&bias));
                factor.add_after(left, &mut got);
                let error = relative_error(&got, &Vec::from_iter(want));
                assert!(error < if precision == Precision::F32 { 1e-5 } else { 1e-2 }, "{error} at {rows} x {depth}");
            }
        }
    }
}
