//! A request's body, within the limits on size and time.

use std::time::Duration;

use axum::body::Bytes;
use axum::extract::rejection::QueryRejection;
use axum::extract::{FromRequest, Query, Request};
use axum::http::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::ApiError;

/// Of any request, uploads and inline images included.
pub const BODY_BYTES: usize = 32 << 20;
/// A body that never ends would keep its place in the queue for ever.
const BODY_TIME: Duration = Duration::from_secs(120);

pub async fn in_time<T>(reading: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
    let late = |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, format!("the body took over {BODY_TIME:?} to arrive"));
    tokio::time::timeout(BODY_TIME, reading).await.map_err(late)?
}

/// For axum's refusal of a body or a query.
pub fn unreadable(status: StatusCode, cause: String) -> ApiError {
    let too_large = format!("the request is larger than the limit of {} MiB", BODY_BYTES >> 20);
    ApiError::new(status, if status == StatusCode::PAYLOAD_TOO_LARGE { too_large } else { cause })
}

pub fn parsed<T>(query: Result<Query<T>, QueryRejection>) -> Result<T, ApiError> {
    query.map(|query| query.0).map_err(|no| unreadable(no.status(), no.body_text()))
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
