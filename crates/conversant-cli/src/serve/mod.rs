//! `serve`: the engine behind OpenAI's HTTP interface, with endpoints for documents and a web page.

mod chat;
mod documents;
mod embeddings;
mod error;
mod extract;
mod guard;
mod listen;
mod metrics;
mod models;
mod page;

use std::num::NonZeroU16;
use std::sync::Arc;

use anyhow::{Result, ensure};
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use clap::Args;
use conversant::{Engine, RemoteBackbone, Settings};
use tokio::sync::Semaphore;

use crate::answer::announced;
use error::ApiError;
use guard::Keys;
use metrics::Metrics;

/// Of any request, uploads and inline images included.
const BODY_BYTES: usize = 32 << 20;

#[derive(Args)]
pub struct Serve {
    /// The address and port; any but a loopback address needs a key
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    /// A key that may chat and read; may be repeated
    #[arg(long, value_name = "KEY", env = "CONVERSANT_API_KEY", hide_env_values = true, value_delimiter = ',')]
    api_key: Vec<String>,
    /// A key that may also change documents; may be repeated
    #[arg(long, value_name = "KEY", env = "CONVERSANT_ADMIN_KEY", hide_env_values = true, value_delimiter = ',')]
    admin_key: Vec<String>,
    /// Refuse questions that the documents don't answer, even for a caller with a system prompt or tools
    #[arg(long)]
    strict: bool,
    /// Requests that may be running or waiting; more get 429 [default: 64, or 256 with --base-url]
    #[arg(long, value_name = "N")]
    queue: Option<NonZeroU16>,
}

/// What every request shares.
struct Server {
    engine: Engine,
    upstream: Option<Arc<RemoteBackbone>>,
    keys: Keys,
    strict: bool,
    places: Arc<Semaphore>,
    metrics: Metrics,
}

type State = axum::extract::State<Arc<Server>>;

pub async fn run(settings: Settings, Serve { listen, api_key, admin_key, strict, queue }: Serve) -> Result<()> {
    let (keys, address) = (Keys::new(api_key, admin_key)?, listen::resolve(&listen)?);
    ensure!(
        address.ip().is_loopback() || !keys.is_empty(),
        "other machines can reach {address}, so it needs a key; pass --api-key or set CONVERSANT_API_KEY"
    );
    // Before the models, so that a port in use shows at once.
    let listener = listen::bind(address).await?;
    let upstream = settings.base_url.as_ref().map(|_| RemoteBackbone::connect(&settings)).transpose()?.map(Arc::new);
    let engine = announced(match upstream.clone() {
        Some(upstream) => Engine::with_backbone(settings, upstream)?,
        None => Engine::load(settings)?,
    });
    let queue = queue.map_or(if upstream.is_some() { 256 } else { 64 }, NonZeroU16::get);
    let places = Arc::new(Semaphore::new(queue.into()));
    let server = Server { engine, upstream, keys, strict, places, metrics: Metrics::new() };
    listen::until_stopped(listener, routes(Arc::new(server))).await
}

fn routes(server: Arc<Server>) -> Router {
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
        .route("/metrics", get(metrics::show))
        .layer(from_fn_with_state(Arc::clone(&server), guard::check_key));
    let wrong = |status, message| async move || ApiError::new(status, format!("{message}; see /openapi.json"));
    page::routes()
        .merge(with_key)
        .fallback(wrong(StatusCode::NOT_FOUND, "there is no such path, and those of the API start with /v1"))
        .method_not_allowed_fallback(wrong(StatusCode::METHOD_NOT_ALLOWED, "this path does not take that method"))
        .layer(DefaultBodyLimit::max(BODY_BYTES))
        .layer(from_fn_with_state(!server.keys.is_empty(), guard::check_site))
        .layer(from_fn_with_state(Arc::clone(&server), metrics::count))
        .with_state(server)
}
