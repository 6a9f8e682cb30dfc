//! A tensor that training holds in memory.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use candle_core::Tensor;
use candle_core::backprop::GradStore;

use super::Tape;
use super::resident::Resident;
use crate::{Result, Runtime};

pub(crate) struct Parameter {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
    /// Empty if it is frozen.
    gradient: Mutex<Vec<f32>>,
    /// Present if it learns on a GPU. The two fields above then stay as they started.
    pub(super) resident: Option<Resident>,
}

pub(super) fn downloaded(tensor: &Tensor) -> Result<Cow<'static, [f32]>> {
    Ok(tensor.flatten_all()?.to_vec1()?.into())
}

impl Parameter {
    pub fn new(shape: Vec<usize>, values: Vec<f32>, learns: bool, runtime: &Runtime) -> Result<Self> {
        let resident = runtime.accelerator().filter(|_| learns).map(|on| Resident::new(&shape, &values, &on.device));
        let gradient = Mutex::new(vec![0.0; if learns { values.len() } else { 0 }]);
        Ok(Self { resident: resident.transpose()?, shape, gradient, values })
    }

    pub fn variable(&self) -> Option<&Tensor> {
        self.resident.as_ref().map(|resident| resident.variable.as_tensor())
    }

    pub fn current_values(&self) -> Result<Cow<'_, [f32]>> {
        Ok(self.variable().map(downloaded).transpose()?.unwrap_or(Cow::from(&self.values)))
    }

    pub fn current_gradient(&self) -> Result<Vec<f32>> {
        let there = self.resident.as_ref().map(|resident| downloaded(&resident.gradient()).map(Cow::into_owned));
        there.unwrap_or_else(|| Ok(self.gradient().clone()))
    }

    pub fn add_gradient(&self, gradients: &GradStore) -> Result<()> {
        self.resident.iter().try_for_each(|resident| resident.add_gradient(gradients))
    }

    pub fn learns(&self) -> bool {
        !self.gradient().is_empty()
    }

    /// Summed since the last update.
    pub fn gradient(&self) -> MutexGuard<'_, Vec<f32>> {
        self.gradient.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn values_and_gradient(&mut self) -> (&mut [f32], &mut [f32]) {
        (&mut self.values, self.gradient.get_mut().unwrap_or_else(PoisonError::into_inner))
    }
}

/// A parameter as a layer holds it for one step.
#[derive(Clone)]
pub(crate) struct Held {
    pub parameter: Arc<Parameter>,
    pub tape: Arc<Tape>,
}
