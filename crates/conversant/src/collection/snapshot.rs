//! A collection as it was after some number of changes: its index of vectors, and how rare each keyword is in it.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use conversant_store::{Collection, PassageId, PassageIndex, StoredPassage, keywords};

use super::{is_upload, is_within, sync};
use crate::Result;
use crate::resources::Resources;

/// Counting stops here, and a keyword in so many passages counts as being in a tenth of all at least.
const MOST_COUNTED: u32 = 12_001;
/// Of a longer text, the first distinct ones count.
const MOST_KEYWORDS: usize = 64;

pub(crate) struct Snapshot {
    pub resources: Arc<Resources>,
    pub collection: Collection,
    pub index: PassageIndex,
    pub(super) changes: i64,
    passages: u32,
    /// Only of keywords that the collection has, so that it keeps nothing else of what users wrote.
    counts: Mutex<HashMap<String, u32>>,
}

pub(crate) struct Keyword {
    pub text: String,
    /// How many passages have it.
    pub passages: u32,
    /// BM25's inverse document frequency.
    pub rarity: f32,
}

impl Snapshot {
    pub(super) fn take(resources: &Arc<Resources>, collection: Collection, changes: i64) -> Result<Self> {
        let index = resources.store.passage_index(&collection)?;
        Ok(Self {
            resources: Arc::clone(resources),
            passages: index.len(),
            collection,
            changes,
            index,
            counts: Mutex::default(),
        })
    }

    /// One for a few dozen passages, falling to zero at a thousand. The best of few passages scores lower than the best
    /// of many, whether or not it answers.
    pub fn smallness(&self) -> f32 {
        ((1000.0 / self.passages as f32).ln() / 25.0_f32.ln()).clamp(0.0, 1.0)
    }

    /// The distinct keywords of `text`.
    pub fn weigh_keywords(&self, text: &str) -> Result<Vec<Keyword>> {
        let (mut words, mut seen) = (keywords(text), BTreeSet::new());
        words.retain(|word| seen.len() < MOST_KEYWORDS && seen.insert(word.clone()));
        let counts = || self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        let new = Vec::from_iter(words.iter().filter(|word| !counts().contains_key(*word)).cloned());
        if !new.is_empty() {
            let counted = self.resources.store.keyword_counts(&self.collection, &new, MOST_COUNTED)?;
            counts().extend(new.into_iter().zip(counted).filter(|(_, count)| *count > 0));
        }
        let weigh = |text: String| {
            let passages = counts().get(&text).copied().unwrap_or(0);
            let found = if passages == MOST_COUNTED { passages.max(self.passages / 10) } else { passages } as f32;
            let rarity = (1.0 + ((self.passages as f32 - found).max(0.0) + 0.5) / (found.max(1.0) + 0.5)).ln();
            Keyword { text, passages, rarity }
        };
        Ok(words.into_iter().map(weigh).collect())
    }

    /// Those passages whose file has not been deleted since the last sync. On a disk that is not mounted, all stay,
    /// as they do in a store whose files may lie on another machine.
    pub fn passages(&self, ids: &[PassageId]) -> Result<Vec<StoredPassage>> {
        let store = &self.resources.store;
        let mut passages = store.passages(&self.collection, ids)?;
        if passages.is_empty() || store.is_shared() {
            return Ok(passages);
        }
        let roots = store.roots(&self.collection)?;
        passages.retain(|StoredPassage { path, .. }| {
            let is_away =
                |root: &str| root != path && is_within(path, root) && sync::check_root(Path::new(root)).is_err();
            is_upload(path)
                || Path::new(path).try_exists().unwrap_or(true)
                || roots.iter().any(|root| !root.excluded && is_away(&root.path))
        });
        Ok(passages)
    }
}
