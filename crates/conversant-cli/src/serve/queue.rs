//! Admits a request: to a place among those that are running or waiting, and to its collection.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Query};
use axum::http::StatusCode;
use axum::http::request::Parts;
use conversant::{Engine, Variation};
use serde::Deserialize;
use tokio::sync::OwnedSemaphorePermit;

use super::metrics::InFlight;
use super::{ApiError, Server};
use crate::http::{Grant, parsed};

/// Taken before the body is read, and held for as long as the request's work lasts.
pub struct Place {
    _permit: OwnedSemaphorePermit,
    _counted: InFlight,
    pub grant: Arc<Grant>,
    /// `None` for the server's own.
    pub collection: Option<String>,
}

#[derive(Deserialize)]
struct Named {
    collection: Option<String>,
}

impl FromRequestParts<Arc<Server>> for Place {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, ApiError> {
        let grant = parts.extensions.get::<Arc<Grant>>().cloned().expect("every route with a place is behind the keys");
        let Named { collection } = parsed(Query::try_from_uri(&parts.uri))?;
        let collection = grant.collection(collection, &server.engine.settings().collection)?;
        let full =
            |_| ApiError::new(StatusCode::TOO_MANY_REQUESTS, "the queue is full; try again shortly").code("queue_full");
        let permit = Arc::clone(&server.places).try_acquire_owned().map_err(full)?;
        Ok(Self { _permit: permit, _counted: server.metrics.in_flight(), grant, collection })
    }
}

impl Place {
    /// The work keeps this place until it ends, also when the caller has gone.
    pub async fn blocking<T: Send + 'static>(
        self,
        server: &Arc<Server>,
        work: impl FnOnce(&Engine) -> conversant::Result<T> + Send + 'static,
    ) -> Result<T, ApiError> {
        let engine = server.engine.vary(Variation { collection: self.collection.clone(), ..Variation::default() })?;
        let done = tokio::task::spawn_blocking(move || (work(&engine), self).0).await;
        Ok(done.map_err(|panic| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, panic))??)
    }
}
