//! The word features of a text: its words, their pairs and their beginnings, hashed and weighted by rarity.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::text::pattern;

/// The commonest are kept.
const MOST_FEATURES: usize = 16_000;
/// With fewer examples than this, even a feature that occurs once is kept.
const FEW_EXAMPLES: usize = 5000;
/// Joins the forms of a word, and many of its misspellings.
const BEGINNING_BYTES: usize = 4;
const USUAL_FEATURES: f32 = 25.0;
const MOST_WORDS: usize = 400;

/// Marks and emoji count, as they say much about feeling.
static WORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[\p{Han}\p{Thai}] | [\w--\p{Han}]+ | [:;]-?[()dp] | [^\s,.'’]"));

/// The features that a classifier knows.
#[derive(Serialize, Deserialize)]
pub(super) struct Vocabulary {
    /// The features' hashes, sorted.
    hashes: Vec<u32>,
    /// Each feature's inverse document frequency, in tenths.
    rarities: Vec<u8>,
}

/// Each once.
pub(super) fn hashes(text: &str) -> Vec<u32> {
    let text = text.to_lowercase().replace(|c: char| c.is_ascii_digit(), "0");
    let (mut hashes, mut previous) = (Vec::new(), 0);
    for word in WORD.find_iter(&text).take(MOST_WORDS).map(|word| word.as_str().as_bytes()) {
        let alone = xxh3_64_with_seed(word, 1);
        hashes.extend([alone, xxh3_64_with_seed(word, previous)].map(|hash| hash as u32));
        hashes.extend(word.get(..BEGINNING_BYTES).map(|beginning| xxh3_64_with_seed(beginning, 2) as u32));
        previous = alone;
    }
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}

impl Vocabulary {
    /// Learns the features from the [`hashes`] of each example.
    pub fn learn(examples: &[Vec<u32>]) -> Self {
        let mut counts = HashMap::<u32, usize>::new();
        examples.iter().flatten().for_each(|&hash| *counts.entry(hash).or_default() += 1);
        let mut kept =
            Vec::from_iter(counts.into_iter().filter(|&(_, count)| count > 1 || examples.len() < FEW_EXAMPLES));
        kept.sort_unstable_by_key(|&(hash, count)| (std::cmp::Reverse(count), hash));
        kept.truncate(MOST_FEATURES);
        kept.sort_unstable();
        let rarity = |count: usize| (10.0 * (1.0 + (examples.len() as f32 / count as f32).ln())) as u8;
        let (hashes, rarities) = kept.into_iter().map(|(hash, count)| (hash, rarity(count))).unzip();
        Self { hashes, rarities }
    }

    pub fn len(&self) -> usize {
        self.hashes.len()
    }

    /// The places of the known `hashes`, with weights that make a vector of about length one.
    pub fn weigh(&self, hashes: &[u32]) -> Vec<(usize, f32)> {
        let places = hashes.iter().filter_map(|hash| self.hashes.binary_search(hash).ok());
        let mut weights = Vec::from_iter(places.map(|place| (place, f32::from(self.rarities[place]).sqrt())));
        let length = weights.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        // A telling word tells nearly as much in a long text as in a short one.
        let length = length * (USUAL_FEATURES / weights.len() as f32).powf(0.2);
        weights.iter_mut().for_each(|(_, weight)| *weight /= length);
        weights
    }
}
