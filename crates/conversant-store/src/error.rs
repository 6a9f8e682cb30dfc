//! What can go wrong with a store.

use std::path::{Path, PathBuf};

/// The result of using a store.
pub type Result<T> = std::result::Result<T, StoreError>;

/// Why the store could not be used. A write that fails changes nothing, unless its connection broke as it ended. A
/// server's `path` is its address, without a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum StoreError {
    #[error("{} has format {found} and this version reads up to {supported}; upgrade Conversant", path.display())]
    Newer { path: PathBuf, found: usize, supported: usize },
    #[error("{} is another program's database; move it or choose another home folder", path.display())]
    Foreign { path: PathBuf },
    #[error("the facts are erased, but a process that is reading {} keeps its journal; erase again when it has \
     finished", path.display())]
    JournalInUse { path: PathBuf },
    #[error("the store's address is not valid: {0}")]
    Address(String),
    #[error("{} already holds sources, documents or facts; choose an empty store, or pass --replace to erase them", path.display())]
    NotEmpty { path: PathBuf },
    #[error("{} holds no sources, documents or facts, so there is nothing to export; check the home folder and the \
     store's URL", path.display())]
    Empty { path: PathBuf },
    #[error("cannot import {}: {cause}; name a file that `conversant store export` wrote", path.display())]
    NotABackup { path: PathBuf, cause: String },
    #[error("cannot export to {}: {cause}", path.display())]
    Export { path: PathBuf, cause: String },
    #[error("the store {} is unavailable: {cause}; {remedy}", path.display())]
    Unavailable { path: PathBuf, cause: String, remedy: &'static str },
    #[error("cannot use the store {}: {cause}; {remedy}", path.display())]
    Database { path: PathBuf, cause: String, remedy: &'static str },
}

/// An error of a store that has not been named yet.
pub(crate) enum Failure {
    Newer {
        found: usize,
        supported: usize,
    },
    Foreign,
    NotEmpty,
    /// It may pass by itself.
    Unavailable(String, &'static str),
    Database(String, &'static str),
    /// Of another store.
    Named(StoreError),
}

pub(crate) const FULL: &str = "check that the disk has room, and try again";
pub(crate) const BUSY: &str = "another process may be changing it, so try again";

impl Failure {
    pub fn damaged(cause: impl ToString) -> Self {
        Self::Database(cause.to_string(), "restore it from a backup, or move it away")
    }

    pub fn of(self, path: &Path) -> StoreError {
        let path = path.to_owned();
        match self {
            Self::Newer { found, supported } => StoreError::Newer { path, found, supported },
            Self::Foreign => StoreError::Foreign { path },
            Self::NotEmpty => StoreError::NotEmpty { path },
            Self::Unavailable(cause, remedy) => StoreError::Unavailable { path, cause, remedy },
            Self::Database(cause, remedy) => StoreError::Database { path, cause, remedy },
            Self::Named(error) => error,
        }
    }
}
