//! Ranks a collection's passages, by vector and by keyword.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::values::values;
use crate::vectors::from_bytes;
use crate::{Collection, PassageId, Result, Store, VectorIndex};

/// All the passages of a collection.
pub const EVERYWHERE: RangeInclusive<PassageId> = 0..=PassageId::MAX;

/// What a collection is searched by vector with, until it changes.
pub struct PassageIndex {
    collection: i64,
    passages: u32,
    /// Empty where the database has an index of its own.
    vectors: VectorIndex<PassageId>,
}

impl PassageIndex {
    /// Whether the collection has no passages.
    pub fn is_empty(&self) -> bool {
        self.passages == 0
    }

    /// How many passages the collection has.
    pub fn len(&self) -> u32 {
        self.passages
    }
}

impl Store {
    /// Reads SQLite's vectors into memory, for an exact search. PostgreSQL has an HNSW index instead.
    pub fn passage_index(&self, collection: &Collection) -> Result<PassageIndex> {
        self.read(|database| {
            let select = "SELECT CAST(coalesce(sum(passages), 0) AS bigint) FROM files WHERE collection = ?1";
            Ok(PassageIndex {
                collection: collection.id,
                passages: database.one(select, &values![collection.id])?,
                vectors: if self.is_shared() { VectorIndex::default() } else { database.all_vectors(collection)? },
            })
        })
    }

    /// The vectors of all its passages, in the order of their ids.
    pub fn passage_vectors(&self, collection: &Collection) -> Result<VectorIndex<PassageId>> {
        self.read(|database| database.all_vectors(collection))
    }

    /// The `count` passages `among` these whose vectors are nearest to `query`, nearest first.
    pub fn nearest(
        &self,
        index: &PassageIndex,
        query: &[f32],
        among: &RangeInclusive<PassageId>,
        count: u32,
    ) -> Result<Vec<PassageId>> {
        let found = self.read(|database| database.nearest(index.collection, query, among, count))?;
        Ok(found.unwrap_or_else(|| {
            index.vectors.nearest_among(among, query, count as usize).iter().map(|near| *near.item).collect()
        }))
    }

    /// The vector of each of these passages; empty for one that is gone.
    pub fn vectors_of(&self, ids: &[PassageId]) -> Result<Vec<Vec<f32>>> {
        let select = "SELECT passages.id, vectors.vector FROM passages JOIN vectors ON vectors.id = passages.vector
                      WHERE passages.id IN (…)";
        let vectors = self.read(|database| database.rows_in(select, ids.iter().copied()))?;
        let vectors = HashMap::<PassageId, Vec<u8>>::from_iter(vectors);
        let widened = |vector: &Vec<u8>| from_bytes(vector).map(|value| value.to_f32()).collect();
        Ok(ids.iter().map(|id| vectors.get(id).map(widened).unwrap_or_default()).collect())
    }

    /// How many passages have each of the `keywords`, up to `most`.
    pub fn keyword_counts(&self, collection: &Collection, keywords: &[String], most: u32) -> Result<Vec<u32>> {
        self.read(|database| {
            keywords.iter().map(|keyword| database.count_matches(collection.id, keyword, most)).collect()
        })
    }

    /// The best `count` passages `among` these that have any of the `keywords`, by BM25.
    pub fn keyword_search(
        &self,
        collection: &Collection,
        keywords: &[String],
        among: &RangeInclusive<PassageId>,
        count: u32,
    ) -> Result<Vec<PassageId>> {
        if keywords.is_empty() {
            return Ok(Vec::new());
        }
        self.read(|database| database.best_matches(collection.id, keywords, among, count))
    }
}
