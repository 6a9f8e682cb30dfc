//! The seam between the engine and whatever model writes its text.

mod bert2trans;
mod fit;
mod local;
mod prompt;
mod relay;
mod remote;
mod render;
mod scheduler;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::BoxStream;

pub use bert2trans::Bert2transBackbone;
pub(crate) use fit::fit;
pub use local::LocalBackbone;
pub use prompt::{Conversation, FewShot, Note, NotedMessage, Prompt};
pub(crate) use prompt::{NOTES_OPENING, PASSAGE_OPENING, REMEMBERED};
pub use relay::Relay;
pub use remote::RemoteBackbone;

use crate::{Decoding, Dropped, Error, Event, Result, Usage};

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

    /// What the engine may expect of it.
    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    /// Queues `requests` as one batch and yields the text of each as it is produced. Dropping a stream cancels
    /// its request.
    fn submit(&self, requests: Vec<Request>) -> Vec<BoxStream<'static, Result<Piece>>>;

    /// The logit with which it would begin its reply to `request` with each of the `options`; `None` if it cannot tell.
    fn choose(&self, _request: Request, _options: &[&str]) -> BoxFuture<'static, Result<Option<Vec<f32>>>> {
        Box::pin(async { Ok(None) })
    }

    /// Drops whatever it has kept of earlier prompts.
    fn clear_cache(&self) {}

    /// How likely it finds `reply` after `prompt`; `None` if it cannot tell.
    fn score(&self, _prompt: &Prompt, _reply: &str) -> BoxFuture<'static, Result<Option<Likelihood>>> {
        Box::pin(async { Ok(None) })
    }
}

/// What the engine may expect of a backbone. The default is a chat model on a CPU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capabilities {
    /// How many words of passages it reads in an acceptable time.
    pub passage_words: usize,
    /// The beams of its search when the settings name neither those nor a temperature. With one, it samples.
    pub beams: usize,
    /// Whether a task, or a note such as the user's emotion, means anything to it. If not, a method that adds notes late
    /// gives it only the world knowledge.
    pub follows_instructions: bool,
    /// Whether it has a source of its own, such as a glossary, and so should reply where the documents do not answer.
    pub has_own_knowledge: bool,
}

impl Capabilities {
    /// The capabilities of a chat model on a server, which reads a prompt many times faster than a CPU does.
    pub fn of_an_upstream() -> Self {
        Self { passage_words: 1800, ..Self::default() }
    }
}

impl Default for Capabilities {
    fn default() -> Self {
        Self { passage_words: 600, beams: 1, follows_instructions: true, has_own_knowledge: false }
    }
}

/// How likely a model finds a text. Its perplexity is `exp(nats / tokens)`.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Likelihood {
    /// Minus the logarithm of its probability.
    pub nats: f64,
    /// The text's length in that model's tokens.
    pub tokens: usize,
}

/// One call of a backbone.
#[derive(Clone, Debug)]
pub struct Request {
    /// What to continue.
    pub prompt: Prompt,
    /// How to decode the reply.
    pub decoding: Decoding,
    /// Lets the caller end the text early and still get its [`Usage`]. A backbone may ignore it.
    pub stop: StopSignal,
    /// The user that it is for. What is cached for one user must not serve another.
    pub user: Option<String>,
}

impl Request {
    pub(crate) fn new(prompt: Prompt, decoding: Decoding, user: Option<&str>) -> Self {
        Self { prompt, decoding, stop: StopSignal::default(), user: user.map(str::to_owned) }
    }
}

/// Tells a backbone that the reader of its stream wants no more text. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct StopSignal(Arc<AtomicBool>);

impl StopSignal {
    pub(crate) fn stop(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether the reader has no use for more text.
    pub fn is_stopped(&self) -> bool {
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
