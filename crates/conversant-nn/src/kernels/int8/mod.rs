//! The int8 matrix product. Weights and activations are both rotated first, which leaves their product
//! unchanged and spreads the outliers that would otherwise use up the eight bits.

#[cfg(target_arch = "x86_64")]
mod blocks;
#[cfg(target_arch = "x86_64")]
mod floats;
#[cfg(target_arch = "x86_64")]
mod lanes;
#[cfg(target_arch = "x86_64")]
mod panels;
mod portable;
mod rotation;
#[cfg(target_arch = "x86_64")]
mod slabs;
#[cfg(target_arch = "x86_64")]
mod tiles;

use super::rowwise::Activation;
use super::{Addends, Rows};

pub(crate) type Product<'a> = dyn Fn(&dyn Rows, Addends) -> Vec<f32> + 'a;

pub(crate) enum Int8Matrix {
    #[cfg(target_arch = "x86_64")]
    Panels(panels::PanelMatrix),
    Portable(portable::PortableMatrix),
}

impl Int8Matrix {
    pub fn new(weights: &dyn Rows) -> std::io::Result<Self> {
        #[cfg(target_arch = "x86_64")]
        if let Some(instructions) = lanes::Instructions::supported().next() {
            return Ok(Self::Panels(panels::PanelMatrix::new(instructions, weights)?));
        }
        Ok(Self::Portable(portable::PortableMatrix::new(weights)))
    }

    /// `[rows, inputs]` in, `[rows, outputs]` out. A row's result does not depend on the other rows.
    pub fn multiply(&self, input: &dyn Rows, addends: Addends) -> Vec<f32> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Panels(matrix) => matrix.multiply(input, addends),
            Self::Portable(matrix) => matrix.multiply(input, addends),
        }
    }

    /// What does this product, `between` its bias and activation, and the `next` in one go, if the kernel can.
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    pub fn then<'a>(&'a self, between: (Option<&'a [f32]>, Activation), next: &'a Self) -> Option<Box<Product<'a>>> {
        match (self, next) {
            #[cfg(target_arch = "x86_64")]
            (Self::Panels(first), Self::Panels(next)) if first.feeds(next) => {
                Some(Box::new(move |input, addends| first.multiply_twice(input, between, next, addends)))
            }
            _ => None,
        }
    }
}

/// Names the instructions that int8 products use on this processor.
pub fn int8_kernel() -> String {
    #[cfg(target_arch = "x86_64")]
    if let Some(instructions) = lanes::Instructions::supported().next() {
        return format!("{instructions:?}");
    }
    portable::executor().kernel_name().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::float::FloatMatrix;
    use crate::kernels::testing::{relative_error, seeded};

    fn every_kernel(weights: &dyn Rows) -> Vec<Int8Matrix> {
        let portable = std::iter::once(Int8Matrix::Portable(portable::PortableMatrix::new(weights)));
        #[cfg(target_arch = "x86_64")]
        let portable = portable.chain(
            lanes::Instructions::supported()
                .map(|instructions| Int8Matrix::Panels(panels::PanelMatrix::new(instructions, weights).unwrap())),
        );
        portable.collect()
    }

    #[test]
    fn every_kernel_is_close_to_f32_at_ragged_shapes() {
        for (rows, inputs, outputs) in [(1, 64, 160), (2, 48, 33), (5, 200, 17), (13, 960, 97), (205, 130, 300)] {
            let weights = (seeded(1, outputs * inputs), inputs);
            let (input, bias, residual) =
                ((seeded(2, rows * inputs), inputs), seeded(3, outputs), seeded(4, rows * outputs));
            let addends = Addends { bias: Some(&bias), residual: Some(&residual) };
            let want = FloatMatrix::new(&weights).multiply(&input, addends);
            for matrix in every_kernel(&weights) {
                let error = relative_error(&matrix.multiply(&input, addends), &want);
                assert!(error < 0.025, "{error} at {rows} x {inputs} x {outputs}");
            }
        }
    }

    #[test]
    fn sums_do_not_overflow_when_the_input_lines_up_with_the_weights() {
        // A lone value rotates into 64 of equal size, and a rotated row of signs into a lone value.
        let lone = |at: usize| (0..64).map(|i| f32::from(i == at)).collect::<Vec<_>>();
        let rows = (0..64).flat_map(|at| [lone(at), rotation::rotated_back(&lone(at)), seeded(at as u64, 64)]);
        let weights = (rows.flatten().collect::<Vec<_>>(), 64);
        let want = FloatMatrix::new(&weights).multiply(&weights, Addends::default());
        for matrix in every_kernel(&weights) {
            let got = matrix.multiply(&weights, Addends::default());
            for diagonal in (0..192).map(|row| row * 193) {
                assert!(
                    (got[diagonal] / want[diagonal] - 1.0).abs() < 0.05,
                    "{} for {}",
                    got[diagonal],
                    want[diagonal]
                );
            }
        }
    }

    #[test]
    fn a_row_gets_the_same_bits_alone_as_in_a_batch() {
        let (weights, input) = ((seeded(1, 70 * 128), 128), (seeded(2, 9 * 128), 128));
        for matrix in every_kernel(&weights) {
            let alone: Vec<f32> =
                input.0.chunks(128).flat_map(|row| matrix.multiply(&(row.to_vec(), 128), Addends::default())).collect();
            assert_eq!(matrix.multiply(&input, Addends::default()), alone);
        }
    }

    #[test]
    fn two_products_in_one_go_are_close_to_two_in_turn() {
        for (rows, gated, activation) in
            [(1, 1, Activation::Gelu), (203, 2, Activation::Silu), (8, 2, Activation::GeluNew)]
        {
            let (up, down) = ((seeded(1, gated * 192 * 70), 70), (seeded(2, 50 * 192), 192));
            let (input, bias) = ((seeded(3, rows * 70).iter().map(|x| x / 4.0).collect(), 70), seeded(4, gated * 192));
            let (residual, between) = (seeded(5, rows * 50), (Some(&bias[..]), activation));
            let addends = Addends { bias: None, residual: Some(&residual) };
            for (up, down) in every_kernel(&up).iter().zip(&every_kernel(&down)) {
                let Some(both) = up.then(between, down) else { continue };
                let mut inner = up.multiply(&input, Addends { bias: Some(&bias), residual: None });
                let activated = inner.chunks_mut(gated * 192).flat_map(|row| {
                    let (row, gated) = row.split_at_mut(192);
                    activation.apply(row);
                    crate::kernels::rowwise::multiply(row, gated);
                    row.to_vec()
                });
                let error =
                    relative_error(&both(&input, addends), &down.multiply(&(activated.collect(), 192), addends));
                assert!(error < 0.005, "{error} for {activation:?}");
            }
        }
    }

    #[test]
    fn a_nan_is_not_rounded_away() {
        let (good, bad) = ((seeded(1, 128), 128), ((0..128).map(|at| 0.0 / f32::from(at != 70)).collect(), 128));
        for (weights, input) in [(&good, &bad), (&bad, &good)] {
            assert!(every_kernel(weights).iter().all(|matrix| matrix.multiply(input, Addends::default())[0].is_nan()));
        }
    }

    #[test]
    fn zeros_give_zeros() {
        for matrix in every_kernel(&(vec![0.0; 64 * 3], 64)) {
            assert_eq!(matrix.multiply(&(vec![0.0; 64], 64), Addends::default()), [0.0; 3]);
        }
    }
}
