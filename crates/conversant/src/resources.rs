//! What examples, documents and memory rest on: the store, the encoders and the threads, each set up when first needed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use conversant_nn::{Embedder, Reranker, Runtime};
use conversant_store::Store;

use crate::caches::Caches;
use crate::classify::Classifier;
use crate::compute::Compute;
use crate::{Result, Settings};

/// The most work that an interruption loses.
const TEXTS_PER_COMMIT: usize = 256;

pub(crate) struct Resources {
    pub settings: Settings,
    pub runtime: Runtime,
    pub store: Store,
    /// The classifiers loaded so far, by kind.
    pub classifiers: Mutex<HashMap<String, Arc<Classifier>>>,
    pub caches: Caches,
    embedder: OnceLock<Embedder>,
    reranker: OnceLock<Reranker>,
    computing: Compute,
}

/// No lock is held while loading, since the loader's threads may take up work that needs the same thing.
pub(crate) fn get_or_load<T>(cell: &OnceLock<T>, load: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let loaded = load()?;
    Ok(cell.get_or_init(|| loaded))
}

impl Resources {
    pub fn open(settings: &Settings) -> Result<Arc<Self>> {
        let (runtime, store) = (settings.runtime()?, settings.open_store()?);
        let computing = Compute::new(&runtime);
        let (classifiers, caches, embedder, reranker) = Default::default();
        Ok(Arc::new(Self {
            settings: settings.clone(),
            runtime,
            store,
            classifiers,
            caches,
            embedder,
            reranker,
            computing,
        }))
    }

    pub fn embedder(&self) -> Result<&Embedder> {
        get_or_load(&self.embedder, || {
            Ok(Embedder::load(&self.settings.checkpoint(&self.settings.embedder)?, &self.runtime)?)
        })
    }

    pub fn reranker(&self) -> Result<&Reranker> {
        get_or_load(&self.reranker, || {
            Ok(Reranker::load(&self.settings.checkpoint(&self.settings.reranker)?, &self.runtime)?)
        })
    }

    /// Gives every text a vector in the store, and returns how many lacked one. `on_commit` hears how many of
    /// those are done, and of how many.
    pub fn embed<'a>(&self, texts: impl IntoIterator<Item = &'a str>, on_commit: impl Fn(u64, u64)) -> Result<usize> {
        let embedder = self.embedder()?;
        let (missing, mut done) = (self.store.unembedded(embedder.fingerprint(), texts)?, 0);
        for texts in missing.chunks(TEXTS_PER_COMMIT) {
            self.store.add_vectors(embedder.fingerprint(), texts, &embedder.embed(texts)?)?;
            done += texts.len() as u64;
            on_commit(done, missing.len() as u64);
        }
        Ok(missing.len())
    }

    pub async fn compute<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        self.computing.run(work).await
    }
}
