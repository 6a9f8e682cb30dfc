//! Errors as OpenAI's clients expect them, with a status that tells them whether to try again.

use std::time::Duration;

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use conversant::{Error, ModelError, StoreError, UpstreamFailure};
use serde_json::{Value, json};

use crate::show;

pub struct ApiError {
    status: StatusCode,
    message: String,
    param: Option<String>,
    code: Option<String>,
    retry_after: Option<Duration>,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string(), param: None, code: None, retry_after: None }
    }

    pub fn bad_param(param: &str, rule: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, format!("`{param}`: {rule}")).param(param)
    }

    pub fn unknown_model(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, message).param("model").code("model_not_found")
    }

    fn param(self, param: &str) -> Self {
        Self { param: Some(param.to_owned()), ..self }
    }

    pub fn code(self, code: &str) -> Self {
        Self { code: Some(code.to_owned()), ..self }
    }

    pub fn retry_after(self, pause: Duration) -> Self {
        Self { retry_after: Some(pause), ..self }
    }

    /// Also logs what is not the caller's fault.
    pub fn into_json(self) -> Value {
        let kind = match self.status {
            StatusCode::UNAUTHORIZED => "authentication_error",
            StatusCode::FORBIDDEN => "permission_error",
            StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
            status if status.is_client_error() => "invalid_request_error",
            _ => {
                show::error(&self.message);
                "server_error"
            }
        };
        json!({ "error": { "message": self.message, "type": kind, "param": self.param, "code": self.code } })
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let header = match self.status {
            StatusCode::UNAUTHORIZED => Some([(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))]),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Some([(
                RETRY_AFTER,
                self.retry_after.map_or(1, |pause| (pause.as_secs_f64().ceil() as u64).max(1)).into(),
            )]),
            _ => None,
        };
        (self.status, header, Json(self.into_json())).into_response()
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let with = |status| Self::new(status, &error);
        match &error {
            Error::Unknown { what: "method", .. } => Self::unknown_model(&error),
            Error::Unknown { what: "kind", .. } => with(StatusCode::BAD_REQUEST).param("conversant"),
            Error::Unknown { .. } | Error::NoDocuments | Error::NoSuchFact { .. } => with(StatusCode::NOT_FOUND),
            Error::Invalid { what: "user", .. } => with(StatusCode::BAD_REQUEST).param("user"),
            Error::Invalid { what: "fact" | "collection", .. } | Error::NoExamples { .. } | Error::NoShots { .. } => {
                with(StatusCode::BAD_REQUEST)
            }
            Error::NothingToAnswer => with(StatusCode::BAD_REQUEST).param("messages"),
            Error::TooLong { .. } => with(StatusCode::BAD_REQUEST).param("messages").code("context_length_exceeded"),
            Error::Store(StoreError::Unavailable { .. }) => {
                with(StatusCode::SERVICE_UNAVAILABLE).code("store_unavailable")
            }
            Error::Upload { .. } => with(StatusCode::UNPROCESSABLE_ENTITY).param("file"),
            Error::Model(cause) if matches!(**cause, ModelError::BadRequest(_) | ModelError::Template(_)) => {
                with(StatusCode::BAD_REQUEST)
            }
            Error::Upstream(upstream) => match &upstream.failure {
                UpstreamFailure::Refused {
                    status: status @ (400 | 404 | 413 | 422 | 429),
                    param,
                    code,
                    retry_after,
                    ..
                } => {
                    let status = StatusCode::from_u16(*status).unwrap_or(StatusCode::BAD_GATEWAY);
                    Self { param: param.clone(), code: code.clone(), retry_after: *retry_after, ..with(status) }
                }
                UpstreamFailure::TimedOut(_) => with(StatusCode::GATEWAY_TIMEOUT),
                _ => with(StatusCode::BAD_GATEWAY),
            },
            _ => with(StatusCode::INTERNAL_SERVER_ERROR),
        }
    }
}
