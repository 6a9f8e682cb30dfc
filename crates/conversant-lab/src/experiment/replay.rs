//! A backbone that says what it is told to, so that everything around the model can be measured without one.

use std::sync::{Mutex, PoisonError};

use conversant::{Backbone, Capabilities, Piece, Prompt, Request, Result, StopReason, Usage};
use futures::StreamExt;
use futures::stream::BoxStream;

const CONTEXT: usize = 8192;
const BYTES_PER_TOKEN: usize = 4;

/// It holds one reply at a time, since cases with the same messages may have different references.
pub(super) struct Replay {
    /// Present if it stands in for an upstream with this context, and so is given more passages.
    upstream_context: Option<usize>,
    reply: Mutex<String>,
}

impl Replay {
    pub fn new(upstream_context: Option<usize>) -> Self {
        Self { upstream_context, reply: Mutex::default() }
    }

    /// Sets its answer to every conversation from now on.
    pub fn set(&self, reply: &str) {
        reply.clone_into(&mut self.reply.lock().unwrap_or_else(PoisonError::into_inner));
    }
}

/// An estimate, as there is no tokenizer. The names of the fields stand in for a chat template.
fn tokens(prompt: &Prompt) -> usize {
    format!("{prompt:?}").len() / BYTES_PER_TOKEN
}

impl Backbone for Replay {
    fn context(&self) -> usize {
        self.upstream_context.unwrap_or(CONTEXT)
    }

    fn capabilities(&self) -> Capabilities {
        self.upstream_context.map_or_else(Capabilities::default, |_| Capabilities::of_an_upstream())
    }

    fn room(&self, prompt: &Prompt) -> Result<usize> {
        Ok(self.context().saturating_sub(tokens(prompt)))
    }

    fn submit(&self, requests: Vec<Request>) -> Vec<BoxStream<'static, Result<Piece>>> {
        let reply = self.reply.lock().unwrap_or_else(PoisonError::into_inner);
        let answer = |request: Request| {
            // Asked for knowledge, it has none.
            let text = if matches!(request.prompt, Prompt::Conversation(_)) { reply.clone() } else { String::new() };
            let usage = Usage {
                prompt: String::new(),
                prompt_tokens: tokens(&request.prompt),
                cached_tokens: 0,
                output_tokens: text.len() / BYTES_PER_TOKEN,
                finish: StopReason::Stop,
                diverted: false,
                copied: Vec::new(),
            };
            futures::stream::iter([Ok(Piece::Text(text)), Ok(Piece::End(usage))]).boxed()
        };
        requests.into_iter().map(answer).collect()
    }
}
