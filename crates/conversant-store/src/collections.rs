//! Collections of documents: which paths they cover, and what each file gave when it was last read.

use conversant_formats::documents::{Document, Location};
use rusqlite::{OptionalExtension, Transaction, params};

use crate::keywords::{case_marked, keywords};
use crate::vectors::{delete_unused, key};
use crate::{Result, Store};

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

/// What stands for a passage in every search.
pub fn searched_text(title: &str, heading: &str, text: &str) -> String {
    format!("{}: {text}", label(title, heading))
}

impl Store {
    /// The names of the collections, oldest first.
    pub fn collection_names(&self) -> Result<Vec<String>> {
        self.read(|database| {
            database.prepare("SELECT name FROM collections ORDER BY id")?.query_map([], |row| row.get(0))?.collect()
        })
    }

    /// The collection with `name`.
    pub fn collection(&self, name: &str) -> Result<Option<Collection>> {
        self.read(|database| find(database, name).optional())
    }

    /// The collection with `name`, which is made for this embedder if there is none.
    pub fn collection_or_new(&self, name: &str, embedder: &str, fingerprint: &str) -> Result<Collection> {
        self.write(|database| {
            let insert = "INSERT OR IGNORE INTO collections (name, embedder, fingerprint, changes) VALUES (?, ?, ?, 0)";
            database.execute(insert, [name, embedder, fingerprint])?;
            let collection = find(database, name)?;
            // A table each, so that one collection's word counts do not sway another's ranking.
            database.execute_batch(&format!(
                "CREATE VIRTUAL TABLE IF NOT EXISTS words_{} USING fts5(
                     words, content = '', contentless_delete = 1, tokenize = \"ascii tokenchars '-_^'\")",
                collection.id
            ))?;
            Ok(collection)
        })
    }

    /// Removes a collection with all that it holds.
    pub fn remove_collection(&self, collection: &Collection) -> Result<()> {
        let paths: Vec<_> = self.files(collection)?.into_iter().map(|file| file.path).collect();
        self.update_files(collection, &[], &paths)?;
        let id = collection.id;
        self.write(|database| {
            database.execute_batch(&format!("DELETE FROM collections WHERE id = {id}; DROP TABLE IF EXISTS words_{id}"))
        })
    }

    /// The roots of a collection, by path.
    pub fn roots(&self, collection: &Collection) -> Result<Vec<Root>> {
        self.read(|database| {
            let mut select = database.prepare("SELECT path, excluded FROM roots WHERE collection = ? ORDER BY path")?;
            select.query_map([collection.id], |row| Ok(Root { path: row.get(0)?, excluded: row.get(1)? }))?.collect()
        })
    }

    /// Forgets the roots at `removed`, and then keeps `added`.
    pub fn update_roots(&self, collection: &Collection, added: Option<&Root>, removed: &[String]) -> Result<()> {
        self.write(|database| {
            for path in removed {
                database
                    .execute("DELETE FROM roots WHERE collection = ? AND path = ?", params![collection.id, path])?;
            }
            added.into_iter().try_for_each(|Root { path, excluded }| {
                database
                    .execute("INSERT OR REPLACE INTO roots VALUES (?, ?, ?)", params![collection.id, path, excluded])
                    .map(drop)
            })
        })
    }

    /// The files of a collection, by path.
    pub fn files(&self, collection: &Collection) -> Result<Vec<StoredFile>> {
        self.read(|database| {
            let mut select = database
                .prepare("SELECT path, passages, skipped, stamp FROM files WHERE collection = ? ORDER BY path")?;
            let files = select.query_map([collection.id], |row| {
                let (path, passages, skipped, stamp) = row.try_into()?;
                Ok(StoredFile { path, passages, skipped, stamp })
            })?;
            files.collect()
        })
    }

    /// In one step, keeps the files `read`, whose [`searched_text`]s have vectors, and forgets those at `removed`.
    pub fn update_files(&self, collection: &Collection, read: &[ReadFile], removed: &[String]) -> Result<()> {
        self.write(|database| {
            let mut old_vectors = Vec::new();
            for path in read.iter().map(|file| &file.path).chain(removed) {
                old_vectors.extend(delete_file(database, collection, path)?);
            }
            read.iter().try_for_each(|file| insert_file(database, collection, file))?;
            database.execute("UPDATE collections SET changes = changes + 1 WHERE id = ?", [collection.id])?;
            delete_unused(database, old_vectors)
        })
    }
}

fn find(database: &Transaction, name: &str) -> rusqlite::Result<Collection> {
    database.query_row("SELECT id, embedder, fingerprint FROM collections WHERE name = ?", [name], |row| {
        Ok(Collection { id: row.get(0)?, embedder: row.get(1)?, fingerprint: row.get(2)? })
    })
}

/// Returns the vectors that its passages used.
fn delete_file(database: &Transaction, Collection { id, .. }: &Collection, path: &str) -> rusqlite::Result<Vec<i64>> {
    let mut select = database.prepare_cached(
        "SELECT passages.id, vector FROM files JOIN passages ON file = files.id WHERE collection = ? AND path = ?",
    )?;
    let passages: Vec<(i64, i64)> =
        select.query_map(params![id, path], |row| row.try_into())?.collect::<rusqlite::Result<_>>()?;
    let mut delete_words = database.prepare_cached(&format!("DELETE FROM words_{id} WHERE rowid = ?"))?;
    passages.iter().try_for_each(|(passage, _)| delete_words.execute([passage]).map(drop))?;
    database.execute("DELETE FROM files WHERE collection = ? AND path = ?", params![id, path])?;
    Ok(passages.into_iter().map(|(_, vector)| vector).collect())
}

fn insert_file(database: &Transaction, collection: &Collection, file: &ReadFile) -> rusqlite::Result<()> {
    let (title, passages) =
        file.document.as_ref().map_or(("", &[][..]), |document| (&document.title, &document.passages));
    database.execute(
        "INSERT INTO files (collection, path, stamp, title, passages, skipped) VALUES (?, ?, ?, ?, ?, ?)",
        params![collection.id, file.path, file.stamp, title, passages.len() as u32, file.document.as_ref().err()],
    )?;
    let file = database.last_insert_rowid();
    let mut insert = database.prepare_cached(
        "INSERT INTO passages (file, heading, text, first_line, last_line, page, row, vector)
         VALUES (?, ?, ?, ?, ?, ?, ?, (SELECT id FROM vectors WHERE key = ?))",
    )?;
    let mut insert_words =
        database.prepare_cached(&format!("INSERT INTO words_{} (rowid, words) VALUES (?, ?)", collection.id))?;
    let mut insert_name = database.prepare_cached("INSERT OR IGNORE INTO names VALUES (?, ?, ?)")?;
    for passage in passages {
        let (Location { lines, page, row }, searched) =
            (passage.location, searched_text(title, &passage.heading, &passage.text));
        let ([first, last], key) =
            (lines.map_or([None; 2], |lines| lines.map(Some)), key(&collection.fingerprint, &searched));
        let id = insert.insert(params![file, passage.heading, passage.text, first, last, page, row, key])?;
        insert_words.execute(params![id, case_marked(&keywords(&searched).join(" "))])?;
        passage
            .names
            .iter()
            .try_for_each(|name| insert_name.execute(params![collection.id, name.to_lowercase(), id]).map(drop))?;
    }
    Ok(())
}
