//! Labels a query by the vote of its nearest examples, and stays silent when they disagree or are far away.

use std::collections::BTreeMap;

use super::Answer;
use super::neighbours::Nearest;
use crate::Kind;

pub(super) const VOTERS: usize = 25;
/// An example that is this much less similar has about a third of the say.
const SIMILARITY_SCALE: f32 = 0.05;
/// An abstention votes as an example of this similarity would, and so wins when nothing is near.
const ABSTENTION: f32 = 0.25;

/// What stands for `turns`. The last counts twice, so that a change of subject shows at once, and the rest come
/// newest first, since the embedder reads only the start of a long text.
pub(super) fn texts(turns: &[&str]) -> Vec<String> {
    let newest_first: Vec<_> = turns.iter().rev().copied().collect();
    vec![newest_first[0].to_owned(), newest_first.join(" ")]
}

/// An example votes for each of its labels, which a comma and a space divide.
pub(super) fn count(kind: &Kind, nearest: &Nearest) -> Answer {
    let (mut votes, mut total) = (BTreeMap::<&str, f32>::new(), 1.0);
    for (example, similarity) in nearest {
        let weight = ((similarity - ABSTENTION) / SIMILARITY_SCALE).exp();
        total += weight;
        example.knowledge.split(", ").for_each(|label| *votes.entry(label).or_default() += weight);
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
