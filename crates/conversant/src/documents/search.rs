//! One ranking of passages: keyword and vector search are fused, and a cross-encoder reads the best of them.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use conversant_nn::Reranker;
use conversant_store::{Collection, EVERYWHERE, PassageId, PassageIndex, StoredPassage, keywords, searched_text};

use super::bonus::Bonuses;
use super::entities::{self, Entity, Names};
use super::language::Languages;
use super::question::Question;
use super::{is_upload, is_within, sync};
use crate::Result;
use crate::resources::Resources;

/// From each list that is fused.
const CANDIDATES: u32 = 24;
/// What the cross-encoder may read, which is most of a search's time.
pub(super) const RERANK_TOKENS: usize = 1700;
const MOST_KEYWORDS: usize = 32;
/// Reciprocal rank fusion gives a list's first passage one over this.
const FUSION_OFFSET: f32 = 5.0;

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

impl Hit {
    /// A passage that scores less is beside the point.
    pub const FLOOR: f32 = -2.5;

    /// The first of some `hits`, best first, that reach `floor` and are not far behind the best.
    pub fn worth_a_look(hits: Vec<Self>, floor: f32) -> impl Iterator<Item = StoredPassage> {
        const BEHIND: f32 = 2.5;
        let least = hits.first().map_or(floor, |best| floor.max(best.score - BEHIND));
        hits.into_iter().take_while(move |hit| hit.score >= least).map(|hit| hit.passage)
    }
}

/// Searches a collection as it was after so many `changes`.
pub(super) struct Searcher {
    pub resources: Arc<Resources>,
    pub collection: Collection,
    pub changes: i64,
    pub reranker: Arc<Reranker>,
    pub index: PassageIndex,
}

impl Searcher {
    pub fn names(&self, text: &str) -> Result<Names> {
        let embedder = self.resources.embedder()?;
        let is_ordinary = |word: &str| entities::is_ordinary(word, embedder.tokenizer().has_token(word));
        // Dozens of runs of words could be names, and few are. A dry run lists them, to ask the store about all at once.
        let (store, listed) = (&self.resources.store, RefCell::new(Vec::new()));
        entities::find(text, is_ordinary, |name| {
            listed.borrow_mut().push(name.to_owned());
            Ok(Vec::new())
        })?;
        let mut absent = HashSet::<String>::from_iter(listed.borrow().iter().cloned());
        store.described(&self.collection, &listed.borrow())?.iter().for_each(|name| _ = absent.remove(name));
        let look_up =
            |name: &str| (!absent.contains(name)).then(|| store.describing(&self.collection, name)).transpose();
        entities::find(text, is_ordinary, |name| Ok(look_up(name)?.unwrap_or_default()))
    }

    pub fn languages(&self) -> Result<Languages<'_>> {
        Ok(Languages { embedder: self.resources.embedder()?, reranker: &self.reranker })
    }

    /// Best first, of the passages that `budget` tokens pay for.
    pub fn search(&self, question: &Question, budget: usize) -> Result<Vec<Hit>> {
        let mut words = keywords(&question.text);
        words.truncate(MOST_KEYWORDS);
        let bonuses = Bonuses::new(question, &words);
        let vector = self.resources.embedder()?.embed(&[&question.text])?.remove(0);
        let mut passages = self.present(&self.candidates(question, &words, &vector)?)?;
        passages.sort_by_cached_key(|passage| -bonuses.exactness(passage));
        let (languages, mut read) = (self.languages()?, Vec::new());
        let reads_question = languages.can_rerank(&question.text);
        let texts = passages.iter().map(|found| searched_text(&found.title, &found.heading, &found.text));
        let texts = Vec::from_iter(texts.zip(&passages).map(|(text, passage)| {
            let is_read = reads_question && languages.can_rerank(&passage.text);
            read.extend(is_read.then(|| text.clone()));
            (text, is_read)
        }));
        let mut logits = self.reranker.score(&question.text, &read, budget)?.into_iter();
        let ids = Vec::from_iter(passages.iter().map(|passage| passage.id));
        let texts = texts.into_iter().zip(self.resources.store.similarities(&ids, &vector)?);
        let hits = passages.into_iter().zip(texts).filter_map(|(passage, ((text, is_read), cosine))| {
            let logit = if is_read { logits.next()? } else { languages.score(&words, &text, cosine) };
            Some(Hit { score: logit + bonuses.of(&passage, cosine), passage })
        });
        let mut hits: Vec<_> = hits.collect();
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(hits)
    }

    /// The documents that `question` names or hints at are searched by themselves too, and a follow-up that leans on
    /// a document is searched in no other.
    fn candidates(&self, question: &Question, words: &[String], vector: &[f32]) -> Result<Vec<PassageId>> {
        let Resources { store, runtime, .. } = &*self.resources;
        let (telling, mut fused) = (store.telling_keywords(&self.collection, words)?, HashMap::<PassageId, f32>::new());
        let mut fuse = |among: &RangeInclusive<PassageId>, name: &str, weight: f32| -> Result<()> {
            // Inside a document its own name tells nothing.
            let name = keywords(name);
            let words: Vec<_> = telling.iter().filter(|word| !name.contains(word)).cloned().collect();
            let (by_vector, by_keyword) = runtime.run(|| {
                rayon::join(
                    || store.nearest(&self.index, vector, among, CANDIDATES),
                    || store.keyword_search(&self.collection, &words, among, CANDIDATES),
                )
            });
            for (rank, id) in [by_vector?, by_keyword?].into_iter().flat_map(|list| (0u8..).zip(list)) {
                *fused.entry(id).or_default() += weight / (FUSION_OFFSET + f32::from(rank));
            }
            Ok(())
        };
        let is_confined = question.added.is_some() && !question.entities.is_empty();
        let hints = if is_confined { &[][..] } else { &question.hints };
        for (entities, weight) in [(&question.entities[..], 1.0), (hints, 0.5)] {
            for (name, described) in Entity::documents(entities) {
                fuse(&described.about, name, weight)?;
            }
        }
        if !is_confined {
            fuse(&EVERYWHERE, "", 1.0)?;
        }
        for (_, described) in Entity::documents(&question.entities) {
            *fused.entry(described.passage).or_default() += FUSION_OFFSET.recip();
        }
        let mut fused = Vec::from_iter(fused);
        fused.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        Ok(fused.iter().map(|(id, _)| *id).take(2 * CANDIDATES as usize).collect())
    }

    /// Those passages whose file has not been deleted since the last sync. On a disk that is not mounted, all stay,
    /// as they do in a store whose files may lie on another machine.
    pub fn present(&self, ids: &[PassageId]) -> Result<Vec<StoredPassage>> {
        if ids.is_empty() || self.resources.store.is_shared() {
            return Ok(self.resources.store.passages(ids)?);
        }
        let (mut passages, roots) =
            (self.resources.store.passages(ids)?, self.resources.store.roots(&self.collection)?);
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
