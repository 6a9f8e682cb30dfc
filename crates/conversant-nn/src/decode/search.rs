//! The sequences of one reply, and how their next tokens are picked: by sampling, or by a beam search.

use rten_simd::SimdOp;
use rten_vecmath::MaxNum;

use super::Decoding;
use super::beams::Beams;
use super::sampler::Sampler;
use crate::{Cache, ModelError, Result};

/// What the decoder has read, in `cache`, and is yet to read.
#[derive(Clone)]
pub(crate) struct Sequence {
    pub tokens: Vec<u32>,
    pub cache: Cache,
    /// What a draft model has read of the same tokens, which may be fewer.
    pub draft_cache: Option<Cache>,
    reply_start: usize,
}

impl Sequence {
    pub fn reply(&self) -> &[u32] {
        &self.tokens[self.reply_start..]
    }
}

enum Picker {
    Sample(Box<Sampler>),
    Beams(Beams),
}

pub(crate) struct Search {
    /// One, or the live beams.
    pub sequences: Vec<Sequence>,
    pub decoding: Decoding,
    picker: Picker,
}

impl Search {
    pub fn new(prompt: &[u32], decoding: Decoding, cache: Cache, tokens: Vec<u32>) -> Self {
        Self {
            picker: match decoding.beams {
                1 => Picker::Sample(Box::new(Sampler::new(&decoding, prompt))),
                width => Picker::Beams(Beams::new(width)),
            },
            sequences: vec![Sequence { reply_start: tokens.len(), tokens, cache, draft_cache: None }],
            decoding,
        }
    }

    /// Takes a row of logits for each sequence. Returns the reply once it is whole, with the token that ended it.
    pub fn advance(&mut self, logits: &mut [Vec<f32>], end_tokens: &[u32]) -> Result<Option<Vec<u32>>> {
        let generated = self.sequences[0].reply().len();
        let mut largest = 0.0;
        for row in logits.iter_mut() {
            if matches!(self.picker, Picker::Beams(_)) {
                Beams::prepare(row);
            }
            if generated < self.decoding.min_tokens {
                for &token in end_tokens {
                    row.get_mut(token as usize).into_iter().for_each(|logit| *logit = f32::NEG_INFINITY);
                }
            }
            largest = MaxNum::new(&row[..]).dispatch();
            if !largest.is_finite() {
                return Err(ModelError::NotANumber);
            }
        }
        let is_last_step = generated + 1 >= self.decoding.max_tokens;
        Ok(match &mut self.picker {
            Picker::Sample(sampler) => {
                let token = sampler.pick(&mut logits[0], largest);
                self.sequences[0].tokens.push(token);
                (is_last_step || end_tokens.contains(&token)).then(|| self.sequences[0].reply().to_vec())
            }
            Picker::Beams(beams) => beams.advance(&mut self.sequences, logits, end_tokens, is_last_step),
        })
    }
}
