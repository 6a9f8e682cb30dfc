//! A model that predicts text: a decoder alone, or behind an encoder.

use rayon::prelude::*;
use serde::Deserialize;

use crate::architectures::{Architecture, Network};
use crate::divergence::surprise;
use crate::kernels::Rows;
use crate::layers::{Input, with_values};
use crate::{Cache, Checkpoint, ModelError, Result, Runtime, Step, Tokenizer};

/// A loaded model with its tokenizer. Use a [`Batcher`](crate::Batcher) to generate with it.
pub struct LanguageModel {
    name: String,
    network: Network,
    tokenizer: Tokenizer,
    end_tokens: Vec<u32>,
    runtime: Runtime,
}

#[derive(Deserialize)]
struct EndTokens {
    eos_token_id: Option<OneOrMany>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum OneOrMany {
    One(u32),
    Many(Vec<u32>),
}

impl LanguageModel {
    /// Reads the checkpoint and converts it to the runtime's precision.
    pub fn load(checkpoint: &Checkpoint, runtime: &Runtime) -> Result<Self> {
        let name = checkpoint.name().to_owned();
        let (architecture, model_type) = Architecture::of(checkpoint)?;
        let Some(load_network) = architecture.network_loader() else {
            let instead = "a llama, mistral, qwen2, qwen3, smollm3, gpt2 or t5 model";
            return Err(ModelError::WrongJob { model: name, architecture: model_type, job: "write replies", instead });
        };
        let mut tokenizer = Tokenizer::load(checkpoint)?;
        if architecture == Architecture::Llama {
            tokenizer.load_chat_template(checkpoint)?;
        }
        let mut end_tokens = Vec::from_iter(tokenizer.end_of_turn());
        for config in [Some(checkpoint.config::<EndTokens>()?), checkpoint.json("generation_config.json")?] {
            match config.and_then(|config| config.eos_token_id) {
                Some(OneOrMany::One(token)) => end_tokens.push(token),
                Some(OneOrMany::Many(tokens)) => end_tokens.extend(tokens),
                None => {}
            }
        }
        let network = runtime.run(|| load_network(checkpoint, runtime))?;
        Ok(Self { name, network, tokenizer, end_tokens, runtime: runtime.clone() })
    }

    /// The model's own tokenizer.
    pub fn tokenizer(&self) -> &Tokenizer {
        &self.tokenizer
    }

    /// Whether an encoder reads the prompt, so that the reply takes none of its context.
    pub fn has_encoder(&self) -> bool {
        self.network.encoder.is_some()
    }

    /// The `requested` context if the model has it; without one, 4,096 tokens or the model's own if smaller.
    pub fn context(&self, requested: Option<usize>) -> Result<usize> {
        let limit = self.network.context;
        match requested {
            None => Ok(limit.min(4096)),
            // T5 knows only distances, so it has no last position.
            Some(requested) if requested <= limit || self.has_encoder() => Ok(requested),
            Some(requested) => Err(ModelError::ContextTooLarge { model: self.name.clone(), requested, limit }),
        }
    }

    /// The tokens that `context` leaves for the reply to a prompt; `None` when it leaves none.
    pub fn room(&self, context: usize, prompt_tokens: usize) -> Option<usize> {
        let left = context.checked_sub(prompt_tokens)?;
        Some(if self.has_encoder() { context } else { left }).filter(|&room| room > 0)
    }

    /// For each prompt, a fresh cache and the tokens that the decoder must read before it predicts the reply.
    pub fn start(&self, prompts: &[&[u32]]) -> Result<Vec<(Cache, Vec<u32>)>> {
        let decoder = &self.network.decoder;
        match &self.network.encoder {
            Some((encoder, first_token)) => {
                let caches = self.runtime.run(|| {
                    encoder.in_passes(prompts, |pass| {
                        let lengths: Vec<_> = pass.iter().map(|prompt| prompt.len()).collect();
                        decoder.caches_for(&[(&encoder.encode(pass)?, &lengths)])
                    })
                })?;
                Ok(caches.into_iter().map(|cache| (cache, vec![*first_token])).collect())
            }
            None => Ok(prompts.iter().map(|prompt| (decoder.empty_cache(), prompt.to_vec())).collect()),
        }
    }

    /// Reads every step in one pass, and returns the logits of each prediction asked for, in order.
    pub fn forward(&self, steps: &mut [Step]) -> Result<Vec<Vec<f32>>> {
        if steps.is_empty() {
            return Ok(Vec::new());
        }
        self.runtime.run(|| {
            let logits = self.network.head.forward(Input::Plain(&self.network.decoder.decode(steps)?))?;
            let vocabulary = logits.dim(1)?;
            with_values(&logits, |logits| logits.chunks(vocabulary).map(<[f32]>::to_vec).collect())
        })
    }

    /// The logits that predict each token of `reply` after `prompt`, and the token after the last.
    pub fn logits(&self, prompt: &[u32], reply: &[u32]) -> Result<Vec<Vec<f32>>> {
        let (mut cache, mut tokens) = self.start(&[prompt])?.remove(0);
        tokens.extend(reply);
        self.forward(&mut [Step { tokens: &tokens, cache: &mut cache, predictions: reply.len() + 1 }])
    }

    /// For each prompt and reply, minus the log-probability of the reply, in nats. All are read in one pass.
    pub fn surprises(&self, pairs: &[(&[u32], &[u32])]) -> Result<Vec<f64>> {
        let mut started = self.start(&pairs.iter().map(|(prompt, _)| *prompt).collect::<Vec<_>>())?;
        let steps = started.iter_mut().zip(pairs).filter(|(_, (_, reply))| !reply.is_empty());
        let steps = steps.map(|((cache, tokens), (_, reply))| {
            tokens.extend(&reply[..reply.len() - 1]);
            Step { tokens, cache, predictions: reply.len() }
        });
        let mut rows = self.forward(&mut steps.collect::<Vec<_>>())?;
        let tokens: Vec<_> = pairs.iter().flat_map(|(_, reply)| *reply).collect();
        let each = self
            .runtime
            .run(|| rows.par_iter_mut().zip(tokens).map(|(row, &token)| surprise(row, token)).collect::<Vec<_>>());
        let mut each = each.into_iter();
        Ok(pairs.iter().map(|(_, reply)| each.by_ref().take(reply.len()).sum()).collect())
    }

    /// The threads that it runs on.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// The tokens that end a reply.
    pub fn end_tokens(&self) -> &[u32] {
        &self.end_tokens
    }

    pub(crate) fn can_draft_for(&self, other: &Self, context: usize) -> bool {
        let [own, others] = [self, other].map(|model| model.network.decoder.embedding.tokens.shape().0);
        own == others && context <= self.network.context && !self.has_encoder() && !other.has_encoder()
    }

    pub(crate) fn empty_cache(&self) -> Cache {
        self.network.decoder.empty_cache()
    }

    pub(crate) fn check_tokens(&self, tokens: &[u32]) -> Result<()> {
        self.network.decoder.check_tokens(tokens)
    }

    pub(crate) fn cache_bytes_per_token(&self) -> usize {
        self.network.decoder.cache_bytes_per_token()
    }
}
