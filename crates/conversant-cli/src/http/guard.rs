//! Who may ask: no foreign web page, and with keys set, no one without a key.

use std::net::IpAddr;
use std::sync::Arc;

use anyhow::{Result, ensure};
use axum::extract::{FromRequestParts, Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use subtle::ConstantTimeEq;

use super::ApiError;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    User,
    Admin,
}

/// Refuses any other caller, before the body is read.
pub struct Admin;

impl<S: Sync> FromRequestParts<S> for Admin {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let message = "only an administrator's key may change documents or use stored memory; \
                       the server takes one with --admin-key";
        if parts.extensions.get() == Some(&Access::Admin) {
            Ok(Self)
        } else {
            Err(ApiError::new(StatusCode::FORBIDDEN, message))
        }
    }
}

pub struct Keys(Vec<(String, Access)>);

impl Keys {
    pub fn new(users: Vec<String>, admins: Vec<String>) -> Result<Self> {
        let users = users.into_iter().map(|key| (key, Access::User));
        let keys: Vec<_> = users.chain(admins.into_iter().map(|key| (key, Access::Admin))).collect();
        let is_usable = |key: &str| !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(
            keys.iter().all(|(key, _)| is_usable(key)),
            "a key must be visible ASCII, without spaces, and not empty"
        );
        Ok(Self(keys))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn access(&self, headers: &HeaderMap) -> Option<Access> {
        if self.is_empty() {
            return Some(Access::Admin);
        }
        let (scheme, given) = text(headers, AUTHORIZATION.as_str())?.split_once(' ')?;
        let is_given = |key: &str| bool::from(key.as_bytes().ct_eq(given.trim().as_bytes()));
        let granted = self.0.iter().filter(|(key, _)| is_given(key)).map(|(_, access)| *access).max();
        granted.filter(|_| scheme.eq_ignore_ascii_case("bearer"))
    }
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

pub async fn check_key(keys: State<Arc<Keys>>, mut request: Request, next: Next) -> Result<Response, ApiError> {
    let message = "the key is missing or wrong; send one of this server's as `Authorization: Bearer KEY`";
    let refused = || ApiError::new(StatusCode::UNAUTHORIZED, message).code("invalid_api_key");
    let access = keys.access(request.headers()).ok_or_else(refused)?;
    request.extensions_mut().insert(access);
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
