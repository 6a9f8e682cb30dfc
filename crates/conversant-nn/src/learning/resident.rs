//! A parameter that learns on a GPU: its values, its gradient from candle's autograd, and Adam's twin.

use std::sync::{Mutex, MutexGuard, PoisonError};

use candle_core::backprop::GradStore;
use candle_core::{Device, Tensor, Var};

use super::adam::{DECAY, EPSILON, Moments};
use crate::Result;

pub(super) struct Resident {
    pub variable: Var,
    gradient: Mutex<Tensor>,
    /// From the first update on, in place of the [`Moments`] in memory.
    pub moments: Option<[Tensor; 2]>,
}

impl Resident {
    pub fn new(shape: &[usize], values: &[f32], device: &Device) -> Result<Self> {
        let variable = Var::from_slice(values, shape, device)?;
        Ok(Self { gradient: Mutex::new(variable.zeros_like()?), variable, moments: None })
    }

    pub fn gradient(&self) -> MutexGuard<'_, Tensor> {
        self.gradient.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add_gradient(&self, gradients: &GradStore) -> Result<()> {
        if let Some(more) = gradients.get(&self.variable) {
            let mut gradient = self.gradient();
            *gradient = (&*gradient + more.detach())?;
        }
        Ok(())
    }

    /// As [`Moments::update`], with the factors that make up for the moments' start at zero.
    pub fn update(&mut self, Moments(start): &Moments, growth: [f32; 2], rate: f32, scale: f32) -> Result<()> {
        let slope = (std::mem::replace(&mut *self.gradient(), self.variable.zeros_like()?) * f64::from(scale))?;
        let mean = |which: usize, new: &Tensor| {
            let old = match &self.moments {
                Some(moments) => moments[which].clone(),
                None => Tensor::from_slice(&start[which], new.shape(), new.device())?,
            };
            old * f64::from(DECAY[which]) + (new * f64::from(1.0 - DECAY[which]))?
        };
        let (first, second) = (mean(0, &slope)?, mean(1, &slope.sqr()?)?);
        let spread = ((&second * f64::from(growth[1]))?.sqrt()? + f64::from(EPSILON))?;
        self.variable.set(&(self.variable.detach() - (&first / spread)? * f64::from(rate * growth[0]))?)?;
        self.moments = Some([first, second]);
        Ok(())
    }
}
