//! What can go wrong with a store.

use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

/// The result of using a store.
pub type Result<T> = std::result::Result<T, StoreError>;

/// Why the store could not be used. A write that fails changes nothing.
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
    #[error("cannot use the store {}: {cause}; {remedy}", path.display())]
    Database { path: PathBuf, cause: String, remedy: &'static str },
}

impl StoreError {
    pub(crate) fn database(path: &Path, error: &rusqlite::Error) -> Self {
        let remedy = match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => "check that the disk has room, and try again",
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => "restore it from a backup, or move it away",
            Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly) => "check that you may write to it and to its folder",
            _ => "another process may be changing it, so try again",
        };
        Self::Database { path: path.to_owned(), cause: error.to_string(), remedy }
    }
}
