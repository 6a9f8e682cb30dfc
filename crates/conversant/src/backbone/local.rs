//! A model that runs in this process.

use std::sync::{Arc, mpsc};

use conversant_nn::{Batcher, Encoded, LanguageModel, MAX_BYTES_PER_TOKEN, ModelError};
use futures::StreamExt;
use futures::stream::BoxStream;

use super::scheduler::{self, Job};
use super::{Backbone, Piece, Request, render};
use crate::{Error, Prompt, Result, Role};

/// A local model with the one thread that batches its requests. The thread ends after this is dropped.
pub struct LocalBackbone {
    model: Arc<LanguageModel>,
    context: usize,
    queue: mpsc::Sender<Vec<Job>>,
}

impl LocalBackbone {
    /// Without a `context`, 4,096 tokens or the model's own if smaller.
    pub fn new(model: LanguageModel, context: Option<usize>) -> Result<Self> {
        let model = Arc::new(model);
        let batcher = Batcher::new(Arc::clone(&model), context)?;
        let (context, (queue, jobs)) = (batcher.context(), mpsc::channel());
        let thread = std::thread::Builder::new().name("scheduler".into());
        thread
            .spawn(move || scheduler::run(batcher, &jobs))
            .map_err(|error| ModelError::Resources(error.to_string()))?;
        Ok(Self { model, context, queue })
    }

    /// `None` for a prompt so far beyond the context that counting its tokens would be a waste.
    fn encode(&self, prompt: &Prompt) -> Result<Option<Encoded>> {
        let (tokenizer, most_bytes) = (self.model.tokenizer(), self.context.saturating_mul(MAX_BYTES_PER_TOKEN));
        if !tokenizer.has_chat_template() {
            // T5 has no token for a line break.
            let text = render::as_text(prompt, if self.model.has_encoder() { " " } else { "\n" });
            let tokens = (text.len() <= most_bytes).then(|| tokenizer.encode(&text)).transpose()?;
            return Ok(tokens.map(|tokens| Encoded { text, tokens }));
        }
        let messages = render::as_messages(prompt);
        if messages.iter().map(|(_, text)| text.len()).sum::<usize>() > most_bytes {
            return Ok(None);
        }
        let encode = |messages: &[(Role, String)]| {
            tokenizer.encode_chat(&messages.iter().map(|(role, text)| (role.name(), text.as_str())).collect::<Vec<_>>())
        };
        Ok(Some(match encode(&messages) {
            Err(ModelError::Template(_)) => encode(&render::opened_by_user(messages))?,
            encoded => encoded?,
        }))
    }
}

impl Backbone for LocalBackbone {
    fn context(&self) -> usize {
        self.context
    }

    fn room(&self, prompt: &Prompt) -> Result<usize> {
        Ok(self.encode(prompt)?.and_then(|encoded| self.model.room(self.context, encoded.tokens.len())).unwrap_or(0))
    }

    fn submit(&self, requests: Vec<Request>) -> Vec<BoxStream<'static, Result<Piece>>> {
        let (mut jobs, mut streams) = (Vec::new(), Vec::new());
        for Request { prompt, mut decoding, enough } in requests {
            if !self.model.tokenizer().has_chat_template() && !self.model.has_encoder() {
                decoding.stop.extend(render::TEXT_STOPS.map(String::from));
            }
            let (pieces, stream) = futures::channel::mpsc::unbounded();
            streams.push(
                match self.encode(&prompt).and_then(|encoded| encoded.ok_or(Error::TooLong { context: self.context })) {
                    Ok(prompt) => {
                        jobs.push(Job { prompt, decoding, enough, pieces });
                        stream.boxed()
                    }
                    Err(error) => futures::stream::iter([Err(error)]).boxed(),
                },
            );
        }
        // Were the scheduler gone, the jobs would be dropped and their streams would close, which is an error.
        let _ = self.queue.send(jobs);
        streams
    }
}
