//! The vector of each text, in 16-bit floats, under a hash of the text and its embedder's fingerprint.

use std::collections::HashSet;

use conversant_formats::Example;
use rten_simd::f16;
use sha2::{Digest, Sha256};

use crate::{ExampleIndex, Result, Store};

pub(crate) fn key(fingerprint: &str, text: &str) -> Vec<u8> {
    Sha256::new().chain_update(fingerprint).chain_update([0]).chain_update(text).finalize()[..16].to_vec()
}

pub(crate) fn to_bytes(vector: &[f32]) -> Vec<u8> {
    vector.iter().flat_map(|&value| f16::from_f32(value).to_bits().to_le_bytes()).collect()
}

pub(crate) fn from_bytes(bytes: &[u8]) -> impl Iterator<Item = f16> {
    bytes.as_chunks().0.iter().map(|&bytes| f16::from_bits(u16::from_le_bytes(bytes)))
}

/// Deletes those of the vectors with these `ids` that nothing uses.
pub(crate) fn delete_unused(database: &rusqlite::Transaction, ids: Vec<i64>) -> rusqlite::Result<()> {
    let mut delete = database.prepare(
        "DELETE FROM vectors WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM examples WHERE vector = ?1)
         AND NOT EXISTS (SELECT 1 FROM passages WHERE vector = ?1)",
    )?;
    ids.into_iter().try_for_each(|id| delete.execute([id]).map(drop))
}

impl Store {
    /// The distinct `texts` that have no vector yet from the embedder with `fingerprint`.
    pub fn unembedded<'a>(&self, fingerprint: &str, texts: impl IntoIterator<Item = &'a str>) -> Result<Vec<&'a str>> {
        self.read(|database| {
            let mut lookup = database.prepare("SELECT 1 FROM vectors WHERE key = ?")?;
            let (mut seen, mut missing) = (HashSet::new(), Vec::new());
            for text in texts {
                if seen.insert(text) && !lookup.exists([key(fingerprint, text)])? {
                    missing.push(text);
                }
            }
            Ok(missing)
        })
    }

    /// Keeps the vector of each text.
    pub fn add_vectors(&self, fingerprint: &str, texts: &[&str], vectors: &[Vec<f32>]) -> Result<()> {
        self.write(|database| {
            let mut insert = database.prepare("INSERT OR IGNORE INTO vectors (key, vector) VALUES (?, ?)")?;
            texts
                .iter()
                .zip(vectors)
                .try_for_each(|(text, vector)| insert.execute([key(fingerprint, text), to_bytes(vector)]).map(drop))
        })
    }

    /// An index of examples that belong to no source, and whose vectors have been added.
    pub fn index_of(&self, fingerprint: &str, examples: Vec<Example>) -> Result<ExampleIndex> {
        self.read(|database| {
            let mut lookup = database.prepare("SELECT vector FROM vectors WHERE key = ?")?;
            let mut index = ExampleIndex::default();
            for example in examples {
                let vector: Vec<u8> = lookup.query_row([key(fingerprint, &example.content)], |row| row.get(0))?;
                index.push(example, &vector);
            }
            Ok(index)
        })
    }
}
