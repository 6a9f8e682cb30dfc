//! What a request must get before any work is done for it: a place in the queue, and its body within the limits.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::sync::OwnedSemaphorePermit;

use super::{ApiError, BODY_BYTES, Server};

/// A body that never ends would keep its place for ever.
const BODY_TIME: Duration = Duration::from_secs(120);

/// Held for as long as the request's work lasts.
pub struct Place {
    _permit: OwnedSemaphorePermit,
    _counted: super::metrics::InFlight,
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

pub async fn in_time<T>(reading: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
    let late = |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, format!("the body took over {BODY_TIME:?} to arrive"));
    tokio::time::timeout(BODY_TIME, reading).await.map_err(late)?
}

/// For axum's refusal of a body or a query.
pub fn unreadable(status: StatusCode, cause: String) -> ApiError {
    let too_large = format!("the request is larger than the limit of {} MiB", BODY_BYTES >> 20);
    ApiError::new(status, if status == StatusCode::PAYLOAD_TOO_LARGE { too_large } else { cause })
}

/// A body that is a JSON object.
pub struct Fields(pub Map<String, Value>);

impl<S: Send + Sync> FromRequest<S> for Fields {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        let read =
            async { Bytes::from_request(request, state).await.map_err(|no| unreadable(no.status(), no.body_text())) };
        let not_json =
            |error| ApiError::new(StatusCode::BAD_REQUEST, format!("the body must be a JSON object: {error}"));
        serde_json::from_slice(&in_time(read).await?).map(Self).map_err(not_json)
    }
}

impl Fields {
    /// `null` counts as absent.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, ApiError> {
        let value = self.0.get(name).unwrap_or(&Value::Null);
        serde::Deserialize::deserialize(value).map_err(|error| ApiError::bad_param(name, error))
    }

    pub fn required<T: DeserializeOwned>(&self, name: &str) -> Result<T, ApiError> {
        self.get(name)?.ok_or_else(|| ApiError::bad_param(name, "it is required"))
    }
}

#[derive(serde::Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub enum Texts {
    One(String),
    Many(Vec<String>),
}

impl From<Texts> for Vec<String> {
    fn from(texts: Texts) -> Self {
        match texts {
            Texts::One(text) => vec![text],
            Texts::Many(texts) => texts,
        }
    }
}
