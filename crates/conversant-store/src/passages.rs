//! Finds a collection's passages: by vector, by keyword and by name.

use std::ops::RangeInclusive;

use conversant_formats::documents::Location;
use rusqlite::{OptionalExtension, params};
use sha2::{Digest, Sha256};

use crate::keywords::case_marked;
use crate::{Collection, Result, Store, VectorIndex};

/// Passages that a keyword search scores at most, each in about a microsecond.
const MOST_SCORED: u32 = 30_000;

/// Tells passages apart for ever. Those of one file are consecutive.
pub type PassageId = i64;

/// A passage with its place.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct StoredPassage {
    /// Its own id.
    #[serde(skip)]
    pub id: PassageId,
    /// Its file.
    pub path: String,
    /// Where in the file.
    #[serde(flatten)]
    pub location: Location,
    /// The document's title.
    pub title: String,
    /// The headings above it.
    pub heading: String,
    /// Its words.
    pub text: String,
}

/// A passage that describes a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Described {
    /// The description.
    pub passage: PassageId,
    /// The passages that are about the name: the whole file if the name is the file's own, else this one.
    pub about: RangeInclusive<PassageId>,
}

impl Store {
    /// A number that grows with each change to the collection's files.
    pub fn changes(&self, collection: &Collection) -> Result<i64> {
        let select = "SELECT changes FROM collections WHERE id = ?";
        self.read(|database| {
            Ok(database.query_row(select, [collection.id], |row| row.get(0)).optional()?.unwrap_or(-1))
        })
    }

    /// Equal for collections with the same passages and embedder, wherever their files lie.
    pub fn digest(&self, collection: &Collection) -> Result<Vec<u8>> {
        self.read(|database| {
            let mut select = database.prepare(
                "SELECT key FROM passages JOIN files ON file = files.id JOIN vectors ON vectors.id = passages.vector
                 WHERE collection = ? ORDER BY key",
            )?;
            let mut keys = select.query_map([collection.id], |row| row.get::<_, Vec<u8>>(0))?;
            keys.try_fold(Sha256::new(), |hash, key| Ok(hash.chain_update(key?))).map(|hash| hash.finalize().to_vec())
        })
    }

    /// The vectors of all its passages, in the order of their ids.
    pub fn passage_index(&self, collection: &Collection) -> Result<VectorIndex<PassageId>> {
        self.read(|database| {
            let mut select = database.prepare(
                "SELECT passages.id, vectors.vector
                 FROM passages CROSS JOIN files ON file = files.id CROSS JOIN vectors ON vectors.id = passages.vector
                 WHERE collection = ? ORDER BY passages.id",
            )?;
            let (mut rows, mut index) = (select.query([collection.id])?, VectorIndex::default());
            while let Some(row) = rows.next()? {
                index.push(row.get(0)?, row.get_ref(1)?.as_blob()?);
            }
            Ok(index)
        })
    }

    /// The rarest of `keywords`, as many as can be searched quickly. In all but a large collection that is all.
    pub fn telling_keywords(&self, collection: &Collection, keywords: &[String]) -> Result<Vec<String>> {
        let mut counted = self.read(|database| {
            let mut select = database.prepare_cached(&format!(
                "SELECT count(*) FROM (SELECT 1 FROM words_{} WHERE words MATCH ? LIMIT ?)",
                collection.id
            ))?;
            let count = |keyword: &String| {
                Ok((select.query_row(params![quoted(keyword), MOST_SCORED + 1], |row| row.get(0))?, keyword.clone()))
            };
            keywords.iter().map(count).collect::<rusqlite::Result<Vec<(u32, _)>>>()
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
        let quoted: Vec<_> = keywords.iter().map(|keyword| quoted(keyword)).collect();
        self.read(|database| {
            let mut select = database.prepare_cached(&format!(
                "SELECT rowid FROM words_{} WHERE words MATCH ? AND rowid BETWEEN ? AND ? ORDER BY rank LIMIT ?",
                collection.id
            ))?;
            select
                .query_map(params![quoted.join(" OR "), among.start(), among.end(), count], |row| row.get(0))?
                .collect()
        })
    }

    /// The first few passages that describe the lower-case `name`.
    pub fn describing(&self, collection: &Collection, name: &str) -> Result<Vec<Described>> {
        self.read(|database| {
            let mut select = database.prepare_cached(
                "SELECT passage, (SELECT min(id) FROM passages WHERE file = files.id), files.passages, lower(title) = name
                 FROM names JOIN passages ON passages.id = passage JOIN files ON files.id = file
                 WHERE names.collection = ? AND name = ? ORDER BY passage LIMIT 3",
            )?;
            let found = select.query_map(params![collection.id, name], |row| {
                let (passage, first, count, is_title): (i64, i64, i64, bool) = row.try_into()?;
                let about = if is_title || passage == first { first..=first + count - 1 } else { passage..=passage };
                Ok(Described { passage, about })
            })?;
            found.collect()
        })
    }

    /// The file of `passage`, as described by its first passage.
    pub fn document_of(&self, passage: PassageId) -> Result<Option<Described>> {
        let select = "SELECT min(id), max(id) FROM passages WHERE file = (SELECT file FROM passages WHERE id = ?)";
        let (first, last) = self.read(|database| database.query_row(select, [passage], |row| row.try_into()))?;
        Ok(Option::zip(first, last).map(|(first, last)| Described { passage: first, about: first..=last }))
    }

    /// For each file that has passages, by path, the one that describes it or else its first.
    pub fn openings(&self, collection: &Collection) -> Result<Vec<PassageId>> {
        self.read(|database| {
            let mut select = database.prepare(
                "SELECT coalesce(
                     (SELECT min(passage) FROM passages JOIN names ON passage = passages.id WHERE file = files.id),
                     (SELECT min(id) FROM passages WHERE file = files.id))
                 FROM files WHERE collection = ? AND passages > 0 ORDER BY path",
            )?;
            select.query_map([collection.id], |row| row.get(0))?.collect()
        })
    }

    /// Those of `ids` that still exist, in the same order.
    pub fn passages(&self, ids: &[PassageId]) -> Result<Vec<StoredPassage>> {
        self.read(|database| {
            let mut select = database.prepare_cached(
                "SELECT path, title, heading, text, first_line, last_line, page, row
                 FROM passages JOIN files ON files.id = file WHERE passages.id = ?",
            )?;
            let found = ids.iter().map(|&id| {
                let passage = select.query_row([id], |found| {
                    let (path, title, heading, text, first, last, page, row) = found.try_into()?;
                    let lines = Option::zip(first, last).map(<[u32; 2]>::from);
                    Ok(StoredPassage { id, path, location: Location { lines, page, row }, title, heading, text })
                });
                passage.optional().transpose()
            });
            found.flatten().collect()
        })
    }
}

/// As a phrase of FTS5's query language.
fn quoted(keyword: &str) -> String {
    format!("\"{}\"", case_marked(keyword).replace('"', "\"\""))
}
