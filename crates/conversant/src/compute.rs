//! Runs blocking work on the compute threads, so that the caller's executor is not held up.

use std::sync::Arc;

use conversant_nn::Runtime;
use futures::channel::oneshot;
use tokio::sync::Semaphore;

use crate::{Error, Result};

pub(crate) struct Compute {
    runtime: Runtime,
    /// A thread that waits in the pool takes up other work, so without a bound the first job would finish last.
    permits: Arc<Semaphore>,
}

impl Compute {
    pub fn new(runtime: &Runtime) -> Self {
        Self { runtime: runtime.clone(), permits: Arc::new(Semaphore::new(runtime.threads())) }
    }

    /// Nothing is done for a future that is dropped before its turn.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let (sender, done) = oneshot::channel();
        let permit = Arc::clone(&self.permits).acquire_owned().await;
        self.runtime.spawn(move || drop((sender.send(work()), permit)));
        done.await.map_err(|stopped| Error::Backbone(stopped.into()))?
    }
}
