//! Keeps a collection of documents in step with its files.

mod roots;
mod snapshot;
mod sync;
mod upload;
mod vector_recall;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use conversant_store::{Collection, StoredFile};

use crate::resources::Resources;
use crate::settings::DEFAULT_COLLECTION;
use crate::{Error, Result, Settings};
pub(crate) use snapshot::{Keyword, Snapshot};
pub use sync::Synced;
use upload::is_upload;

/// Starts the name of a collection that only stands for some [`Settings::docs`].
const AD_HOC: &str = "\n";
const AD_HOC_KEPT: usize = 8;

/// A collection of documents. Its methods block. A running engine sees changes at its next turn, whichever process
/// made them.
pub struct Documents {
    resources: Arc<Resources>,
    name: String,
    skipped: Vec<StoredFile>,
    snapshot: Mutex<Option<Arc<Snapshot>>>,
    /// Whether it is empty until something is added, instead of an unknown name.
    may_be_absent: bool,
}

impl Documents {
    /// The collection that [`Settings::collection`] names, in the store in [`Settings::home`]. With
    /// [`Settings::docs`] it is one of just those paths instead, brought up to date.
    pub fn open(settings: &Settings) -> Result<Self> {
        Self::with(Resources::open(settings)?)
    }

    pub(crate) fn with(resources: Arc<Resources>) -> Result<Self> {
        let Settings { docs, collection, .. } = &resources.settings;
        let paths = docs.iter().map(|path| roots::root_path(path)).collect::<Result<BTreeSet<_>>>()?;
        let name = if paths.is_empty() {
            collection.clone()
        } else {
            format!("{AD_HOC}{} {paths:?}", resources.embedder()?.fingerprint())
        };
        let (skipped, snapshot) = Default::default();
        let may_be_absent = name == DEFAULT_COLLECTION || name.is_empty();
        let mut documents = Self { resources, name, skipped, snapshot, may_be_absent };
        if !paths.is_empty() {
            documents.skipped = documents.read_ad_hoc()?;
            documents.forget_older_ad_hoc()?;
        }
        Ok(documents)
    }

    /// Another collection of the same store, with the same models.
    pub(crate) fn sibling(&self, name: &str) -> Self {
        let (resources, (skipped, snapshot)) = (Arc::clone(&self.resources), Default::default());
        Self { resources, name: name.to_owned(), skipped, snapshot, may_be_absent: true }
    }

    /// Returns the files that could not be read, unless that is all of them.
    fn read_ad_hoc(&self) -> Result<Vec<StoredFile>> {
        let Synced { read, unchanged, skipped, failed_roots, .. } = self.add(&self.resources.settings.docs)?;
        if let Some(error) = failed_roots.into_iter().next() {
            return Err(error);
        }
        if read + unchanged > 0 {
            return Ok(skipped);
        }
        let StoredFile { path, skipped, .. } =
            skipped.into_iter().chain(self.list()?).next().ok_or(Error::NoDocuments)?;
        Err(Error::NothingRead { path, cause: skipped.unwrap_or_default() })
    }

    /// One with uploads stays, as they are nowhere else.
    fn forget_older_ad_hoc(&self) -> Result<()> {
        let store = &self.resources.store;
        let others =
            store.collection_names()?.into_iter().filter(|name| name.starts_with(AD_HOC) && *name != self.name);
        for name in others.rev().skip(AD_HOC_KEPT - 1) {
            if let Some(old) = store.collection(&name)?
                && !store.files(&old)?.iter().any(|file| is_upload(&file.path))
            {
                store.remove_collection(&old)?;
            }
        }
        Ok(())
    }

    /// Those of the files in [`Settings::docs`] that could not be read, each with the cause.
    pub fn skipped(&self) -> &[StoredFile] {
        &self.skipped
    }

    /// Every file, with its number of passages or why it was skipped.
    pub fn list(&self) -> Result<Vec<StoredFile>> {
        Ok(self.existing()?.map(|collection| self.resources.store.files(&collection)).transpose()?.unwrap_or_default())
    }

    /// Changes with the text of any passage, and not with where the files lie.
    pub fn digest(&self) -> Result<Vec<u8>> {
        Ok(self.resources.store.digest(&self.existing()?.ok_or(Error::NoDocuments)?)?)
    }

    /// The share of the `count` passages nearest to each of the `texts` that the search by vector finds. It is slow, as
    /// it reads every vector for each text.
    pub fn recall(&self, texts: &[String], count: usize) -> Result<f64> {
        let (snapshot, queries) =
            (self.snapshot()?.ok_or(Error::NoDocuments)?, self.resources.embedder()?.embed(texts)?);
        self.resources.runtime.run(|| vector_recall::measure(&snapshot, &queries, count))
    }

    /// Loads the vectors and the reranker now, which the next search or turn would otherwise do. Returns whether
    /// there are any documents.
    pub fn prepare(&self) -> Result<bool> {
        self.existing()?;
        Ok(self.snapshot()?.map(|_| self.resources.reranker()).transpose()?.is_some())
    }

    /// The collection as it is now; `None` while it has no passages.
    pub(crate) fn snapshot(&self) -> Result<Option<Arc<Snapshot>>> {
        let store = &self.resources.store;
        let Some(collection) = store.collection(&self.name)? else { return Ok(None) };
        self.check_embedder(&collection)?;
        let changes = store.changes(&collection)?;
        let mut kept = self.snapshot.lock().unwrap_or_else(PoisonError::into_inner);
        let snapshot = match kept.take().filter(|kept| kept.collection == collection && kept.changes >= changes) {
            Some(snapshot) => snapshot,
            None => Arc::new(Snapshot::take(&self.resources, collection, changes)?),
        };
        Ok(Some(Arc::clone(kept.insert(snapshot))).filter(|snapshot| !snapshot.index.is_empty()))
    }

    fn existing(&self) -> Result<Option<Collection>> {
        let store = &self.resources.store;
        match store.collection(&self.name)? {
            None if !self.may_be_absent => {
                let known = store.collection_names()?.into_iter().filter(|name| !name.starts_with(AD_HOC));
                Err(Error::unknown("collection", &self.name, known))
            }
            collection => Ok(collection),
        }
    }

    fn writable(&self) -> Result<Collection> {
        if self.name.is_empty() {
            return Err(Error::Invalid { what: "collection", name: String::new(), rule: "it needs a name".into() });
        }
        let embedder = self.resources.embedder()?;
        let collection = self.resources.store.collection_or_new(&self.name, embedder.name(), embedder.fingerprint())?;
        self.check_embedder(&collection)?;
        Ok(collection)
    }

    fn check_embedder(&self, collection: &Collection) -> Result<()> {
        let embedder = self.resources.embedder()?;
        if collection.fingerprint == embedder.fingerprint() {
            return Ok(());
        }
        Err(Error::CollectionEmbedder { stored: collection.embedder.clone(), requested: embedder.name().to_owned() })
    }
}

fn is_within(path: &str, folder: &str) -> bool {
    Path::new(path).starts_with(folder)
}
