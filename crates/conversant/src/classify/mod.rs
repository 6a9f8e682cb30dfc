//! Labels a text by its vector and its words, with a confidence that is calibrated on examples held out.

mod calibration;
mod fit;
mod linear;
mod words;

use serde::{Deserialize, Serialize};

use calibration::Calibration;
pub(crate) use fit::check_labels;
use linear::{Features, Linear};
use words::Vocabulary;

/// How far a rare label is favoured: zero gives the best accuracy, and one the best mean recall.
const RARITY_BONUS: f32 = 0.4;

#[derive(Serialize, Deserialize)]
pub(crate) struct Classifier {
    /// The fingerprint of the embedder whose vectors it reads.
    pub fingerprint: String,
    labels: Vec<Label>,
    vocabulary: Vocabulary,
    model: Linear,
    calibration: Calibration,
}

#[derive(Serialize, Deserialize)]
struct Label {
    name: String,
    examples: usize,
    /// The direction of its examples' vectors.
    centre: Vec<f32>,
    /// A text further from the centre than this is about something that no example is about.
    least_similarity: f32,
}

pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn choose(labels: &[Label], shares: &[f32]) -> usize {
    let merit = |&label: &usize| shares[label] / (labels[label].examples as f32).powf(RARITY_BONUS);
    (0..labels.len()).max_by(|a, b| merit(a).total_cmp(&merit(b))).unwrap_or(0)
}

impl Classifier {
    /// Each label with its probability; together they make one.
    pub fn probabilities(&self, text: &str, vector: &[f32]) -> Vec<(&str, f32)> {
        self.labels.iter().map(|label| label.name.as_str()).zip(self.shares(text, vector)).collect()
    }

    /// The best label and the chance that it is right. `None` for a text unlike all of that label's examples.
    pub fn guess(&self, text: &str, vector: &[f32]) -> Option<(&str, f32)> {
        let shares = self.shares(text, vector);
        let best = choose(&self.labels, &shares);
        let Label { name, centre, least_similarity, .. } = &self.labels[best];
        (dot(centre, vector) >= *least_similarity).then(|| (name.as_str(), self.calibration.confidence(shares[best])))
    }

    /// Whether `label` is the one that a text gets when it tells nothing.
    pub fn is_commonest(&self, label: &str) -> bool {
        self.labels.iter().max_by_key(|label| label.examples).is_some_and(|commonest| commonest.name == label)
    }

    fn shares(&self, text: &str, vector: &[f32]) -> Vec<f32> {
        let features = Features { vector: vector.to_vec(), words: self.vocabulary.weigh(&words::hashes(text)) };
        self.calibration.shares(&self.model.logits(&features))
    }
}
