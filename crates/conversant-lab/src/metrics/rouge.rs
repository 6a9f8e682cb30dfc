//! ROUGE as the rouge-score package computes it without stemming: the mean of each reply's F-measure.

use crate::ngrams::{Overlap, Token};
use crate::words::rouge_tokens;
use crate::{Item, Tally};

pub(crate) fn tallies(items: &[Item]) -> [Tally; 3] {
    let pairs: Vec<_> = items.iter().map(|item| (rouge_tokens(item.reply), rouge_tokens(item.reference))).collect();
    let tally = |variant: &str, overlap: fn(&[Token], &[Token]) -> Overlap| {
        let signature = format!("rouge|as:rouge-score|type:{variant}|measure:f|stem:no|rev:1");
        let scores = pairs.iter().map(|(reply, reference)| overlap(reply, reference).f1());
        Tally::mean(&format!("rouge-{variant}"), &signature, scores)
    };
    [
        tally("1", |reply, reference| Overlap::of(reply, reference, 1)),
        tally("2", |reply, reference| Overlap::of(reply, reference, 2)),
        tally("l", longest_subsequence),
    ]
}

fn longest_subsequence(reply: &[Token], reference: &[Token]) -> Overlap {
    // The longest that the reply so far shares with each start of the reference.
    let mut lengths = vec![0; reference.len()];
    for word in reply {
        let (mut diagonal, mut left) = (0, 0);
        for (length, other) in lengths.iter_mut().zip(reference) {
            left = if word == other { diagonal + 1 } else { left.max(*length) };
            diagonal = std::mem::replace(length, left);
        }
    }
    Overlap { shared: lengths.pop().unwrap_or(0), reply: reply.len(), reference: reference.len() }
}
