//! Transactions on one connection, in as few round trips as may be.

use std::cell::RefCell;
use std::collections::HashMap;

use futures::{FutureExt, TryStreamExt};
use pollster::block_on;
use tokio_postgres::{Client, Statement};

use crate::sql::{Access, Outcome, Transaction};
use crate::values::Value;

const KEPT_STATEMENTS: usize = 256;
/// The first half of every advisory lock's key.
const LOCKS: i32 = i32::from_be_bytes(*b"Cnvs");

/// Statistics lag behind an import, so the planner is kept to the indexes. Removed passages stay in the HNSW index until
/// a vacuum, and a search must go on past them. A replica that vanishes in a transaction must not keep its lock.
const SETTINGS: &str = "
    SELECT set_config('search_path', 'conversant, ' || current_setting('search_path'), true);
    SET LOCAL enable_seqscan = off;
    SET LOCAL jit = off;
    SET LOCAL plan_cache_mode = force_custom_plan;
    SET LOCAL hnsw.ef_search = 200;
    SET LOCAL hnsw.iterative_scan = strict_order;
    SET LOCAL lock_timeout = '60s';
    SET LOCAL idle_in_transaction_session_timeout = '60s'";

pub(super) struct Connection {
    client: Client,
    statements: RefCell<HashMap<String, Statement>>,
}

/// Rolls back when it is dropped, also by a panic.
pub(super) struct Session<'a>(&'a Connection);

impl Connection {
    pub fn new(client: Client) -> Self {
        Self { client, statements: RefCell::default() }
    }

    pub fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    pub fn transact(&self, access: Access, work: impl FnOnce(&Session) -> Outcome<()>) -> Outcome<()> {
        let part = |key: u32| {
            format!("SELECT pg_advisory_xact_lock_shared({LOCKS}, 0), pg_advisory_xact_lock({LOCKS}, {key})")
        };
        // A writer must see what was committed before it got its lock.
        let (isolation, lock) = match access {
            Access::Read => ("REPEATABLE READ READ ONLY", String::new()),
            Access::Library => ("READ COMMITTED", part(1)),
            Access::FactsOf(user) => {
                let key = crate::vectors::key(user, "");
                ("READ COMMITTED", part(2 + u32::from_le_bytes([key[0], key[1], key[2], 0])))
            }
            Access::Everything => ("READ COMMITTED", format!("SELECT pg_advisory_xact_lock({LOCKS}, 0)")),
        };
        let session = Session(self);
        session.run(&format!("BEGIN ISOLATION LEVEL {isolation}; {SETTINGS}; {lock}"))?;
        work(&session)?;
        if !matches!(access, Access::Read) {
            session.run("COMMIT")?;
            std::mem::forget(session);
        }
        Ok(())
    }
}

impl Drop for Session<'_> {
    /// The first poll sends the request, ahead of any later one, and nothing waits for its answer.
    fn drop(&mut self) {
        self.0.client.batch_execute("ROLLBACK").now_or_never();
    }
}

impl Session<'_> {
    pub fn run(&self, statements: &str) -> Outcome<()> {
        Ok(block_on(self.0.client.batch_execute(statements))?)
    }

    pub fn sql(&self) -> &dyn Transaction {
        self
    }

    pub fn query(
        &self,
        sql: &str,
        parameters: &[Value],
        on_row: &mut dyn FnMut(Vec<Value>) -> Outcome<()>,
    ) -> Outcome<()> {
        let mut rows = std::pin::pin!(block_on(self.0.client.query_raw(&self.prepared(sql)?, parameters))?);
        while let Some(row) = block_on(rows.try_next())? {
            on_row((0..row.len()).map(|column| row.try_get(column)).collect::<Result<_, _>>()?)?;
        }
        Ok(())
    }

    fn prepared(&self, sql: &str) -> Outcome<Statement> {
        let mut statements = self.0.statements.borrow_mut();
        if !statements.contains_key(sql) {
            if statements.len() == KEPT_STATEMENTS {
                statements.clear();
            }
            statements.insert(sql.to_owned(), block_on(self.0.client.prepare(sql))?);
        }
        Ok(statements[sql].clone())
    }
}
