//! `serve`: the engine behind OpenAI's HTTP interface, with endpoints for documents and a web page.

mod chat;
mod documents;
mod embeddings;
mod memory;
mod metrics;
mod models;
mod queue;

use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use axum::{Json, Router};
use clap::Args;
use conversant::{Engine, RemoteBackbone, Settings};
use serde_json::json;
use tokio::sync::Semaphore;

use crate::answer::announced;
use crate::http::{ApiError, Keys, Site, page};
use metrics::Metrics;

#[derive(Args)]
pub struct Serve {
    /// The address and port; any but a loopback address needs a key
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    /// A key that may chat and read; may be repeated
    #[arg(long, value_name = "KEY", env = "CONVERSANT_API_KEY", hide_env_values = true, value_delimiter = ',')]
    api_key: Vec<String>,
    /// A key that may also change documents, and read and change memory; may be repeated
    #[arg(long, value_name = "KEY", env = "CONVERSANT_ADMIN_KEY", hide_env_values = true, value_delimiter = ',')]
    admin_key: Vec<String>,
    /// A TOML file of keys, each of which may be limited to some collections, to one user or to a rate
    #[arg(long, value_name = "FILE", env = "CONVERSANT_KEYS")]
    keys: Option<PathBuf>,
    /// Requests a minute for each key that has no rate of its own; more get 429
    #[arg(long, value_name = "N")]
    rate_limit: Option<NonZeroU32>,
    /// Requests that may be running or waiting; more get 429 [default: 64, or 256 with --base-url]
    #[arg(long, value_name = "N")]
    queue: Option<NonZeroU16>,
}

/// What every request shares.
struct Server {
    engine: Engine,
    upstream: Option<Arc<RemoteBackbone>>,
    /// The names of those that can run.
    methods: Vec<String>,
    places: Arc<Semaphore>,
    metrics: Metrics,
}

type State = axum::extract::State<Arc<Server>>;

pub async fn run(settings: Settings, serve: Serve) -> Result<()> {
    let Serve { listen, api_key, admin_key, keys, rate_limit, queue } = serve;
    // Before the models, so that a port in use shows at once.
    let site = Site::bind(&listen, Keys::new(api_key, admin_key, keys.as_deref(), rate_limit)?).await?;
    let upstream = settings.base_url.as_ref().map(|_| RemoteBackbone::connect(&settings)).transpose()?.map(Arc::new);
    let engine = announced(match upstream.clone() {
        Some(upstream) => Engine::with_backbone(settings, upstream)?,
        None => Engine::load(settings)?,
    });
    let queue = queue.map_or(if upstream.is_some() { 256 } else { 64 }, NonZeroU16::get);
    let places = Arc::new(Semaphore::new(queue.into()));
    let server = Server { methods: models::usable(&engine), engine, upstream, places, metrics: Metrics::new() };
    tokio::spawn(memory::watch_erasures(server.engine.memory().clone()));
    let routes = routes(&site, Arc::new(server));
    site.serve(routes).await
}

fn routes(site: &Site, server: Arc<Server>) -> Router {
    let open = Router::new()
        .route("/", get(async || page::asset("index.html")))
        .route("/openapi.json", get(async || ([(CONTENT_TYPE, "application/json")], include_str!("openapi.json"))))
        .route("/health", get(async || Json(json!({ "status": "ok" }))));
    let with_key = Router::new()
        .route("/v1/chat/completions", post(chat::complete))
        .route("/v1/explore", post(chat::explore))
        .route("/v1/embeddings", post(embeddings::create))
        .route("/v1/models", get(models::list))
        .route("/v1/models/{*id}", get(models::one))
        .route("/v1/info", get(models::info))
        .route("/v1/documents", get(documents::list).post(documents::upload).delete(documents::remove))
        .route("/v1/documents/sync", post(documents::sync))
        .route("/v1/documents/search", get(documents::search))
        .route("/v1/memory", get(memory::list).post(memory::set).delete(memory::forget))
        .route("/metrics", get(metrics::show))
        .with_state(Arc::clone(&server));
    site.routes(open, with_key).layer(from_fn_with_state(server, metrics::count))
}
