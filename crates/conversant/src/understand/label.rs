//! Answers queries with their kinds' classifiers, which stay silent when they are unsure.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use conversant_store::keywords;

use super::query::Query;
use super::{Answer, subject};
use crate::resources::Resources;
use crate::{Kind, Result};

/// What is kept of an earlier turn, so that a long reply does not drown a change of subject.
const EARLIER_TURN_BYTES: usize = 300;
/// About what an embedder reads.
const TOGETHER_BYTES: usize = 1200;
const LAST_TURN_BYTES: usize = 2000;
/// A last turn that is this clear by itself, with so many keywords, has changed the subject.
const CLEAR_ALONE: f32 = 0.9;
const LEAST_KEYWORDS: usize = 3;

struct Unlabelled {
    kind: Kind,
    /// The last turn, and then the turns together, if there are more.
    texts: Vec<String>,
    subjects: Vec<String>,
}

pub(super) async fn all(resources: &Arc<Resources>, queries: &[&Query<'_>]) -> Result<Vec<Answer>> {
    let unlabelled = Vec::from_iter(queries.iter().map(|Query { kind, turns, .. }| {
        let limits = std::iter::once(LAST_TURN_BYTES).chain(std::iter::repeat(EARLIER_TURN_BYTES));
        let turns =
            Vec::from_iter(turns.iter().rev().zip(limits).map(|(turn, most)| &turn[..turn.floor_char_boundary(most)]));
        let subjects = if kind.name == Kind::TOPIC { subject::candidates(&turns) } else { Vec::new() };
        let texts = [turns[0].to_owned()].into_iter().chain((turns.len() > 1).then(|| together(&turns))).collect();
        Unlabelled { kind: (*kind).clone(), texts, subjects }
    }));
    let shared = Arc::clone(resources);
    resources.compute(move || label(&shared, &unlabelled)).await
}

/// As many of the newest turns as will be read, in their own order.
fn together(newest_first: &[&str]) -> String {
    let mut bytes = 0;
    let mut turns = Vec::from_iter(newest_first.iter().copied().take_while(|turn| {
        let has_room = bytes < TOGETHER_BYTES;
        bytes += turn.len();
        has_room
    }));
    turns.reverse();
    turns.join(" ")
}

fn label(resources: &Arc<Resources>, queries: &[Unlabelled]) -> Result<Vec<Answer>> {
    let texts =
        Vec::from_iter(BTreeSet::from_iter(queries.iter().flat_map(|query| query.texts.iter().chain(&query.subjects))));
    let vectors: HashMap<_, _> = texts.iter().copied().zip(resources.embedder()?.embed(&texts)?).collect();
    let answer = |Unlabelled { kind, texts, subjects }: &Unlabelled| {
        let classifier = crate::examples::classifier(resources, &kind.name)?;
        let guess = |at: usize| {
            classifier.guess(&texts[at], &vectors[&texts[at]]).map(|(label, sure)| (&texts[at], label, sure))
        };
        let alone = guess(0).filter(|(text, label, confidence)| {
            *confidence >= CLEAR_ALONE && keywords(text).len() >= LEAST_KEYWORDS && !classifier.is_commonest(label)
        });
        let best =
            alone.or_else(|| guess(texts.len() - 1)).filter(|(.., confidence)| *confidence >= kind.min_confidence);
        Ok(best.map_or_else(Answer::default, |(text, label, confidence)| Answer {
            text: label.to_owned(),
            confidence: Some(confidence),
            subject: subject::best(subjects.iter().map(|phrase| (phrase, &vectors[phrase][..])), &vectors[text]),
            dropped: Vec::new(),
        }))
    };
    queries.iter().map(answer).collect()
}
