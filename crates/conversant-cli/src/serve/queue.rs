//! The bound on requests that are running or waiting.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use conversant::Engine;
use tokio::sync::OwnedSemaphorePermit;

use super::metrics::InFlight;
use super::{ApiError, Server};

/// Taken before the body is read, and held for as long as the request's work lasts.
pub struct Place {
    _permit: OwnedSemaphorePermit,
    _counted: InFlight,
}

impl FromRequestParts<Arc<Server>> for Place {
    type Rejection = ApiError;

    async fn from_request_parts(_: &mut Parts, server: &Arc<Server>) -> Result<Self, ApiError> {
        let full =
            |_| ApiError::new(StatusCode::TOO_MANY_REQUESTS, "the queue is full; try again shortly").code("queue_full");
        let permit = Arc::clone(&server.places).try_acquire_owned().map_err(full)?;
        Ok(Self { _permit: permit, _counted: server.metrics.in_flight() })
    }
}

impl Place {
    /// The work keeps this place until it ends, also when the caller has gone.
    pub async fn blocking<T: Send + 'static>(
        self,
        server: &Arc<Server>,
        work: impl FnOnce(&Engine) -> conversant::Result<T> + Send + 'static,
    ) -> Result<T, ApiError> {
        let server = Arc::clone(server);
        let done = tokio::task::spawn_blocking(move || (work(&server.engine), self).0).await;
        Ok(done.map_err(|panic| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, panic))??)
    }
}
