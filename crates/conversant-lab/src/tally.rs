//! One metric's counts, item by item. Counts are summed first and divided once, so shards agree with a single pass.

use serde::{Deserialize, Serialize};

use crate::metrics::{distinct, labels};
use crate::ngrams::Token;
use crate::sums::{Formula, Sums};
use crate::{LabError, Labelled};

/// What one metric counted on each item.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// Such as `rouge-l`.
    pub name: String,
    /// Every setting that moves the number. Only tallies with the same signature can be joined or compared.
    pub signature: String,
    pub(crate) counts: Counts,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Counts {
    Sums(Sums),
    /// Each reply's n-grams, sorted. These join as sets, not as sums.
    Distinct(Vec<Vec<Token>>),
    /// Kept by name, since shards need not meet the same labels.
    Labels(Vec<Labelled>),
}

impl Tally {
    /// The mean of one finite value an item. `None` marks an item that the metric does not apply to.
    pub fn mean(name: &str, signature: &str, values: impl IntoIterator<Item = impl Into<Option<f64>>>) -> Self {
        let row = |value: Option<f64>| value.map_or([0.0, 0.0], |value| [value, 1.0]);
        Self::ratio(name, signature, values.into_iter().map(|value| row(value.into())))
    }

    /// How often something holds, from 0 to 100. `None` marks an item that the metric does not apply to.
    pub fn share(name: &str, signature: &str, holds: impl IntoIterator<Item = impl Into<Option<bool>>>) -> Self {
        let percent = |holds: bool| if holds { 100.0 } else { 0.0 };
        Self::mean(name, signature, holds.into_iter().map(|holds| holds.into().map(percent)))
    }

    /// The sum of the numerators over the sum of the denominators, from `[numerator, denominator]` for each item.
    pub fn ratio(name: &str, signature: &str, items: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self::sums(name, signature, Formula::Ratio, 2, items)
    }

    /// Perplexity over all tokens, from `[negative log-likelihood in nats, tokens]` for each item. For the mean of each
    /// item's own perplexity, use [`mean`](Self::mean).
    pub fn perplexity(name: &str, signature: &str, items: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self::sums(name, signature, Formula::Perplexity, 2, items)
    }

    pub(crate) fn sums(
        name: &str,
        signature: &str,
        formula: Formula,
        width: usize,
        rows: impl IntoIterator<Item = impl IntoIterator<Item = f64>>,
    ) -> Self {
        Self::new(name, signature, Counts::Sums(Sums { formula, width, counts: rows.into_iter().flatten().collect() }))
    }

    pub(crate) fn new(name: &str, signature: &str, counts: Counts) -> Self {
        Self { name: name.to_owned(), signature: signature.to_owned(), counts }
    }

    /// How many items were counted, those that the metric does not apply to included.
    pub fn items(&self) -> usize {
        match &self.counts {
            Counts::Sums(sums) => sums.rows().len(),
            Counts::Distinct(replies) => replies.len(),
            Counts::Labels(items) => items.len(),
        }
    }

    /// The score over all items; `None` when the metric applies to none.
    pub fn value(&self) -> Option<f64> {
        match &self.counts {
            _ if self.items() == 0 => None,
            Counts::Sums(sums) => sums.score(sums.rows()),
            Counts::Distinct(replies) => Some(distinct::score(distinct::count(replies))),
            Counts::Labels(items) => {
                let [sums] = labels::to_sums([items]);
                sums.score(sums.rows())
            }
        }
    }

    /// The score of one item on its own, to show beside it. Macro-F1 has none.
    pub fn value_of(&self, item: usize) -> Option<f64> {
        match &self.counts {
            Counts::Sums(sums) => sums.score([sums.rows().nth(item)?].into_iter()),
            Counts::Distinct(replies) => Some(distinct::score(distinct::count(replies.get(item..=item)?))),
            Counts::Labels(_) => None,
        }
    }

    /// Adds the items of a later shard.
    pub fn append(&mut self, shard: Tally) -> Result<(), LabError> {
        self.check_alike(&shard)?;
        match (&mut self.counts, shard.counts) {
            (Counts::Sums(ours), Counts::Sums(theirs)) => ours.counts.extend(theirs.counts),
            (Counts::Distinct(ours), Counts::Distinct(theirs)) => ours.extend(theirs),
            (Counts::Labels(ours), Counts::Labels(theirs)) => ours.extend(theirs),
            _ => unreachable!("they are alike"),
        }
        Ok(())
    }

    pub(crate) fn check_alike(&self, other: &Tally) -> Result<(), LabError> {
        let same_counts = match (&self.counts, &other.counts) {
            (Counts::Sums(ours), Counts::Sums(theirs)) => (ours.formula, ours.width) == (theirs.formula, theirs.width),
            (ours, theirs) => std::mem::discriminant(ours) == std::mem::discriminant(theirs),
        };
        match same_counts && self.signature == other.signature {
            true => Ok(()),
            false => Err(LabError::Signatures { ours: self.signature.clone(), theirs: other.signature.clone() }),
        }
    }
}
