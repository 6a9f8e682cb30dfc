//! Finds a checkpoint's files, in a folder or on the Hugging Face hub.

mod hub;
mod weights;

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

pub use hub::{Download, OnDownload};
pub(crate) use weights::{Matrix, Weights};

use crate::{ModelError, Result};

/// The files of one model. Those on the hub are downloaded when first needed and then read from its cache.
pub struct Checkpoint {
    name: String,
    place: Place,
}

enum Place {
    Folder(PathBuf),
    Hub(hub::Repository),
}

impl Checkpoint {
    /// `name` is a folder or `OWNER/NAME[@REVISION]`. Blocks, so call it outside an async task.
    pub fn locate(name: &str, on_download: Option<OnDownload>) -> Result<Self> {
        let place = match Path::new(name) {
            folder if folder.is_dir() => Place::Folder(folder.to_owned()),
            _ => Place::Hub(hub::Repository::open(name, on_download)?),
        };
        Ok(Self { name: name.to_owned(), place })
    }

    /// The files in `folder`.
    pub fn in_folder(folder: &Path) -> Self {
        Self { name: folder.display().to_string(), place: Place::Folder(folder.to_owned()) }
    }

    /// The name that it was located by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A name that will always find these same files: with its commit, if it is on the hub.
    pub fn pinned(&self) -> String {
        match &self.place {
            Place::Folder(_) => self.name.clone(),
            Place::Hub(repository) => {
                format!("{}@{}", self.name.split('@').next().unwrap_or_default(), repository.revision)
            }
        }
    }

    pub(crate) fn find(&self, file: &str) -> Result<Option<PathBuf>> {
        match &self.place {
            Place::Folder(folder) => Ok(Some(folder.join(file)).filter(|path| path.is_file())),
            Place::Hub(repository) => repository.find(file),
        }
    }

    pub(crate) fn require(&self, file: &str) -> Result<PathBuf> {
        self.find(file)?.ok_or_else(|| ModelError::MissingFile { model: self.name.clone(), file: file.to_owned() })
    }

    pub(crate) fn config<T: DeserializeOwned>(&self) -> Result<T> {
        read_json(&self.require("config.json")?)
    }

    /// One of its JSON files, if it has that.
    pub fn json<T: DeserializeOwned>(&self, file: &str) -> Result<Option<T>> {
        self.find(file)?.map(|path| read_json(&path)).transpose()
    }

    pub(crate) fn unsupported(&self, feature: impl Into<String>) -> ModelError {
        ModelError::UnsupportedFeature { model: self.name.clone(), feature: feature.into() }
    }

    pub(crate) fn mismatch(&self, mismatch: impl Into<String>) -> ModelError {
        ModelError::Mismatch { model: self.name.clone(), mismatch: mismatch.into() }
    }
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).map_err(|error| ModelError::bad_file(path, error))
}

/// Replaces the file at `path`. Whenever the process or the machine stops, it is whole: the old one or the new.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
    // With one name for it, no more than one such file is ever left behind.
    let partial = path.with_added_extension("partial");
    let replace = || {
        let mut file = std::io::BufWriter::new(std::fs::File::create(&partial)?);
        write(&mut file)?;
        file.into_inner()?.sync_all()?;
        std::fs::rename(&partial, path)
    };
    replace().map_err(|cause| {
        let _ = std::fs::remove_file(&partial);
        ModelError::Write { path: path.to_owned(), cause }
    })
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).map_err(|error| ModelError::bad_file(path, error))
}
