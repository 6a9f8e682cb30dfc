//! Searches a collection: gathers candidates by vector, by keyword and by a document's name, and has them ranked.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use conversant_store::{EVERYWHERE, PassageId};
use rayon::prelude::*;

use super::rank::{self, Candidate, Part};
use super::{Listed, Query, Retriever, files, spelling};
use crate::collection::{Documents, Snapshot};
use crate::record::Hit;
use crate::{Error, Result};

/// How many candidates each search of the whole collection gives, and each search of a single document.
const CANDIDATES: u32 = 20;
const CANDIDATES_IN_DOCUMENT: u32 = 6;
/// The most documents that are searched by themselves because the conversation names them.
const NAMED_DOCUMENTS: usize = 4;
/// What the cross-encoder may read, which is most of a search's time.
const RERANK_TOKENS: usize = 1300;
/// The weights of the message, the user's previous one, the last reply and the older messages, in gathering candidates.
const GATHERING_WEIGHTS: [f32; 4] = [1.0, 0.6, 0.6, 0.4];
/// The most passages that a keyword search scores, each in about a microsecond.
const MOST_SCORED: u32 = 12_000;

impl Documents {
    /// The passages that best match `text`, best first.
    pub fn search(&self, text: &str) -> Result<Vec<Hit>> {
        self.search_within(text, RERANK_TOKENS)
    }

    /// As [`Self::search`], with only so many `tokens` read by the cross-encoder, which takes most of the time.
    pub fn search_within(&self, text: &str, tokens: usize) -> Result<Vec<Hit>> {
        let query = Query::from(&*self.spell(&Query::from(text))?);
        search(&*self.snapshot()?.ok_or(Error::NoDocuments)?, &query, tokens)
    }
}

impl Retriever for Documents {
    fn retrieve(&self, query: &Query) -> Result<Vec<Hit>> {
        self.snapshot()?.map_or(Ok(Vec::new()), |snapshot| search(&snapshot, query, RERANK_TOKENS))
    }

    fn spell(&self, query: &Query) -> Result<String> {
        let Some(snapshot) = self.snapshot()? else { return Ok(query.message.clone()) };
        let message = spelling::corrected(&snapshot, &query.message)?;
        let candidates = || Ok(snapshot.resources.runtime.run(|| gather(&snapshot, &Query::from(&*message)))?.1);
        spelling::with_abbreviations_spelt_out(&snapshot, &message, candidates)
    }

    fn is_empty(&self) -> Result<bool> {
        Ok(self.snapshot()?.is_none())
    }

    fn documents(&self) -> Result<Vec<Listed>> {
        self.snapshot()?.map_or(Ok(Vec::new()), |snapshot| files::all(&snapshot))
    }

    fn read(&self, document: &Listed, words: usize) -> Result<Vec<Hit>> {
        self.snapshot()?.map_or(Ok(Vec::new()), |snapshot| files::central_passages(&snapshot, document, words))
    }
}

fn search(snapshot: &Snapshot, query: &Query, rerank_tokens: usize) -> Result<Vec<Hit>> {
    snapshot.resources.runtime.run(|| {
        let (parts, candidates) = gather(snapshot, query)?;
        let mut hits = rank::by_conversation(&parts, candidates);
        hits.iter_mut().for_each(|hit| _ = hit.scores.insert("smallness", snapshot.smallness()));
        rank::rerank(snapshot.resources.reranker()?, &query.message, &parts, hits, rerank_tokens)
    })
}

fn gather(snapshot: &Snapshot, query: &Query) -> Result<([Part; 4], Vec<Candidate>)> {
    let (store, collection) = (&snapshot.resources.store, &snapshot.collection);
    let said = Vec::from_iter(query.parts().into_iter().filter(|text| !text.is_empty()));
    let mut vectors = snapshot.resources.embedder()?.embed(&said)?.into_iter();
    let parts = query.parts().map(|text| {
        let vector = if text.is_empty() { None } else { vectors.next() };
        Ok(Part { vector: vector.unwrap_or_default(), keywords: snapshot.weigh_keywords(text)? })
    });
    let parts: [Part; 4] = parts.into_iter().collect::<Result<Vec<_>>>()?.try_into().ok().expect("four parts");
    let ([message, previous, reply, _], whole) = (&parts, whole_vector(&parts));
    if whole.is_empty() {
        return Ok((parts, Vec::new()));
    }

    let mut searches = vec![Search::Vector(&whole, EVERYWHERE), Search::Keywords(rarest(&[message]), EVERYWHERE)];
    if said.len() > 1 && !message.vector.is_empty() {
        searches.push(Search::Vector(&message.vector, EVERYWHERE));
        searches.push(Search::Keywords(rarest(&[message, previous, reply]), EVERYWHERE));
    }
    for document in named_documents(snapshot, query)? {
        searches.push(Search::Keywords(rarest(&[message]), document.clone()));
        searches.push(Search::Vector(&whole, document));
    }
    let found = searches.par_iter().map(|search| {
        let count =
            |among: &RangeInclusive<PassageId>| if *among == EVERYWHERE { CANDIDATES } else { CANDIDATES_IN_DOCUMENT };
        Ok(match search {
            Search::Vector(vector, among) => store.nearest(&snapshot.index, vector, among, count(among))?,
            Search::Keywords(words, among) => store.keyword_search(collection, words, among, count(among))?,
        })
    });
    let ids = BTreeSet::from_iter(found.collect::<Result<Vec<_>>>()?.into_iter().flatten());
    let passages = snapshot.passages(&Vec::from_iter(ids))?;
    let vectors = store.vectors_of(&Vec::from_iter(passages.iter().map(|passage| passage.id)))?;
    let candidates = passages.into_par_iter().zip(vectors).map(|(passage, vector)| Candidate::new(passage, vector));
    let candidates = candidates.collect();
    Ok((parts, candidates))
}

enum Search<'a> {
    Vector(&'a [f32], RangeInclusive<PassageId>),
    Keywords(Vec<String>, RangeInclusive<PassageId>),
}

/// The weighted sum of the parts' vectors, scaled to length one; empty when nothing was said.
fn whole_vector(parts: &[Part; 4]) -> Vec<f32> {
    let mut sum = vec![0.0; parts.iter().map(|part| part.vector.len()).max().unwrap_or(0)];
    for (part, weight) in parts.iter().zip(GATHERING_WEIGHTS) {
        sum.iter_mut().zip(&part.vector).for_each(|(sum, value)| *sum += weight * value);
    }
    let length = sum.iter().map(|value| value * value).sum::<f32>().sqrt();
    sum.iter().map(|value| value / length).collect()
}

/// The rarest keywords of these `parts`, as many as can be searched quickly. In all but a large collection that is all.
fn rarest(parts: &[&Part]) -> Vec<String> {
    let keywords = parts.iter().flat_map(|part| &part.keywords).filter(|keyword| keyword.passages > 0);
    let mut scored = 0;
    let counted = BTreeSet::from_iter(keywords.map(|keyword| (keyword.passages, &keyword.text))).into_iter();
    let affordable = counted.take(32).take_while(|(passages, _)| {
        scored += passages;
        scored <= MOST_SCORED
    });
    affordable.map(|(_, text)| text.clone()).collect()
}

/// The passages of each document or glossary term whose name is in the last two messages of the user, rarest name first.
fn named_documents(snapshot: &Snapshot, query: &Query) -> Result<Vec<RangeInclusive<PassageId>>> {
    let (store, collection) = (&snapshot.resources.store, &snapshot.collection);
    let mut phrases = Vec::new();
    for message in [&query.message, &query.previous].map(|message| message.to_lowercase()) {
        let words = message.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        let words = Vec::from_iter(words.take(40));
        phrases.extend(words.iter().map(|word| (*word).to_owned()));
        // `git commit` has its page under `git-commit`.
        phrases.extend(words.array_windows::<2>().flat_map(|pair| [pair.join(" "), pair.join("-")]));
    }
    let rarity = |name: String| Ok((snapshot.weigh_keywords(&name)?.iter().map(|word| word.rarity).sum::<f32>(), name));
    let mut names = store.described(collection, &phrases)?.into_iter().map(rarity).collect::<Result<Vec<_>>>()?;
    names.retain(|(rarity, _)| *rarity > 0.0);
    names.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    let described = names.iter().take(NAMED_DOCUMENTS).map(|(_, name)| store.describing(collection, name));
    let described = described.collect::<std::result::Result<Vec<_>, _>>()?;
    Ok(described.into_iter().flatten().map(|described| described.about).collect())
}
