//! HTTP to the upstream server: its key, time-outs, retries, and errors that are safe to show.

use std::time::Duration;

use futures::{Stream, StreamExt};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Response, Url};
use serde_json::Value;

use crate::{Error, Result, Settings, UpstreamError, UpstreamFailure};

const TRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A server that asks for a longer pause is not waited for.
const LONGEST_PAUSE: Duration = Duration::from_secs(20);
const CONNECT_TIME: Duration = Duration::from_secs(10);
const LISTING_TIME: Duration = Duration::from_secs(5);
const RESPONSE_BYTES: usize = 256 << 20;
const MESSAGE_BYTES: usize = 500;

#[derive(Clone)]
pub(super) struct Client {
    http: reqwest::Client,
    base: Url,
    pub host: String,
    /// Whatever an error might echo and must not show.
    secrets: Vec<String>,
    patience: Duration,
}

impl Client {
    pub fn new(settings: &Settings) -> Result<Self> {
        // The address may hold a key, so no error repeats it.
        let invalid = |what, rule: &str| Error::Invalid { what, name: "…".into(), rule: rule.into() };
        let base = settings.base_url.as_deref().and_then(|url| Url::parse(url).ok());
        let mut base = base
            .filter(|url| ["http", "https"].contains(&url.scheme()))
            .ok_or_else(|| invalid("base URL", "it must look like http://localhost:11434/v1"))?;
        let path = base.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
        base.set_path(if path.is_empty() { "/v1" } else { &path });
        let name = base.host_str().unwrap_or_default();
        let host = base.port().map_or_else(|| name.to_owned(), |port| format!("{name}:{port}"));

        let key = settings.upstream_key.as_ref().map(|key| key.0.trim()).filter(|key| !key.is_empty());
        let mut headers = HeaderMap::new();
        if let Some(key) = key {
            let mut value = HeaderValue::from_str(&format!("Bearer {key}"))
                .map_err(|_| invalid("upstream key", "it must be one line of visible characters"))?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        let in_query = base.query_pairs().filter(|(name, _)| name.contains("key")).map(|(_, value)| value.into_owned());
        let secrets = key.into_iter().chain(base.password()).map(str::to_owned).chain(in_query);
        let secrets = secrets.filter(|secret| !secret.is_empty()).collect();

        // Passages go to the host that was named: not where it redirects, nor from this machine through a proxy.
        let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        let http = if ["localhost", "127.0.0.1", "[::1]"].contains(&name) { http.no_proxy() } else { http };
        let http = http.default_headers(headers).connect_timeout(CONNECT_TIME).build();
        let http = http.map_err(|error| Error::Backbone(error.into()))?;
        Ok(Self { http, base, host, secrets, patience: Duration::from_secs(settings.upstream_timeout.get()) })
    }

    fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path()));
        url
    }

    pub fn failed(&self, failure: UpstreamFailure) -> UpstreamError {
        UpstreamError { host: self.host.clone(), failure }
    }

    pub fn cut(&self, cause: &str) -> UpstreamError {
        self.failed(UpstreamFailure::Cut(self.safe(cause)))
    }

    fn safe(&self, text: &str) -> String {
        let text = self.secrets.iter().fold(text.trim().to_owned(), |text, secret| text.replace(secret, "[key]"));
        text[..text.floor_char_boundary(MESSAGE_BYTES)].to_owned()
    }

    /// Gives up on `work` when the server has been silent too long.
    pub async fn waiting<T>(&self, work: impl Future<Output = T>) -> std::result::Result<T, UpstreamError> {
        let timed_out = |_| self.failed(UpstreamFailure::TimedOut(self.patience.as_secs()));
        tokio::time::timeout(self.patience, work).await.map_err(timed_out)
    }

    /// None if the server does not list them.
    pub async fn models(&self) -> Vec<Value> {
        let Ok(response) = self.http.get(self.url("models")).timeout(LISTING_TIME).send().await else {
            return Vec::new();
        };
        self.json(response).await.ok().and_then(|list| list["data"].as_array().cloned()).unwrap_or_default()
    }

    /// A successful response. A time-out is not tried again, as the server may still be working.
    pub async fn post(&self, path: &str, body: &Value) -> std::result::Result<Response, UpstreamError> {
        let mut tries = 0;
        loop {
            let request = self.http.post(self.url(path)).header(CONTENT_TYPE, "application/json");
            let failure = match self.waiting(request.body(body.to_string()).send()).await? {
                Ok(response) if response.status().is_success() => return Ok(response),
                Ok(response) => self.refusal(response).await,
                Err(error) => UpstreamFailure::Unreachable(self.safe(&root_cause(error))),
            };
            let backoff = FIRST_PAUSE * 4u32.pow(tries);
            let pause = match &failure {
                UpstreamFailure::Refused { status: 408 | 409 | 429 | 500.., retry_after, .. } => {
                    retry_after.unwrap_or(backoff)
                }
                UpstreamFailure::Unreachable(_) => backoff,
                _ => Duration::MAX,
            };
            tries += 1;
            if tries == TRIES || pause > LONGEST_PAUSE {
                return Err(self.failed(failure));
            }
            tokio::time::sleep(pause).await;
        }
    }

    async fn refusal(&self, response: Response) -> UpstreamFailure {
        let status = response.status();
        // The message of such a refusal may quote part of the key.
        if matches!(status.as_u16(), 401 | 403) {
            return UpstreamFailure::Unauthorized(status.as_u16());
        }
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let retry_after = retry_after.and_then(|seconds| Duration::try_from_secs_f32(seconds).ok());
        let body = self.json(response).await.unwrap_or_default();
        let field = |name| body["error"][name].as_str().map(|text| self.safe(text));
        let message = self.safe(error_message(&body).or(status.canonical_reason()).unwrap_or_default());
        let (status, param, code) = (status.as_u16(), field("param"), field("code"));
        UpstreamFailure::Refused { status, message, param, code, retry_after }
    }

    pub async fn json(&self, response: Response) -> std::result::Result<Value, UpstreamError> {
        let (mut chunks, mut bytes) = (Box::pin(bounded(response)), Vec::new());
        while let Some(chunk) = self.waiting(chunks.next()).await? {
            bytes.extend_from_slice(&chunk.map_err(|error| self.cut(&error.to_string()))?);
        }
        serde_json::from_slice(&bytes).map_err(|error| self.cut(&format!("it is not JSON ({error})")))
    }
}

/// The body, which fails if it goes on beyond reason.
pub(super) fn bounded(response: Response) -> impl Stream<Item = std::io::Result<bytes::Bytes>> {
    let mut total = 0;
    response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| std::io::Error::other(root_cause(error)))?;
        total += chunk.len();
        let too_long = || std::io::Error::other(format!("it is longer than {} MiB", RESPONSE_BYTES >> 20));
        if total > RESPONSE_BYTES { Err(too_long()) } else { Ok(chunk) }
    })
}

/// Servers put it in one of these places.
pub(super) fn error_message(body: &Value) -> Option<&str> {
    ["/error/message", "/error", "/message", "/detail"].iter().find_map(|place| body.pointer(place)?.as_str())
}

fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
