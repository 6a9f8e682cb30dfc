//! A row of counts for each item, and the formula that turns a sum of rows into a score.

use serde::{Deserialize, Serialize};

use crate::metrics::{bleu, labels};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Formula {
    /// Of `[numerator, denominator]`.
    Ratio,
    /// Of `[nats, tokens]`.
    Perplexity,
    /// Of the two lengths, and then `[shared, total]` for each size of n-gram.
    SacreBleu,
    /// Of the same.
    NlgEvalBleu,
    /// Of `[right, predicted, gold]` for each label.
    MacroF1,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sums {
    pub formula: Formula,
    pub width: usize,
    /// `[items, width]`
    pub counts: Vec<f64>,
}

impl Sums {
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.counts.chunks_exact(self.width)
    }

    pub fn row(&self, item: usize) -> &[f64] {
        &self.counts[item * self.width..][..self.width]
    }

    pub fn total<'a>(&self, rows: impl Iterator<Item = &'a [f64]>) -> Vec<f64> {
        let mut total = vec![0.0; self.width];
        for row in rows {
            total.iter_mut().zip(row).for_each(|(sum, count)| *sum += count);
        }
        total
    }

    /// The score of these rows together; `None` when they hold nothing to divide by.
    pub fn score<'a>(&self, rows: impl Iterator<Item = &'a [f64]>) -> Option<f64> {
        let total = self.total(rows);
        let score = match self.formula {
            Formula::Ratio => total[0] / total[1],
            Formula::Perplexity => (total[0] / total[1]).exp(),
            Formula::SacreBleu => bleu::sacrebleu_score(&total),
            Formula::NlgEvalBleu => bleu::nlg_eval_score(&total),
            Formula::MacroF1 => labels::macro_f1_score(&total),
        };
        score.is_finite().then_some(score)
    }

    /// The items that the score rests on.
    pub fn sample_size(&self) -> usize {
        match self.formula {
            Formula::Ratio | Formula::Perplexity => self.rows().filter(|row| row[1] != 0.0).count(),
            Formula::SacreBleu | Formula::NlgEvalBleu => self.rows().len(),
            Formula::MacroF1 => self.rows().filter(|row| row.iter().any(|&count| count != 0.0)).count(),
        }
    }

    /// One row for each group of items.
    pub fn grouped(&self, groups: &[Vec<usize>]) -> Self {
        let counts = groups.iter().flat_map(|items| self.total(items.iter().map(|&item| self.row(item)))).collect();
        Self { counts, ..*self }
    }
}
