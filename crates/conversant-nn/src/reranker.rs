//! A cross-encoder: BERT reads a query and a passage together and scores how well the one answers the other.

use rayon::prelude::*;

use crate::architectures::{Architecture, bert};
use crate::layers::{Input, Linear, Stack, with_values};
use crate::{Checkpoint, ModelError, Result, Runtime, Tokenizer};

/// Scores passages for a query.
pub struct Reranker {
    stack: Stack,
    head: [Linear; 2],
    tokenizer: Tokenizer,
    context: usize,
    runtime: Runtime,
}

impl Reranker {
    /// Reads the checkpoint and converts it to the runtime's precision.
    pub fn load(checkpoint: &Checkpoint, runtime: &Runtime) -> Result<Self> {
        let (architecture, model_type) = Architecture::of(checkpoint)?;
        let wrong_job = || ModelError::WrongJob {
            model: checkpoint.name().to_owned(),
            architecture: model_type.clone(),
            job: "rank passages",
            instead: "a bert cross-encoder such as cross-encoder/ms-marco-MiniLM-L6-v2",
        };
        if architecture != Architecture::Bert {
            return Err(wrong_job());
        }
        let tokenizer = Tokenizer::load(checkpoint)?;
        let bert::Encoder { mut stack, context, head, .. } = runtime.run(|| bert::load(checkpoint, runtime))?;
        stack.embedding.separator = tokenizer.encode("")?.pop();
        Ok(Self { stack, head: head.ok_or_else(wrong_job)?, tokenizer, context, runtime: runtime.clone() })
    }

    /// The model's own tokenizer.
    pub fn tokenizer(&self) -> &Tokenizer {
        &self.tokenizer
    }

    /// A logit for each of the first passages, as many as `budget` tokens pay for and at least one.
    pub fn score(&self, query: &str, passages: &[impl AsRef<str> + Sync], budget: usize) -> Result<Vec<f32>> {
        self.runtime.run(|| {
            let query = self.tokenizer.encode_start(query, self.context / 4)?;
            let pair = |passage: &str| {
                // The passage's own opening token is left out.
                let passage = self.tokenizer.encode_start(passage, self.context - query.len() + 1)?;
                Ok([&query[..], passage.get(1..).unwrap_or_default()].concat())
            };
            let pairs: Vec<Vec<u32>> =
                passages.par_iter().map(|passage| pair(passage.as_ref())).collect::<Result<_>>()?;
            let mut spent = 0;
            let paid = pairs.iter().map(Vec::as_slice).take_while(|pair| {
                spent += pair.len();
                spent <= budget || spent == pair.len()
            });
            self.stack.in_passes(&paid.collect::<Vec<_>>(), |pass| {
                let [pooler, classifier] = &self.head;
                let pooled = pooler.forward(Input::Plain(&self.stack.encode_first_tokens(pass)?))?.tanh()?;
                with_values(&classifier.forward(Input::Plain(&pooled))?, <[f32]>::to_vec)
            })
        })
    }
}
