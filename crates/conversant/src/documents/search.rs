//! One ranking of passages: keyword and vector search are fused, and a cross-encoder reads the best of them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use conversant_nn::Reranker;
use conversant_store::{Collection, PassageId, StoredPassage, VectorIndex, is_stop_word, keywords, searched_text};

use super::entities::{self, Entity};
use super::{check_embedder, is_within, sync};
use crate::Result;
use crate::resources::Resources;

/// From each list that is fused.
const CANDIDATES: usize = 24;
/// What the cross-encoder may read, which is most of a search's time.
const RERANK_TOKENS: usize = 1800;
const MOST_KEYWORDS: usize = 32;
const MOST_ENTITIES: usize = 3;
/// Reciprocal rank fusion gives a list's first passage one over this.
const FUSION_OFFSET: f32 = 5.0;

/// Added to the cross-encoder's logit for what it cannot see: which document was named, and the case of a flag.
const NAMED_BONUS: f32 = 3.0;
const LINGERING_BONUS: f32 = 1.5;
const EXACT_BONUS: f32 = 4.0;

/// A passage that a search found.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Hit {
    /// The passage and its place.
    #[serde(flatten)]
    pub passage: StoredPassage,
    /// Higher is better, and below zero is probably beside the point.
    pub score: f32,
}

pub(super) struct Searcher {
    pub resources: Arc<Resources>,
    pub collection: Collection,
    reranker: Reranker,
    /// With the count of the collection's changes when it was loaded.
    index: Mutex<Option<(i64, Arc<VectorIndex<PassageId>>)>>,
}

impl Searcher {
    pub fn load(resources: &Arc<Resources>, collection: Collection) -> Result<Self> {
        check_embedder(resources, &collection)?;
        let reranker =
            Reranker::load(&resources.settings.checkpoint(&resources.settings.reranker)?, &resources.runtime)?;
        let searcher = Self { resources: Arc::clone(resources), collection, reranker, index: Mutex::new(None) };
        searcher.index()?;
        Ok(searcher)
    }

    fn index(&self) -> Result<Arc<VectorIndex<PassageId>>> {
        let mut loaded = self.index.lock().unwrap_or_else(PoisonError::into_inner);
        let changes = self.resources.store.changes(&self.collection)?;
        let index = match loaded.take().filter(|(loaded_at, _)| *loaded_at == changes) {
            Some((_, index)) => index,
            None => Arc::new(self.resources.store.passage_index(&self.collection)?),
        };
        Ok(Arc::clone(&loaded.insert((changes, index)).1))
    }

    pub fn entities(&self, text: &str) -> Result<Vec<Entity>> {
        let embedder = self.resources.embedder()?;
        // The embedder also knows abbreviations such as `cp`, which no English word could be.
        let is_ordinary = |word: &str| {
            is_stop_word(word) || embedder.knows_word(word) && word.contains(['a', 'e', 'i', 'o', 'u', 'y'])
        };
        entities::find(text, is_ordinary, |name| Ok(self.resources.store.describing(&self.collection, name)?))
    }

    /// Best first. The documents of `named` entities are searched by themselves too, as are `lingering` ones.
    pub fn search(&self, text: &str, named: &[Entity], lingering: &[Entity]) -> Result<Vec<Hit>> {
        let (store, index) = (&self.resources.store, self.index()?);
        // A collection that has been removed since it was opened has no keyword table to ask.
        if index.is_empty() {
            return Ok(Vec::new());
        }
        let (vector, mut words) = (self.resources.embedder()?.embed(&[text])?.remove(0), keywords(text));
        words.truncate(MOST_KEYWORDS);
        let described = |entities: &[Entity]| {
            entities.iter().take(MOST_ENTITIES).flat_map(|entity| entity.described.clone()).collect::<Vec<_>>()
        };
        let (named, lingering) = (described(named), described(lingering));

        let mut fused = HashMap::<PassageId, f32>::new();
        for among in named.iter().chain(&lingering).map(|entity| &entity.about).chain([&(0..=PassageId::MAX)]) {
            let (by_vector, by_keyword) = self.resources.runtime.run(|| {
                rayon::join(
                    || index.nearest_among(among, &vector, CANDIDATES).iter().map(|near| *near.item).collect(),
                    || store.keyword_search(&self.collection, &words, among, CANDIDATES as u32),
                )
            });
            for list in [by_vector, by_keyword?] {
                (0..).zip(list).for_each(|(rank, id): (u8, _)| {
                    *fused.entry(id).or_default() += (FUSION_OFFSET + f32::from(rank)).recip()
                });
            }
        }
        named.iter().for_each(|entity| *fused.entry(entity.passage).or_default() += FUSION_OFFSET.recip());
        let mut fused = Vec::from_iter(fused);
        fused.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let mut passages = self.present(&fused.iter().map(|(id, _)| *id).take(2 * CANDIDATES).collect::<Vec<_>>())?;

        let exact: Vec<_> = words.iter().filter(|word| is_exact(word)).collect();
        passages.sort_by_cached_key(|passage| -exactness(&exact, passage));
        let texts: Vec<_> =
            passages.iter().map(|found| searched_text(&found.title, &found.heading, &found.text)).collect();
        let logits = self.reranker.score(text, &texts, RERANK_TOKENS)?;
        let hits = passages.into_iter().zip(logits).map(|(passage, logit)| {
            let bonus = |entities: &[conversant_store::Described], bonus| {
                if entities.iter().any(|entity| entity.about.contains(&passage.id)) { bonus } else { 0.0 }
            };
            let exact_bonus = EXACT_BONUS * f32::from(exactness(&exact, &passage));
            Hit {
                score: logit + bonus(&named, NAMED_BONUS) + bonus(&lingering, LINGERING_BONUS) + exact_bonus,
                passage,
            }
        });
        let mut hits: Vec<_> = hits.collect();
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(hits)
    }

    /// Those passages whose file has not been deleted since the last sync. On a disk that is not mounted, all stay.
    pub fn present(&self, ids: &[PassageId]) -> Result<Vec<StoredPassage>> {
        let (mut passages, roots) =
            (self.resources.store.passages(ids)?, self.resources.store.roots(&self.collection)?);
        passages.retain(|StoredPassage { path, .. }| {
            let is_away =
                |root: &str| root != path && is_within(path, root) && sync::check_root(Path::new(root)).is_err();
            Path::new(path).try_exists().unwrap_or(true)
                || roots.iter().any(|root| !root.excluded && is_away(&root.path))
        });
        Ok(passages)
    }
}

/// A flag, or a code such as `E1042`, which nothing similar can stand in for.
fn is_exact(keyword: &str) -> bool {
    let is_code = keyword.starts_with(char::is_alphabetic) && keyword.matches(char::is_numeric).count() >= 2;
    keyword.starts_with('-') || keyword.starts_with("0x") || is_code
}

/// One if a line of the passage opens with an `exact` keyword, minus one if it has none of them, and else zero.
fn exactness(exact: &[&String], passage: &StoredPassage) -> i8 {
    let has_any = |text: &str| keywords(text).iter().any(|word| exact.contains(&word));
    let opens = |line: &str| {
        let flags = line.split_whitespace().take_while(|word| word.starts_with('-')).count();
        has_any(&line.split_whitespace().take(flags.max(1)).collect::<Vec<_>>().join(" "))
    };
    match () {
        () if exact.is_empty() => 0,
        () if passage.text.lines().chain(passage.heading.rsplit(" > ").take(1)).any(opens) => 1,
        () => i8::from(has_any(&passage.text)) - 1,
    }
}
