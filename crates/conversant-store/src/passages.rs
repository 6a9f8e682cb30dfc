//! Reads a collection's passages: by id, by name and by file.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use conversant_formats::documents::Location;
use sha2::{Digest, Sha256};

use crate::collections::{document_name, roots};
use crate::values::values;
use crate::{Collection, Result, Store};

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
    /// Its file's [`document_name`].
    #[serde(skip)]
    pub name: String,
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
        let select = "SELECT changes FROM collections WHERE id = ?1";
        Ok(self.read(|database| database.first(select, &values![collection.id]))?.unwrap_or(-1))
    }

    /// Equal for collections with the same passages and embedder, wherever their files lie.
    pub fn digest(&self, collection: &Collection) -> Result<Vec<u8>> {
        let select =
            "SELECT key FROM passages JOIN files ON file = files.id JOIN vectors ON vectors.id = passages.vector
                      WHERE collection = ?1 ORDER BY key";
        let mut hash = Sha256::new();
        self.read(|database| database.for_rows(select, &values![collection.id], |key: Vec<u8>| hash.update(key)))?;
        Ok(hash.finalize().to_vec())
    }

    /// Those of the lower-case `names` that some passage describes.
    pub fn described(&self, collection: &Collection, names: &[String]) -> Result<Vec<String>> {
        let select = format!("SELECT DISTINCT name FROM names WHERE collection = {} AND name IN (…)", collection.id);
        self.read(|database| database.rows_in(&select, names))
    }

    /// The first few passages that describe the lower-case `name`.
    pub fn describing(&self, collection: &Collection, name: &str) -> Result<Vec<Described>> {
        let select =
            "SELECT passage, (SELECT min(id) FROM passages WHERE file = files.id), files.passages, lower(title) = name
                      FROM names JOIN passages ON passages.id = passage JOIN files ON files.id = file
                      WHERE names.collection = ?1 AND name = ?2 ORDER BY passage LIMIT 3";
        let described = |(passage, first, count, is_title): (i64, i64, i64, bool)| {
            let about = if is_title || passage == first { first..=first + count - 1 } else { passage..=passage };
            Described { passage, about }
        };
        Ok(self
            .read(|database| database.rows(select, &values![collection.id, name]))?
            .into_iter()
            .map(described)
            .collect())
    }

    /// The passages of the file at `path`, in order.
    pub fn passages_in(&self, collection: &Collection, path: &str) -> Result<Vec<PassageId>> {
        let select = "SELECT passages.id FROM files JOIN passages ON file = files.id
                      WHERE collection = ?1 AND path = ?2 ORDER BY passages.id";
        self.read(|database| database.rows(select, &values![collection.id, path]))
    }

    /// For each file that has passages, by path, the one that describes it or else its first.
    pub fn openings(&self, collection: &Collection) -> Result<Vec<PassageId>> {
        let select = "SELECT coalesce(
                          (SELECT min(passage) FROM passages JOIN names ON passage = passages.id WHERE file = files.id),
                          (SELECT min(id) FROM passages WHERE file = files.id))
                      FROM files WHERE collection = ?1 AND passages > 0 ORDER BY path";
        self.read(|database| database.rows(select, &values![collection.id]))
    }

    /// Those of `ids` that still exist, in the same order.
    pub fn passages(&self, collection: &Collection, ids: &[PassageId]) -> Result<Vec<StoredPassage>> {
        let select = r#"SELECT passages.id, path, title, heading, text, first_line, last_line, page, "row"
                        FROM passages JOIN files ON files.id = file WHERE passages.id IN (…)"#;
        let (found, roots) = self
            .read(|database| Ok((database.rows_in(select, ids.iter().copied())?, roots(database, collection.id)?)))?;
        let passage = |(id, path, title, heading, text, first, last, page, row): (_, String, _, _, _, _, _, _, _)| {
            let lines = Option::zip(first, last).map(<[u32; 2]>::from);
            (
                id,
                StoredPassage {
                    id,
                    name: document_name(&roots, &path),
                    path,
                    location: Location { lines, page, row },
                    title,
                    heading,
                    text,
                },
            )
        };
        let found = HashMap::<_, _>::from_iter(found.into_iter().map(passage));
        Ok(ids.iter().filter_map(|id| found.get(id).cloned()).collect())
    }
}
