//! Adam (Kingma and Ba, 2015), in one pass over each parameter.

use std::borrow::Cow;

use rayon::prelude::*;

use super::Parameter;
use super::parameter::downloaded;
use crate::Result;
use crate::kernels::{rowwise, vectorized};

pub(super) const DECAY: [f32; 2] = [0.9, 0.999];
pub(super) const EPSILON: f32 = 1e-8;
/// The moments of a rare word fade, and would become denormal numbers, which are slow.
const NEGLIGIBLE: f32 = 1e-30;
const RUN: usize = 16 * 1024;

/// The running means of a parameter's gradient and of its square.
pub(crate) struct Moments(pub [Vec<f32>; 2]);

impl Moments {
    /// Takes the `step`th step, from one, along the gradient times `scale`, and clears the gradient.
    pub fn update(&mut self, parameter: &mut Parameter, step: u64, rate: f32, scale: f32) -> Result<()> {
        let [first_growth, second_growth] = DECAY.map(|decay| (1.0 - decay.powf(step as f32)).recip());
        if let Some(resident) = &mut parameter.resident {
            return resident.update(self, [first_growth, second_growth], rate, scale);
        }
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
        Ok(())
    }

    /// The first or the second, wherever `parameter` learns.
    pub fn current(&self, which: usize, parameter: &Parameter) -> Result<Cow<'_, [f32]>> {
        match parameter.resident.as_ref().and_then(|resident| resident.moments.as_ref()) {
            Some(moments) => downloaded(&moments[which]),
            None => Ok(Cow::from(&self.0[which])),
        }
    }
}

/// Of all the gradients as one vector.
pub(crate) fn gradient_length<'a>(parameters: impl Iterator<Item = &'a Parameter>) -> Result<f64> {
    let mut squares = Vec::<f32>::new();
    for parameter in parameters {
        match &parameter.resident {
            Some(resident) => squares.push(resident.gradient().sqr()?.sum_all()?.to_scalar()?),
            None => {
                squares.par_extend(parameter.gradient().par_chunks(RUN).map(|run| rowwise::sum(run, |x: f32| x * x)))
            }
        }
    }
    Ok(squares.into_iter().map(f64::from).sum::<f64>().sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The figures are torch.optim.Adam's.
    #[test]
    fn three_steps_move_as_in_pytorch() {
        let runtime = crate::Runtime::new(crate::Precision::F32, None).unwrap();
        let mut parameter = Parameter::new(vec![2], vec![1.0, -2.0], true, &runtime).unwrap();
        let mut moments = Moments([vec![0.0; 2], vec![0.0; 2]]);
        for (step, gradient) in (1..).zip([[0.5, -1.0], [-2.0, 0.0], [0.25, 3.0]]) {
            parameter.gradient().copy_from_slice(&gradient);
            moments.update(&mut parameter, step, 0.1, 1.0).unwrap();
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
