//! Named sets of examples, each for one kind of knowledge.

use conversant_formats::Example;
use rusqlite::{Transaction, params};

use crate::vectors::{delete_unused, key};
use crate::{ExampleIndex, Result, Store};

/// An imported set of examples.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Source {
    /// Unique in a store.
    pub name: String,
    /// The kind of knowledge that its examples show.
    pub kind: String,
    /// The files that it was read from.
    pub origin: String,
    /// The split of a public data set.
    pub split: Option<String>,
    /// How many examples it has.
    pub examples: u32,
    /// The name of the embedder that made its vectors.
    pub embedder: String,
    /// That embedder's fingerprint.
    #[serde(skip)]
    pub fingerprint: String,
}

impl Store {
    /// Every source, by name.
    pub fn sources(&self) -> Result<Vec<Source>> {
        self.read(list)
    }

    /// Adds a source whose vectors have been added, in place of any of its name. Returns the one it replaced.
    pub fn put_source(&self, source: &Source, examples: &[Example]) -> Result<Option<Source>> {
        self.write(|database| {
            replace(database, &source.name, || {
                let Source { name, kind, origin, split, examples: count, embedder, fingerprint } = source;
                database.execute(
                    "INSERT INTO sources (name, kind, origin, split, examples, embedder, fingerprint)
                     VALUES (?, ?, ?, ?, ?, ?, ?)",
                    params![name, kind, origin, split, count, embedder, fingerprint],
                )?;
                let id = database.last_insert_rowid();
                let mut insert = database.prepare(
                    "INSERT INTO examples (source, content, knowledge, vector)
                     VALUES (?, ?, ?, (SELECT id FROM vectors WHERE key = ?))",
                )?;
                examples.iter().try_for_each(|Example { content, knowledge }| {
                    insert.execute(params![id, content, knowledge, key(fingerprint, content)]).map(drop)
                })
            })
        })
    }

    /// Removes the source with `name` and returns it.
    pub fn remove_source(&self, name: &str) -> Result<Option<Source>> {
        self.write(|database| replace(database, name, || Ok(())))
    }

    /// The sources of `kind`, and the examples of those among them that the embedder with `fingerprint` made.
    pub fn examples(&self, kind: &str, fingerprint: &str) -> Result<(Vec<Source>, ExampleIndex)> {
        self.read(|database| {
            let sources = list(database)?.into_iter().filter(|source| source.kind == kind).collect();
            let mut select = database.prepare(
                "SELECT content, knowledge, vectors.vector
                 FROM sources CROSS JOIN examples ON source = sources.id JOIN vectors ON vectors.id = examples.vector
                 WHERE kind = ? AND fingerprint = ? ORDER BY name, examples.id",
            )?;
            let (mut rows, mut index) = (select.query([kind, fingerprint])?, ExampleIndex::default());
            while let Some(row) = rows.next()? {
                index.push(Example { content: row.get(0)?, knowledge: row.get(1)? }, row.get_ref(2)?.as_blob()?);
            }
            Ok((sources, index))
        })
    }
}

fn list(database: &Transaction) -> rusqlite::Result<Vec<Source>> {
    let mut select = database
        .prepare("SELECT name, kind, origin, split, examples, embedder, fingerprint FROM sources ORDER BY name")?;
    let sources = select.query_map([], |row| {
        let (name, kind, origin, split, examples, embedder, fingerprint) = row.try_into()?;
        Ok(Source { name, kind, origin, split, examples, embedder, fingerprint })
    })?;
    sources.collect()
}

/// Deletes the source with `name`, calls `insert`, and then deletes the vectors that only the old source used.
fn replace(
    database: &Transaction,
    name: &str,
    insert: impl FnOnce() -> rusqlite::Result<()>,
) -> rusqlite::Result<Option<Source>> {
    let old = list(database)?.into_iter().find(|source| source.name == name);
    let mut select =
        database.prepare("SELECT vector FROM examples JOIN sources ON source = sources.id WHERE name = ?")?;
    let old_vectors: Vec<i64> = select.query_map([name], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
    database.execute("DELETE FROM classifiers WHERE kind = (SELECT kind FROM sources WHERE name = ?)", [name])?;
    database.execute("DELETE FROM sources WHERE name = ?", [name])?;
    insert()?;
    delete_unused(database, old_vectors)?;
    Ok(old)
}
