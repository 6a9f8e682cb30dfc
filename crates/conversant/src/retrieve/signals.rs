//! Measures how well the chosen passages answer the last message, and whether several documents answer it alike.

use std::collections::HashSet;

use conversant_store::keywords;

use super::{Query, Retrieval, Retrieved};
use crate::Result;
use crate::classify::dot;
use crate::fitted::logit;
use crate::record::{Hit, Intent};
use crate::text::{self, keyword_set, literals};

/// The best passages, which the verifier reads, up to so many bytes.
const READ_BY_VERIFIER: usize = 3;
const VERIFIER_BYTES: usize = 950;
const MOST_ALTERNATIVES: usize = 5;

pub(super) fn measure(retrieval: &Retrieval, query: &Query, intent: Intent, retrieved: &mut Retrieved) -> Result<()> {
    let Retrieved { passages, signals, .. } = retrieved;
    if passages.is_empty() {
        return Ok(());
    }
    if passages[0].scores.is_empty() {
        add_scores(retrieval, query, passages)?;
    }
    for name in ["cosine", "coverage", "reranker", "smallness", "flag", "previous_cosine", "reply_cosine"] {
        let best = passages.iter().filter_map(|hit| hit.scores.get(name).copied()).reduce(f32::max);
        signals.extend(best.map(|best| (name, best)));
    }
    let asked = keyword_set(&query.message);
    let given = HashSet::<String>::from_iter(passages.iter().flat_map(|hit| keywords(&hit.in_context())));
    let (follows, brevity) = (f32::from(!query.previous.is_empty()), 2.0 / (2.0 + asked.len() as f32));
    let lacking = Vec::from_iter(asked.difference(&given));
    let tokenizer = retrieval.resources.embedder()?.tokenizer();
    let names = literals::tokens(&query.message).into_iter().filter(|token| token.form == literals::Form::Name);
    signals.extend([
        ("follows", follows),
        ("brevity_if_follows", brevity * follows),
        ("lacking", lacking.len() as f32 / asked.len().max(1) as f32),
        ("lacking_rare", text::share(&asked, |word| !given.contains(word) && !tokenizer.has_token(word))),
        ("lacking_name", f32::from(names.into_iter().any(|name| !given.contains(&name.text)))),
    ]);
    if let Some(&logit) = signals.get("reranker") {
        signals.insert("reranker_if_follows", logit * follows);
    }
    let is_readable = !retrieval.is_foreign(passages)? && signals.contains_key("reranker");
    if let Some(verifier) = retrieval.verifier.as_ref().filter(|_| is_readable && intent.asks_for_facts()) {
        let mut bytes = 0;
        let read = passages.iter().take(READ_BY_VERIFIER).map(Hit::in_context).take_while(|text| {
            bytes += text.len();
            bytes <= VERIFIER_BYTES || bytes == text.len()
        });
        let answers = logit(verifier.answers(&Vec::from_iter(read).join("\n"), &query.message)?);
        signals.extend([("verifier", answers), ("verifier_if_follows", answers * follows)]);
    }
    let smallness = signals.get("smallness").copied().unwrap_or(0.0);
    signals.extend(signals.get("reranker").map(|logit| ("reranker_if_small", logit * smallness)));
    retrieved.has_parallels = passages.iter().take(READ_BY_VERIFIER).any(|hit| are_parallel(hit, &passages[0]));
    compare_documents(query, retrieved);
    Ok(())
}

/// Gives the passages of a caller's own retriever the scores that the collection's come with.
fn add_scores(retrieval: &Retrieval, query: &Query, passages: &mut [Hit]) -> Result<()> {
    let (texts, asked) = (Vec::from_iter(passages.iter().map(Hit::in_context)), keyword_set(&query.message));
    let embedder = retrieval.resources.embedder()?;
    let (parts, vectors) = (embedder.embed(&query.parts())?, embedder.embed(&texts)?);
    let logits = retrieval.resources.reranker()?.score(&query.message, &texts, usize::MAX)?;
    for (((hit, text), vector), logit) in passages.iter_mut().zip(&texts).zip(vectors).zip(logits) {
        let said = ["cosine", "previous_cosine", "reply_cosine"].into_iter().zip(&parts).zip(query.parts());
        hit.scores
            .extend(said.filter(|(_, text)| !text.is_empty()).map(|((name, part), _)| (name, dot(part, &vector))));
        let own = keyword_set(text);
        hit.scores.extend([("reranker", logit), ("coverage", text::share(&asked, |word| own.contains(word)))]);
    }
    Ok(())
}

fn file_name(hit: &Hit) -> Option<&str> {
    hit.passage.name.rsplit('/').next()
}

fn last_heading(hit: &Hit) -> Option<String> {
    hit.passage.heading.rsplit(" > ").next().filter(|heading| !heading.is_empty()).map(str::to_lowercase)
}

/// Whether two passages of different files have the same heading or file name, as those of two versions or projects do.
fn are_parallel(a: &Hit, b: &Hit) -> bool {
    a.passage.path != b.passage.path
        && (file_name(a) == file_name(b) || last_heading(a).is_some() && last_heading(a) == last_heading(b))
}

/// Finds the passages that rival the best: they have as much of the message, and stand in files whose names differ by
/// words that the conversation has not used. Two versions of one file differ only by numbers, and so are no rivals.
fn compare_documents(query: &Query, retrieved: &mut Retrieved) {
    let name_words = |hit: &Hit| {
        let name = hit.passage.name.rsplit_once('.').map_or(&*hit.passage.name, |(stem, _)| stem);
        let mut words = keyword_set(&name.replace(|c: char| !c.is_alphabetic(), " "));
        words.retain(|word| word.len() > 1);
        words
    };
    let (best, said) = (&retrieved.passages[0], keyword_set(&query.parts().join(" ")));
    let (own_name, own_words) = (name_words(best), keyword_set(&best.passage.text));
    let coverage = |hit: &Hit| hit.scores.get("coverage").copied().unwrap_or(0.0);
    let mut paths = HashSet::from([&best.passage.path]);
    let rivals = retrieved.passages[1..].iter().filter(|hit| {
        let name = name_words(hit);
        name != own_name
            && name.symmetric_difference(&own_name).all(|word| !said.contains(word))
            && coverage(hit) >= coverage(best)
            && paths.insert(&hit.passage.path)
    });
    let rivals = Vec::from_iter(rivals.take(MOST_ALTERNATIVES - 1));
    let Some(rival) = rivals.first() else { return };
    let words = keyword_set(&rival.passage.text);
    retrieved.signals.extend([
        ("rival_gap", best.score - rival.score),
        (
            "rival_overlap",
            text::share(own_words.union(&words), |word| own_words.contains(word) && words.contains(word)),
        ),
        ("rival_file_name", f32::from(file_name(rival) == file_name(best))),
        ("rival_heading", f32::from(last_heading(best).is_some() && last_heading(rival) == last_heading(best))),
        ("rival_keywords", (1.0 + keyword_set(&query.message).len() as f32).ln()),
    ]);
    let alike = rivals.iter().copied().filter(|hit| are_parallel(hit, best) == are_parallel(rival, best));
    retrieved.alternatives = [best].into_iter().chain(alike).map(|hit| hit.passage.name.clone()).collect();
}
