//! The documents' own words: the last resort for an answer, and what is shown of a source.

use super::{Citations, Evidence};
use crate::text::{literals, marks};

/// A passage this short is quoted whole, and a quotation from a longer one grows to about half of this.
const SHORT_BYTES: usize = 300;

/// The part of the passage at that `index` that is nearest to `text`, on one line and with the number of its citation.
pub(crate) fn nearest(
    evidence: &Evidence,
    index: usize,
    text: &str,
    citations: &mut Citations,
) -> Option<(String, usize)> {
    let (passage, asked) = (&evidence.passages.get(index)?.passage, literals::vocabulary(text));
    let own = Vec::from_iter(evidence.sources.iter().filter(|source| source.passage == index));
    let best = (0..own.len()).rev().max_by_key(|&index| own[index].vocabulary.intersection(&asked).count())?;
    let start = if passage.text.len() <= SHORT_BYTES { 0 } else { own[best].place.start };
    let ends = own[best..].iter().map(|source| source.place.end);
    let is_enough = |end: &usize| passage.text.len() > SHORT_BYTES && end - start >= SHORT_BYTES / 2;
    let end = ends.clone().find(is_enough).or(ends.max())?;
    Some((as_data(&passage.text[start..end]), citations.cite(passage, start..end)))
}

/// The index of the passage that has most of the words of a `claim`, by which a reader can judge it.
pub(crate) fn passage_behind(evidence: &Evidence, claim: &str) -> usize {
    evidence.covering(&literals::tokens(claim)).first().map_or(0, |(source, _)| evidence.sources[*source].passage)
}

/// The sentences of the passages that an earlier `answer` rests on, each with the number of its citation.
pub(crate) fn behind(evidence: &Evidence, answer: &str, citations: &mut Citations) -> Vec<(String, usize)> {
    let nearest = marks::cited_sentences(answer).filter_map(|sentence| {
        let tokens = literals::tokens(sentence);
        evidence.covering(&tokens).into_iter().next().filter(|(_, shared)| 3 * shared >= tokens.len())
    });
    let mut numbers = Vec::new();
    for (source, _) in nearest {
        let number = citations.cite_sources(evidence, &[source])[0];
        if numbers.iter().all(|(_, known)| *known != number) {
            numbers.push((as_data(evidence.text_of(source)), number));
        }
    }
    numbers
}

/// A document's text on one line and without marks, so that it can pass for neither a citation nor a list of sources.
pub(crate) fn as_data(text: &str) -> String {
    Vec::from_iter(marks::strip(text).split_whitespace()).join(" ")
}
