//! How a call of an upstream server can fail.

use std::time::Duration;

/// A call of the upstream server that failed. It never holds a key.
#[derive(Debug, thiserror::Error)]
#[error("{host} {failure}")]
pub struct UpstreamError {
    /// The server's host, with its port if the address has one.
    pub host: String,
    /// What happened.
    pub failure: UpstreamFailure,
}

/// How a call of the upstream server failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum UpstreamFailure {
    #[error("cannot be reached: {0}; check the base URL and that the server is running")]
    Unreachable(String),
    #[error("refused the key with status {0}; check CONVERSANT_UPSTREAM_KEY")]
    Unauthorized(u16),
    #[error("answered with status {status}: {message}")]
    Refused { status: u16, message: String, param: Option<String>, code: Option<String>, retry_after: Option<Duration> },
    #[error("was silent for {0} seconds; try again, or raise the upstream time-out")]
    TimedOut(u64),
    #[error("broke off its reply: {0}; try again")]
    Cut(String),
}
