//! Picks one token from a row of logits: the likeliest, or a draw from the nucleus.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rten_simd::SimdOp;
use rten_vecmath::Softmax;
use sha2::{Digest, Sha256};

use super::Decoding;

pub(super) struct Sampler {
    temperature: f32,
    top_p: f32,
    random: StdRng,
}

impl Sampler {
    pub fn new(decoding: &Decoding, prompt: &[u32]) -> Self {
        // Mixing in the prompt keeps the replies of one seeded run from all making the same draws.
        let mut seed = Sha256::new_with_prefix(decoding.seed.unwrap_or_else(rand::random).to_le_bytes());
        prompt.iter().for_each(|token| seed.update(token.to_le_bytes()));
        let random = StdRng::from_seed(seed.finalize().into());
        Self { temperature: decoding.temperature, top_p: decoding.top_p, random }
    }

    /// `largest` is the largest of `logits`, and finite.
    pub fn pick(&mut self, logits: &mut [f32], largest: f32) -> u32 {
        if self.temperature == 0.0 {
            return logits.iter().position(|&logit| logit == largest).unwrap_or_default() as u32;
        }
        logits.iter_mut().for_each(|logit| *logit = (*logit - largest) / self.temperature);
        let probabilities = Softmax::new_mut(logits).dispatch();
        // All tokens below this together have less than is left outside the nucleus, so they need no sorting.
        let floor = (1.0 - self.top_p) / probabilities.len() as f32;
        let mut nucleus: Vec<(u32, f32)> =
            (0..).zip(probabilities.iter().copied()).filter(|&(_, p)| p >= floor).collect();
        if self.top_p < 1.0 {
            nucleus.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        }
        let mut total = 0.0;
        let running_totals = nucleus.iter().map_while(|&(_, probability)| {
            (total < f64::from(self.top_p)).then(|| {
                total += f64::from(probability);
                total
            })
        });
        let running_totals: Vec<f64> = running_totals.collect();
        let draw = self.random.random::<f64>() * total;
        nucleus[running_totals.partition_point(|&total| total <= draw)].0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_follow_the_tempered_probabilities_within_the_nucleus() {
        for (temperature, top_p, want) in [
            (0.0, 0.9, [0.0, 1.0, 0.0, 0.0, 0.0]),
            (1e-30, 1.0, [0.0, 1.0, 0.0, 0.0, 0.0]),
            (1.0, 1.0, [0.1, 0.4, 0.2, 0.3, 0.0]),
            (1.0, 0.65, [0.0, 4.0 / 7.0, 0.0, 3.0 / 7.0, 0.0]),
            (1.0, 0.01, [0.0, 1.0, 0.0, 0.0, 0.0]),
            (0.5, 1.0, [1.0 / 30.0, 16.0 / 30.0, 4.0 / 30.0, 9.0 / 30.0, 0.0]),
        ] {
            let mut sampler = Sampler::new(&Decoding { temperature, top_p, seed: Some(1), ..Decoding::greedy(1) }, &[]);
            let mut shares = [0.0f32; 5];
            for _ in 0..10_000 {
                shares[sampler.pick(&mut [0.1, 0.4, 0.2, 0.3, 0.0].map(f32::ln), 0.4f32.ln()) as usize] += 1e-4;
            }
            for (share, want) in shares.into_iter().zip(want) {
                assert!(
                    (share - want).abs() < 0.02 && (share == 0.0) == (want == 0.0),
                    "{shares:?} at {temperature}, {top_p}"
                );
            }
        }
    }
}
