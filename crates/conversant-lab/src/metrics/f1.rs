//! ParlAI's word F1, against the reference and against the gold knowledge.

use crate::ngrams::Overlap;
use crate::words::parlai_tokens;
use crate::{Item, Tally};

fn f1(reply: &str, gold: &str) -> f64 {
    Overlap::of(&parlai_tokens(reply), &parlai_tokens(gold), 1).f1()
}

/// With each reply cut to so many `words`, so that no system gains by its length alone.
pub(crate) fn at_equal_length(items: &[Item], words: &[usize]) -> Tally {
    let cut = |item: &Item, words: usize| Vec::from_iter(item.reply.split_whitespace().take(words)).join(" ");
    let scores = items.iter().zip(words).map(|(item, &words)| f1(&cut(item, words), item.reference));
    Tally::mean("equal-length-f1", "f1|as:parlai|against:reference|cut:shortest-reply|rev:1", scores)
}

pub(crate) fn tallies(items: &[Item]) -> [Tally; 2] {
    let of_reference = items.iter().map(|item| f1(item.reply, item.reference));
    let of_knowledge =
        items.iter().map(|item| item.knowledge.filter(|gold| !gold.trim().is_empty()).map(|gold| f1(item.reply, gold)));
    [
        Tally::mean("f1", "f1|as:parlai|against:reference|rev:1", of_reference),
        Tally::mean("knowledge-f1", "f1|as:parlai|against:knowledge|rev:1", of_knowledge),
    ]
}
