//! Who may ask: no foreign web page, and with keys set, no one without a key.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{FromRequestParts, Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;

use super::keys::forbidden;
use super::{ApiError, Grant, Keys};

/// Refuses a caller whose key has no such right, before the body is read.
macro_rules! right {
    ($name:ident, $has:expr, $message:literal) => {
        pub struct $name;

        impl<S: Sync> FromRequestParts<S> for $name {
            type Rejection = ApiError;

            async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
                let grant = parts.extensions.get::<Arc<Grant>>().map(Arc::as_ref);
                grant.is_some_and($has).then_some(Self).ok_or_else(|| forbidden($message))
            }
        }
    };
}

right!(
    Admin,
    |grant| grant.admin,
    "only an administrator's key may change documents; the server takes one with --admin-key or --keys"
);
right!(
    MemoryKeeper,
    Grant::may_manage_memory,
    "stored memory needs a key that is for one user, or an administrator's that is not limited to collections; the server takes one with --admin-key or --keys"
);

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

pub async fn check_key(keys: State<Arc<Keys>>, mut request: Request, next: Next) -> Result<Response, ApiError> {
    let message = "the key is missing or wrong; send one of this server's as `Authorization: Bearer KEY`";
    let refused = || ApiError::new(StatusCode::UNAUTHORIZED, message).code("invalid_api_key");
    let grant = keys.grant(text(request.headers(), AUTHORIZATION.as_str())).ok_or_else(refused)?;
    grant.spend(Instant::now())?;
    request.extensions_mut().insert(grant);
    Ok(next.run(request).await)
}

/// Without keys the host must be this machine, since a foreign page can point its own name at 127.0.0.1.
pub async fn check_site(has_keys: State<bool>, request: Request, next: Next) -> Result<Response, ApiError> {
    let headers = request.headers();
    let host = text(headers, HOST.as_str()).unwrap_or_default();
    if !*has_keys && !is_loopback(host) {
        let message = "without keys this server answers only as localhost; start it with --api-key to use another name";
        return Err(ApiError::new(StatusCode::FORBIDDEN, message));
    }
    let is_own = |origin: &str| origin.split_once("://").is_some_and(|(_, other)| other.eq_ignore_ascii_case(host));
    // A link from elsewhere may open the page. A proxy may have rewritten the host, but not what the browser says.
    let is_foreign = match text(headers, "sec-fetch-site") {
        Some("same-origin") => false,
        Some("cross-site" | "same-site") => request.uri().path() != "/",
        _ => text(headers, ORIGIN.as_str()).is_some_and(|origin| !is_own(origin)),
    };
    if is_foreign {
        return Err(ApiError::new(StatusCode::FORBIDDEN, "a page of another site may not use this server"));
    }
    Ok(next.run(request).await)
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    })
}
