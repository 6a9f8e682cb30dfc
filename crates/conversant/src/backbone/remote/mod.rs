//! A model behind an OpenAI-compatible server.

mod body;
mod client;
mod quirks;
mod reading;
mod thinking;
mod tokens;

use std::num::NonZeroUsize;
use std::sync::Arc;

use futures::channel::{mpsc, oneshot};
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use serde_json::Value;
use tokio::runtime::Handle;

use super::{Backbone, Capabilities, Piece, Request};
use crate::{Error, Prompt, Result, Settings};
use body::Body;
use client::Client;
use quirks::Quirks;
use reading::Reader;

/// Assumed of a server that does not tell. Ollama's is often no more, and it cuts a longer prompt without a word.
const UNTOLD_CONTEXT: usize = 4096;

/// A remote model, with a thread of its own for the connections so that turns run on any executor. The thread ends
/// after this is dropped.
pub struct RemoteBackbone {
    shared: Arc<Shared>,
    context: usize,
    threads: Handle,
    _alive: oneshot::Sender<()>,
}

struct Shared {
    client: Client,
    model: String,
    quirks: Quirks,
}

impl RemoteBackbone {
    /// For the server at [`Settings::base_url`], which is asked once for its models. If [`Settings::model`] is left at
    /// its default, the server's only model is used. A server that does not answer yet is no error.
    pub fn connect(settings: &Settings) -> Result<Self> {
        if settings.beams > 1 {
            let rule = "a remote model cannot search with beams".into();
            return Err(Error::Invalid { what: "number of beams", name: settings.beams.to_string(), rule });
        }
        let (client, no_thread) = (Client::new(settings)?, |error: std::io::Error| Error::Backbone(error.into()));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(no_thread)?;
        let (threads, (alive, dropped)) = (runtime.handle().clone(), oneshot::channel());
        let (sender, listed) = std::sync::mpsc::channel();
        let asking = client.clone();
        let serve = move || {
            let _ = sender.send(runtime.block_on(asking.models()));
            let _ = runtime.block_on(dropped);
        };
        std::thread::Builder::new().name("upstream".into()).spawn(serve).map_err(no_thread)?;

        let models = listed.recv().unwrap_or_default();
        let named = models.iter().find(|model| model["id"] == *settings.model);
        let chosen = match &models[..] {
            _ if named.is_some() => named,
            [] => None,
            [only] if settings.model == Settings::default().model => Some(only),
            _ if settings.model == Settings::default().model => {
                let names = models.iter().filter_map(|model| model["id"].as_str().map(str::to_owned)).collect();
                return Err(Error::WhichModel { host: client.host.clone(), names });
            }
            _ => None,
        };
        let model = chosen.and_then(|model| model["id"].as_str()).unwrap_or(&settings.model).to_owned();
        let context = settings.context.map(NonZeroUsize::get).or(chosen.and_then(told_context));
        let shared = Arc::new(Shared { client, model, quirks: Quirks::new(settings.completions) });
        Ok(Self { shared, context: context.unwrap_or(UNTOLD_CONTEXT), threads, _alive: alive })
    }

    /// The name by which the server is asked for the model.
    pub fn model(&self) -> &str {
        &self.shared.model
    }

    /// Has the server answer `request` to its `/embeddings`.
    pub async fn embeddings(&self, request: Value) -> Result<Value> {
        let shared = Arc::clone(&self.shared);
        let answer = async move { shared.client.json(shared.client.post("embeddings", &request).await?).await };
        let (work, answer) = answer.remote_handle();
        self.threads.spawn(work);
        Ok(answer.await?)
    }
}

/// Where vLLM, OpenRouter and llama.cpp state it.
fn told_context(model: &Value) -> Option<usize> {
    ["/max_model_len", "/context_length", "/meta/n_ctx"]
        .iter()
        .find_map(|place| usize::try_from(model.pointer(place)?.as_u64()?).ok())
        .filter(|&context| context > 0)
}

impl Shared {
    async fn call(
        &self,
        request: &Request,
        context: usize,
        pieces: &mpsc::UnboundedSender<Result<Piece>>,
    ) -> Result<()> {
        let (body, response) = loop {
            let body = Body::new(request, &self.model, context, &self.quirks);
            match self.client.post(body.path, &body.json).await {
                Err(error) if self.quirks.learn(&body, &error) => {}
                response => break (body, response?),
            }
        };
        let send = |piece| drop(pieces.unbounded_send(Ok(piece)));
        Ok(Reader::new(request, &body, send).read(&self.client, response).await?)
    }
}

impl Backbone for RemoteBackbone {
    fn context(&self) -> usize {
        self.context
    }

    fn host(&self) -> Option<&str> {
        Some(&self.shared.client.host)
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::of_an_upstream()
    }

    fn room(&self, prompt: &Prompt) -> Result<usize> {
        Ok(self.context.saturating_sub(body::prompt_tokens(prompt)))
    }

    fn submit(&self, requests: Vec<Request>) -> Vec<BoxStream<'static, Result<Piece>>> {
        let submit = |request: Request| {
            let (shared, context, (pieces, stream)) = (Arc::clone(&self.shared), self.context, mpsc::unbounded());
            let call = async move {
                if let Err(error) = shared.call(&request, context, &pieces).await {
                    let _ = pieces.unbounded_send(Err(error));
                }
            };
            // Dropping the handle with the stream closes the connection.
            let (work, handle) = call.remote_handle();
            self.threads.spawn(work);
            stream.chain(handle.into_stream().filter_map(|()| std::future::ready(None))).boxed()
        };
        requests.into_iter().map(submit).collect()
    }
}
