//! Records a forward pass, and plays it backward. Parameters collect their own gradients, so only those of the tensors
//! between layers pass through here, and each is moved on instead of copied.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Mutex, MutexGuard, PoisonError};

use candle_core::backprop::GradStore;
use candle_core::{Tensor, TensorId};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::kernels::{change_rows, rowwise, vectorized};
use crate::{Precision, Result};

type Step = Box<dyn FnOnce(&mut Gradients) -> Result<()> + Send>;

pub(crate) struct Tape {
    pub precision: Precision,
    dropout: f32,
    /// Absent while it is paused, when there is no dropout either.
    recording: Mutex<Option<(Vec<Step>, StdRng)>>,
    /// Of twins, which candle differentiates instead.
    losses: Mutex<Vec<Tensor>>,
}

impl Tape {
    /// Without a `seed` for the dropout, it never records.
    pub fn new(precision: Precision, dropout: f32, seed: Option<u64>) -> Self {
        let recording = Mutex::new(seed.map(|seed| (Vec::new(), StdRng::seed_from_u64(seed))));
        Self { precision, dropout, recording, losses: Mutex::default() }
    }

    fn recording(&self) -> MutexGuard<'_, Option<(Vec<Step>, StdRng)>> {
        self.recording.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn paused<T>(&self, work: impl FnOnce() -> T) -> T {
        let recording = self.recording().take();
        let result = work();
        *self.recording() = recording;
        result
    }

    pub fn push(&self, step: impl FnOnce(&mut Gradients) -> Result<()> + Send + 'static) {
        if let Some((steps, _)) = &mut *self.recording() {
            steps.push(Box::new(step));
        }
    }

    /// `step` gets the gradient of `output`, unless the loss does not depend on that.
    pub fn record(&self, output: &Tensor, step: impl FnOnce(Vec<f32>, &mut Gradients) -> Result<()> + Send + 'static) {
        let id = output.id();
        self.push(move |gradients| gradients.0.remove(&id).map_or(Ok(()), |gradient| step(gradient, gradients)));
    }

    pub fn dropout(&self) -> Option<Dropout> {
        let seed = self.recording().as_mut()?.1.random();
        (self.dropout > 0.0).then_some(Dropout { rate: self.dropout, seed })
    }

    pub fn add_loss(&self, loss: Tensor) {
        self.losses.lock().unwrap_or_else(PoisonError::into_inner).extend(self.recording().is_some().then_some(loss));
    }

    /// The gradients of the losses that have been added since the last call.
    pub fn differentiate(&self) -> Result<Option<GradStore>> {
        let losses = std::mem::take(&mut *self.losses.lock().unwrap_or_else(PoisonError::into_inner));
        Ok((!losses.is_empty()).then(|| Tensor::stack(&losses, 0)?.sum_all()?.backward()).transpose()?)
    }

    /// Adds to the parameters' gradients, and leaves the tape empty.
    pub fn play_backward(&self) -> Result<()> {
        let steps = self.recording().as_mut().map(|(steps, _)| std::mem::take(steps));
        let mut gradients = Gradients(HashMap::new());
        steps.into_iter().flatten().rev().try_for_each(|step| step(&mut gradients))
    }
}

/// Of the tensors whose own steps are yet to be played.
pub(crate) struct Gradients(HashMap<TensorId, Vec<f32>>);

impl Gradients {
    pub fn add(&mut self, tensor: TensorId, gradient: Vec<f32>) {
        const RUN: usize = 4096;
        match self.0.entry(tensor) {
            Entry::Vacant(entry) => drop(entry.insert(gradient)),
            Entry::Occupied(entry) => {
                change_rows(entry.into_mut(), RUN, |run, sum| rowwise::add(sum, &gradient[run * RUN..]));
            }
        }
    }

    pub fn take(&mut self, tensor: TensorId) -> Option<Vec<f32>> {
        self.0.remove(&tensor)
    }
}

/// One random mask. It is a hash of each value's place, so the backward pass makes it again instead of keeping it.
#[derive(Clone, Copy)]
pub(crate) struct Dropout {
    rate: f32,
    seed: u32,
}

impl Dropout {
    pub fn apply(self, row: usize, values: &mut [f32]) {
        let (least, growth) = ((f64::from(self.rate) * f64::from(u32::MAX)) as u32, (1.0 - self.rate).recip());
        let first = self.seed.wrapping_add((row * values.len()) as u32);
        vectorized(
            #[inline(always)]
            || {
                for (place, value) in values.iter_mut().enumerate() {
                    let hash = first.wrapping_add(place as u32).wrapping_mul(0x9E37_79B1);
                    let hash = (hash ^ hash >> 16).wrapping_mul(0x85EB_CA6B);
                    let hash = (hash ^ hash >> 13).wrapping_mul(0xC2B2_AE35);
                    *value *= if hash < least { 0.0 } else { growth };
                }
            },
        );
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn dropout_zeroes_its_share_and_keeps_the_mean() {
        let mut rows = [[1.0; 20_000]; 2];
        rows.iter_mut().enumerate().for_each(|(row, values)| super::Dropout { rate: 0.1, seed: 7 }.apply(row, values));
        let zeros = rows[0].iter().filter(|&&value| value == 0.0).count();
        assert!((1850..2150).contains(&zeros) && rows[0] != rows[1], "{zeros}");
        assert!((rows[1].iter().sum::<f32>() / 20_000.0 - 1.0).abs() < 0.01);
    }
}
