//! Brings a collection into step with its files. Work is kept as it is done, so an interruption loses little.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::UNIX_EPOCH;

use conversant_formats::documents::{self, DocumentError, FoundFile, READER_VERSION, Skipped};
use conversant_store::{Collection, ReadFile, Root, StoredFile, document_name, searched_text};
use rayon::prelude::*;

use super::{is_upload, is_within};
use crate::resources::Resources;
use crate::{Error, Progress, Result, Unit};

/// Files are read, embedded and kept in groups of about this size.
const GROUP_BYTES: u64 = 256 << 10;

/// What adding or syncing did.
#[derive(Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Synced {
    /// Files that were new or had changed, and were read.
    pub read: usize,
    /// Files that had not changed.
    pub unchanged: usize,
    /// Files that are gone.
    pub removed: usize,
    /// Passages that had no vector yet.
    pub embedded: usize,
    /// Hidden, ignored, linked and binary files and folders.
    pub passed_over: usize,
    /// Files and folders that could not be read, each with the cause.
    pub skipped: Vec<StoredFile>,
    /// Roots that are missing, unreadable or empty. Their documents are kept.
    #[serde(skip)]
    pub failed_roots: Vec<Error>,
}

/// An empty folder is more likely a disk that is not mounted than a wish to forget everything on it.
pub(super) fn check_root(path: &Path) -> Result<()> {
    let failed = |cause: &dyn ToString| Error::Root { path: path.to_owned(), cause: cause.to_string() };
    let is_folder = path.metadata().map_err(|error| failed(&error))?.is_dir();
    if is_folder && path.read_dir().map_err(|error| failed(&error))?.next().is_none() {
        return Err(failed(&"the folder is empty"));
    }
    Ok(())
}

fn stamp(size: u64, modified: std::time::SystemTime) -> String {
    format!("{READER_VERSION} {size} {}", modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos())
}

enum Entry {
    File(FoundFile),
    PassedOver(String),
}

/// Syncs the roots that are `chosen`.
pub(super) fn run(resources: &Resources, collection: &Collection, chosen: impl Fn(&str) -> bool) -> Result<Synced> {
    let (store, mut synced) = (&resources.store, Synced::default());
    let roots = store.roots(collection)?;
    // The innermost root around a path decides about it.
    let owner = |path: &str| roots.iter().rfind(|root| is_within(path, &root.path));
    let (mut entries, mut unknown) = (BTreeMap::new(), Vec::new());
    for root in roots.iter().filter(|root| !root.excluded) {
        let path = Path::new(&root.path);
        let listing = match chosen(&root.path).then(|| check_root(path).and_then(|()| Ok(documents::list(path)?))) {
            Some(Ok(listing)) => listing,
            unlisted => {
                synced.failed_roots.extend(unlisted.and_then(Result::err));
                unknown.push((root, root.path.clone()));
                continue;
            }
        };
        for Skipped { path, reason } in listing.unreadable {
            let path = path.display().to_string();
            unknown.push((root, path.clone()));
            synced.skipped.push(StoredFile { path, passages: 0, skipped: Some(reason), stamp: String::new() });
        }
        let files = listing.files.into_iter().map(|file| (file.path.clone(), Entry::File(file)));
        let found =
            files.chain(listing.skipped.into_iter().map(|skipped| (skipped.path, Entry::PassedOver(skipped.reason))));
        entries.extend(
            found
                .map(|(path, entry)| (path.display().to_string(), entry))
                .filter(|(path, _)| owner(path) == Some(root)),
        );
    }

    let mut stored: HashMap<_, _> =
        store.files(collection)?.into_iter().map(|file| (file.path.clone(), file)).collect();
    let (mut changed, mut passed_over) = (Vec::new(), Vec::new());
    for (path, entry) in entries {
        match (entry, stored.remove(&path)) {
            (Entry::File(file), Some(old)) if old.stamp == stamp(file.size, file.modified) => match old.skipped {
                Some(_) => synced.skipped.push(old),
                None => synced.unchanged += 1,
            },
            (Entry::File(file), _) => changed.push(file),
            (Entry::PassedOver(reason), old) => {
                synced.passed_over += 1;
                if old.is_none_or(|old| old.skipped.as_ref() != Some(&reason)) {
                    passed_over.push(ReadFile {
                        name: String::new(),
                        path,
                        stamp: String::new(),
                        document: Err(reason),
                    });
                }
            }
        }
    }
    if !passed_over.is_empty() {
        store.update_files(collection, &passed_over, &[])?;
    }
    read_all(resources, collection, &roots, &changed, &mut synced)?;

    // Last, so that a file that was only moved has found its vectors first.
    stored.retain(|path, _| {
        !is_upload(path)
            && !unknown.iter().any(|&(root, ref folder)| owner(path) == Some(root) && is_within(path, folder))
    });
    synced.removed = stored.values().filter(|file| file.skipped.is_none()).count();
    if !stored.is_empty() {
        store.update_files(collection, &[], &stored.into_keys().collect::<Vec<_>>())?;
    }
    Ok(synced)
}

fn read_all(
    resources: &Resources,
    collection: &Collection,
    roots: &[Root],
    mut files: &[FoundFile],
    synced: &mut Synced,
) -> Result<()> {
    let size = |files: &[FoundFile]| files.iter().map(|file| file.size + 1).sum::<u64>();
    let (total, mut done) = (size(files), 0);
    let report = |done| {
        resources.settings.on_progress.report(Progress {
            task: "indexing documents",
            unit: Unit::Documents,
            done,
            total,
        })
    };
    while !files.is_empty() {
        let count = (1..files.len().min(256))
            .find(|&count| size(&files[..count]) >= GROUP_BYTES)
            .unwrap_or(files.len().min(256));
        let group;
        (group, files) = files.split_at(count);
        let read: Vec<_> =
            resources.runtime.run(|| group.par_iter().map(|file| read(resources, roots, file)).collect());
        synced.embedded +=
            keep(resources, collection, &read, |embedded, of| report(done + (size(group) - 1) * embedded / of))?;
        done += size(group);
        report(done);
        for ReadFile { path, stamp, document, .. } in read {
            match document {
                Ok(_) => synced.read += 1,
                Err(reason) => synced.skipped.push(StoredFile { path, passages: 0, skipped: Some(reason), stamp }),
            }
        }
    }
    Ok(())
}

/// Embeds the passages of `files` and then stores them. Returns how many had no vector yet.
pub(super) fn keep(
    resources: &Resources,
    collection: &Collection,
    files: &[ReadFile],
    on_commit: impl Fn(u64, u64),
) -> Result<usize> {
    let documents = files.iter().filter_map(|file| Some((&file.name, file.document.as_ref().ok()?)));
    let texts = documents.flat_map(|(name, document)| {
        document.passages.iter().map(|passage| searched_text(name, &document.title, &passage.heading, &passage.text))
    });
    let texts: Vec<_> = texts.collect();
    let embedded = resources.embed(texts.iter().map(String::as_str), on_commit)?;
    resources.store.update_files(collection, files, &[])?;
    Ok(embedded)
}

fn read(resources: &Resources, roots: &[Root], file: &FoundFile) -> ReadFile {
    let document = documents::read(&file.path, resources.settings.child_reader.as_ref());
    // Permissions can be mended without changing the file, so such a failure is tried again.
    let stamp =
        if matches!(document, Err(DocumentError::Io { .. })) { String::new() } else { stamp(file.size, file.modified) };
    let document = match file.path.to_str() {
        Some(_) => document.map_err(|error| error.to_string()),
        None => Err("its name is not valid Unicode; rename it".into()),
    };
    let path = file.path.display().to_string();
    ReadFile { name: document_name(roots, &path), path, stamp, document }
}
