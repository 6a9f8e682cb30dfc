//! The store in one SQLite file, with FTS5 for keywords.

mod schema;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use r2d2::{ManageConnection, Pool};
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, ToSql, TransactionBehavior, params_from_iter};

use crate::PassageId;
use crate::error::{BUSY, FULL, Failure};
use crate::sql::{Access, Among, Database, Outcome, Searchable, Transaction};
use crate::values::{Value, values};

const LOCK_WAIT: Duration = Duration::from_secs(60);
const CONNECTIONS: u32 = 16;

pub(crate) struct Sqlite {
    pool: Pool<Opener>,
    /// Writers wait here, without a connection that a reader could use.
    writing: Mutex<()>,
}

/// Without a path, each connection has a database of its own in memory.
struct Opener(Option<PathBuf>);

impl ManageConnection for Opener {
    type Connection = Connection;
    type Error = rusqlite::Error;

    fn connect(&self) -> rusqlite::Result<Connection> {
        let connection = self.0.as_ref().map_or_else(Connection::open_in_memory, Connection::open)?;
        connection.busy_timeout(LOCK_WAIT)?;
        connection.set_prepared_statement_cache_capacity(128);
        connection.pragma_update(None, "foreign_keys", true)?;
        // Pages that are given up, as when a table outgrows its first, would otherwise keep a copy of a fact.
        connection.pragma_update(None, "secure_delete", true)?;
        Ok(connection)
    }

    fn is_valid(&self, _: &mut Connection) -> rusqlite::Result<()> {
        Ok(())
    }

    fn has_broken(&self, _: &mut Connection) -> bool {
        false
    }
}

impl Sqlite {
    pub fn open(path: Option<&Path>) -> Outcome<Self> {
        let opener = Opener(path.map(Path::to_owned));
        // The pool would keep trying, and tell the cause only at its time limit.
        opener.connect()?;
        let pool = Pool::builder().max_size(if path.is_some() { CONNECTIONS } else { 1 }).min_idle(Some(1));
        let pool = pool.idle_timeout(None).max_lifetime(None).connection_timeout(LOCK_WAIT).build(opener)?;
        schema::prepare(&mut *pool.get()?)?;
        Ok(Self { pool, writing: Mutex::default() })
    }
}

impl Database for Sqlite {
    fn transact(&self, access: Access, work: &mut dyn FnMut(&dyn Transaction) -> Outcome<()>) -> Outcome<()> {
        let turn =
            (!matches!(access, Access::Read)).then(|| self.writing.lock().unwrap_or_else(PoisonError::into_inner));
        // A reader that later asks for the write lock fails instead of waiting, so a writer takes it first.
        let behavior = if turn.is_some() { TransactionBehavior::Immediate } else { TransactionBehavior::Deferred };
        let mut connection = self.pool.get()?;
        let transaction = connection.transaction_with_behavior(behavior)?;
        work(&transaction)?;
        Ok(transaction.commit()?)
    }

    fn purge(&self) -> Outcome<bool> {
        let _turn = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(self.pool.get()?.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?)
    }

    fn is_shared(&self) -> bool {
        false
    }
}

impl Transaction for rusqlite::Transaction<'_> {
    fn each(&self, sql: &str, parameters: &[Value], on_row: &mut dyn FnMut(Vec<Value>) -> Outcome<()>) -> Outcome<()> {
        let mut statement = self.prepare_cached(sql)?;
        let (columns, mut rows) = (statement.column_count(), statement.query(params_from_iter(parameters))?);
        while let Some(row) = rows.next()? {
            let value = |column| match row.get_ref(column)? {
                ValueRef::Null => Ok(Value::Null),
                ValueRef::Integer(number) => Ok(Value::Integer(number)),
                ValueRef::Real(number) => Ok(Value::Real(number)),
                ValueRef::Text(_) => row.get(column).map(Value::Text),
                ValueRef::Blob(bytes) => Ok(bytes.into()),
            };
            on_row((0..columns).map(value).collect::<rusqlite::Result<_>>()?)?;
        }
        Ok(())
    }

    /// A row of the same size is written where the old one stands. Deleting rows would make SQLite move their
    /// neighbours between pages, and leave copies behind that no later erasure could reach.
    fn blank(&self, column: &str, is_text: bool) -> String {
        if is_text {
            format!("format('%*s', octet_length({column}), '')")
        } else {
            format!("zeroblob(length({column}))")
        }
    }

    fn continue_ids(&self, _: &str) -> Outcome<()> {
        Ok(())
    }

    fn create_search(&self, collection: i64) -> Outcome<()> {
        // A table each, so that one collection's word counts do not sway another's ranking.
        Ok(self.execute_batch(&format!(
            "CREATE VIRTUAL TABLE words_{collection} USING fts5(
                 words, content = '', contentless_delete = 1, tokenize = \"ascii tokenchars '-_^'\")"
        ))?)
    }

    fn drop_search(&self, collection: i64) -> Outcome<()> {
        Ok(self.execute_batch(&format!("DROP TABLE IF EXISTS words_{collection}"))?)
    }

    fn index(&self, collection: i64, passages: &[Searchable]) -> Outcome<()> {
        // A statement with several rows would make FTS5 write out what it has gathered.
        let mut insert =
            self.prepare_cached(&format!("INSERT INTO words_{collection} (rowid, words) VALUES (?, ?)"))?;
        Ok(passages
            .iter()
            .try_for_each(|one| insert.execute((one.id, case_marked(&one.keywords.join(" ")))).map(drop))?)
    }

    fn finish_indexing(&self, _: i64) -> Outcome<()> {
        Ok(())
    }

    fn unindex(&self, collection: i64, passages: &[PassageId]) -> Outcome<()> {
        let mut delete = self.prepare_cached(&format!("DELETE FROM words_{collection} WHERE rowid = ?"))?;
        Ok(passages.iter().try_for_each(|id| delete.execute([id]).map(drop))?)
    }

    fn count_matches(&self, collection: i64, keyword: &str, most: u32) -> Outcome<u32> {
        let select = format!("SELECT count(*) FROM (SELECT 1 FROM words_{collection} WHERE words MATCH ?1 LIMIT ?2)");
        <dyn Transaction>::one(self, &select, &values![phrase(keyword), most])
    }

    fn best_matches(&self, collection: i64, keywords: &[String], among: &Among, count: u32) -> Outcome<Vec<PassageId>> {
        let select = format!(
            "SELECT rowid FROM words_{collection} WHERE words MATCH ?1 AND rowid BETWEEN ?2 AND ?3 ORDER BY rank LIMIT ?4"
        );
        let any = Vec::from_iter(keywords.iter().map(|keyword| phrase(keyword))).join(" OR ");
        <dyn Transaction>::rows(self, &select, &values![any, *among.start(), *among.end(), count])
    }

    fn nearest(&self, _: i64, _: &[f32], _: &Among, _: u32) -> Outcome<Option<Vec<PassageId>>> {
        Ok(None)
    }
}

/// FTS5 folds capitals, so each is marked.
fn case_marked(keyword: &str) -> String {
    keyword.chars().flat_map(|c| [c.is_ascii_uppercase().then_some('^'), Some(c)]).flatten().collect()
}

/// In FTS5's query language.
fn phrase(keyword: &str) -> String {
    format!("\"{}\"", case_marked(keyword).replace('"', "\"\""))
}

impl ToSql for Value {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        let value = match self {
            Self::Null => ValueRef::Null,
            Self::Integer(number) => ValueRef::Integer(*number),
            Self::Real(number) => ValueRef::Real(*number),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Bytes(bytes) => ValueRef::Blob(bytes),
        };
        value.to_sql(parameter)
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        let cause = error.to_string();
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => Self::Database(cause, FULL),
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => Self::damaged(cause),
            Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly) => {
                Self::Database(cause, "check that its folder exists, and that you may write to both")
            }
            Some(ErrorCode::DatabaseBusy) => Self::Unavailable(cause, BUSY),
            _ => Self::Database(cause, BUSY),
        }
    }
}

impl From<r2d2::Error> for Failure {
    fn from(error: r2d2::Error) -> Self {
        Self::Unavailable(error.to_string(), "try again shortly")
    }
}
