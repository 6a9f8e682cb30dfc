//! The user's documents: keeping a collection in step with its files, and finding what answers a dialogue.

mod asking;
mod background;
mod bonus;
mod consult;
mod entities;
mod evidence;
mod glossary;
mod keeping;
mod language;
mod purpose;
mod question;
mod readings;
mod recall;
mod search;
mod subject;
mod sync;
mod upload;
mod verifier;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use conversant_nn::Reranker;
use conversant_store::{Collection, StoredFile};

pub(crate) use asking::is_yes_or_no;
pub(crate) use bonus::is_option;
pub(crate) use consult::{Consulted, Judging};
pub(crate) use evidence::Evidence;
pub use glossary::Glossary;
pub use search::Hit;
pub use sync::Synced;
pub(crate) use verifier::Verifier;

use crate::resources::{Resources, get_or_load};
use crate::{Error, Result, Settings};
use question::Question;
use search::{RERANK_TOKENS, Searcher};
use upload::is_upload;

pub(crate) const DEFAULT_COLLECTION: &str = "default";
/// Starts the name of a collection that only stands for some [`Settings::docs`].
const PASSING: &str = "\n";
const PASSING_KEPT: usize = 8;

/// A collection of documents. Its methods block. A running engine sees changes at its next turn, whichever process
/// made them.
pub struct Documents {
    resources: Arc<Resources>,
    name: String,
    skipped: Vec<StoredFile>,
    searcher: Mutex<Option<Arc<Searcher>>>,
    reranker: Arc<OnceLock<Arc<Reranker>>>,
    verifier: Arc<OnceLock<Arc<Verifier>>>,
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
        let paths = docs.iter().map(|path| keeping::root_path(path)).collect::<Result<BTreeSet<_>>>()?;
        let name = if paths.is_empty() {
            collection.clone()
        } else {
            format!("{PASSING}{} {paths:?}", resources.embedder()?.fingerprint())
        };
        let (skipped, searcher, reranker, verifier) = Default::default();
        let may_be_absent = name == DEFAULT_COLLECTION || name.is_empty();
        let mut documents = Self { resources, name, skipped, searcher, reranker, verifier, may_be_absent };
        if !paths.is_empty() {
            documents.skipped = documents.read_passing()?;
            documents.forget_older_passing()?;
        }
        Ok(documents)
    }

    /// Another collection of the same store, with the same models.
    pub(crate) fn sibling(&self, name: &str) -> Self {
        let (resources, reranker, verifier) = (self.resources.clone(), self.reranker.clone(), self.verifier.clone());
        let (skipped, searcher) = Default::default();
        Self { resources, name: name.to_owned(), skipped, searcher, reranker, verifier, may_be_absent: true }
    }

    /// Returns the files that could not be read, unless that is all of them.
    fn read_passing(&self) -> Result<Vec<StoredFile>> {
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
    fn forget_older_passing(&self) -> Result<()> {
        let store = &self.resources.store;
        let others =
            store.collection_names()?.into_iter().filter(|name| name.starts_with(PASSING) && *name != self.name);
        for name in others.rev().skip(PASSING_KEPT - 1) {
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

    /// The passages that best match `text`, best first.
    pub fn search(&self, text: &str) -> Result<Vec<Hit>> {
        self.search_within(text, RERANK_TOKENS)
    }

    /// As [`Self::search`], with only so many `tokens` read by the cross-encoder, which takes most of the time.
    pub fn search_within(&self, text: &str, tokens: usize) -> Result<Vec<Hit>> {
        let searcher = self.current()?.ok_or(Error::NoDocuments)?;
        searcher.search(&Question::new(text, searcher.names(text)?), tokens)
    }

    /// The share of the `count` passages nearest to each of the `texts` that the search by vector finds. It is slow, as
    /// it reads every vector for each text.
    pub fn recall(&self, texts: &[String], count: usize) -> Result<f64> {
        let (searcher, queries) =
            (self.current()?.ok_or(Error::NoDocuments)?, self.resources.embedder()?.embed(texts)?);
        self.resources.runtime.run(|| recall::measure(&searcher, &queries, count))
    }

    /// Loads the vectors and the reranker now, which the next search or turn would otherwise do. Returns whether
    /// there are any documents.
    pub fn prepare(&self) -> Result<bool> {
        self.existing()?;
        Ok(self.current()?.is_some())
    }

    /// The collection as it is now; `None` while it has no passages.
    fn current(&self) -> Result<Option<Arc<Searcher>>> {
        let Resources { store, settings, runtime, .. } = &*self.resources;
        let Some(collection) = store.collection(&self.name)? else { return Ok(None) };
        self.check_embedder(&collection)?;
        let load = || Ok(Arc::new(Reranker::load(&settings.checkpoint(&settings.reranker)?, runtime)?));
        let reranker = Arc::clone(get_or_load(&self.reranker, load)?);
        let changes = store.changes(&collection)?;
        let mut kept = self.searcher.lock().unwrap_or_else(PoisonError::into_inner);
        let searcher = match kept.take().filter(|kept| kept.collection == collection && kept.changes >= changes) {
            Some(searcher) => searcher,
            None => {
                let (resources, index) = (Arc::clone(&self.resources), store.passage_index(&collection)?);
                Arc::new(Searcher { resources, collection, changes, reranker, index })
            }
        };
        Ok(Some(Arc::clone(kept.insert(searcher))).filter(|searcher| !searcher.index.is_empty()))
    }

    pub(crate) fn verifier(&self) -> Result<Arc<Verifier>> {
        get_or_load(&self.verifier, || Verifier::load(&self.resources).map(Arc::new)).cloned()
    }

    fn existing(&self) -> Result<Option<Collection>> {
        let store = &self.resources.store;
        match store.collection(&self.name)? {
            None if !self.may_be_absent => {
                let known = store.collection_names()?.into_iter().filter(|name| !name.starts_with(PASSING));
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
