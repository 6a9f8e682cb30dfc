//! The user's documents: keeping a collection in step with its files, and finding what answers a dialogue.

mod consult;
mod entities;
mod question;
mod search;
mod sync;
mod verifier;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use conversant_store::{Collection, Root, StoredFile};

pub(crate) use consult::{Consultant, Consulted, Evidence};
pub(crate) use question::is_yes_or_no;
pub use search::Hit;
pub use sync::Synced;
pub(crate) use verifier::Verifier;

use crate::resources::Resources;
use crate::{Error, Result, Settings};
use search::Searcher;

pub(crate) const DEFAULT_COLLECTION: &str = "default";
/// Starts the name of a collection that only stands for some [`Settings::docs`].
const PASSING: &str = "\n";
const PASSING_KEPT: usize = 8;

/// The collection that [`Settings::collection`] names. A running engine sees changes to it at its next turn.
pub struct Documents {
    resources: Arc<Resources>,
    name: String,
}

impl Documents {
    /// Opens the store in [`Settings::home`], which is created if need be.
    pub fn open(settings: &Settings) -> Result<Self> {
        Ok(Self { resources: Resources::open(settings)?, name: settings.collection.clone() })
    }

    /// What a turn consults: the collection, or just [`Settings::docs`], brought up to date. With it come
    /// those of the latter's files that could not be read.
    fn for_turns(resources: &Arc<Resources>) -> Result<Option<(Collection, Vec<StoredFile>)>> {
        let Resources { settings, store, .. } = &**resources;
        if settings.docs.is_empty() {
            let documents = Self { resources: Arc::clone(resources), name: settings.collection.clone() };
            return Ok(documents.existing()?.map(|collection| (collection, Vec::new())));
        }
        let paths =
            settings.docs.iter().map(|path| root_path(path)).collect::<Result<std::collections::BTreeSet<_>>>()?;
        let name = format!("{PASSING}{} {paths:?}", resources.embedder()?.fingerprint());
        let documents = Self { resources: Arc::clone(resources), name };
        let synced = documents.add(&settings.docs)?;
        if let Some(error) = synced.failed_roots.into_iter().next() {
            return Err(error);
        }
        let others =
            store.collection_names()?.into_iter().filter(|name| name.starts_with(PASSING) && *name != documents.name);
        for name in others.rev().skip(PASSING_KEPT - 1) {
            store.collection(&name)?.map(|old| store.remove_collection(&old)).transpose()?;
        }
        let collection = documents.writable()?;
        if !store.openings(&collection)?.is_empty() {
            return Ok(Some((collection, synced.skipped)));
        }
        let StoredFile { path, skipped, .. } =
            synced.skipped.into_iter().chain(store.files(&collection)?).next().ok_or(Error::NoDocuments)?;
        Err(Error::NothingRead { path, cause: skipped.unwrap_or_default() })
    }

    /// Only the default collection may be absent.
    fn existing(&self) -> Result<Option<Collection>> {
        let store = &self.resources.store;
        match store.collection(&self.name)? {
            None if self.name != DEFAULT_COLLECTION => {
                let known = store.collection_names()?.into_iter().filter(|name| !name.starts_with(PASSING));
                Err(Error::unknown("collection", &self.name, known))
            }
            collection => Ok(collection),
        }
    }

    fn writable(&self) -> Result<Collection> {
        let embedder = self.resources.embedder()?;
        let collection = self.resources.store.collection_or_new(&self.name, embedder.name(), embedder.fingerprint())?;
        check_embedder(&self.resources, &collection)?;
        Ok(collection)
    }

    /// Adds files and folders, and reads what is new in them. An interrupted call resumes, as does [`Self::sync`].
    pub fn add(&self, paths: &[PathBuf]) -> Result<Synced> {
        let paths = paths.iter().map(|path| root_path(path)).collect::<Result<Vec<_>>>()?;
        let (store, collection) = (&self.resources.store, self.writable()?);
        for path in &paths {
            // Adding a folder takes back earlier removals inside it.
            let removals =
                store.roots(&collection)?.into_iter().filter(|root| root.excluded && is_within(&root.path, path));
            let root = Root { path: path.clone(), excluded: false };
            store.update_roots(&collection, Some(&root), &removals.map(|root| root.path).collect::<Vec<_>>())?;
        }
        sync::run(&self.resources, &collection, |root| paths.iter().any(|path| is_within(root, path)))
    }

    /// Reads the files that have changed and forgets those that are gone.
    pub fn sync(&self) -> Result<Synced> {
        self.existing()?.ok_or(Error::NoDocuments)?;
        sync::run(&self.resources, &self.writable()?, |_| true)
    }

    /// Every file, with its number of passages or why it was skipped. As in [`Self::searcher`], [`Settings::docs`]
    /// come before the collection.
    pub fn list(&self) -> Result<Vec<StoredFile>> {
        Ok(Self::for_turns(&self.resources)?
            .map(|(collection, _)| self.resources.store.files(&collection))
            .transpose()?
            .unwrap_or_default())
    }

    /// Takes a file or folder out for good, and returns how many files that was. The files themselves stay.
    pub fn remove(&self, path: &Path) -> Result<usize> {
        let (store, collection) = (&self.resources.store, self.existing()?.ok_or(Error::NoDocuments)?);
        let path = resolved(path).display().to_string();
        let (inside, outside): (Vec<_>, Vec<_>) =
            store.roots(&collection)?.into_iter().partition(|root| is_within(&root.path, &path));
        let files: Vec<_> =
            store.files(&collection)?.into_iter().map(|file| file.path).filter(|file| is_within(file, &path)).collect();
        let added = || outside.iter().filter(|root| !root.excluded);
        if files.is_empty() && inside.iter().all(|root| root.excluded) {
            return Err(Error::unknown("document or folder", &path, added().map(|root| &root.path)));
        }
        if added().next().is_none() {
            store.remove_collection(&collection)?;
        } else {
            let exclusion = added().any(|root| is_within(&path, &root.path)).then_some(Root { path, excluded: true });
            store.update_roots(
                &collection,
                exclusion.as_ref(),
                &inside.into_iter().map(|root| root.path).collect::<Vec<_>>(),
            )?;
            store.update_files(&collection, &[], &files)?;
        }
        Ok(files.len())
    }

    /// Loads what searching needs. It covers [`Settings::docs`] instead, if there are any.
    pub fn searcher(&self) -> Result<impl Fn(&str) -> Result<Vec<Hit>> + use<>> {
        let searcher = Searcher::load(&self.resources, Self::for_turns(&self.resources)?.ok_or(Error::NoDocuments)?.0)?;
        Ok(move |text: &str| searcher.search(text, &searcher.entities(text)?, &[]))
    }
}

fn check_embedder(resources: &Resources, collection: &Collection) -> Result<()> {
    let embedder = resources.embedder()?;
    if collection.fingerprint == embedder.fingerprint() {
        return Ok(());
    }
    Err(Error::CollectionEmbedder { stored: collection.embedder.clone(), requested: embedder.name().to_owned() })
}

fn is_within(path: &str, folder: &str) -> bool {
    Path::new(path).starts_with(folder)
}

/// The absolute path without links, as far as it still exists.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let real = path.ancestors().find_map(|above| {
        let mut real = above.canonicalize().ok()?;
        real.extend(path.strip_prefix(above).ok()?);
        Some(real)
    });
    real.unwrap_or(path)
}

fn root_path(path: &Path) -> Result<String> {
    sync::check_root(path)?;
    let not_text = |_| Error::Root { path: path.to_owned(), cause: "its name is not valid Unicode".into() };
    resolved(path).into_os_string().into_string().map_err(not_text)
}
