//! The store in a PostgreSQL database that several machines share.

mod address;
mod schema;
mod session;
mod values;

use std::sync::Arc;

use pollster::block_on;
use r2d2::{ManageConnection, Pool};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;

pub(crate) use address::Address;
use session::Session;

use crate::error::{BUSY, FULL, Failure};
use crate::sql::{Access, Database, Outcome, Transaction};

const CONNECTIONS: u32 = 16;
/// The first half of every advisory lock's key.
const LOCKS: i32 = i32::from_be_bytes(*b"Cnvs");

/// Set for each transaction, which also works behind a pooler. Statistics lag behind an import, so the planner is kept
/// to the indexes. A replica that vanishes in a transaction must not keep its lock for ever.
const SETTINGS: &str = "
    SELECT set_config('search_path', 'conversant, ' || current_setting('search_path'), true);
    SET LOCAL enable_seqscan = off;
    SET LOCAL jit = off;
    SET LOCAL lock_timeout = '60s';
    SET LOCAL idle_in_transaction_session_timeout = '60s'";

pub(crate) struct Postgres(Pool<Connector>);

/// The connections run on a thread of their own, so that a caller may block inside any async runtime or none.
struct Connector {
    address: Arc<Address>,
    thread: Handle,
    _alive: oneshot::Sender<()>,
}

impl ManageConnection for Connector {
    type Connection = Client;
    type Error = Explained;

    fn connect(&self) -> Result<Client, Explained> {
        let address = Arc::clone(&self.address);
        let connecting = self.thread.spawn(async move {
            // The library's own limit does not cover a server that accepts a connection and then says nothing.
            let wait = 2 * *address.config.get_connect_timeout().unwrap_or(&address::CONNECT_WAIT);
            let connected = tokio::time::timeout(wait, address.config.connect(address.tls.clone())).await;
            let (client, connection) = connected.map_err(|_| Explained("it does not answer".into()))??;
            tokio::spawn(connection);
            Ok(client)
        });
        block_on(connecting).map_err(|stopped| Explained(stopped.to_string()))?
    }

    fn is_valid(&self, client: &mut Client) -> Result<(), Explained> {
        Ok(block_on(client.check_connection())?)
    }

    fn has_broken(&self, client: &mut Client) -> bool {
        client.is_closed()
    }
}

impl Postgres {
    pub fn connect(address: Address) -> Outcome<Self> {
        let no_thread = |error: std::io::Error| Failure::Database(error.to_string(), "free some memory");
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(no_thread)?;
        let (thread, (alive, dropped)) = (runtime.handle().clone(), oneshot::channel());
        std::thread::Builder::new()
            .name("postgres".into())
            .spawn(move || runtime.block_on(dropped))
            .map_err(no_thread)?;
        let connector = Connector { address: Arc::new(address), thread, _alive: alive };
        let mut first = connector.connect().map_err(|Explained(cause)| {
            let remedy = if cause.contains("TLS") {
                "name its certificate authority with sslrootcert=FILE, or on a private network add sslmode=disable"
            } else {
                "check the URL, and that the server is running"
            };
            Failure::Unavailable(cause, remedy)
        })?;
        schema::prepare(&mut first)?;
        let pool = Pool::builder().max_size(CONNECTIONS).min_idle(Some(1)).connection_timeout(address::CONNECT_WAIT);
        Ok(Self(pool.build_unchecked(connector)))
    }
}

/// Rolls back if `work` fails or panics.
fn transact(client: &mut Client, access: Access, work: impl FnOnce(&Session) -> Outcome<()>) -> Outcome<()> {
    let all = format!("SELECT pg_advisory_xact_lock_shared({LOCKS}, 0)");
    // A writer sees what was committed before it got its lock.
    let start = match access {
        Access::Read => "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY".to_owned(),
        _ => "SET TRANSACTION ISOLATION LEVEL READ COMMITTED".to_owned(),
    };
    let lock = match access {
        Access::Read => String::new(),
        Access::Library => format!("{all}; SELECT pg_advisory_xact_lock({LOCKS}, 1)"),
        Access::FactsOf(user) => {
            let key = crate::vectors::key(user, "");
            format!(
                "{all}; SELECT pg_advisory_xact_lock({LOCKS}, {})",
                2 + u32::from_le_bytes([key[0], key[1], key[2], 0])
            )
        }
        Access::Everything => format!("SELECT pg_advisory_xact_lock({LOCKS}, 0)"),
    };
    let session = Session(block_on(client.transaction())?);
    block_on(session.0.batch_execute(&format!("{start}; {SETTINGS}; {lock}")))?;
    work(&session)?;
    Ok(block_on(session.0.commit())?)
}

impl Database for Postgres {
    fn transact(&self, access: Access, work: &mut dyn FnMut(&dyn Transaction) -> Outcome<()>) -> Outcome<()> {
        transact(&mut *self.0.get()?, access, |session| work(session))
    }

    /// Old versions of rows stay until the server's own vacuum, and in its log until that is recycled.
    fn purge(&self) -> Outcome<bool> {
        Ok(false)
    }

    fn is_shared(&self) -> bool {
        true
    }
}

/// An error with its cause, which the library leaves out of its message. The server's details may quote stored text.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Explained(String);

impl From<tokio_postgres::Error> for Explained {
    fn from(error: tokio_postgres::Error) -> Self {
        Self(match (error.as_db_error(), std::error::Error::source(&error)) {
            (Some(refusal), _) => refusal.message().to_owned(),
            (None, Some(cause)) => format!("{error}: {cause}"),
            (None, None) => error.to_string(),
        })
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        let (code, Explained(cause)) = (error.code().cloned(), error.into());
        match code {
            Some(SqlState::DISK_FULL) => Self::Database(cause, FULL),
            Some(SqlState::INSUFFICIENT_PRIVILEGE) => Self::Database(cause, "let this role own the database"),
            Some(SqlState::LOCK_NOT_AVAILABLE | SqlState::T_R_DEADLOCK_DETECTED) => Self::Unavailable(cause, BUSY),
            // These classes are about connections, resources, shutdowns and the state of a standby.
            Some(code) if !["08", "25", "53", "57"].contains(&&code.code()[..2]) => Self::Database(cause, BUSY),
            _ => Self::Unavailable(cause, "try again shortly"),
        }
    }
}
