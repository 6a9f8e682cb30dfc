//! Chooses which of the ranked passages the model is given.

use std::collections::HashSet;

use super::Query;
use crate::fitted::FITTED;
use crate::record::Hit;
use crate::text::{keyword_set, word_count};

/// Passages that are looked through for what the best one leaves of the message.
const LOOKED_THROUGH: usize = 10;

/// The passages to give, best first, and the others. Those far behind the best would only distract the model and cost
/// time, except for one that has the words which the best lacks, as when a message asks two things.
pub(super) fn within_budget(hits: Vec<Hit>, query: &Query, budget_words: usize) -> (Vec<Hit>, Vec<Hit>) {
    let Some(best) = hits.first() else { return Default::default() };
    let floor = match (best.scores.is_empty(), best.scores.contains_key("reranker")) {
        // The scores of a caller's own retriever have no known scale.
        (true, _) => f32::MIN,
        (_, true) => best.score - FITTED.rerank.threshold,
        _ => best.score - FITTED.rank.threshold,
    };
    let complement = complement(&hits, &query.message);
    let order = [0].into_iter().chain(complement).chain((1..hits.len()).filter(|&index| hits[index].score >= floor));
    let (mut chosen, mut texts, mut words) = (HashSet::new(), HashSet::new(), 0);
    for index in order {
        let text = &hits[index].passage.text;
        if (index == 0 || words + word_count(text) <= budget_words) && texts.insert(hits[index].in_context()) {
            chosen.insert(index);
            words += word_count(text);
        }
    }
    let (given, rejected): (Vec<_>, Vec<_>) = (0..).zip(hits).partition(|(index, _)| chosen.contains(index));
    let without_index = |hits: Vec<(usize, Hit)>| hits.into_iter().map(|(_, hit)| hit).collect();
    (without_index(given), without_index(rejected))
}

/// The first passage with most of the message's keywords that the best one lacks, if it has at least half of those.
fn complement(hits: &[Hit], message: &str) -> Option<usize> {
    let lacking = &keyword_set(message) - &keyword_set(&hits[0].in_context());
    let supplied = |hit: &Hit| keyword_set(&hit.in_context()).intersection(&lacking).count();
    let counts = hits.iter().map(supplied).enumerate().take(LOOKED_THROUGH).skip(1);
    let (index, count) = counts.min_by_key(|&(index, count)| (std::cmp::Reverse(count), index))?;
    (count > 0 && 2 * count >= lacking.len()).then_some(index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_budget_goes_first_to_the_best_passage_and_to_what_it_lacks() {
        let texts = ["Holiday is 27 days.", "Holiday needs approval first.", "Holiday is 27 days.", "We open at six."];
        let hits = texts.map(|text| Hit::new("handbook.md", text, 0.0)).to_vec();
        let query = Query::from("How much holiday, and when do we open?");
        for (budget, want) in [(1, &[0][..]), (8, &[0, 3]), (99, &[0, 1, 3])] {
            let given = within_budget(hits.clone(), &query, budget).0.into_iter().map(|hit| hit.passage.text);
            assert_eq!(Vec::from_iter(given), Vec::from_iter(want.iter().map(|&index| texts[index])), "{budget}");
        }
    }
}
