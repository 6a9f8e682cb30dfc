//! The seam between the engine and whatever model writes its text.

mod bert2trans;
mod local;
mod remote;
mod render;
mod scheduler;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::BoxStream;

pub use bert2trans::Bert2transBackbone;
pub use local::LocalBackbone;
pub use remote::{Key, RemoteBackbone, UpstreamError, UpstreamFailure};

use crate::{Decoding, Dropped, Error, Event, Prompt, Result, StopReason};

/// A model that continues prompts.
pub trait Backbone: Send + Sync {
    /// The most tokens that it reads.
    fn context(&self) -> usize;

    /// The machine that receives its prompts, if they leave this process.
    fn host(&self) -> Option<&str> {
        None
    }

    /// How many tokens `prompt` leaves for the reply; zero when it does not fit.
    fn room(&self, prompt: &Prompt) -> Result<usize>;

    /// What it would itself leave out of a `prompt` that it has room for.
    fn cuts(&self, _prompt: &Prompt) -> Result<Vec<Dropped>> {
        Ok(Vec::new())
    }

    /// Whether it has knowledge of its own for `message`, so that it may answer where the documents do not.
    fn knows_about(&self, _message: &str) -> bool {
        false
    }

    /// The beams of its search when the settings name neither those nor a temperature. With one, it samples.
    fn beams(&self) -> usize {
        1
    }

    /// Whether a note such as the user's emotion means anything to it. If not, a method that adds such notes late gives
    /// it only the world knowledge.
    fn follows_notes(&self) -> bool {
        true
    }

    /// Queues `requests` as one batch and yields the text of each as it is produced. Dropping a stream cancels
    /// its request.
    fn submit(&self, requests: Vec<Request>) -> Vec<BoxStream<'static, Result<Piece>>>;

    /// Drops whatever it has kept of earlier prompts.
    fn clear_cache(&self) {}

    /// How likely it finds `reply` after `prompt`; `None` if it cannot tell.
    fn score(&self, _prompt: &Prompt, _reply: &str) -> BoxFuture<'static, Result<Option<Likelihood>>> {
        Box::pin(async { Ok(None) })
    }
}

/// How likely a model finds a text. Its perplexity is `exp(nats / tokens)`.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Likelihood {
    /// Minus the logarithm of its probability.
    pub nats: f64,
    /// Its length for that model.
    pub tokens: usize,
}

/// One call of a backbone.
#[derive(Clone, Debug)]
pub struct Request {
    /// What to continue.
    pub prompt: Prompt,
    /// How.
    pub decoding: Decoding,
    /// Lets the caller end the text early and still get its [`Usage`]. A backbone may ignore it.
    pub enough: Enough,
    /// For whom. What is cached for one user must not serve another.
    pub user: Option<String>,
}

impl Request {
    pub(crate) fn new(prompt: Prompt, decoding: Decoding, user: Option<&str>) -> Self {
        Self { prompt, decoding, enough: Enough::default(), user: user.map(str::to_owned) }
    }
}

/// A signal from the reader of a stream. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Enough(Arc<AtomicBool>);

impl Enough {
    pub(crate) fn say(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether the reader has no use for more text.
    pub fn is_said(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// An item of a backbone's stream: any number of texts, then the end.
#[derive(Clone, Debug)]
pub enum Piece {
    /// Whole characters.
    Text(String),
    /// For a [`Relay`](crate::Relay), each chunk or the whole response as the server sent it, less the text.
    Relayed(serde_json::Value),
    /// The last item.
    End(Usage),
}

/// What a finished call read and wrote.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Usage {
    /// As the backbone rendered it.
    pub prompt: String,
    /// All of the prompt's tokens.
    pub prompt_tokens: usize,
    /// Those of them that an earlier call had left in the cache.
    pub cached_tokens: usize,
    /// The tokens generated, with the one that ended the reply.
    pub output_tokens: usize,
    /// Why it ended.
    pub finish: StopReason,
    /// Whether the model called a tool or refused, in place of answering.
    #[serde(skip)]
    pub diverted: bool,
    /// The bytes of its text that a copy gate took from the prompt.
    #[serde(skip)]
    pub copied: Vec<Range<usize>>,
}

/// Reads `stream` to its end, and tells `on_event` of each piece on the way.
pub(crate) async fn collect(
    mut stream: BoxStream<'static, Result<Piece>>,
    mut on_event: impl FnMut(Event),
) -> Result<(String, Usage)> {
    let mut output = String::new();
    while let Some(piece) = stream.next().await {
        match piece? {
            Piece::Text(text) => {
                on_event(Event::Text(&text));
                output += &text;
            }
            Piece::Relayed(part) => on_event(Event::Relayed(&part)),
            Piece::End(usage) => return Ok((output, usage)),
        }
    }
    Err(closed_early())
}

pub(crate) fn closed_early() -> Error {
    Error::Backbone("its stream closed".into())
}
