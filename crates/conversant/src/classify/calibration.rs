//! Turns logits into probabilities that are right as often as they say, by examples that were held out.

use serde::{Deserialize, Serialize};

use crate::fitted::logistic;

/// Keeps the factors near one when few examples were held out.
const PRIOR: f32 = 10.0;

/// An example's logits under a model that had not seen it, and its labels.
pub(super) type HeldOut<'a> = (Vec<f32>, &'a [usize]);

#[derive(Serialize, Deserialize)]
pub(super) struct Calibration {
    /// On the logits, before their softmax.
    sharpness: f32,
    /// On the log odds of the chosen label, as in Platt's scaling.
    slope: f32,
    shift: f32,
}

fn softmax(logits: &[f32], sharpness: f32) -> Vec<f32> {
    let largest = logits.iter().copied().fold(f32::MIN, f32::max);
    let shares = logits.iter().map(|logit| (sharpness * (logit - largest)).exp());
    let total: f32 = shares.clone().sum();
    shares.map(|share| share / total).collect()
}

fn surprise(probability: f32) -> f32 {
    -probability.max(1e-6).ln()
}

fn log_odds(share: f32) -> f32 {
    surprise(1.0 - share) - surprise(share)
}

fn least<T: Copy>(choices: impl Iterator<Item = T>, loss: impl Fn(T) -> f32) -> T {
    choices.map(|choice| (choice, loss(choice))).min_by(|a, b| a.1.total_cmp(&b.1)).expect("some choices").0
}

impl Calibration {
    /// `choose` picks a label by the shares.
    pub fn fit(held_out: &[HeldOut], choose: impl Fn(&[f32]) -> usize) -> Self {
        let factors = || (-14..=14).map(|step| 1.05f32.powi(step));
        let sharpness = least(factors(), |factor| {
            let surprises = held_out.iter().map(|(logits, gold)| {
                let shares = softmax(logits, factor);
                gold.iter().map(|&label| surprise(shares[label])).sum::<f32>() / gold.len() as f32
            });
            surprises.sum::<f32>() + PRIOR * factor.ln().powi(2)
        });
        let guesses = Vec::from_iter(held_out.iter().map(|(logits, gold)| {
            let shares = softmax(logits, sharpness);
            (log_odds(shares[choose(&shares)]), if gold.contains(&choose(&shares)) { 1.0 } else { -1.0 })
        }));
        let pairs = factors().flat_map(|slope| (-12..=12i8).map(move |step| (slope, f32::from(step) / 10.0)));
        let (slope, shift) = least(pairs, |(slope, shift)| {
            let surprises = guesses.iter().map(|(odds, sign)| surprise(logistic(sign * (slope * odds + shift))));
            surprises.sum::<f32>() + PRIOR * (slope.ln().powi(2) + shift * shift)
        });
        Self { sharpness, slope, shift }
    }

    /// Together they make one.
    pub fn shares(&self, logits: &[f32]) -> Vec<f32> {
        softmax(logits, self.sharpness)
    }

    /// That a chosen label with this `share` is among the right ones.
    pub fn confidence(&self, share: f32) -> f32 {
        logistic(self.slope * log_odds(share) + self.shift)
    }
}
