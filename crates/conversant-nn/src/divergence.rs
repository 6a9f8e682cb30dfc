//! Logits as probabilities: how surprising a token is, and how far one prediction is from another.

use rten_simd::SimdOp;
use rten_vecmath::Softmax;

/// The Kullback-Leibler divergence, in nats, of the prediction with `logits` from the one with `reference` logits.
pub fn kl_divergence(reference: &[f32], logits: &[f32]) -> f64 {
    log_probabilities(reference).zip(log_probabilities(logits)).map(|(p, q)| p.exp() * (p - q)).sum()
}

/// Minus the logarithm of the probability of `token`. It overwrites `logits`.
pub(crate) fn surprise(logits: &mut [f32], token: u32) -> f64 {
    let (likeliest, largest) =
        logits.iter().copied().enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
    // By way of the likeliest token, whose probability cannot round to zero.
    let behind = f64::from(largest) - f64::from(logits[token as usize]);
    behind - f64::from(Softmax::new_mut(logits).dispatch()[likeliest]).ln()
}

fn log_probabilities(logits: &[f32]) -> impl Iterator<Item = f64> {
    let largest = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let shifted = logits.iter().map(move |&logit| f64::from(logit) - f64::from(largest));
    let log_total = shifted.clone().map(f64::exp).sum::<f64>().ln();
    shifted.map(move |logit| logit - log_total)
}

#[cfg(test)]
mod tests {
    #[test]
    fn divergence_is_weighted_by_the_reference_and_ignores_a_shift() {
        let got = super::kl_divergence(&[7.0, 7.0], &[0.25, 0.75].map(f32::ln));
        assert!((got - 0.5 * (4.0f64 / 3.0).ln()).abs() < 1e-6);
    }
}
