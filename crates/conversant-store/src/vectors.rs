//! The vector of each text, in 16-bit floats, under a hash of the text and its embedder's fingerprint.

use std::collections::{HashMap, HashSet};

use conversant_formats::Example;
use rten_simd::f16;
use sha2::{Digest, Sha256};

use crate::error::{BUSY, Failure};
use crate::sql::{Outcome, Transaction};
use crate::values::{FromValue, values};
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

/// The `column` of the vector of each of the `texts`, which must have been added.
pub(crate) fn look_up<'a, T: FromValue + Clone>(
    database: &dyn Transaction,
    column: &str,
    fingerprint: &str,
    texts: impl IntoIterator<Item = &'a str>,
) -> Outcome<Vec<T>> {
    let keys = Vec::from_iter(texts.into_iter().map(|text| key(fingerprint, text)));
    let found = database.rows_in(&format!("SELECT key, {column} FROM vectors WHERE key IN (…)"), keys.clone())?;
    let found = HashMap::<Vec<u8>, T>::from_iter(found);
    let all = keys.iter().map(|key| found.get(key).cloned()).collect::<Option<_>>();
    all.ok_or_else(|| Failure::Unavailable("a text's vector has been removed meanwhile".into(), BUSY))
}

/// Deletes those of the vectors with these `ids` that nothing uses.
pub(crate) fn delete_unused(database: &dyn Transaction, ids: Vec<i64>) -> Outcome<()> {
    let delete =
        "DELETE FROM vectors WHERE id IN (…) AND NOT EXISTS (SELECT 1 FROM examples WHERE examples.vector = vectors.id)
                  AND NOT EXISTS (SELECT 1 FROM passages WHERE passages.vector = vectors.id)";
    database.rows_in::<i64>(delete, ids).map(drop)
}

impl Store {
    /// The distinct `texts` that have no vector yet from the embedder with `fingerprint`.
    pub fn unembedded<'a>(&self, fingerprint: &str, texts: impl IntoIterator<Item = &'a str>) -> Result<Vec<&'a str>> {
        let keyed = Vec::from_iter(texts.into_iter().map(|text| (key(fingerprint, text), text)));
        let keys = keyed.iter().map(|(key, _)| &key[..]);
        let known = self.read(|database| database.rows_in("SELECT key FROM vectors WHERE key IN (…)", keys))?;
        let mut seen = HashSet::<Vec<u8>>::from_iter(known);
        Ok(keyed.into_iter().filter_map(|(key, text)| seen.insert(key).then_some(text)).collect())
    }

    /// Keeps the vector of each text.
    pub fn add_vectors(&self, fingerprint: &str, texts: &[&str], vectors: &[Vec<f32>]) -> Result<()> {
        let rows = texts.iter().zip(vectors).map(|(text, vector)| values![key(fingerprint, text), to_bytes(vector)]);
        self.write(|database| {
            database.insert("INSERT INTO vectors (key, vector) VALUES … ON CONFLICT DO NOTHING", rows)
        })
    }

    /// An index of examples that belong to no source, and whose vectors have been added.
    pub fn index_of(&self, fingerprint: &str, examples: Vec<Example>) -> Result<ExampleIndex> {
        let texts = examples.iter().map(|example| example.content.as_str());
        let vectors: Vec<Vec<u8>> = self.read(|database| look_up(database, "vector", fingerprint, texts))?;
        let mut index = ExampleIndex::default();
        examples.into_iter().zip(vectors).for_each(|(example, vector)| index.push(example, &vector));
        Ok(index)
    }
}
