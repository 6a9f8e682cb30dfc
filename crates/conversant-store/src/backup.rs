//! Copies a whole store. A backup is itself a SQLite store, so it has that format's version and migrations.

use std::path::Path;

use crate::collections::{document_name, roots, searched_text};
use crate::error::{FULL, Failure};
use crate::sql::{Access, Outcome, Searchable, Transaction};
use crate::values::{FromRow, values};
use crate::{Result, Store, StoreError, keywords};

/// Each comes after those that it refers to.
const TABLES: [(&str, &str); 11] = [
    ("vectors", "id, key, vector"),
    ("sources", "id, name, kind, origin, split, examples, embedder, fingerprint"),
    ("examples", "id, source, content, knowledge, vector"),
    ("classifiers", "kind, examples, weights"),
    ("collections", "id, name, embedder, fingerprint, changes"),
    ("roots", "collection, path, excluded"),
    ("files", "id, collection, path, stamp, title, passages, skipped"),
    ("passages", r#"id, file, vector, first_line, last_line, page, "row", heading, text"#),
    ("names", "collection, name, passage"),
    ("facts", r#"id, "user", text, aspect, date, fingerprint, confidence, vector"#),
    ("heard", "digest"),
];
const ROWS_IN_MEMORY: usize = 1024;

/// How much a store holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[allow(missing_docs, reason = "each is a count")]
pub struct Contents {
    pub sources: i64,
    pub examples: i64,
    pub collections: i64,
    pub files: i64,
    pub passages: i64,
    pub facts: i64,
}

impl Store {
    /// Writes all that it holds at one moment to a new file that only this user can read. Others may go on writing.
    /// An empty store is refused.
    pub fn export(&self, path: &Path) -> Result<Contents> {
        let refused = |cause: &dyn ToString| StoreError::Export { path: path.to_owned(), cause: cause.to_string() };
        if path.symlink_metadata().is_ok() {
            return Err(refused(&"it exists; choose a new file name"));
        }
        // It is more likely the wrong store than one worth a backup.
        if self.read(contents)? == Contents::default() {
            return Err(StoreError::Empty { path: self.path.clone() });
        }
        // The folder also takes SQLite's journal, and the file gets its name only once it is whole.
        let create = || {
            let above = std::path::absolute(path)?.with_file_name("");
            let folder = tempfile::Builder::new().prefix(".partial-export-").tempdir_in(above)?;
            Ok((tempfile::NamedTempFile::new_in(&folder)?.into_temp_path(), folder))
        };
        let (partial, _folder) = create().map_err(|error: std::io::Error| {
            refused(&format!("{}; choose a folder that you may write to", error.kind()))
        })?;
        let copy = Self { path: path.to_owned(), ..Self::open(&partial)? };
        let contents = copy.copy_from(self, false)?;
        copy.database.purge().map_err(|failure| failure.of(path))?;
        drop(copy);
        std::fs::File::open(&partial)
            .and_then(|file| file.sync_all())
            .map_err(|error| refused(&format!("{error}; {FULL}")))?;
        partial.persist_noclobber(path).map_err(|failed| refused(&failed.error))?;
        Ok(contents)
    }

    /// Takes in a file that [`Self::export`] wrote, or any SQLite store, whole or not at all. Unless it is to `replace`
    /// all that this store holds, this store must be empty.
    pub fn import(&self, path: &Path, replace: bool) -> Result<Contents> {
        // Opening would make a store of a missing or an empty file.
        let unusable = |cause: String| StoreError::NotABackup { path: path.to_owned(), cause };
        let metadata = path.metadata().map_err(|error| unusable(error.to_string()))?;
        if metadata.len() == 0 || !metadata.is_file() {
            return Err(unusable("it is empty, or not a file".into()));
        }
        let source = Self::open(path).map_err(|error| match error {
            StoreError::Database { cause, .. } => unusable(cause),
            StoreError::Foreign { .. } => unusable("it is another program's database".into()),
            other => other,
        })?;
        let contents = self.copy_from(&source, replace)?;
        self.finish_erasing().map(|()| contents)
    }

    fn copy_from(&self, source: &Self, replace: bool) -> Result<Contents> {
        let name = |failure: Failure| Failure::Named(failure.of(&self.path));
        self.transact(Access::Everything, |to| {
            if !replace && contents(to)? != Contents::default() {
                return Err(Failure::NotEmpty);
            }
            let changes: Option<i64> = to.one("SELECT max(changes) FROM collections", &[])?;
            to.rows("SELECT id FROM collections", &[])?.into_iter().try_for_each(|id| to.drop_search(id))?;
            TABLES.iter().rev().try_for_each(|(table, _)| to.execute(&format!("DELETE FROM {table}"), &[]))?;
            source.read(|from| copy(from, to, &name)).map_err(Failure::Named)?;
            // A running engine must not take a collection for the one that it has loaded.
            to.execute("UPDATE collections SET changes = changes + ?1", &values![changes.map_or(0, |most| most + 1)])?;
            contents(to)
        })
    }
}

fn contents(database: &dyn Transaction) -> Outcome<Contents> {
    let count = |rows: &str| database.one(&format!("SELECT count(*) FROM {rows}"), &[]);
    Ok(Contents {
        sources: count("sources")?,
        examples: count("examples")?,
        collections: count("collections")?,
        files: count("files")?,
        passages: count("passages")?,
        facts: count(r#"facts WHERE trim("user") != ''"#)?,
    })
}

/// `name` marks a failure as one of `to`.
fn copy(from: &dyn Transaction, to: &dyn Transaction, name: &dyn Fn(Failure) -> Failure) -> Outcome<()> {
    for (table, columns) in TABLES {
        let insert = format!("INSERT INTO {table} ({columns}) VALUES …");
        in_batches(from, &format!("SELECT {columns} FROM {table}"), Ok, |rows| to.insert(&insert, rows).map_err(name))?;
        columns.starts_with("id,").then(|| to.continue_ids(table)).transpose().map_err(name)?;
    }
    for collection in from.rows("SELECT id FROM collections", &[])? {
        to.create_search(collection).map_err(name)?;
        let select = format!(
            "SELECT passages.id, path, title, heading, text, vectors.vector FROM passages CROSS JOIN files CROSS JOIN vectors
             WHERE file = files.id AND vectors.id = passages.vector AND collection = {collection} ORDER BY passages.id"
        );
        let roots = roots(from, collection)?;
        let searchable = |row| {
            let (id, path, title, heading, text, vector): (_, String, String, String, String, _) =
                FromRow::from_row(row)?;
            Ok(Searchable {
                id,
                keywords: keywords(&searched_text(&document_name(&roots, &path), &title, &heading, &text)),
                vector,
            })
        };
        in_batches(from, &select, searchable, |passages| to.index(collection, &passages).map_err(name))?;
        to.finish_indexing(collection).map_err(name)?;
    }
    Ok(())
}

fn in_batches<T>(
    from: &dyn Transaction,
    select: &str,
    read: impl Fn(Vec<crate::values::Value>) -> Outcome<T>,
    keep: impl Fn(Vec<T>) -> Outcome<()>,
) -> Outcome<()> {
    let mut batch = Vec::new();
    from.each(select, &[], &mut |row| {
        batch.push(read(row)?);
        if batch.len() < ROWS_IN_MEMORY { Ok(()) } else { keep(std::mem::take(&mut batch)) }
    })?;
    keep(batch)
}
