//! A model that runs in this process.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, mpsc};

use conversant_nn::{Batcher, Encoded, LanguageModel, MAX_BYTES_PER_TOKEN, ModelError};
use futures::StreamExt;
use futures::channel::oneshot;
use futures::future::BoxFuture;
use futures::stream::BoxStream;

use super::scheduler::{self, Choice, Job, Order};
use super::{Backbone, Likelihood, Piece, Request, render};
use crate::{Error, Prompt, Result, Role};

/// A local model with the one thread that batches its requests. The thread ends after this is dropped.
pub struct LocalBackbone {
    model: Arc<LanguageModel>,
    context: usize,
    is_dialogpt: bool,
    queue: mpsc::Sender<Order>,
    owners: RandomState,
}

impl LocalBackbone {
    /// Without a `context`, 4,096 tokens or the model's own if smaller.
    pub fn new(model: LanguageModel, context: Option<usize>) -> Result<Self> {
        Self::with_batcher(Batcher::new(Arc::new(model), context)?)
    }

    pub(crate) fn with_batcher(batcher: Batcher) -> Result<Self> {
        let model = Arc::clone(batcher.model());
        let (context, (queue, jobs)) = (batcher.context(), mpsc::channel());
        let thread = std::thread::Builder::new().name("scheduler".into());
        thread
            .spawn(move || scheduler::run(batcher, &jobs))
            .map_err(|error| ModelError::Resources(error.to_string()))?;
        Ok(Self { model, context, is_dialogpt: false, queue, owners: RandomState::new() })
    }

    /// Joins the turns of a dialogue with the end token and names no speakers, as DialoGPT was trained.
    pub fn as_dialogpt(self) -> Result<Self> {
        if self.model.tokenizer().has_chat_template() || self.model.has_encoder() || self.model.end_tokens().is_empty()
        {
            return Err(Error::Invalid {
                what: "setting",
                name: "dialogpt".into(),
                rule: "it is for GPT-2 checkpoints".into(),
            });
        }
        Ok(Self { is_dialogpt: true, ..self })
    }

    /// The tokens of `reply` as the model would write it after a prompt, with the one that ends it.
    fn reply_tokens(&self, reply: &str) -> Result<Vec<u32>> {
        let (tokenizer, end) = (self.model.tokenizer(), self.model.end_tokens().first());
        Ok(match () {
            () if self.model.has_encoder() => tokenizer.encode(reply)?,
            () if tokenizer.has_chat_template() || self.is_dialogpt => {
                tokenizer.encode_bare(reply)?.into_iter().chain(end.copied()).collect()
            }
            () => tokenizer.encode_bare(&format!(" {reply}\n"))?,
        })
    }

    /// `None` for a prompt so far beyond the context that counting its tokens would be a waste.
    fn encode(&self, prompt: &Prompt) -> Result<Option<Encoded>> {
        let (tokenizer, most_bytes) = (self.model.tokenizer(), self.context.saturating_mul(MAX_BYTES_PER_TOKEN));
        if let (Prompt::Conversation(conversation), true) = (prompt, self.is_dialogpt) {
            let turns = render::as_bare_turns(conversation);
            let (text, mut tokens) =
                (turns.iter().flat_map(|turn| [turn, "<|endoftext|>"]).collect::<String>(), Vec::new());
            if text.len() > most_bytes {
                return Ok(None);
            }
            for turn in turns {
                tokens.extend(tokenizer.encode_bare(&turn)?.into_iter().chain([self.model.end_tokens()[0]]));
            }
            return Ok(Some(Encoded { text, tokens }));
        }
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
        for Request { prompt, mut decoding, stop, user } in requests {
            if !self.model.tokenizer().has_chat_template() && !self.model.has_encoder() {
                decoding.stop.extend(render::TEXT_STOPS.map(String::from));
            }
            let (pieces, stream) = futures::channel::mpsc::unbounded();
            streams.push(
                match self.encode(&prompt).and_then(|encoded| encoded.ok_or(Error::TooLong { context: self.context })) {
                    Ok(prompt) => {
                        jobs.push(Job { owner: self.owners.hash_one(user), prompt, decoding, stop, pieces });
                        stream.boxed()
                    }
                    Err(error) => futures::stream::iter([Err(error)]).boxed(),
                },
            );
        }
        // Were the scheduler gone, the jobs would be dropped and their streams would close, which is an error.
        let _ = self.queue.send(Order::Run(jobs));
        streams
    }

    fn choose(&self, request: Request, options: &[&str]) -> BoxFuture<'static, Result<Option<Vec<f32>>>> {
        let (sender, logits) = oneshot::channel();
        let choice = || {
            let first_tokens = options.iter().map(|option| Ok(self.reply_tokens(option)?[0]));
            let (options, owner) = (first_tokens.collect::<Result<_>>()?, self.owners.hash_one(&request.user));
            let prompt = self.encode(&request.prompt)?.ok_or(Error::TooLong { context: self.context })?.tokens;
            Ok::<_, Error>(Choice { owner, prompt, options, logits: sender })
        };
        let queued = choice().map(|choice| drop(self.queue.send(Order::Choose(choice))));
        Box::pin(async move {
            queued?;
            logits.await.map_err(|stopped| Error::Backbone(stopped.into()))?.map(Some)
        })
    }

    fn clear_cache(&self) {
        let _ = self.queue.send(Order::ClearCache);
    }

    fn score(&self, prompt: &Prompt, reply: &str) -> BoxFuture<'static, Result<Option<Likelihood>>> {
        let (model, context, (sender, scored)) = (Arc::clone(&self.model), self.context, oneshot::channel());
        let (prompt, reply) = (self.encode(prompt), self.reply_tokens(reply));
        let score = move || {
            let reply = reply?;
            let fits = |prompt: &Encoded| model.room(context, prompt.tokens.len()) >= Some(reply.len());
            let prompt = prompt?.filter(fits).ok_or(Error::TooLong { context })?;
            Ok(Some(Likelihood { nats: model.surprises(&[(&prompt.tokens, &reply)])?[0], tokens: reply.len() }))
        };
        self.model.runtime().spawn(move || drop(sender.send(score())));
        Box::pin(async { scored.await.map_err(|stopped| Error::Backbone(stopped.into()))? })
    }
}
