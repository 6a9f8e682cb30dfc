//! Beam search, ranked by mean log-probability and ended by the rule that transformers uses by default.

use rten_simd::SimdOp;
use rten_vecmath::LogSoftmax;

use super::search::Sequence;

pub(super) struct Beams {
    width: usize,
    /// The summed log-probability of each live sequence.
    scores: Vec<f32>,
    /// The best ended replies with their mean log-probabilities, best first.
    ended: Vec<(f32, Vec<u32>)>,
}

impl Beams {
    pub fn new(width: usize) -> Self {
        Self { width, scores: vec![0.0], ended: Vec::new() }
    }

    /// Turns logits into the log-probabilities that [`Self::advance`] takes.
    pub fn prepare(logits: &mut [f32]) {
        LogSoftmax::new_mut(logits).dispatch();
    }

    /// Replaces `live` with its best continuations. Returns the best reply once the search is over.
    pub fn advance(
        &mut self,
        live: &mut Vec<Sequence>,
        log_probabilities: &[Vec<f32>],
        end_tokens: &[u32],
        is_last_step: bool,
    ) -> Option<Vec<u32>> {
        let best_first =
            |a: &(f32, usize, u32), b: &(f32, usize, u32)| b.0.total_cmp(&a.0).then((a.1, a.2).cmp(&(b.1, b.2)));
        let (needed, mut candidates, mut floor) = ((1 + end_tokens.len()) * self.width, Vec::new(), f32::NEG_INFINITY);
        for (beam, (row, score)) in log_probabilities.iter().zip(&self.scores).enumerate() {
            for (token, log_probability) in (0..).zip(row) {
                if score + log_probability > floor {
                    let candidate = (score + log_probability, beam, token);
                    candidates
                        .insert(candidates.partition_point(|kept| best_first(kept, &candidate).is_lt()), candidate);
                    candidates.truncate(needed);
                    floor = candidates.get(needed - 1).map_or(floor, |worst| worst.0);
                }
            }
        }

        let length = (live[0].reply().len() + 1) as f32;
        let (mut next, mut scores) = (Vec::new(), Vec::new());
        for (rank, (score, beam, token)) in candidates.into_iter().enumerate() {
            if is_last_step || end_tokens.contains(&token) {
                if rank < self.width {
                    self.ended.push((score / length, [live[beam].reply(), &[token]].concat()));
                }
            } else if next.len() < self.width {
                let mut sequence = live[beam].clone();
                sequence.tokens.push(token);
                next.push(sequence);
                scores.push(score);
            }
        }
        self.ended.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.ended.truncate(self.width);
        let worst_ended = self.ended.get(self.width - 1).map_or(f32::NEG_INFINITY, |(score, _)| *score);
        if scores.first().is_none_or(|best| best / length <= worst_ended) {
            return Some(self.ended.swap_remove(0).1);
        }
        (*live, self.scores) = (next, scores);
        None
    }
}
