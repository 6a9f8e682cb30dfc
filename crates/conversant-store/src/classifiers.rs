//! The classifier last fitted for each kind, under a digest of the examples that it was fitted to.

use crate::values::values;
use crate::{Result, Store};

impl Store {
    /// The weights that were put for `kind`, if they were for these `examples`.
    pub fn classifier(&self, kind: &str, examples: &[u8]) -> Result<Option<Vec<u8>>> {
        let select = "SELECT weights FROM classifiers WHERE kind = ?1 AND examples = ?2";
        self.read(|database| database.first(select, &values![kind, examples]))
    }

    /// Keeps `weights` in place of the earlier ones of `kind`.
    pub fn put_classifier(&self, kind: &str, examples: &[u8], weights: &[u8]) -> Result<()> {
        let insert = "INSERT INTO classifiers (kind, examples, weights) VALUES (?1, ?2, ?3)
                      ON CONFLICT (kind) DO UPDATE SET examples = ?2, weights = ?3";
        self.write(|database| database.execute(insert, &values![kind, examples, weights]))
    }
}
