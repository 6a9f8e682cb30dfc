//! What the server and the rating page share: a guarded socket, errors, bodies and the embedded files.

mod error;
mod extract;
mod guard;
mod keys;
pub mod page;

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use axum::Router;
use axum::extract::{DefaultBodyLimit, Path};
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;

use crate::show;
pub use error::ApiError;
pub use extract::{BODY_BYTES, Fields, Texts, in_time, parsed, unreadable};
pub use guard::{Admin, MemoryKeeper};
pub use keys::{Grant, Keys};

/// An address that is listened on, and the keys that open it.
pub struct Site {
    listener: TcpListener,
    keys: Arc<Keys>,
}

impl Site {
    pub async fn bind(address: &str, keys: Keys) -> Result<Self> {
        let first = address.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
        let address = first
            .with_context(|| format!("cannot listen on {address:?}; give a host and a port, such as 127.0.0.1:8080"))?;
        ensure!(
            address.ip().is_loopback() || !keys.is_empty(),
            "other machines can reach {address}, so it needs a key; pass --api-key or set CONVERSANT_API_KEY"
        );
        let taken = |error| anyhow!("cannot listen on {address}: {error}; choose another with --listen");
        Ok(Self { listener: TcpListener::bind(address).await.map_err(taken)?, keys: Arc::new(keys) })
    }

    /// Joins the routes that need no key with those that do, under the limits and guards of both.
    pub fn routes(&self, open: Router, with_key: Router) -> Router {
        let wrong = |status, message| async move || ApiError::new(status, message);
        open.route("/web/{name}", get(async |Path(name): Path<String>| page::asset(&name)))
            .merge(with_key.route_layer(from_fn_with_state(Arc::clone(&self.keys), guard::check_key)))
            .fallback(wrong(StatusCode::NOT_FOUND, "there is no such path; a client's base URL ends with /v1"))
            .method_not_allowed_fallback(wrong(StatusCode::METHOD_NOT_ALLOWED, "this path does not take that method"))
            .layer(DefaultBodyLimit::max(BODY_BYTES))
            .layer(from_fn_with_state(!self.keys.is_empty(), guard::check_site))
    }

    /// Until a signal. The first lets the requests in progress finish, and a second does not.
    pub async fn serve(self, routes: Router) -> Result<()> {
        let address = self.listener.local_addr()?;
        // Each piece of a stream is small, and must not wait for the next.
        let listener = self.listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        let twice = async {
            signal().await;
            show::aside("stopping once the requests in progress have finished; Ctrl-C stops now");
            signal().await;
        };
        show::line(format!("listening on http://{address}"))?;
        tokio::select! {
            biased;
            () = twice => std::process::exit(1),
            served = axum::serve(listener, routes).with_graceful_shutdown(signal()) => Ok(served?),
        }
    }
}

pub async fn signal() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        return tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        };
    }
    let _ = tokio::signal::ctrl_c().await;
}
