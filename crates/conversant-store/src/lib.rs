//! Keeps labelled examples, the passages of documents and facts about users in SQLite, and searches them.
//!
//! Vectors are kept by embedder and text, apart from whatever uses them. So a text is embedded once, an
//! interrupted import loses no work, and a source or a file appears or changes in one transaction.

mod classifiers;
mod collections;
mod error;
mod facts;
mod index;
mod keywords;
mod passages;
mod schema;
mod sources;
mod vectors;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rusqlite::{Connection, Transaction, TransactionBehavior};

pub use collections::{Collection, ReadFile, Root, StoredFile, label, searched_text};
pub use error::{Result, StoreError};
pub use facts::{Fact, FactChange, FactId, StoredFact};
pub use index::{ExampleIndex, Neighbour, VectorIndex};
pub use keywords::{is_stop_word, keywords};
pub use passages::{Described, PassageId, StoredPassage};
pub use sources::Source;

/// One database, which several threads and processes may use at once.
pub struct Store {
    path: PathBuf,
    connection: Mutex<Connection>,
}

impl Store {
    /// Opens the store at `path`, or creates it. One that a newer version wrote is refused untouched.
    pub fn open(path: &Path) -> Result<Self> {
        Self::prepare(path, Connection::open(path))
    }

    /// A store that ends with the process.
    pub fn in_memory() -> Result<Self> {
        Self::prepare(Path::new(":memory:"), Connection::open_in_memory())
    }

    fn prepare(path: &Path, connection: rusqlite::Result<Connection>) -> Result<Self> {
        let mut connection = connection.map_err(|error| StoreError::database(path, &error))?;
        schema::prepare(&mut connection, path)?;
        Ok(Self { path: path.to_owned(), connection: Mutex::new(connection) })
    }

    fn read<T>(&self, work: impl FnOnce(&Transaction) -> rusqlite::Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Deferred, work)
    }

    /// Takes the write lock first: a reader that later asks for it fails instead of waiting.
    fn write<T>(&self, work: impl FnOnce(&Transaction) -> rusqlite::Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Immediate, work)
    }

    fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let done = connection.transaction_with_behavior(behavior).and_then(|transaction| {
            let value = work(&transaction)?;
            transaction.commit().map(|()| value)
        });
        done.map_err(|error| StoreError::database(&self.path, &error))
    }
}
