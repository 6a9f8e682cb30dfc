//! The tables in the schema `conversant`, and their version.

use super::session::{Connection, Session};
use crate::error::Failure;
use crate::sql::{Access, Outcome};

/// Entry `n` turns format `n` into format `n + 1`. A released entry never changes. Each collection also has the tables
/// `words_ID` and `points_ID`.
const MIGRATIONS: [&str; 1] = [include_str!("format-1.sql")];

pub(super) fn prepare(connection: &Connection) -> Outcome<()> {
    let mut is_current = false;
    connection.transact(Access::Read, |session| format(session).map(|found| is_current = found == MIGRATIONS.len()))?;
    if is_current {
        return Ok(());
    }
    connection.transact(Access::Everything, |session| {
        // Read again, since another replica may have migrated it while we waited for the lock.
        let steps = MIGRATIONS[format(session)?..].concat();
        if session.sql().one::<String>("SELECT current_setting('server_encoding')", &[])? != "UTF8" {
            return Err(Failure::Database("its encoding is not UTF-8".into(), "create it with ENCODING 'UTF8'"));
        }
        let install =
            "install pgvector 0.8 or later, and have a superuser run CREATE EXTENSION vector in this database";
        session.run("CREATE EXTENSION IF NOT EXISTS vector").map_err(|failure| match failure {
            Failure::Database(cause, _) => Failure::Database(cause, install),
            other => other,
        })?;
        let is_recent =
            "SELECT string_to_array(extversion, '.')::int[] >= '{0,8}' FROM pg_extension WHERE extname = 'vector'";
        if !session.sql().one::<bool>(is_recent, &[])? {
            return Err(Failure::Database("its pgvector is too old".into(), install));
        }
        session.run(&format!("{steps}; UPDATE format SET version = {}", MIGRATIONS.len()))
    })
}

fn format(session: &Session) -> Outcome<usize> {
    let tables: Vec<String> =
        session.sql().rows("SELECT tablename::text FROM pg_tables WHERE schemaname = 'conversant'", &[])?;
    if !tables.iter().any(|table| table == "format") {
        let foreign = Failure::Database("its schema `conversant` has other tables".into(), "choose another database");
        return if tables.is_empty() { Ok(0) } else { Err(foreign) };
    }
    let found = session.sql().one::<u32>("SELECT version FROM conversant.format", &[])? as usize;
    if found <= MIGRATIONS.len() { Ok(found) } else { Err(Failure::Newer { found, supported: MIGRATIONS.len() }) }
}
