//! A tensor that training holds in memory.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Tape;

pub(crate) struct Parameter {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
    /// Empty if it is frozen.
    gradient: Mutex<Vec<f32>>,
}

impl Parameter {
    pub fn new(shape: Vec<usize>, values: Vec<f32>, learns: bool) -> Self {
        Self { shape, gradient: Mutex::new(vec![0.0; if learns { values.len() } else { 0 }]), values }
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
