//! Distinct-n, pooled: the different n-grams in all the replies, as a share of all their n-grams.

use crate::Tally;
use crate::ngrams::{Token, ngrams};
use crate::tally::Counts;

pub(crate) fn tally(replies: &[Vec<Token>], n: usize) -> Tally {
    let signature = format!("distinct|n:{n}|tok:nltk|case:mixed|pool:corpus|rev:1");
    let counts = Counts::Distinct(replies.iter().map(|words| ngrams(words, n)).collect());
    Tally::new(&format!("distinct-{n}"), &signature, counts)
}

/// `[different, all]`
pub(crate) fn count(replies: &[Vec<Token>]) -> [usize; 2] {
    let mut pool = replies.concat();
    let all = pool.len();
    pool.sort_unstable();
    pool.dedup();
    [pool.len(), all]
}

pub(crate) fn score([different, all]: [usize; 2]) -> f64 {
    100.0 * different as f64 / all.max(1) as f64
}

/// The score with each group of replies left out in turn.
pub(crate) fn leaving_out_each(replies: &[Vec<Token>], groups: &[Vec<usize>]) -> Vec<f64> {
    let mut pool = Vec::new();
    let mut sizes = vec![0; groups.len()];
    for (group, items) in groups.iter().enumerate() {
        pool.extend(items.iter().flat_map(|&item| &replies[item]).map(|&ngram| (ngram, group)));
        sizes[group] = items.iter().map(|&item| replies[item].len()).sum();
    }
    pool.sort_unstable();
    // An n-gram leaves with a group only if no other group has it.
    let (mut different, mut exclusive) = (0, vec![0; groups.len()]);
    for uses in pool.chunk_by(|a, b| a.0 == b.0) {
        let (first, last) = (uses[0].1, uses[uses.len() - 1].1);
        different += 1;
        exclusive[first] += usize::from(first == last);
    }
    exclusive.into_iter().zip(sizes).map(|(lost, size)| score([different - lost, pool.len() - size])).collect()
}
