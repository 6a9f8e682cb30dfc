//! The seam between the store's logic and a database: statements that both dialects read, with `?1` for parameters,
//! and the few searches that each does in its own way.

use std::ops::RangeInclusive;

use crate::error::Failure;
use crate::values::{FromRow, Value};
use crate::{Collection, PassageId, VectorIndex};

/// Rows or keys in one statement, so that a distant server is not waited for once for each.
const AT_ONCE: usize = 128;

pub(crate) type Outcome<T> = Result<T, Failure>;

/// What a transaction may change. Those that may change the same thing take turns.
#[derive(Clone, Copy)]
pub(crate) enum Access<'a> {
    Read,
    /// Vectors, sources, classifiers and collections.
    Library,
    #[cfg_attr(not(feature = "postgres"), expect(dead_code))]
    FactsOf(&'a str),
    Everything,
}

pub(crate) trait Database: Send + Sync {
    /// Commits if `work` succeeds. It sees no part of another transaction.
    fn transact(&self, access: Access, work: &mut dyn FnMut(&dyn Transaction) -> Outcome<()>) -> Outcome<()>;
    /// Removes what old versions of facts it can. Returns whether a reader kept it from that.
    fn purge(&self) -> Outcome<bool>;
    /// Whether other machines may use it.
    fn is_shared(&self) -> bool;
}

/// A passage as it is searched.
pub(crate) struct Searchable {
    pub id: PassageId,
    pub keywords: Vec<String>,
    #[cfg_attr(not(feature = "postgres"), expect(dead_code))]
    pub vector: Vec<u8>,
}

pub(crate) trait Transaction {
    fn each(&self, sql: &str, parameters: &[Value], on_row: &mut dyn FnMut(Vec<Value>) -> Outcome<()>) -> Outcome<()>;
    /// What an erased fact's text or bytes in `column` are set to.
    fn blank(&self, column: &str, is_text: bool) -> String;
    /// Makes new rows of `table` get ids after those that were copied into it.
    fn continue_ids(&self, table: &str) -> Outcome<()>;

    fn create_search(&self, collection: i64) -> Outcome<()>;
    fn drop_search(&self, collection: i64) -> Outcome<()>;
    fn index(&self, collection: i64, passages: &[Searchable]) -> Outcome<()>;
    /// Follows any number of calls of [`Self::index`].
    fn finish_indexing(&self, collection: i64) -> Outcome<()>;
    fn unindex(&self, collection: i64, passages: &[PassageId]) -> Outcome<()>;
    /// How many passages have `keyword`, up to `most`.
    fn count_matches(&self, collection: i64, keyword: &str, most: u32) -> Outcome<u32>;
    /// By BM25, best first.
    fn best_matches(&self, collection: i64, keywords: &[String], among: &Among, count: u32) -> Outcome<Vec<PassageId>>;
    /// Nearest first; `None` from a database that leaves this to a [`VectorIndex`].
    fn nearest(&self, collection: i64, query: &[f32], among: &Among, count: u32) -> Outcome<Option<Vec<PassageId>>>;
}

pub(crate) type Among = RangeInclusive<PassageId>;

/// `?first, …` for so many parameters.
pub(crate) fn placeholders(first: usize, count: usize) -> String {
    Vec::from_iter((first..first + count).map(|number| format!("?{number}"))).join(", ")
}

impl dyn Transaction + '_ {
    pub fn execute(&self, sql: &str, parameters: &[Value]) -> Outcome<()> {
        self.each(sql, parameters, &mut |_| Ok(()))
    }

    pub fn for_rows<T: FromRow>(&self, sql: &str, parameters: &[Value], mut on_row: impl FnMut(T)) -> Outcome<()> {
        self.each(sql, parameters, &mut |row| T::from_row(row).map(&mut on_row))
    }

    pub fn rows<T: FromRow>(&self, sql: &str, parameters: &[Value]) -> Outcome<Vec<T>> {
        let mut rows = Vec::new();
        self.for_rows(sql, parameters, |row| rows.push(row)).map(|()| rows)
    }

    pub fn first<T: FromRow>(&self, sql: &str, parameters: &[Value]) -> Outcome<Option<T>> {
        Ok(self.rows(sql, parameters)?.into_iter().next())
    }

    /// For a statement that always gives a row.
    pub fn one<T: FromRow>(&self, sql: &str, parameters: &[Value]) -> Outcome<T> {
        self.first(sql, parameters)?.ok_or_else(|| Failure::damaged("a row is missing"))
    }

    /// The rows, in any order, of a statement in which `(…)` stands for a list of `keys`.
    pub fn rows_in<T: FromRow>(&self, sql: &str, keys: impl IntoIterator<Item = impl Into<Value>>) -> Outcome<Vec<T>> {
        let (keys, mut rows) = (Vec::from_iter(keys.into_iter().map(Into::into)), Vec::new());
        for keys in keys.chunks(AT_ONCE) {
            self.for_rows(&sql.replace('…', &placeholders(1, keys.len())), keys, |row| rows.push(row))?;
        }
        Ok(rows)
    }

    /// Runs a statement in which `…` stands for some `rows` of values.
    pub fn insert<R: AsRef<[Value]>>(&self, sql: &str, rows: impl IntoIterator<Item = R>) -> Outcome<()> {
        let mut rows = rows.into_iter().peekable();
        while let Some(width) = rows.peek().map(|row| row.as_ref().len()) {
            let mut values = Vec::new();
            rows.by_ref().take(AT_ONCE).for_each(|row| values.extend_from_slice(row.as_ref()));
            let lists = (1..=values.len()).step_by(width).map(|first| format!("({})", placeholders(first, width)));
            self.execute(&sql.replace('…', &Vec::from_iter(lists).join(", ")), &values)?;
        }
        Ok(())
    }

    /// The vectors of all of a collection's passages, in the order of their ids.
    pub fn all_vectors(&self, collection: &Collection) -> Outcome<VectorIndex<PassageId>> {
        // SQLite keeps the order of a cross join, which here spares it a sort.
        let select = "SELECT passages.id, vectors.vector FROM passages CROSS JOIN files CROSS JOIN vectors
                      WHERE file = files.id AND vectors.id = passages.vector AND collection = ?1 ORDER BY passages.id";
        let mut index = VectorIndex::default();
        self.for_rows(select, &[collection.id.into()], |(id, vector): (_, Vec<u8>)| index.push(id, &vector))?;
        Ok(index)
    }
}
