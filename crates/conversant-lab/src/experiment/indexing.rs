//! Makes a collection of the files of each set and case. They are kept in a store apart from the user's, which all
//! experiments share, so that no run embeds what an earlier one has.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use conversant::{Documents, Engine, Settings, Variation};

use super::Backbone;
use super::cases::TestCase;
use super::data::Cases;
use super::file::Set;
use crate::ledger::digest;
use crate::{LabError, Result};

/// `settings` with the experiments' store, which lies in the folder of the `run` if there is no home.
pub(super) fn with_own_store(settings: &Settings, run: &Path) -> Settings {
    let home = settings.home.as_deref().unwrap_or(run).join("evaluation");
    Settings { home: Some(home), store: None, ..settings.clone() }
}

/// The files and folders that `case` is answered from.
pub(super) fn paths<'a>(set: &'a Set, case: &'a TestCase) -> &'a [PathBuf] {
    case.documents.as_ref().map_or(&set.docs, |own| std::slice::from_ref(&own.folder))
}

/// The name of the collection that `case` is answered from; empty for none.
pub(super) fn collection(backbone: &Backbone, set: &Set, case: &TestCase) -> String {
    match paths(set, case) {
        [] => set.collection.clone(),
        paths => {
            let real = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone()).display().to_string();
            digest(&(&backbone.embedder, Vec::from_iter(paths.iter().map(real))))
        }
    }
}

/// Brings `documents` up to date with `paths`. It is an error if nothing there can be read.
pub(super) fn add(documents: &Documents, paths: &[PathBuf]) -> Result<()> {
    let Some(first) = paths.first() else { return Ok(()) };
    let synced = documents.add(paths)?;
    if let Some(error) = synced.failed_roots.into_iter().next() {
        return Err(error.into());
    }
    if synced.read + synced.unchanged > 0 {
        return Ok(());
    }
    let cause = synced.skipped.into_iter().find_map(|file| file.skipped);
    Err(LabError::file(first)(std::io::Error::other(cause.unwrap_or_else(|| "it holds no documents".into()))))
}

/// Indexes all documents. Returns a digest of each set's by its name, and gives each case the digest of its own.
pub(super) fn digests(
    sets: &[Set],
    cases: &mut [Cases],
    backbone: &Backbone,
    run: &Path,
) -> Result<HashMap<String, Vec<u8>>> {
    let needs_engine = sets.iter().any(Set::has_files);
    let engine = needs_engine.then(|| Engine::load_to_explore(with_own_store(&backbone.settings, run))).transpose()?;
    let (mut of_collections, mut of_sets) = (HashMap::new(), HashMap::new());
    for (set, Cases { cases, .. }) in sets.iter().zip(cases).filter(|(set, _)| set.has_documents()) {
        let Some(engine) = engine.as_ref().filter(|_| set.has_files()) else {
            let stored =
                Documents::open(&Settings { collection: set.collection.clone(), ..backbone.settings.clone() })?;
            of_sets.insert(set.name.clone(), stored.digest()?);
            continue;
        };
        for case in cases.iter_mut().filter(|case| !paths(set, case).is_empty()) {
            let digest = match of_collections.entry(collection(backbone, set, case)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let engine =
                        engine.vary(Variation { collection: Some(new.key().clone()), ..Variation::default() })?;
                    add(engine.documents(), paths(set, case))?;
                    new.insert(engine.documents().digest()?)
                }
            };
            match &mut case.documents {
                Some(own) => own.digest.clone_from(digest),
                None => of_sets.entry(set.name.clone()).or_default().clone_from(digest),
            }
        }
    }
    Ok(of_sets)
}
