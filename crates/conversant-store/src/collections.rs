//! Collections of documents: which paths they cover, and what each file gave when it was last read.

use std::collections::BTreeSet;
use std::path::Path;

use conversant_formats::documents::{Document, Location};

use crate::sql::{Outcome, Searchable, Transaction};
use crate::values::values;
use crate::vectors::{delete_unused, look_up};
use crate::{Result, Store, keywords};

/// A set of documents whose vectors all come from one embedder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Collection {
    pub(crate) id: i64,
    /// The name of its embedder.
    pub embedder: String,
    /// That embedder's fingerprint.
    pub fingerprint: String,
}

/// A file or folder that a collection covers, or one inside such a folder that it leaves out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root {
    /// Absolute.
    pub path: String,
    /// Whether it is left out.
    pub excluded: bool,
}

/// A file as the store knows it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct StoredFile {
    /// Absolute.
    pub path: String,
    /// How many passages it gave.
    pub passages: u32,
    /// Why it gave none.
    pub skipped: Option<String>,
    /// Tells this version of the file from others.
    #[serde(skip)]
    pub stamp: String,
}

/// A file that has just been read.
pub struct ReadFile {
    /// Its [`document_name`].
    pub name: String,
    /// As in [`StoredFile`].
    pub path: String,
    /// As in [`StoredFile`].
    pub stamp: String,
    /// Its text, or why it was skipped.
    pub document: std::result::Result<Document, String>,
}

/// The title and the headings that place a passage.
pub fn label(title: &str, heading: &str) -> String {
    if heading.starts_with(title) {
        heading.to_owned()
    } else {
        [title, heading].join(if heading.is_empty() { "" } else { " > " })
    }
}

/// What a user would call the file at `path`: its path from the innermost of the `roots` around it, with that root's own
/// name and at least one folder. An upload has only its name.
pub fn document_name(roots: &[Root], path: &str) -> String {
    let path = Path::new(path);
    let root = roots.iter().rfind(|root| !root.excluded && path.starts_with(&root.path));
    let inside = root.map_or(1, |root| (path.iter().count() + 1 - Path::new(&root.path).iter().count()).max(2));
    let parts = path.iter().skip(path.iter().count().saturating_sub(inside).max(1)).filter_map(|part| part.to_str());
    Vec::from_iter(parts.filter(|part| !part.starts_with('.'))).join("/")
}

/// What stands for a passage in every search: the words of its file's [name](document_name) that its title lacks, its
/// title and headings, and its text.
pub fn searched_text(name: &str, title: &str, heading: &str, text: &str) -> String {
    let (stem, label) = (name.rsplit_once('.').map_or(name, |(stem, _)| stem), label(title, heading));
    let mut known = Vec::from_iter(title.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase));
    let mut words =
        Vec::from_iter(stem.split(|c: char| !c.is_alphanumeric()).filter(|word| word.contains(char::is_alphabetic)));
    words.retain(|word| {
        known.push(word.to_lowercase());
        !known[..known.len() - 1].contains(&word.to_lowercase())
    });
    format!("{}{}{label}: {text}", words.join(" "), if words.is_empty() { "" } else { " > " })
}

impl Store {
    /// The names of the collections, oldest first.
    pub fn collection_names(&self) -> Result<Vec<String>> {
        self.read(|database| database.rows("SELECT name FROM collections ORDER BY id", &[]))
    }

    /// The collection with `name`.
    pub fn collection(&self, name: &str) -> Result<Option<Collection>> {
        self.read(|database| find(database, name))
    }

    /// The collection with `name`, which is made for this embedder if there is none.
    pub fn collection_or_new(&self, name: &str, embedder: &str, fingerprint: &str) -> Result<Collection> {
        self.write(|database| {
            if let Some(collection) = find(database, name)? {
                return Ok(collection);
            }
            let insert =
                "INSERT INTO collections (name, embedder, fingerprint, changes) VALUES (?1, ?2, ?3, 0) RETURNING id";
            let id = database.one(insert, &values![name, embedder, fingerprint])?;
            database.create_search(id)?;
            Ok(Collection { id, embedder: embedder.to_owned(), fingerprint: fingerprint.to_owned() })
        })
    }

    /// Removes a collection with all that it holds.
    pub fn remove_collection(&self, collection: &Collection) -> Result<()> {
        self.write(|database| remove(database, collection))
    }

    /// Removes a collection if it has no files and no roots but exclusions, whatever others are doing to it.
    pub fn remove_collection_if_empty(&self, collection: &Collection) -> Result<()> {
        let select = "SELECT collection FROM files WHERE collection = ?1
                      UNION ALL SELECT collection FROM roots WHERE collection = ?1 AND excluded = 0 LIMIT 1";
        self.write(|database| match database.first::<i64>(select, &values![collection.id])? {
            Some(_) => Ok(()),
            None => remove(database, collection),
        })
    }

    /// The roots of a collection, by path.
    pub fn roots(&self, collection: &Collection) -> Result<Vec<Root>> {
        self.read(|database| roots(database, collection.id))
    }

    /// Forgets the roots at `removed`, and then keeps `added`.
    pub fn update_roots(&self, collection: &Collection, added: Option<&Root>, removed: &[String]) -> Result<()> {
        self.write(|database| {
            let delete = format!("DELETE FROM roots WHERE collection = {} AND path IN (…)", collection.id);
            database.rows_in::<i64>(&delete, removed.iter().chain(added.map(|root| &root.path)))?;
            database.insert(
                "INSERT INTO roots VALUES …",
                added.map(|root| values![collection.id, &root.path, root.excluded]),
            )
        })
    }

    /// The files of a collection, by path.
    pub fn files(&self, collection: &Collection) -> Result<Vec<StoredFile>> {
        let select = "SELECT path, passages, skipped, stamp FROM files WHERE collection = ?1 ORDER BY path";
        let files = self.read(|database| database.rows(select, &values![collection.id]))?;
        Ok(files
            .into_iter()
            .map(|(path, passages, skipped, stamp)| StoredFile { path, passages, skipped, stamp })
            .collect())
    }

    /// In one step, keeps the files `read`, whose [`searched_text`]s have vectors, and forgets those at `removed`.
    pub fn update_files(&self, collection: &Collection, read: &[ReadFile], removed: &[String]) -> Result<()> {
        self.write(|database| {
            let paths = Vec::from_iter(read.iter().map(|file| &file.path).chain(removed));
            let of_paths = format!("collection = {} AND path IN (…)", collection.id);
            let select =
                format!("SELECT passages.id, vector FROM files JOIN passages ON file = files.id WHERE {of_paths}");
            let (old, old_vectors): (Vec<i64>, _) =
                database.rows_in::<(i64, i64)>(&select, paths.clone())?.into_iter().unzip();
            database.unindex(collection.id, &old)?;
            database.rows_in::<i64>(&format!("DELETE FROM files WHERE {of_paths}"), paths)?;
            let added = read.iter().map(|file| insert_file(database, collection, file)).collect::<Outcome<Vec<_>>>()?;
            database.index(collection.id, &Vec::from_iter(added.into_iter().flatten()))?;
            database.finish_indexing(collection.id)?;
            database.execute("UPDATE collections SET changes = changes + 1 WHERE id = ?1", &values![collection.id])?;
            delete_unused(database, old_vectors)
        })
    }
}

pub(crate) fn roots(database: &dyn Transaction, collection: i64) -> Outcome<Vec<Root>> {
    let roots =
        database.rows("SELECT path, excluded FROM roots WHERE collection = ?1 ORDER BY path", &values![collection])?;
    Ok(roots.into_iter().map(|(path, excluded)| Root { path, excluded }).collect())
}

fn find(database: &dyn Transaction, name: &str) -> Outcome<Option<Collection>> {
    let found = database.first("SELECT id, embedder, fingerprint FROM collections WHERE name = ?1", &values![name])?;
    Ok(found.map(|(id, embedder, fingerprint)| Collection { id, embedder, fingerprint }))
}

fn remove(database: &dyn Transaction, collection: &Collection) -> Outcome<()> {
    let id = &values![collection.id];
    let vectors =
        database.rows("SELECT vector FROM files JOIN passages ON file = files.id WHERE collection = ?1", id)?;
    database.execute("DELETE FROM collections WHERE id = ?1", id)?;
    database.drop_search(collection.id)?;
    delete_unused(database, vectors)
}

fn insert_file(database: &dyn Transaction, collection: &Collection, file: &ReadFile) -> Outcome<Vec<Searchable>> {
    let (title, passages) =
        file.document.as_ref().map_or(("", &[][..]), |document| (&document.title, &document.passages));
    let name = &file.name;
    let file: i64 = database.one(
        "INSERT INTO files (collection, path, stamp, title, passages, skipped) VALUES (?1, ?2, ?3, ?4, ?5, ?6) RETURNING id",
        &values![collection.id, &file.path, &file.stamp, title, passages.len() as u32, file.document.as_ref().err()],
    )?;
    let texts =
        Vec::from_iter(passages.iter().map(|passage| searched_text(name, title, &passage.heading, &passage.text)));
    let vectors: Vec<i64> = look_up(database, "id", &collection.fingerprint, texts.iter().map(String::as_str))?;
    let rows = passages.iter().zip(vectors).map(|(passage, vector)| {
        let Location { lines, page, row } = passage.location;
        let [first, last] = lines.map_or([None; 2], |lines| lines.map(Some));
        values![file, &passage.heading, &passage.text, first, last, page, row, vector]
    });
    database.insert(
        r#"INSERT INTO passages (file, heading, text, first_line, last_line, page, "row", vector) VALUES …"#,
        rows,
    )?;

    let select = "SELECT passages.id, vectors.vector FROM passages JOIN vectors ON vectors.id = passages.vector
                  WHERE file = ?1 ORDER BY passages.id";
    let stored: Vec<(i64, _)> = database.rows(select, &values![file])?;
    let names = passages.iter().zip(&stored).flat_map(|(passage, &(id, _))| {
        let names = BTreeSet::from_iter(passage.names.iter().map(|name| name.to_lowercase()));
        names.into_iter().map(move |name| values![collection.id, name, id])
    });
    database.insert("INSERT INTO names VALUES …", names)?;
    Ok(stored
        .into_iter()
        .zip(texts)
        .map(|((id, vector), text)| Searchable { id, keywords: keywords(&text), vector })
        .collect())
}
