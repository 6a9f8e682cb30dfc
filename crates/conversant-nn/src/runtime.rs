//! How models run: at which precision, on which device and on which threads.

use std::num::NonZeroUsize;
use std::sync::Arc;

use candle_core::DType;
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::{Deserialize, Serialize};

use crate::kernels::product::multiplies_bf16;
use crate::twins::Accelerator;
use crate::{Device, ModelError, Result};

/// The arithmetic of a model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// Rotated 8-bit weights and activations, and a 16-bit cache. A GPU multiplies in bfloat16 instead.
    #[default]
    Int8,
    /// The reference: slower, and four times the memory.
    F32,
}

/// A precision and a pool of threads. Clones share the pool, so their models do not compete for cores.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) precision: Precision,
    /// Absent for the CPU's own kernels.
    device: Option<candle_core::Device>,
    pool: Arc<ThreadPool>,
}

impl Runtime {
    /// Without `threads`, one for each physical core that this process may use.
    pub fn new(precision: Precision, threads: Option<NonZeroUsize>) -> Result<Self> {
        let threads = threads.map_or_else(|| num_cpus::get_physical().min(num_cpus::get()), NonZeroUsize::get);
        let pool = ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("compute-{index}"));
        let pool = pool.panic_handler(drop).build().map_err(|error| ModelError::Resources(error.to_string()))?;
        Ok(Self { precision, device: None, pool: Arc::new(pool) })
    }

    /// The same, with models on `device` instead of the CPU.
    pub fn on(self, device: Device) -> Result<Self> {
        Ok(Self { device: device.open()?, ..self })
    }

    pub(crate) fn accelerator(&self) -> Option<Accelerator> {
        let numbers = if self.precision == Precision::F32 { DType::F32 } else { DType::BF16 };
        self.device.clone().map(|device| Accelerator { device, numbers })
    }

    /// Where the tensors between layers lie.
    pub(crate) fn tensor_device(&self) -> &candle_core::Device {
        self.device.as_ref().unwrap_or(&candle_core::Device::Cpu)
    }

    /// Names the numbers that training multiplies.
    pub fn training_arithmetic(&self) -> &'static str {
        let has_bf16 = self.device.is_some() || multiplies_bf16();
        if has_bf16 && self.precision != Precision::F32 { "bf16" } else { "f32" }
    }

    /// The same threads at another precision.
    pub fn with_precision(&self, precision: Precision) -> Self {
        Self { precision, ..self.clone() }
    }

    /// The number of threads in the pool.
    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Runs `work` in the pool without waiting. If it panics it is dropped, and the pool lives on.
    pub fn spawn(&self, work: impl FnOnce() + Send + 'static) {
        self.pool.spawn(work);
    }

    /// Runs `work` in the pool and waits. Entering once for a whole pass saves a wake-up for each operation.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }
}
