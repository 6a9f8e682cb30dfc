//! Counts and times for Prometheus. No label holds anything that a caller wrote.

use axum::extract::{MatchedPath, Request};
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use conversant::Turn;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use super::State;

type Counters<const LABELS: usize> = Family<[(&'static str, String); LABELS], Counter>;

pub struct Metrics {
    registry: Registry,
    requests: Counters<2>,
    in_flight: Gauge,
    turns: Counters<1>,
    tokens: Counters<1>,
    turn_seconds: Histogram,
    first_token_seconds: Histogram,
}

/// Counts a request until it is dropped.
pub struct InFlight(Gauge);

impl Drop for InFlight {
    fn drop(&mut self) {
        self.0.dec();
    }
}

impl Metrics {
    pub fn new() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let (mut registry, seconds) =
            (Registry::with_prefix("conversant"), || Histogram::new(exponential_buckets(0.05, 2.0, 13)));
        Self {
            requests: add(&mut registry, "requests", "HTTP responses, by route and status", Family::default()),
            in_flight: add(&mut registry, "requests_in_flight", "Requests running or waiting", Gauge::default()),
            turns: add(&mut registry, "turns", "Finished turns, by grounding", Family::default()),
            tokens: add(&mut registry, "tokens", "Tokens of all calls in finished turns", Family::default()),
            turn_seconds: add(&mut registry, "turn_seconds", "Time to the end of a reply", seconds()),
            first_token_seconds: add(&mut registry, "first_token_seconds", "Time to a reply's first text", seconds()),
            registry,
        }
    }

    pub fn in_flight(&self) -> InFlight {
        self.in_flight.inc();
        InFlight(self.in_flight.clone())
    }

    pub fn observe(&self, turn: &Turn) {
        let grounding = serde_json::json!(turn.grounding).as_str().unwrap_or_default().to_owned();
        self.turns.get_or_create(&[("grounding", grounding)]).inc();
        for usage in turn.calls.iter().map(|call| &call.usage) {
            for (kind, count) in
                [("prompt", usage.prompt_tokens), ("cached", usage.cached_tokens), ("output", usage.output_tokens)]
            {
                self.tokens.get_or_create(&[("kind", kind.into())]).inc_by(count as u64);
            }
        }
        self.turn_seconds.observe(turn.seconds.total);
        self.first_token_seconds.observe(turn.seconds.first_token.unwrap_or(turn.seconds.total));
    }
}

pub async fn count(server: State, request: Request, next: Next) -> Response {
    let route = request.extensions().get().map_or("unknown", MatchedPath::as_str).to_owned();
    let response = next.run(request).await;
    server.metrics.requests.get_or_create(&[("route", route), ("status", response.status().as_str().into())]).inc();
    response
}

pub async fn show(server: State) -> impl IntoResponse {
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &server.metrics.registry).expect("a string takes any text");
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
}
