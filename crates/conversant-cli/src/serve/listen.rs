//! The socket, from its address to a clean stop.

use std::net::{SocketAddr, ToSocketAddrs};

use anyhow::{Context, Result};
use axum::Router;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;

use crate::show;

pub fn resolve(address: &str) -> Result<SocketAddr> {
    let first = address.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    first.with_context(|| format!("cannot listen on {address:?}; give a host and a port, such as 127.0.0.1:8080"))
}

pub async fn bind(address: SocketAddr) -> Result<TcpListener> {
    let bound = TcpListener::bind(address).await;
    bound.map_err(|error| anyhow::anyhow!("cannot listen on {address}: {error}; choose another with --listen"))
}

/// The first signal lets the requests in progress finish, and a second does not.
pub async fn until_stopped(listener: TcpListener, routes: Router) -> Result<()> {
    show::line(format!("listening on http://{}", listener.local_addr()?))?;
    // Each piece of a stream is small, and must not wait for the next.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let twice = async {
        signal().await;
        show::aside("stopping once the requests in progress have finished; Ctrl-C stops now");
        signal().await;
    };
    tokio::select! {
        biased;
        () = twice => std::process::exit(1),
        served = axum::serve(listener, routes).with_graceful_shutdown(signal()) => Ok(served?),
    }
}

async fn signal() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        return tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        };
    }
    let _ = tokio::signal::ctrl_c().await;
}
