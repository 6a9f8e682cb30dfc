//! Continuous batching: each step reads the next tokens of every running request in one pass without padding,
//! and requests join and leave between steps.

use std::collections::VecDeque;
use std::sync::Arc;

use rayon::prelude::*;

use super::job::Job;
use super::prefixes::Prefixes;
use super::{Decoding, Output};
use crate::{LanguageModel, ModelError, Result, Step};

/// Prompt tokens in one pass. More gain no speed, and replies in progress wait for the pass.
const PASS_TOKENS: usize = 256;
/// The cache may take this much, or what one full context needs if that is more. Requests in progress may together
/// reserve twice as much, as few reach their limit of tokens.
const CACHE_BYTES: usize = 768 << 20;
/// A pass of up to this many tokens takes little longer than reading the weights, so guesses may fill it.
const CHEAP_TOKENS: usize = 12;
const MAX_RUNNING: usize = 96;

/// Tells a batcher's requests apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RequestId(u64);

struct Waiting {
    id: RequestId,
    owner: u64,
    prompt: Vec<u32>,
    decoding: Decoding,
    options: Vec<u32>,
}

struct Running {
    id: RequestId,
    /// Absent when its cache is not to be kept.
    owner: Option<u64>,
    job: Job,
    /// For a request that writes nothing, the tokens whose logits it wants.
    options: Vec<u32>,
    /// The most tokens that its caches can come to hold.
    reserved: usize,
}

/// Generates for many requests at once. Add requests, then call [`Batcher::step`] until it is idle.
pub struct Batcher {
    model: Arc<LanguageModel>,
    context: usize,
    cache_tokens: usize,
    next_id: u64,
    waiting: VecDeque<Waiting>,
    running: Vec<Running>,
    prefixes: Prefixes,
    drafts: bool,
    draft_model: Option<LanguageModel>,
}

impl Batcher {
    /// `context` is as for [`LanguageModel::context`].
    pub fn new(model: Arc<LanguageModel>, context: Option<usize>) -> Result<Self> {
        let context = model.context(context)?;
        let cache_tokens = context.max(CACHE_BYTES / model.cache_bytes_per_token());
        let (waiting, running, prefixes) = Default::default();
        Ok(Self {
            model,
            context,
            cache_tokens,
            next_id: 0,
            waiting,
            running,
            prefixes,
            drafts: true,
            draft_model: None,
        })
    }

    /// Guesses no tokens from the prompt, and so takes a pass for each. The replies are the same.
    pub fn without_drafts(self) -> Self {
        Self { drafts: false, ..self }
    }

    /// Lets a much smaller `model` with the same tokenizer guess the tokens of a request that runs alone.
    pub fn with_draft_model(self, model: LanguageModel) -> Result<Self> {
        if !model.can_draft_for(&self.model, self.context) {
            return Err(ModelError::BadRequest(
                "a draft model needs the model's vocabulary and context, and no encoder",
            ));
        }
        Ok(Self { draft_model: Some(model), ..self })
    }

    /// The model that it runs.
    pub fn model(&self) -> &Arc<LanguageModel> {
        &self.model
    }

    /// The tokens that a prompt and its reply may have: together, or each for a model with an encoder.
    pub fn context(&self) -> usize {
        self.context
    }

    /// Queues a request. Nothing is computed before the next step.
    pub fn add(&mut self, prompt: Vec<u32>, decoding: Decoding) -> Result<RequestId> {
        self.add_for(0, prompt, decoding)
    }

    /// As [`Self::add`], for a request that shares cached prefixes only with others of the same `owner`.
    pub fn add_for(&mut self, owner: u64, prompt: Vec<u32>, decoding: Decoding) -> Result<RequestId> {
        self.queue(owner, prompt, decoding, Vec::new())
    }

    /// Queues a request that writes nothing, and ends with the [`Output::Logits`] of each of the `options` as the first
    /// token of the reply. Its prompt stays cached like any other.
    pub fn add_choice(&mut self, owner: u64, prompt: Vec<u32>, options: Vec<u32>) -> Result<RequestId> {
        self.model.check_tokens(&options)?;
        self.queue(owner, prompt, Decoding::greedy(1), options)
    }

    fn queue(&mut self, owner: u64, prompt: Vec<u32>, mut decoding: Decoding, options: Vec<u32>) -> Result<RequestId> {
        decoding.check()?;
        self.model.check_tokens(&prompt)?;
        let room = self.model.room(self.context, prompt.len());
        let room = room.ok_or(ModelError::PromptTooLong { tokens: prompt.len(), context: self.context })?;
        decoding.max_tokens = decoding.max_tokens.min(room);
        self.next_id += 1;
        let id = RequestId(self.next_id);
        self.waiting.push_back(Waiting { id, owner, prompt, decoding, options });
        Ok(id)
    }

    /// Makes the next token of a running request its last.
    pub fn end_soon(&mut self, id: RequestId) {
        self.running.iter_mut().filter(|running| running.id == id).for_each(|running| running.job.end_soon());
    }

    /// Stops work on a request. What it has read stays cached.
    pub fn cancel(&mut self, id: RequestId) {
        self.waiting.retain(|waiting| waiting.id != id);
        if let Some(index) = self.running.iter().position(|running| running.id == id) {
            let Running { owner, mut job, .. } = self.running.remove(index);
            // After an encoder, the decoder's tokens alone do not say what its cache holds.
            if let Some(owner) = owner.filter(|_| !self.model.has_encoder()) {
                self.prefixes.keep(owner, job.search.sequences.swap_remove(0));
            }
        }
    }

    /// Drops the cached prefixes, and keeps none of the requests that are running.
    pub fn clear_cache(&mut self) {
        self.prefixes.shrink_to(0);
        self.running.iter_mut().for_each(|running| running.owner = None);
    }

    /// Whether every request has ended.
    pub fn is_idle(&self) -> bool {
        self.waiting.is_empty() && self.running.is_empty()
    }

    /// Runs one pass and returns what it produced.
    pub fn step(&mut self) -> Vec<(RequestId, Output)> {
        let admitted = self.admit();
        let in_pass: Vec<_> =
            self.running.iter().map(|running| running.id).chain(admitted.iter().map(|new| new.id)).collect();
        let runtime = self.model.runtime().clone();
        let outputs = runtime.run(|| self.start(admitted).and_then(|()| self.advance())).unwrap_or_else(|error| {
            // The caches of a pass that broke off are uneven, so none is kept.
            self.running.clear();
            let error = Arc::new(error);
            in_pass.into_iter().map(|id| (id, Output::Failed(Arc::clone(&error)))).collect()
        });
        for (id, _) in outputs.iter().filter(|(_, output)| !matches!(output, Output::Text(_))) {
            self.cancel(*id);
        }
        outputs
    }

    /// Takes waiting requests, in order, while the cache is sure to have room for them.
    fn admit(&mut self) -> Vec<Waiting> {
        let mut reserved: usize = self.running.iter().map(|running| running.reserved).sum();
        let mut admitted = Vec::new();
        while let Some(next) = self.waiting.front() {
            let count = self.running.len() + admitted.len();
            reserved += next.reserved();
            if count > 0 && (count >= MAX_RUNNING || reserved > 2 * self.cache_tokens) {
                break;
            }
            admitted.extend(self.waiting.pop_front());
        }
        admitted
    }

    fn start(&mut self, admitted: Vec<Waiting>) -> Result<()> {
        let prompts: Vec<_> = admitted.iter().map(|waiting| &waiting.prompt[..]).collect();
        let started = self.model.start(&prompts)?;
        for (waiting, (empty, tokens)) in admitted.into_iter().zip(started) {
            let (reserved, cache) =
                (waiting.reserved(), self.prefixes.longest(waiting.owner, &tokens).unwrap_or((empty, None)));
            let job = Job::new(&waiting.prompt, waiting.decoding, cache, tokens);
            self.running.push(Running {
                id: waiting.id,
                owner: Some(waiting.owner),
                job,
                options: waiting.options,
                reserved,
            });
        }
        let reserved: usize = self.running.iter().map(|running| running.reserved).sum();
        // Even under load, the reply that follows a choice must find its prompt cached.
        self.prefixes.shrink_to(self.cache_tokens.saturating_sub(reserved).max(self.context));
        Ok(())
    }

    fn advance(&mut self) -> Result<Vec<(RequestId, Output)>> {
        let (mut steps, mut predictions, mut room) = (Vec::new(), vec![0; self.running.len()], PASS_TOKENS);
        let sequences: usize = self.running.iter().map(|running| running.job.search.sequences.len()).sum();
        let most_guessed = if self.drafts { (CHEAP_TOKENS / sequences.max(1)).saturating_sub(1) } else { 0 };
        for (running, predictions) in self.running.iter_mut().zip(&mut predictions) {
            running.job.draft(most_guessed, self.draft_model.as_ref().filter(|_| sequences == 1))?;
            let wanted = 1 + running.job.guessed;
            for sequence in &mut running.job.search.sequences {
                let unread = &sequence.tokens[sequence.cache.tokens()..];
                // A reply in progress always gets its tokens; prompts share the rest of the pass.
                let count = if unread.len() == wanted { wanted } else { unread.len().min(room) };
                room = room.saturating_sub(count);
                if count > 0 {
                    let finishes = if count == unread.len() { wanted } else { 0 };
                    *predictions += finishes;
                    steps.push(Step { tokens: &unread[..count], cache: &mut sequence.cache, predictions: finishes });
                }
            }
        }
        let mut rows = self.model.forward(&mut steps)?.into_iter();
        let logits: Vec<Vec<_>> = predictions.into_iter().map(|count| rows.by_ref().take(count).collect()).collect();
        let ready = self.running.par_iter_mut().zip(logits).filter(|(_, logits)| !logits.is_empty());
        let outputs = ready.flat_map_iter(|(Running { id, job, options, .. }, mut logits)| {
            let outputs = if options.is_empty() {
                job.advance(&self.model, &mut logits).unwrap_or_else(|error| vec![Output::Failed(error.into())])
            } else {
                vec![Output::Logits(options.iter().map(|&token| logits[0][token as usize]).collect())]
            };
            outputs.into_iter().map(|output| (*id, output))
        });
        Ok(outputs.collect())
    }
}

impl Waiting {
    fn reserved(&self) -> usize {
        self.prompt.len() + self.decoding.beams * self.decoding.max_tokens
    }
}
