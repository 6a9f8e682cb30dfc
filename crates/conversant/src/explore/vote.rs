//! Labels a query by the vote of its nearest examples, and stays silent when they disagree or are far away.

use std::collections::BTreeMap;

use super::Answer;
use super::neighbours::Nearest;
use crate::Kind;

pub(super) const VOTERS: usize = 25;
/// An example that is this much less similar has about a third of the say.
const SIMILARITY_SCALE: f32 = 0.2;
/// An example less similar than this is about something else, and abstains.
const MIN_SIMILARITY: f32 = 0.2;
/// What is kept of an earlier turn at the least.
const EARLIER_TURN_BYTES: usize = 80;

/// The text that stands for `turns`: the last, and then the start of each earlier one, so that a long reply
/// does not drown a change of subject.
pub(super) fn text(turns: &[&str]) -> String {
    let most_bytes = turns.last().map_or(0, |last| last.len()).max(EARLIER_TURN_BYTES);
    turns.iter().rev().map(|turn| &turn[..turn.floor_char_boundary(most_bytes)]).collect::<Vec<_>>().join(" ")
}

/// An example votes for each of its labels, which a comma and a space divide.
pub(super) fn count(kind: &Kind, nearest: &Nearest) -> Answer {
    let (mut votes, mut total) = (BTreeMap::<&str, f32>::new(), 0.0);
    for (example, similarity) in nearest {
        let weight = (similarity / SIMILARITY_SCALE).exp();
        total += weight;
        if *similarity >= MIN_SIMILARITY {
            example.knowledge.split(", ").for_each(|label| *votes.entry(label).or_default() += weight);
        }
    }
    let winner =
        votes.into_iter().map(|(label, votes)| (label, (votes / total).min(1.0))).max_by(|a, b| a.1.total_cmp(&b.1));
    let winner = winner.filter(|&(_, share)| share >= kind.min_confidence);
    winner.map_or_else(Answer::default, |(label, share)| Answer {
        text: label.to_owned(),
        confidence: Some(share),
        dropped: Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Example;

    #[test]
    fn near_examples_that_agree_win_and_anything_else_is_silence() {
        let kind: Kind = toml::from_str("name = 'mood'\nmin-confidence = 0.4").unwrap();
        for (voters, want) in [
            (&[("joy", 0.9), ("fear", 0.6), ("fear", 0.6)][..], "joy"),
            (&[("joy", 0.61), ("fear", 0.6), ("fear", 0.6)], "fear"),
            (&[("joy, pride", 0.6), ("pride, relief", 0.6)], "pride"),
            (&[("joy", 0.6), ("fear", 0.6), ("anger", 0.6)], ""),
            (&[("joy", 0.1), ("joy", 0.1)], ""),
            (&[], ""),
        ] {
            let example = |label: &str| Example { content: String::new(), knowledge: label.into() };
            let nearest = voters.iter().map(|&(label, similarity)| (example(label), similarity)).collect();
            assert_eq!(count(&kind, &nearest).text, want, "{voters:?}");
        }
    }
}
