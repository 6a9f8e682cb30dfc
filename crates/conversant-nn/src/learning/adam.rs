//! Adam (Kingma and Ba, 2015), in one pass over each parameter.

use rayon::prelude::*;

use super::Parameter;
use crate::kernels::{rowwise, vectorized};

const DECAY: [f32; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;
/// The moments of a rare word fade, and would become denormal numbers, which are slow.
const NEGLIGIBLE: f32 = 1e-30;
const RUN: usize = 16 * 1024;

/// The running means of a parameter's gradient and of its square.
pub(crate) struct Moments(pub [Vec<f32>; 2]);

impl Moments {
    /// Takes the `step`th step, from one, along the gradient times `scale`, and clears the gradient.
    pub fn update(&mut self, parameter: &mut Parameter, step: u64, rate: f32, scale: f32) {
        let [first_growth, second_growth] = DECAY.map(|decay| (1.0 - decay.powf(step as f32)).recip());
        let ((values, gradient), [first, second]) = (parameter.values_and_gradient(), &mut self.0);
        let runs = [values, gradient, first, second].map(|all| all.par_chunks_mut(RUN));
        let [values, gradient, first, second] = runs;
        (values, gradient, first, second).into_par_iter().for_each(|(values, gradient, first, second)| {
            vectorized(
                #[inline(always)]
                || {
                    let mean = |old: f32, new: f32, decay: f32| {
                        let mean = decay * old + (1.0 - decay) * new;
                        if mean.abs() < NEGLIGIBLE { 0.0 } else { mean }
                    };
                    for (((value, gradient), first), second) in values.iter_mut().zip(gradient).zip(first).zip(second) {
                        let slope = std::mem::take(gradient) * scale;
                        (*first, *second) = (mean(*first, slope, DECAY[0]), mean(*second, slope * slope, DECAY[1]));
                        *value -= rate * first_growth * *first / ((*second * second_growth).sqrt() + EPSILON);
                    }
                },
            );
        });
    }
}

/// Of all the gradients as one vector.
pub(crate) fn gradient_length<'a>(parameters: impl Iterator<Item = &'a Parameter>) -> f64 {
    let squares = parameters.flat_map(|parameter| {
        let squares = |run: &[f32]| f64::from(rowwise::sum(run, |slope: f32| slope * slope));
        parameter.gradient().par_chunks(RUN).map(squares).collect::<Vec<_>>()
    });
    squares.sum::<f64>().sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The figures are torch.optim.Adam's.
    #[test]
    fn three_steps_move_as_in_pytorch() {
        let (mut parameter, mut moments) =
            (Parameter::new(vec![2], vec![1.0, -2.0], true), Moments([vec![0.0; 2], vec![0.0; 2]]));
        for (step, gradient) in (1..).zip([[0.5, -1.0], [-2.0, 0.0], [0.25, 3.0]]) {
            parameter.gradient().copy_from_slice(&gradient);
            moments.update(&mut parameter, step, 0.1, 1.0);
        }
        let want = [0.99119, -1.87724];
        assert!(
            parameter.values.iter().zip(want).all(|(got, want)| (got - want).abs() < 1e-4),
            "{:?}",
            parameter.values
        );
        assert_eq!(*parameter.gradient(), [0.0; 2]);
    }
}
