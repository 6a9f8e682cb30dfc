//! Named sets of examples, each for one kind of knowledge.

use conversant_formats::Example;

use crate::sql::{Outcome, Transaction};
use crate::values::values;
use crate::vectors::{delete_unused, look_up};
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
                let id: i64 = database.one(
                    "INSERT INTO sources (name, kind, origin, split, examples, embedder, fingerprint)
                     VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) RETURNING id",
                    &values![name, kind, origin, split.as_ref(), *count, embedder, fingerprint],
                )?;
                let vectors: Vec<i64> = look_up(database, "id", fingerprint, examples.iter().map(|one| &*one.content))?;
                let rows =
                    examples.iter().zip(vectors).map(|(one, vector)| values![id, &one.content, &one.knowledge, vector]);
                database.insert("INSERT INTO examples (source, content, knowledge, vector) VALUES …", rows)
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
            let select = "SELECT content, knowledge, vectors.vector FROM sources CROSS JOIN examples CROSS JOIN vectors
                          WHERE source = sources.id AND vectors.id = examples.vector AND kind = ?1 AND fingerprint = ?2
                          ORDER BY name, examples.id";
            let mut index = ExampleIndex::default();
            database.for_rows(
                select,
                &values![kind, fingerprint],
                |(content, knowledge, vector): (_, _, Vec<u8>)| {
                    index.push(Example { content, knowledge }, &vector);
                },
            )?;
            Ok((sources, index))
        })
    }
}

fn list(database: &dyn Transaction) -> Outcome<Vec<Source>> {
    let select = "SELECT name, kind, origin, split, examples, embedder, fingerprint FROM sources ORDER BY name";
    let source = |(name, kind, origin, split, examples, embedder, fingerprint)| Source {
        name,
        kind,
        origin,
        split,
        examples,
        embedder,
        fingerprint,
    };
    Ok(database.rows(select, &[])?.into_iter().map(source).collect())
}

/// Deletes the source with `name`, calls `insert`, and then deletes the vectors that only the old source used.
fn replace(database: &dyn Transaction, name: &str, insert: impl FnOnce() -> Outcome<()>) -> Outcome<Option<Source>> {
    let (old, name) = (list(database)?.into_iter().find(|source| source.name == name), &values![name]);
    let old_vectors =
        database.rows("SELECT vector FROM examples JOIN sources ON source = sources.id WHERE name = ?1", name)?;
    database.execute("DELETE FROM classifiers WHERE kind = (SELECT kind FROM sources WHERE name = ?1)", name)?;
    database.execute("DELETE FROM sources WHERE name = ?1", name)?;
    insert()?;
    delete_unused(database, old_vectors)?;
    Ok(old)
}
