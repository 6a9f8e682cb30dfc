//! Keeps labelled examples, the passages of documents and facts about users in SQLite or PostgreSQL, and searches them.
//!
//! Vectors are kept by embedder and text, apart from whatever uses them. So a text is embedded once, an
//! interrupted import loses no work, and a source or a file appears or changes in one transaction.

mod backup;
mod classifiers;
mod collections;
mod error;
mod facts;
mod index;
mod keywords;
mod passages;
#[cfg(feature = "postgres")]
mod postgres;
mod search;
mod sources;
mod sql;
mod sqlite;
mod values;
mod vectors;

use std::path::{Path, PathBuf};

pub use backup::Contents;
pub use collections::{Collection, ReadFile, Root, StoredFile, document_name, label, searched_text};
pub use error::{Result, StoreError};
pub use facts::{Fact, FactChange, FactId, StoredFact};
pub use index::{ExampleIndex, Neighbour, VectorIndex};
pub use keywords::{is_stop_word, keywords};
pub use passages::{Described, PassageId, StoredPassage};
pub use search::{EVERYWHERE, PassageIndex};
pub use sources::Source;
use sql::{Access, Database, Outcome, Transaction};

/// One database, which several threads and processes may use at once. Its methods block.
pub struct Store {
    path: PathBuf,
    database: Box<dyn Database>,
}

impl Store {
    /// Opens the SQLite store at `path`, or creates it. One that a newer version wrote is refused untouched.
    pub fn open(path: &Path) -> Result<Self> {
        Self::new(path, sqlite::Sqlite::open(Some(path)))
    }

    /// A store that ends with the process.
    pub fn in_memory() -> Result<Self> {
        Self::new(Path::new(":memory:"), sqlite::Sqlite::open(None))
    }

    /// As [`Self::open`], for `postgres://USER:PASSWORD@HOST/DATABASE` or `sqlite:PATH`.
    pub fn connect(url: &str) -> Result<Self> {
        match url.split_once(':').map(|(scheme, rest)| (scheme.to_lowercase(), rest)) {
            Some((scheme, path)) if scheme == "sqlite" && !path.trim_start_matches('/').is_empty() => {
                Self::open(Path::new(path.strip_prefix("//").unwrap_or(path)))
            }
            #[cfg(feature = "postgres")]
            Some((scheme, rest)) if ["postgres", "postgresql"].contains(&&*scheme) => {
                let address = postgres::Address::parse(rest).map_err(StoreError::Address)?;
                Self::new(Path::new(&address.name()), postgres::Postgres::connect(address))
            }
            _ => Err(StoreError::Address(format!(
                "give sqlite:PATH or postgres://USER:PASSWORD@HOST/DATABASE{}",
                if cfg!(feature = "postgres") { "" } else { ", which needs the cargo feature `postgres`" }
            ))),
        }
    }

    fn new(path: &Path, database: Outcome<impl Database + 'static>) -> Result<Self> {
        Ok(Self { database: Box::new(database.map_err(|failure| failure.of(path))?), path: path.to_owned() })
    }

    /// Whether other machines may use it, whose files this one cannot see.
    pub fn is_shared(&self) -> bool {
        self.database.is_shared()
    }

    fn read<T>(&self, work: impl FnOnce(&dyn Transaction) -> Outcome<T>) -> Result<T> {
        self.transact(Access::Read, work)
    }

    fn write<T>(&self, work: impl FnOnce(&dyn Transaction) -> Outcome<T>) -> Result<T> {
        self.transact(Access::Library, work)
    }

    fn transact<T>(&self, access: Access, work: impl FnOnce(&dyn Transaction) -> Outcome<T>) -> Result<T> {
        let (mut work, mut value) = (Some(work), None);
        let done = self.database.transact(access, &mut |database| {
            value = work.take().map(|work| work(database)).transpose()?;
            Ok(())
        });
        done.map(|()| value.expect("the work has been done")).map_err(|failure| failure.of(&self.path))
    }
}
