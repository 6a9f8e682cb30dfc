//! A tally's score with its interval, and its difference from another's.

use serde::{Deserialize, Serialize};

use super::{Resampling, bootstrap, jackknife};
use crate::metrics::{distinct, labels};
use crate::ngrams::Token;
use crate::sums::Sums;
use crate::tally::Counts;
use crate::{LabError, Tally};

/// A score, with all that should be printed beside it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The metric.
    pub name: String,
    /// Its settings.
    pub signature: String,
    /// From 0 to 100 where the metric is a share.
    pub value: f64,
    /// The 95% interval; `None` with fewer than two items or clusters.
    pub interval: Option<[f64; 2]>,
    /// How many items the metric applies to.
    pub items: usize,
    /// For Distinct: the different n-grams, and all of them.
    pub ngrams: Option<[usize; 2]>,
}

/// How one system differs from a baseline on the same items.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// The metric.
    pub name: String,
    /// The baseline's score.
    pub baseline: f64,
    /// The system's score less the baseline's.
    pub difference: f64,
    /// The 95% interval of the difference; `None` with fewer than two items or clusters.
    pub interval: Option<[f64; 2]>,
    /// The chance of so large a difference, either way, between systems that are alike.
    pub p: f64,
}

impl Tally {
    /// The score and its interval, by the bootstrap, or for Distinct by the jackknife. `None` when the metric applies
    /// to no item.
    pub fn estimate(&self, resampling: &Resampling) -> Option<Estimate> {
        let (value, groups) = (self.value()?, resampling.groups(self.items()));
        let by_bootstrap = |sums: &Sums| {
            let grouped = sums.grouped(&groups);
            let interval = bootstrap::interval(groups.len(), resampling, |sample| bootstrap::score(&grouped, sample));
            (interval, sums.sample_size(), None)
        };
        let (interval, items, ngrams) = match &self.counts {
            Counts::Sums(sums) => by_bootstrap(sums),
            Counts::Labels(items) => by_bootstrap(&labels::to_sums([items])[0]),
            Counts::Distinct(replies) => {
                let error = jackknife::standard_error(&distinct::leaving_out_each(replies, &groups));
                let interval = jackknife::interval(value, error).map(|end| end.clamp(0.0, 100.0));
                (Some(interval), replies.len(), Some(distinct::count(replies)))
            }
        };
        let interval = interval.filter(|_| groups.len().min(items) > 1);
        Some(Estimate { name: self.name.clone(), signature: self.signature.clone(), value, interval, items, ngrams })
    }

    /// Compares with a baseline that answered the same items in the same order. The interval comes from the paired
    /// bootstrap and `p` from the paired randomisation test; for Distinct, both come from the jackknife.
    ///
    /// It is `None` when either side has no score.
    pub fn compare(&self, baseline: &Tally, resampling: &Resampling) -> Result<Option<Comparison>, LabError> {
        self.check_alike(baseline)?;
        if self.items() != baseline.items() {
            return Err(LabError::Unpaired { name: self.name.clone(), ours: self.items(), theirs: baseline.items() });
        }
        let (Some(value), Some(baseline_value)) = (self.value(), baseline.value()) else { return Ok(None) };
        let (difference, groups) = (value - baseline_value, resampling.groups(self.items()));
        let (interval, p) = match (&self.counts, &baseline.counts) {
            (Counts::Sums(ours), Counts::Sums(theirs)) => compare_sums([ours, theirs], &groups, resampling),
            (Counts::Labels(ours), Counts::Labels(theirs)) => {
                compare_sums(labels::to_sums([ours, theirs]).each_ref(), &groups, resampling)
            }
            (Counts::Distinct(ours), Counts::Distinct(theirs)) => compare_distinct([ours, theirs], &groups, difference),
            _ => unreachable!("they are alike"),
        };
        let (interval, p) = if groups.len() > 1 { (interval, p) } else { (None, 1.0) };
        Ok(Some(Comparison { name: self.name.clone(), baseline: baseline_value, difference, interval, p }))
    }
}

fn compare_sums(systems: [&Sums; 2], groups: &[Vec<usize>], resampling: &Resampling) -> (Option<[f64; 2]>, f64) {
    let [ours, theirs] = systems.map(|sums| sums.grouped(groups));
    let difference = |sample: &[usize]| Some(bootstrap::score(&ours, sample)? - bootstrap::score(&theirs, sample)?);
    let p = bootstrap::p_value([&ours, &theirs], resampling).unwrap_or(1.0);
    (bootstrap::interval(groups.len(), resampling, difference), p)
}

fn compare_distinct(systems: [&[Vec<Token>]; 2], groups: &[Vec<usize>], difference: f64) -> (Option<[f64; 2]>, f64) {
    let [ours, theirs] = systems.map(|replies| distinct::leaving_out_each(replies, groups));
    let differences: Vec<_> = ours.iter().zip(theirs).map(|(ours, theirs)| ours - theirs).collect();
    let error = jackknife::standard_error(&differences);
    // The normal approximation would find significance in a sample too small for any exact test to.
    let least = 2.0 / (groups.len() as f64).exp2();
    (Some(jackknife::interval(difference, error)), jackknife::p_value(difference, error).max(least.min(1.0)))
}
