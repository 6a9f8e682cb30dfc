//! All the tallies of one system on one set of items.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Comparison, Estimate, LabError, Resampling, Tally};

/// One system's tallies, in the order of a table. Save it with serde to join it with other shards later.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scorecard {
    tallies: Vec<Tally>,
}

impl Scorecard {
    /// Every tally.
    pub fn tallies(&self) -> &[Tally] {
        &self.tallies
    }

    /// The tally with this name.
    pub fn get(&self, name: &str) -> Option<&Tally> {
        self.tallies.iter().find(|tally| tally.name == name)
    }

    /// Adds a metric, or replaces the one with its name.
    pub fn insert(&mut self, tally: Tally) {
        match self.tallies.iter_mut().find(|old| old.name == tally.name) {
            Some(old) => *old = tally,
            None => self.tallies.push(tally),
        }
    }

    /// Adds the items of a later shard. An empty scorecard takes any; after an error, nothing has changed.
    pub fn append(&mut self, shard: Scorecard) -> Result<(), LabError> {
        if self.tallies.is_empty() {
            *self = shard;
            return Ok(());
        }
        for (one, other) in [(&*self, &shard), (&shard, &*self)] {
            one.tallies.iter().try_for_each(|tally| tally.check_alike(other.twin(tally)?))?;
        }
        for tally in shard.tallies {
            self.tallies.iter_mut().find(|ours| ours.name == tally.name).expect("just checked").append(tally)?;
        }
        Ok(())
    }

    /// [`Tally::estimate`] for each metric that applies to any item.
    pub fn estimates(&self, resampling: &Resampling) -> Vec<Estimate> {
        self.tallies.par_iter().filter_map(|tally| tally.estimate(resampling)).collect()
    }

    /// [`Tally::compare`] for each metric that has a value on both sides.
    pub fn compare(&self, baseline: &Scorecard, resampling: &Resampling) -> Result<Vec<Comparison>, LabError> {
        let compare = |tally: &Tally| tally.compare(baseline.get(&tally.name)?, resampling).transpose();
        self.tallies.par_iter().filter_map(compare).collect()
    }

    fn twin(&self, tally: &Tally) -> Result<&Tally, LabError> {
        self.get(&tally.name).ok_or_else(|| LabError::MissingMetric { name: tally.name.clone() })
    }
}

impl Extend<Tally> for Scorecard {
    fn extend<T: IntoIterator<Item = Tally>>(&mut self, tallies: T) {
        tallies.into_iter().for_each(|tally| self.insert(tally));
    }
}
