//! One request while it runs: its sequences, how it picks their next tokens, and the text so far.

use rten_simd::SimdOp;
use rten_vecmath::MaxNum;

use super::beams::Beams;
use super::sampler::Sampler;
use super::{Decoding, Finish, Output, StopReason};
use crate::text::TextStream;
use crate::{Cache, LanguageModel, ModelError, Result};

/// What the decoder has read, in `cache`, and is yet to read.
#[derive(Clone)]
pub(super) struct Sequence {
    pub tokens: Vec<u32>,
    pub cache: Cache,
    reply_start: usize,
}

impl Sequence {
    pub fn reply(&self) -> &[u32] {
        &self.tokens[self.reply_start..]
    }
}

enum Search {
    Sample(Box<Sampler>),
    Beams(Beams),
}

pub(super) struct Job {
    /// One, or the live beams.
    pub sequences: Vec<Sequence>,
    search: Search,
    text: TextStream,
    decoding: Decoding,
    cached_tokens: usize,
}

impl Job {
    pub fn new(prompt: &[u32], decoding: Decoding, cache: Cache, tokens: Vec<u32>) -> Self {
        Self {
            search: match decoding.beams {
                1 => Search::Sample(Box::new(Sampler::new(&decoding, prompt))),
                width => Search::Beams(Beams::new(width)),
            },
            text: TextStream::new(&decoding.stop),
            cached_tokens: cache.tokens(),
            sequences: vec![Sequence { reply_start: tokens.len(), tokens, cache }],
            decoding,
        }
    }

    pub fn end_soon(&mut self) {
        self.decoding.max_tokens = 0;
    }

    /// Takes a row of logits for each sequence. The last output is [`Output::Finished`] when the job is over.
    pub fn advance(&mut self, model: &LanguageModel, logits: &mut [Vec<f32>]) -> Result<Vec<Output>> {
        let generated = self.sequences[0].reply().len();
        let mut largest = 0.0;
        for row in logits.iter_mut() {
            if matches!(self.search, Search::Beams(_)) {
                Beams::prepare(row);
            }
            if generated < self.decoding.min_tokens {
                for &token in model.end_tokens() {
                    row.get_mut(token as usize).into_iter().for_each(|logit| *logit = f32::NEG_INFINITY);
                }
            }
            largest = MaxNum::new(&row[..]).dispatch();
            if !largest.is_finite() {
                return Err(ModelError::NotANumber);
            }
        }
        let is_last_step = generated + 1 >= self.decoding.max_tokens;
        match &mut self.search {
            Search::Sample(sampler) => {
                let token = sampler.pick(&mut logits[0], largest);
                self.sequences[0].tokens.push(token);
                self.write(model, self.sequences[0].reply().to_vec(), generated, is_last_step)
            }
            Search::Beams(beams) => {
                match beams.advance(&mut self.sequences, logits, model.end_tokens(), is_last_step) {
                    Some(reply) => self.write(model, reply, 0, true),
                    None => Ok(Vec::new()),
                }
            }
        }
    }

    /// Streams the `reply` from its token `from` on.
    fn write(&mut self, model: &LanguageModel, reply: Vec<u32>, from: usize, is_last: bool) -> Result<Vec<Output>> {
        let (mut text, mut ended) = (String::new(), false);
        for &token in &reply[from..] {
            ended = model.end_tokens().contains(&token);
            if !ended {
                text += &self.text.push(model.tokenizer(), token)?;
            }
        }
        let mut finish = None;
        if ended || is_last || self.text.stopped() {
            text += &self.text.finish(model.tokenizer())?;
            let reason = if ended || self.text.stopped() { StopReason::Stop } else { StopReason::Length };
            finish = Some(Output::Finished(Finish { reason, tokens: reply, cached_tokens: self.cached_tokens }));
        }
        Ok((!text.is_empty()).then_some(Output::Text(text)).into_iter().chain(finish).collect())
    }
}
