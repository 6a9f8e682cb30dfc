//! From logits to text, for many requests at once.

mod batcher;
mod beams;
mod draft;
mod job;
mod prefixes;
mod sampler;
mod search;

pub use batcher::{Batcher, RequestId};
pub(crate) use search::Search;

use crate::{ModelError, Result};

/// How to choose the tokens of a reply, and when to stop.
#[derive(Clone, Debug, PartialEq)]
pub struct Decoding {
    /// The most tokens to generate; fewer when the context fills.
    pub max_tokens: usize,
    /// The model may not end the reply before it has this many tokens.
    pub min_tokens: usize,
    /// Zero is greedy.
    pub temperature: f32,
    /// Samples from the likeliest tokens that together have this share of the probability.
    pub top_p: f32,
    /// Above one, searches with this many beams instead of sampling; the text then comes all at once.
    pub beams: usize,
    /// With a seed, the same prompt gives the same reply whatever else is in the batch.
    pub seed: Option<u64>,
    /// The reply ends before the first of these.
    pub stop: Vec<String>,
}

impl Decoding {
    /// The most beams that a search may have.
    pub const MAX_BEAMS: usize = 64;

    /// The likeliest token each time.
    pub fn greedy(max_tokens: usize) -> Self {
        Self { max_tokens, min_tokens: 0, temperature: 0.0, top_p: 1.0, beams: 1, seed: None, stop: Vec::new() }
    }

    /// Names the first value that is out of range.
    pub fn check(&self) -> Result<()> {
        let rules = [
            (self.max_tokens > 0, "max-tokens must be at least 1"),
            (self.temperature >= 0.0 && self.temperature.is_finite(), "temperature must be 0 or more"),
            (self.top_p > 0.0 && self.top_p <= 1.0, "top-p must be above 0 and at most 1"),
            ((1..=Self::MAX_BEAMS).contains(&self.beams), "beams must be from 1 to 64"),
        ];
        rules.into_iter().try_for_each(|(holds, rule)| if holds { Ok(()) } else { Err(ModelError::BadRequest(rule)) })
    }
}

/// What a request produces: any number of texts, then its end.
#[derive(Debug)]
pub enum Output {
    /// The next part of the reply, which as a whole has no white space at either end.
    Text(String),
    /// The end of the reply.
    Finished(Finish),
    /// The end of a [choice](Batcher::add_choice): a logit for each of its options.
    Logits(Vec<f32>),
    /// The end of a request that failed.
    Failed(std::sync::Arc<ModelError>),
}

/// How a reply ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finish {
    /// Why it ended.
    pub reason: StopReason,
    /// Every token generated, the one that ended it included.
    pub tokens: Vec<u32>,
    /// The prompt's tokens that an earlier request had left in the cache.
    pub cached_tokens: usize,
}

/// Why a reply ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StopReason {
    /// The model ended it, or wrote a stop string.
    Stop,
    /// It reached its limit of tokens or the end of the context.
    Length,
}
