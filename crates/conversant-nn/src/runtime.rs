//! How models run: at which precision, and on which threads.

use std::num::NonZeroUsize;
use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::{Deserialize, Serialize};

use crate::{ModelError, Result};

/// The arithmetic of a model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// Rotated 8-bit weights and activations, and a 16-bit cache.
    #[default]
    Int8,
    /// The reference: slower, and four times the memory.
    F32,
}

/// A precision and a pool of threads. Clones share the pool, so their models do not compete for cores.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) precision: Precision,
    pool: Arc<ThreadPool>,
}

impl Runtime {
    /// Without `threads`, one for each physical core that this process may use.
    pub fn new(precision: Precision, threads: Option<NonZeroUsize>) -> Result<Self> {
        let threads = threads.map_or_else(|| num_cpus::get_physical().min(num_cpus::get()), NonZeroUsize::get);
        let pool = ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("compute-{index}"));
        let pool = pool.panic_handler(drop).build().map_err(|error| ModelError::Resources(error.to_string()))?;
        Ok(Self { precision, pool: Arc::new(pool) })
    }

    /// The same threads at another precision.
    pub fn with_precision(&self, precision: Precision) -> Self {
        Self { precision, pool: Arc::clone(&self.pool) }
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
