//! A logistic regression for each label: its training, and its weights in eight bits.

use rand::seq::SliceRandom;
use rand::{SeedableRng, rngs::StdRng};
use serde::{Deserialize, Serialize};

use crate::fitted::logistic;

const WORD_RATE: f32 = 1.0;
/// Over the fourth root of the number of examples: the fewer there are, the more the vector must tell.
const VECTOR_RATE: f32 = 2.2;
const FIRST_SQUARE: f32 = 0.1;
/// Times the root of the number of examples, the L1 penalty on words. Few words tell of a label, and many seem to.
const PENALTY: f32 = 0.003;
/// Small sets get more passes, up to so many, to reach so many steps.
const PASSES: std::ops::RangeInclusive<usize> = 16..=60;
const STEPS: usize = 50_000;

/// A text as a model reads it.
pub(super) struct Features {
    pub vector: Vec<f32>,
    pub words: Vec<(usize, f32)>,
}

impl Features {
    /// Row zero is the bias, and the `words` rows come before those of the vector.
    fn rows(&self, words: usize) -> impl Iterator<Item = (usize, f32)> {
        let vector = (1 + words..).zip(self.vector.iter().copied());
        [(0, 1.0)].into_iter().chain(self.words.iter().map(|&(place, weight)| (1 + place, weight))).chain(vector)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Linear {
    labels: usize,
    words: usize,
    /// A row for each feature, and a column for each label.
    weights: Vec<i8>,
    /// The scale of each row's weights.
    scales: Vec<f32>,
}

fn add_scaled<T: Copy + Into<f32>>(sum: &mut [f32], scale: f32, row: &[T]) {
    sum.iter_mut().zip(row).for_each(|(sum, &value)| *sum += scale * value.into());
}

impl Linear {
    /// Trains by Adagrad, with the weights averaged over the later passes.
    pub fn fit(examples: &[(&Features, &[usize])], words: usize, labels: usize) -> Self {
        let (cells, count) = ((1 + words + examples[0].0.vector.len()) * labels, examples.len() as f32);
        let (mut weights, mut sum, mut squares) = (vec![0.0; cells], vec![0.0; cells], vec![FIRST_SQUARE; cells]);
        for (label, bias) in weights[..labels].iter_mut().enumerate() {
            *bias = ((1 + examples.iter().filter(|(_, gold)| gold.contains(&label)).count()) as f32 / count).ln();
        }
        let passes = (STEPS / examples.len()).clamp(*PASSES.start(), *PASSES.end());
        let (mut order, mut random, vector_rate) =
            (examples.to_vec(), StdRng::seed_from_u64(0), VECTOR_RATE / count.powf(0.25));
        for pass in 0..passes {
            order.shuffle(&mut random);
            for (features, gold) in &order {
                let mut errors = vec![0.0; labels];
                features.rows(words).for_each(|(row, value)| add_scaled(&mut errors, value, &weights[row * labels..]));
                errors
                    .iter_mut()
                    .zip(0..)
                    .for_each(|(error, label)| *error = logistic(*error) - f32::from(gold.contains(&label)));
                for (row, value) in features.rows(words) {
                    let rate = if row > words { vector_rate } else { WORD_RATE };
                    let cells = weights[row * labels..].iter_mut().zip(&mut squares[row * labels..]);
                    for ((weight, square), error) in cells.zip(&errors) {
                        *square += (value * error).powi(2);
                        *weight -= rate * value * error / square.sqrt();
                    }
                }
            }
            for (weight, square) in weights.iter_mut().zip(&squares).skip(labels).take(words * labels) {
                *weight =
                    (weight.abs() - PENALTY * count.sqrt() * WORD_RATE / square.sqrt()).max(0.0).copysign(*weight);
            }
            if pass >= passes / 2 {
                add_scaled(&mut sum, 1.0 / (passes - passes / 2) as f32, &weights);
            }
        }
        let scale = |row: &[f32]| row.iter().fold(f32::MIN_POSITIVE, |most, weight| most.max(weight.abs() / 127.0));
        let scales: Vec<_> = sum.chunks(labels).map(scale).collect();
        let weights = sum.iter().enumerate().map(|(place, weight)| (weight / scales[place / labels]).round() as i8);
        Self { labels, words, weights: weights.collect(), scales }
    }

    pub fn logits(&self, features: &Features) -> Vec<f32> {
        let mut logits = vec![0.0; self.labels];
        for (row, value) in features.rows(self.words) {
            add_scaled(&mut logits, value * self.scales[row], &self.weights[row * self.labels..]);
        }
        logits
    }
}
