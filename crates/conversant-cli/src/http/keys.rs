//! API keys: what each may do, and how often.

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use axum::http::StatusCode;
use serde::Deserialize;
use subtle::ConstantTimeEq;

use super::ApiError;

const MINUTE: Duration = Duration::from_secs(60);

/// A key with its rights.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Grant {
    key: String,
    #[serde(default)]
    pub admin: bool,
    /// The only ones that it may use, of which the first is its default. Without any, it has the server's.
    pub collections: Option<Vec<String>>,
    /// The only user whom it may speak as.
    pub user: Option<String>,
    requests_per_minute: Option<NonZeroU32>,
    /// When its whole allowance will be back.
    #[serde(skip)]
    rested: Mutex<Option<Instant>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KeyFile {
    keys: Vec<Grant>,
}

impl Grant {
    /// Counts a request. The allowance comes back evenly over a minute, and may be spent at once.
    pub(super) fn spend(&self, now: Instant) -> Result<(), ApiError> {
        let Some(limit) = self.requests_per_minute else { return Ok(()) };
        let mut rested = self.rested.lock().unwrap_or_else(PoisonError::into_inner);
        let later = rested.map_or(now, |rested| rested.max(now)) + MINUTE / limit.get();
        if later > now + MINUTE {
            let message = format!("this key may make {limit} requests a minute; wait, or ask for a higher limit");
            let refusal = ApiError::new(StatusCode::TOO_MANY_REQUESTS, message).code("rate_limit_exceeded");
            return Err(refusal.retry_after(later - (now + MINUTE)));
        }
        *rested = Some(later);
        Ok(())
    }

    /// The collection of a request that may have `named` one; `None` for the server's `own`.
    pub fn collection(&self, named: Option<String>, own: &str) -> Result<Option<String>, ApiError> {
        match (&self.collections, named) {
            (Some(allowed), None) => Ok(allowed.first().cloned()),
            (Some(allowed), Some(name)) if allowed.contains(&name) => Ok(Some(name)),
            (None, named) if named.as_ref().is_none_or(|name| name == own) => Ok(None),
            _ => Err(forbidden(
                "this key may not use that collection; list it under `collections` in the file of --keys",
            )),
        }
    }

    /// The user of a request that may have `named` one.
    pub fn user(&self, named: Option<String>) -> Result<Option<String>, ApiError> {
        match (&self.user, named) {
            (Some(own), Some(name)) if name.trim() != own.trim() => {
                Err(forbidden("this key is for one user, and the request names another; leave out `user`"))
            }
            (own, named) => Ok(own.clone().or(named)),
        }
    }

    /// Memory is not part of any collection, so a key that is limited to some reaches only its own user's.
    pub fn may_manage_memory(&self) -> bool {
        self.user.is_some() || self.admin && self.collections.is_none()
    }
}

pub(super) fn forbidden(message: &str) -> ApiError {
    ApiError::new(StatusCode::FORBIDDEN, message)
}

pub struct Keys {
    grants: Vec<Arc<Grant>>,
    /// Of every caller, when there are no keys.
    open: Arc<Grant>,
}

impl Keys {
    /// `rate` is for the keys that have none of their own.
    pub fn new(users: Vec<String>, admins: Vec<String>, file: Option<&Path>, rate: Option<NonZeroU32>) -> Result<Self> {
        let plain = users.into_iter().filter(|key| !admins.contains(key)).map(|key| (key, false));
        let plain = std::collections::BTreeSet::from_iter(plain.chain(admins.iter().map(|key| (key.clone(), true))));
        let mut grants = Vec::from_iter(plain.into_iter().map(|(key, admin)| Grant { key, admin, ..Grant::default() }));
        if let Some(path) = file {
            let KeyFile { keys } = conversant::read_toml(path)?;
            ensure!(!keys.is_empty(), "{} has no keys; add one under [[keys]]", path.display());
            let is_name = |name: &String| !name.trim().is_empty() && !name.contains(char::is_control);
            for (number, Grant { collections, user, .. }) in (1..).zip(&keys) {
                ensure!(
                    collections.as_ref().is_none_or(|names| !names.is_empty() && names.iter().all(is_name))
                        && user.iter().all(is_name),
                    "`collections` or `user` is blank in key {number} of {}; give names, or leave the line out",
                    path.display()
                );
            }
            grants.extend(keys);
        }
        for (index, Grant { key, .. }) in grants.iter().enumerate() {
            let is_usable = !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic());
            ensure!(is_usable, "a key must be visible ASCII, without spaces, and not empty");
            ensure!(
                grants[..index].iter().all(|other| other.key != *key),
                "a key is given twice; keep one entry for it"
            );
        }
        let shared =
            |grant: Grant| Arc::new(Grant { requests_per_minute: grant.requests_per_minute.or(rate), ..grant });
        Ok(Self {
            grants: grants.into_iter().map(shared).collect(),
            open: shared(Grant { admin: true, ..Grant::default() }),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.grants.is_empty()
    }

    /// For the value of an `Authorization` header.
    pub(super) fn grant(&self, authorization: Option<&str>) -> Option<Arc<Grant>> {
        if self.is_empty() {
            return Some(Arc::clone(&self.open));
        }
        let (_, given) = authorization?.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))?;
        self.grants.iter().find(|grant| grant.key.as_bytes().ct_eq(given.trim().as_bytes()).into()).cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allowance_may_be_spent_at_once_and_comes_back_evenly() {
        let (grant, start) = (Grant { requests_per_minute: NonZeroU32::new(3), ..Grant::default() }, Instant::now());
        let passes =
            [0, 0, 0, 0, 19, 20, 20, 200, 200, 200, 200].map(|at| grant.spend(start + Duration::from_secs(at)).is_ok());
        assert_eq!(passes, [true, true, true, false, false, true, false, true, true, true, false]);
    }
}
