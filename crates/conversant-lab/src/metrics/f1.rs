//! ParlAI's word F1, against the reference and against the gold knowledge.

use crate::ngrams::Overlap;
use crate::words::parlai_tokens;
use crate::{Item, Tally};

pub(crate) fn tallies(items: &[Item]) -> [Tally; 2] {
    let f1 = |reply, gold| Overlap::of(&parlai_tokens(reply), &parlai_tokens(gold), 1).f1();
    let of_reference = items.iter().map(|item| f1(item.reply, item.reference));
    let of_knowledge =
        items.iter().map(|item| item.knowledge.filter(|gold| !gold.trim().is_empty()).map(|gold| f1(item.reply, gold)));
    [
        Tally::mean("f1", "f1|as:parlai|against:reference|rev:1", of_reference),
        Tally::mean("knowledge-f1", "f1|as:parlai|against:knowledge|rev:1", of_knowledge),
    ]
}
