//! The classifier last fitted for each kind, under a digest of the examples that it was fitted to.

use rusqlite::{OptionalExtension, params};

use crate::{Result, Store};

impl Store {
    /// The weights that were put for `kind`, if they were for these `examples`.
    pub fn classifier(&self, kind: &str, examples: &[u8]) -> Result<Option<Vec<u8>>> {
        let select = "SELECT weights FROM classifiers WHERE kind = ? AND examples = ?";
        self.read(|database| database.query_row(select, params![kind, examples], |row| row.get(0)).optional())
    }

    /// Keeps `weights` in place of the earlier ones of `kind`.
    pub fn put_classifier(&self, kind: &str, examples: &[u8], weights: &[u8]) -> Result<()> {
        let insert = "INSERT OR REPLACE INTO classifiers (kind, examples, weights) VALUES (?, ?, ?)";
        self.write(|database| database.execute(insert, params![kind, examples, weights]).map(drop))
    }
}
