//! The store in a PostgreSQL database that several machines share.

mod address;
mod schema;
mod search;
mod session;
mod values;

use std::sync::Arc;

use pollster::block_on;
use r2d2::{ManageConnection, Pool};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio_postgres::error::SqlState;

pub(crate) use address::Address;
use session::Connection;

use crate::error::{BUSY, FULL, Failure};
use crate::sql::{Access, Database, Outcome, Transaction};

const CONNECTIONS: u32 = 16;

pub(crate) struct Postgres(Pool<Connector>);

/// The connections run on a thread of their own, so that a caller may block inside any async runtime or none.
struct Connector {
    address: Arc<Address>,
    thread: Handle,
    _alive: oneshot::Sender<()>,
}

impl ManageConnection for Connector {
    type Connection = Connection;
    type Error = Explained;

    fn connect(&self) -> Result<Connection, Explained> {
        let address = Arc::clone(&self.address);
        let connecting = self.thread.spawn(async move {
            // The library's own limit does not cover a server that accepts a connection and then says nothing.
            let wait = 2 * *address.config.get_connect_timeout().unwrap_or(&address::CONNECT_WAIT);
            let connected = tokio::time::timeout(wait, address.config.connect(address.tls.clone())).await;
            let (client, connection) = connected.map_err(|_| Explained("it does not answer".into()))??;
            tokio::spawn(connection);
            Ok(Connection::new(client))
        });
        block_on(connecting).map_err(|stopped| Explained(stopped.to_string()))?
    }

    /// The connections' thread notices when a server closes one, so no round trip is spent on asking.
    fn is_valid(&self, connection: &mut Connection) -> Result<(), Explained> {
        if self.has_broken(connection) { Err(Explained("the connection was closed".into())) } else { Ok(()) }
    }

    fn has_broken(&self, connection: &mut Connection) -> bool {
        connection.is_closed()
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
        let first = connector.connect().map_err(|Explained(cause)| {
            let remedy = if cause.contains("TLS") {
                "name its certificate authority with sslrootcert=FILE, or on a private network add sslmode=disable"
            } else if cause.contains("password") {
                "check the user and the password in the URL or in PGPASSWORD"
            } else {
                "check the URL, and that the server is running"
            };
            Failure::Unavailable(cause, remedy)
        })?;
        schema::prepare(&first)?;
        let pool = Pool::builder().max_size(CONNECTIONS).min_idle(Some(1)).connection_timeout(address::CONNECT_WAIT);
        Ok(Self(pool.build_unchecked(connector)))
    }
}

impl Database for Postgres {
    fn transact(&self, access: Access, work: &mut dyn FnMut(&dyn Transaction) -> Outcome<()>) -> Outcome<()> {
        self.0.get()?.transact(access, |session| work(session))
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
