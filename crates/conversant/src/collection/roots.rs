//! Which paths a collection covers: adding, syncing and removing them.

use std::path::{Path, PathBuf};

use conversant_store::Root;

use super::{DEFAULT_COLLECTION, Documents, Synced, is_upload, is_within, sync};
use crate::{Error, Result};

impl Documents {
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

    /// Takes a file, a folder or an upload out for good, and returns how many files that was. Files on disk stay.
    pub fn remove(&self, path: &Path) -> Result<usize> {
        let listed = path.display().to_string();
        let is_listed = self.list()?.iter().any(|file| file.path == listed);
        self.remove_listed(&if is_listed { listed } else { resolved(path).display().to_string() })
    }

    /// As [`Self::remove`] for a path as [`Self::list`] spells it, without looking at the disk.
    pub fn remove_listed(&self, path: &str) -> Result<usize> {
        let (store, collection) = (&self.resources.store, self.existing()?.ok_or(Error::NoDocuments)?);
        let is_removed = |other: &str| !path.is_empty() && is_within(other, path);
        let (inside, outside): (Vec<_>, Vec<_>) =
            store.roots(&collection)?.into_iter().partition(|root| is_removed(&root.path));
        let (files, others): (Vec<_>, Vec<_>) =
            store.files(&collection)?.into_iter().map(|file| file.path).partition(|file| is_removed(file));
        let added = || outside.iter().filter(|root| !root.excluded);
        if files.is_empty() && inside.iter().all(|root| root.excluded) {
            let uploads = others.iter().filter(|path| is_upload(path));
            return Err(Error::unknown("document or folder", path, added().map(|root| &root.path).chain(uploads)));
        }
        let exclusion = Root { path: path.to_owned(), excluded: true };
        let exclusion = added().any(|root| is_within(path, &root.path)).then_some(&exclusion);
        store.update_roots(&collection, exclusion, &inside.into_iter().map(|root| root.path).collect::<Vec<_>>())?;
        store.update_files(&collection, &[], &files)?;
        // That frees the default collection for another embedder. Any other would become an unknown name.
        if self.name == DEFAULT_COLLECTION && !is_upload(path) {
            store.remove_collection_if_empty(&collection)?;
        }
        Ok(files.len())
    }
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

pub(super) fn root_path(path: &Path) -> Result<String> {
    sync::check_root(path)?;
    let not_text = |_| Error::Root { path: path.to_owned(), cause: "its name is not valid Unicode".into() };
    resolved(path).into_os_string().into_string().map_err(not_text)
}
