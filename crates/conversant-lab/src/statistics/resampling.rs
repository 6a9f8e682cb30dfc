//! What is drawn at random, and from which seed.

use std::collections::HashMap;
use std::hash::Hash;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

/// More groups than this are dealt at random into this many. The sums of independent groups are independent, so the
/// intervals keep their meaning, and their cost stops growing with the sample.
const MOST_GROUPS: usize = 2000;

/// How intervals and paired tests are drawn. The same settings give the same figures on every machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resampling {
    /// How many samples to draw; 1,000 by default.
    pub resamples: usize,
    /// 0 by default.
    pub seed: u64,
    /// For each item, the number of its cluster. Empty when every item stands alone.
    clusters: Vec<usize>,
}

impl Default for Resampling {
    fn default() -> Self {
        Self::new(1000, 0)
    }
}

impl Resampling {
    /// For items that are independent of one another.
    pub fn new(resamples: usize, seed: u64) -> Self {
        Self { resamples, seed, clusters: Vec::new() }
    }

    /// Draws items with the same key together. Replies from one conversation are alike, and taking them for
    /// independent makes intervals too narrow.
    ///
    /// Give one key for each item: using the result on a tally of another size panics.
    pub fn clustered(self, keys: impl IntoIterator<Item = impl Hash + Eq>) -> Self {
        let mut numbers = HashMap::new();
        let number = |key| {
            let next = numbers.len();
            *numbers.entry(key).or_insert(next)
        };
        Self { clusters: keys.into_iter().map(number).collect(), ..self }
    }

    /// The settings, to print beside the figures.
    pub fn signature(&self) -> String {
        let unit = if self.clusters.is_empty() { "item" } else { "cluster" };
        format!("level:95|resamples:{}|seed:{}|unit:{unit}|rev:1", self.resamples, self.seed)
    }

    /// Unlike `StdRng`, this generator is promised not to change between versions of rand.
    pub(super) fn generator(&self) -> Xoshiro256PlusPlus {
        Xoshiro256PlusPlus::seed_from_u64(self.seed)
    }

    /// Divides the items into the groups that are drawn whole.
    pub(super) fn groups(&self, items: usize) -> Vec<Vec<usize>> {
        assert!(self.clusters.is_empty() || self.clusters.len() == items, "each item needs one cluster key");
        let clusters = self.clusters.iter().max().map_or(items, |last| last + 1);
        let mut group_of: Vec<_> = (0..clusters).map(|cluster| cluster % MOST_GROUPS).collect();
        if clusters > MOST_GROUPS {
            group_of.shuffle(&mut self.generator());
        }
        let mut groups = vec![Vec::new(); clusters.min(MOST_GROUPS)];
        (0..items).for_each(|item| groups[group_of[*self.clusters.get(item).unwrap_or(&item)]].push(item));
        groups
    }
}
