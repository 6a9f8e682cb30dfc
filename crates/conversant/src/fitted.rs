//! The weights and thresholds behind ranking, deciding and verifying. `tools/fit.py` fits them to the scores that a trace
//! shows, and writes `fitted.toml`.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::record::Scores;

pub(crate) static FITTED: LazyLock<Fitted> =
    LazyLock::new(|| toml::from_str(include_str!("fitted.toml")).expect("valid fitted weights"));

/// A model named `…_by_words` serves text that the English cross-encoder and verifier cannot read.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Fitted {
    /// The names of the backbones to whose yes or no `answerable_with_vote` was fitted.
    pub voters: Vec<String>,
    /// Ranks every candidate. A passage further than the threshold below the best is not given to the model.
    pub rank: Regression,
    /// Ranks the best candidates again, with the cross-encoder. Its threshold is used in the same way.
    pub rerank: Regression,
    /// Whether the passages are on the subject of the conversation.
    pub relevant: Regression,
    /// Whether they may help with a situation that the user describes. The model then has the last word.
    pub may_help: Regression,
    /// Whether they bear on the last message by itself so clearly that talk or a request for advice should draw on them.
    pub called_for: Regression,
    /// Whether the passages may answer a question.
    pub answerable: Regression,
    pub answerable_by_words: Regression,
    /// The same, with the backbone's own yes or no.
    pub answerable_with_vote: Regression,
    /// Whether two documents answer a question equally well, and differently.
    pub ambiguous: Regression,
    /// Whether the passages support a sentence.
    pub supported: Regression,
    pub supported_by_words: Regression,
    /// Whether a sentence is one of the passages' own with a number, a name or a negation changed.
    pub contradicted: Regression,
}

/// A weighted sum of named scores. For a yes or a no, the sum is a logit.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Regression {
    bias: f32,
    pub threshold: f32,
    weights: HashMap<String, f32>,
}

impl Regression {
    /// A score that is absent counts as zero.
    pub fn sum(&self, scores: &Scores) -> f32 {
        scores.iter().filter_map(|(name, score)| Some(self.weights.get(*name)? * score)).sum::<f32>() + self.bias
    }

    /// How far the sum is above the threshold. The answer is yes from zero up.
    pub fn margin(&self, scores: &Scores) -> f32 {
        self.sum(scores) - self.threshold
    }
}

pub(crate) fn logistic(logit: f32) -> f32 {
    (1.0 + (-logit).exp()).recip()
}

/// Bounded, so that a certain judge does not make a sum infinite.
pub(crate) fn logit(probability: f32) -> f32 {
    let probability = probability.clamp(1e-4, 1.0 - 1e-4);
    (probability / (1.0 - probability)).ln()
}
