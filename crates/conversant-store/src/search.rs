//! Ranks a collection's passages, by vector and by keyword.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::values::values;
use crate::vectors::from_bytes;
use crate::{Collection, PassageId, Result, Store, VectorIndex};

/// Passages that a keyword search scores at most, each in about a microsecond.
const MOST_SCORED: u32 = 30_000;

/// All the passages of a collection.
pub const EVERYWHERE: RangeInclusive<PassageId> = 0..=PassageId::MAX;

/// What a collection is searched by vector with, until it changes.
pub struct PassageIndex {
    collection: i64,
    is_empty: bool,
    /// Empty where the database has an index of its own.
    vectors: VectorIndex<PassageId>,
}

impl PassageIndex {
    /// Whether the collection has no passages.
    pub fn is_empty(&self) -> bool {
        self.is_empty
    }
}

impl Store {
    /// Reads SQLite's vectors into memory, for an exact search. PostgreSQL has an HNSW index instead.
    pub fn passage_index(&self, collection: &Collection) -> Result<PassageIndex> {
        self.read(|database| {
            let select = "SELECT id FROM files WHERE collection = ?1 AND passages > 0 LIMIT 1";
            Ok(PassageIndex {
                collection: collection.id,
                is_empty: database.first::<i64>(select, &values![collection.id])?.is_none(),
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

    /// The cosine of `query` with each of these passages; zero for one that is gone.
    pub fn similarities(&self, ids: &[PassageId], query: &[f32]) -> Result<Vec<f32>> {
        let select = "SELECT passages.id, vectors.vector FROM passages JOIN vectors ON vectors.id = passages.vector
                      WHERE passages.id IN (…)";
        let vectors = self.read(|database| database.rows_in(select, ids.iter().copied()))?;
        let vectors = HashMap::<PassageId, Vec<u8>>::from_iter(vectors);
        let cosine = |vector: &Vec<u8>| from_bytes(vector).zip(query).map(|(a, b)| a.to_f32() * b).sum();
        Ok(ids.iter().map(|id| vectors.get(id).map_or(0.0, cosine)).collect())
    }

    /// The rarest of `keywords`, as many as can be searched quickly. In all but a large collection that is all.
    pub fn telling_keywords(&self, collection: &Collection, keywords: &[String]) -> Result<Vec<String>> {
        let mut counted: Vec<_> = self.read(|database| {
            let count = |keyword| database.count_matches(collection.id, keyword, MOST_SCORED + 1);
            keywords.iter().map(|keyword| Ok((count(keyword)?, keyword.clone()))).collect()
        })?;
        counted.sort();
        let mut scored = 0;
        counted.retain(|(count, _)| {
            scored += count;
            scored <= MOST_SCORED
        });
        Ok(counted.into_iter().map(|(_, keyword)| keyword).collect())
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
