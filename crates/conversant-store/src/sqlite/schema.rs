//! The file's format and its version.

use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::LOCK_WAIT;
use crate::error::Failure;
use crate::sql::Outcome;

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"Cnvs");

/// Entry `n` turns format `n` into format `n + 1`. A released entry never changes. Each collection also has an
/// FTS5 table, `words_ID`.
const MIGRATIONS: [&str; 2] = [DOCUMENTS, MEMORY];

const DOCUMENTS: &str = "
    CREATE TABLE vectors (
        id INTEGER PRIMARY KEY,
        key BLOB NOT NULL UNIQUE,
        vector BLOB NOT NULL
    ) STRICT;
    CREATE TABLE sources (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL UNIQUE,
        kind TEXT NOT NULL,
        origin TEXT NOT NULL,
        split TEXT,
        examples INTEGER NOT NULL,
        embedder TEXT NOT NULL,
        fingerprint TEXT NOT NULL
    ) STRICT;
    CREATE TABLE examples (
        id INTEGER PRIMARY KEY,
        source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
        content TEXT NOT NULL,
        knowledge TEXT NOT NULL,
        vector INTEGER NOT NULL REFERENCES vectors
    ) STRICT;
    CREATE INDEX examples_by_source ON examples (source);
    CREATE INDEX examples_by_vector ON examples (vector);
    CREATE TABLE collections (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL UNIQUE,
        embedder TEXT NOT NULL,
        fingerprint TEXT NOT NULL,
        changes INTEGER NOT NULL
    ) STRICT;
    CREATE TABLE roots (
        collection INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
        path TEXT NOT NULL,
        excluded INTEGER NOT NULL,
        PRIMARY KEY (collection, path)
    ) STRICT;
    CREATE TABLE files (
        id INTEGER PRIMARY KEY,
        collection INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
        path TEXT NOT NULL,
        stamp TEXT NOT NULL,
        title TEXT NOT NULL,
        passages INTEGER NOT NULL,
        skipped TEXT,
        UNIQUE (collection, path)
    ) STRICT;
    CREATE TABLE passages (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
        vector INTEGER NOT NULL REFERENCES vectors,
        first_line INTEGER,
        last_line INTEGER,
        page INTEGER,
        row INTEGER,
        heading TEXT NOT NULL,
        text TEXT NOT NULL
    ) STRICT;
    CREATE TABLE names (
        collection INTEGER NOT NULL,
        name TEXT NOT NULL,
        passage INTEGER NOT NULL REFERENCES passages ON DELETE CASCADE,
        PRIMARY KEY (collection, name, passage)
    ) STRICT, WITHOUT ROWID;
    CREATE INDEX passages_by_file ON passages (file);
    CREATE INDEX passages_by_vector ON passages (vector);
    CREATE INDEX names_by_passage ON names (passage);
";

const MEMORY: &str = "
    CREATE TABLE classifiers (
        kind TEXT PRIMARY KEY,
        examples BLOB NOT NULL,
        weights BLOB NOT NULL
    ) STRICT;
    CREATE TABLE facts (
        id INTEGER PRIMARY KEY,
        user TEXT NOT NULL,
        text TEXT NOT NULL,
        aspect TEXT NOT NULL,
        date TEXT NOT NULL,
        fingerprint TEXT NOT NULL,
        confidence REAL NOT NULL,
        vector BLOB NOT NULL
    ) STRICT;
    CREATE INDEX facts_by_user ON facts (user);
    CREATE TABLE heard (digest BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;
    CREATE TABLE erasures (count INTEGER NOT NULL) STRICT;
    INSERT INTO erasures VALUES (0);
";

pub(super) fn prepare(connection: &mut Connection) -> Outcome<()> {
    if format(connection)? == MIGRATIONS.len() {
        return Ok(());
    }
    use_write_ahead_log(connection)?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Read again, since another process may have migrated it while we waited for the lock.
    let steps = MIGRATIONS[format(&transaction)?..].concat();
    let stamp = format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {};", MIGRATIONS.len());
    Ok(transaction.execute_batch(&(steps + &stamp)).and_then(|()| transaction.commit())?)
}

fn format(connection: &Connection) -> Outcome<usize> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    match connection.query_row(query, [], |row| <(i32, u32, u32)>::try_from(row))? {
        (0, 0, 0) => Ok(0),
        (APPLICATION_ID, version, _) if version as usize <= MIGRATIONS.len() => Ok(version as usize),
        (APPLICATION_ID, version, _) => Err(Failure::Newer { found: version as usize, supported: MIGRATIONS.len() }),
        _ => Err(Failure::Foreign),
    }
}

/// Lets readers work while one process writes. SQLite does not wait for the lock that this switch needs.
fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let start = Instant::now();
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && start.elapsed() < LOCK_WAIT => {
                std::thread::sleep(Duration::from_millis(10));
            }
            result => return result,
        }
    }
}
